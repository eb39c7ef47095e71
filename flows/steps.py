"""The steps that several flows take."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from flows.artifacts import publish_health, publish_load, publish_worklist
from flows.runs import carrying_on, current_run, log, step, tell
from services.alerting.deliver import deliver, remember_routes
from services.assessment.assess import Assessed, forecast_due, triage_due
from services.health.alarms import raise_alarms
from services.home import Home, open_service_home
from services.intake.inbox import has_backlog, inbox_of, sum_of_loads
from services.intake.inbox_files import Size
from services.intake.ingest import Load
from services.intake.providers import is_behind
from services.jobs import job
from services.pages.current import refresh_briefing
from services.phrases import counted
from services.views.reading import list_events

LONGEST_CATCH_UP = timedelta(minutes=5)
LONGEST_STAY_S = 60
LOOK_EVERY_S = 0.1


@step("Load the inbox")
def load_inbox(size: Size) -> bool:
    """Load one round of files, and say whether more are ready."""
    with job("ingest" if size == Size.SMALL else f"ingest of {size} files") as (engine, settings):
        inbox = inbox_of(settings.inbox, size)
        load = inbox.load(engine, settings, datetime.now(UTC))
    run = current_run.get()
    if load is None:
        run.outcomes.setdefault("load", "another run is loading the inbox")
    elif load.cdms_read or load.refusals:
        tell(load)
        run.loaded = total = sum_of_loads(run.loaded or Load(), load)
        refused = f", {len(total.refusals):,} refused" if total.refusals else ""
        run.outcomes["load"] = f"loaded {counted(total.cdms_added, 'new CDM')}{refused}"
        run.artifacts["load"] = partial(publish_load, total)
    return inbox.has_more


@step("Triage")
def triage() -> None:
    """Stage one. Its alerts are committed before the ensemble is touched."""
    with job("assess") as (engine, settings):
        _report(triage_due(engine, settings, datetime.now(UTC)), "triaged")


@step("Forecast with the ensemble")
def forecast() -> None:
    with job("forecast") as (engine, settings):
        _report(forecast_due(engine, settings, datetime.now(UTC)), "forecast")


def _report(assessed: Assessed, verb: str) -> None:
    run = current_run.get()
    run.alert_ids += assessed.alert_ids
    run.alarms += [f"event {event_id} is set aside: {fault}" for event_id, fault in assessed.set_aside.items()]
    if assessed.events:
        tell(assessed)
        run.counts[verb] += assessed.events
        run.outcomes[verb] = f"{verb} {counted(run.counts[verb], 'event')}"
    if assessed.reminders:
        run.outcomes["reminders"] = f"queued {counted(assessed.reminders, 'reminder')}"


@step("Send the outbox")
def send_outbox() -> None:
    with job("notify") as (engine, settings):
        remember_routes(engine, settings)
        delivered = deliver(engine, settings, datetime.now(UTC))
    run = current_run.get()
    run.alarms += [f"route {name} failed: {cause}" for name, cause in delivered.failures.items()]
    if delivered.notifications or delivered.waiting:
        tell(delivered)
    if delivered.notifications:
        run.counts["sent"] += delivered.notifications
        run.outcomes["sent"] = f"sent {counted(run.counts['sent'], 'notification')}"


@step("Check health")
def check_health() -> None:
    now = datetime.now(UTC)
    with job("health") as (engine, settings):
        checks = raise_alarms(engine, settings, now)
    run, alarms = current_run.get(), [f"ALARM {check.name}: {check.detail}" for check in checks if not check.ok]
    for alarm in alarms:
        log(alarm, logging.ERROR)
    run.alarms += alarms
    if not alarms:
        run.outcomes["health"] = "healthy"
    run.artifacts["health"] = partial(publish_health, checks, now)


@step("Draw the briefing and worklist")
def draw_briefing() -> None:
    now, run = datetime.now(UTC), current_run.get()
    with job("briefing") as (engine, settings):
        if refresh_briefing(engine, settings, now):
            events = list_events(engine, settings, now)
            run.outcomes["briefing"] = f"drew a worklist of {counted(len(events), 'event')}"
            run.artifacts["worklist"] = partial(publish_worklist, events, now)


@step("Take what follows", retries=False)
def stay_for_more(has_work: Callable[[], bool], work: Callable[[], object], linger_seconds: float) -> None:
    """Keep working while more comes, so that a steady stream makes a run a minute and not one for each CDM.

    An alert ends the run, so that it is named and published at once.
    """
    run, started_s = current_run.get(), time.monotonic()
    worked_at_s = started_s
    while not run.alert_ids and not run.should_end.wait(LOOK_EVERY_S):
        if has_work():
            work()
            worked_at_s = time.monotonic()
        if time.monotonic() - worked_at_s > linger_seconds or time.monotonic() - started_s > LONGEST_STAY_S:
            return


def follow_triage(started_at: datetime) -> None:
    """Do all that comes after a triage. The alerts go first, and no step's failure stops the next."""
    with carrying_on():
        send_outbox()
    with carrying_on():
        if not is_catching_up(open_service_home(), started_at, datetime.now(UTC)):
            forecast()
            send_outbox()
    with carrying_on():
        draw_briefing()


def is_catching_up(home: Home, since: datetime, now: datetime) -> bool:
    """Say whether CDMs from before that time are still to be loaded. A forecast is stored for good, so it waits."""
    return now - since < LONGEST_CATCH_UP and (
        has_backlog(home.settings.inbox, since) or is_behind(home.engine, home.settings, now)
    )
