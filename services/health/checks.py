"""Checks each part of the service. Silence is an alarm."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Engine

from db import quarantine
from db.feeds import last_heard
from db.jobs import last_runs
from db.progress import count_awaiting_forecast
from db.state import read_state, read_states
from db.worklist import count_due_since, satellites_named
from services.alerting.due import backlog
from services.alerting.send import url_fault
from services.assessment.checks import set_aside_fault
from services.faults import INBOX_FAULTS
from services.fleet import fleet_fault
from services.intake.providers import PROVIDERS
from services.jobs import FIRST_SERVED, PREFECT, PROCESSES
from services.learning.models import MODEL_FAULT, live_ensemble
from services.phrases import counted, duration_text
from services.settings import Settings
from services.settings.last_good import settings_fault

MISSED_RUNS = 3
MOST_FAULTS_NAMED = 5


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str


def check_health(engine: Engine, settings: Settings, now: datetime) -> list[Check]:
    with engine.connect() as connection:
        return [
            *_feeds(connection, settings, now),
            *_jobs(connection, settings, now),
            _assessments(connection, settings, now),
            _forecasts(connection, settings, now),
            _unless("events", set_aside_fault(connection), "none is set aside"),
            _unless("fleet", fleet_fault(connection, settings), "the settings in force are as expected"),
            _outbox(connection, settings, now),
            _inbox(connection),
            _quarantine(connection),
            _model(connection),
            _settings(connection, settings),
        ]


def _feeds(connection: Connection, settings: Settings, now: datetime) -> Iterator[Check]:
    heard = last_heard(connection)
    first_served = read_state(connection, FIRST_SERVED)
    waiting_since = datetime.fromisoformat(first_served) if first_served else now

    def check(name: str, heard_at: datetime | None, quiet_hours: float | None) -> Check:
        quiet = now - (heard_at or waiting_since)
        detail = f"the newest CDM is {duration_text(quiet)} old" if heard_at else "no CDM of a coming event yet"
        if quiet_hours is None or quiet <= timedelta(hours=quiet_hours):
            return Check(name, True, detail)
        return Check(name, False, f"quiet for over {quiet_hours:g} h: {detail}")

    yield check("feeds", max(heard.values(), default=None), settings.health.feed_quiet_hours)
    limits = {name.upper(): hours for name, hours in settings.health.feeds.items()}
    by_name = {name.upper(): time for name, time in sorted(heard.items(), key=lambda feed: feed[1])}
    for name in sorted(by_name.keys() | limits.keys()):
        yield check(f"feed {name}", by_name.get(name), limits.get(name))


def _jobs(connection: Connection, settings: Settings, now: datetime) -> Iterator[Check]:
    overdue = timedelta(minutes=settings.health.overdue_minutes)
    runs = last_runs(connection)
    for provider in PROVIDERS:
        if not provider.is_on(settings):  # its last failure would otherwise stand for good
            runs.pop(provider.name, None)
    prefect = runs.pop(PREFECT, None)
    if prefect and prefect.failure:
        yield Check(PREFECT, False, f"{prefect.failure}. Alerts go out without it")
    elif prefect:
        yield Check(PREFECT, True, f"answered {duration_text(now - prefect.ended_at)} ago")
    # While Prefect is down no schedule runs, and one alarm says so.
    intervals = {} if prefect and prefect.failure else settings.schedules.intervals
    for name, run in runs.items():
        idle = now - run.ended_at
        if name in PROCESSES.values():
            advice = "" if idle <= overdue else ": is cdmwatch serve running? If so, read its log"
            yield Check(name, idle <= overdue, f"last heard from {duration_text(idle)} ago{advice}")
        elif name in intervals and idle > max(overdue, MISSED_RUNS * intervals[name]):
            yield Check(f"flow {name}", False, f"has not run for {duration_text(idle)}")
        elif run.failure:
            yield Check(f"flow {name}", False, f"its last run failed: {run.failure}")
        else:
            yield Check(f"flow {name}", True, f"ran {duration_text(idle)} ago")


def _assessments(connection: Connection, settings: Settings, now: datetime) -> Check:
    overdue = count_due_since(connection, now - timedelta(minutes=settings.health.overdue_minutes))
    return Check("assessments", not overdue, f"{counted(overdue, 'event')} overdue" if overdue else "none is overdue")


def _forecasts(connection: Connection, settings: Settings, now: datetime) -> Check:
    overdue = count_awaiting_forecast(connection, now - timedelta(minutes=settings.health.overdue_minutes))
    return _unless("forecasts", f"{overdue:,} overdue; stage one goes on" if overdue else None, "none is overdue")


def _unless(name: str, fault: str | None, otherwise: str) -> Check:
    return Check(name, not fault, fault or otherwise)


def _outbox(connection: Connection, settings: Settings, now: datetime) -> Check:
    count, oldest, failing = backlog(connection, settings, now)
    waiting = (
        f"{counted(count, 'message')} waiting, the oldest for {duration_text(now - oldest)}"
        if count
        else "nothing waits"
    )
    if count and failing:
        causes = "; ".join(f"route {name} fails: {cause}" for name, cause in failing.items())
        return Check("outbox", False, f"{waiting}; {causes}")
    if not settings.all_routes:
        return Check("outbox", True, f"no route is set, so nobody is notified; {waiting}")
    return Check("outbox", not count or now - oldest <= timedelta(minutes=settings.health.overdue_minutes), waiting)


def _inbox(connection: Connection) -> Check:
    faults = sorted({fault for faults in read_states(connection, INBOX_FAULTS) for fault in faults})
    more = [f"and {len(faults) - MOST_FAULTS_NAMED:,} more"] if len(faults) > MOST_FAULTS_NAMED else []
    return Check("inbox", not faults, "; ".join([*faults[:MOST_FAULTS_NAMED], *more]) or "no fault was found")


def _quarantine(connection: Connection) -> Check:
    count = quarantine.count_open(connection)
    return Check("quarantine", not count, f"{count:,} refused: see cdmwatch quarantine" if count else "empty")


def _model(connection: Connection) -> Check:
    try:
        version = live_ensemble(connection).version
    except Exception as error:
        return Check("model", False, f"can't be loaded, so stage one runs alone: {error}")
    if fault := read_state(connection, MODEL_FAULT):
        return Check("model", False, f"failed at the last forecast, so stage one ran alone: {fault}")
    return Check("model", True, f"{version} is live")


def _settings(connection: Connection, settings: Settings) -> Check:
    """Find the mistakes that would otherwise show only when an alert depends on them."""
    faults = [
        f"route {name}: {fault}" for name, route in settings.all_routes.items() if (fault := url_fault(route.url))
    ]
    if broken := settings_fault():
        faults.append(f"{broken}. The service goes on with the last good settings")
    if names := [key for key in settings.satellites if not key.isdigit()]:
        faults += [
            f"[satellites.{key}] has no effect: write [satellites.{object_id}], with its catalogue number"
            for key, object_id in satellites_named(connection, names)
            if object_id not in settings.satellites
        ]
    return Check(
        "settings", not faults, "; ".join(faults) or f"{counted(len(settings.satellites), 'satellite')} listed"
    )
