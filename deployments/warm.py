"""The service's two warm processes, and the lanes of each.

`alerts` does only what is quick: small files, stage one, sending and health. `background` does what is slow or may run
out of memory: large files, providers, the ensemble and the briefing.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from prefect import Flow

from deployments.lanes import Lane, Launcher, LiveSettings
from flows.alerts import stray_alert_ids
from flows.assess import assess_flow, is_left_for_triage
from flows.ingest import ingest_flow
from flows.notify import notify_flow
from flows.providers import PROVIDER_FLOWS
from flows.runs import Run, held_back_artifacts
from flows.steps import is_catching_up
from flows.upkeep import briefing_flow, forecast_flow, health_flow, publish_flow, retention_flow
from services.alerting.due import due_deliveries
from services.assessment.assess import is_forecast_due
from services.health.watchdog import Watchdog
from services.home import Home, open_home
from services.intake.inbox import inbox_of, renames
from services.intake.inbox_files import Size
from services.intake.providers import Provider
from services.jobs import PROCESSES, record
from services.pages.current import is_briefing_outdated
from services.retention import is_retention_due

logger = logging.getLogger(__name__)

PATIENCE_S = {"alerts": 1, "background": 10}  # how long Prefect may keep a run from its work
ASK_EVERY_S = 0.3  # the database is how any command, request or other worker says that there is work
LINGER_S = 5
HEALTH_EVERY_S = 5
STUCK_AFTER_S = 900
SIGN_OF_LIFE_EVERY_S = 60


def run_lanes(process: str, stopping: threading.Event, on_ready: Callable[[], None]) -> None:
    """Run until asked to stop, or until a lane is stuck, which only a new process cures."""
    settings, launcher = LiveSettings(), Launcher(PATIENCE_S[process], stopping)
    sender = _Sender(launcher)
    _start(renames.watch, settings().inbox, stopping)
    if process == "alerts":
        lanes = _alert_lanes(launcher, sender)
        _start(_watch_health, launcher, settings, stopping)
    else:
        lanes = _background_lanes(launcher)
    threads = [_start(lane.keep_going, settings, stopping) for lane in lanes]
    on_ready()
    while not stopping.wait(SIGN_OF_LIFE_EVERY_S):
        if stuck := [lane.name for lane in lanes if lane.is_stuck]:
            logger.error("The %s work is stuck.", stuck[0])
            return
        with suppress(Exception):  # the watchdog tells of a lost database
            record(open_home(settings()).engine, PROCESSES[process])
    for thread in (*threads, *sender.threads):
        thread.join()
    launcher.let_runs_end()


def _alert_lanes(launcher: Launcher, sender: "_Sender") -> list[Lane]:
    triage = partial(launcher.run, assess_flow, follow_up=False, linger_seconds=LINGER_S)
    lanes = [
        _inbox_lane(launcher, Size.SMALL),
        Lane("triage", is_left_for_triage, triage, 2 * ASK_EVERY_S),  # a load or a decision triages for itself
        Lane("notify", sender.is_due, sender.send, ASK_EVERY_S),
    ]
    for lane in lanes:
        lane.stuck_after_s, lane.runs_at_start = STUCK_AFTER_S, True
    return [*lanes, _publish_lane(launcher, with_strays=False)]


def _background_lanes(launcher: Launcher) -> list[Lane]:
    draw = partial(launcher.run, briefing_flow)
    return [
        _inbox_lane(launcher, Size.LARGE),
        _inbox_lane(launcher, Size.HUGE),
        *(_provider_lane(launcher, provider, flow) for provider, flow in PROVIDER_FLOWS),
        Lane("briefing", lambda home, now: is_briefing_outdated(*home, now), draw, 4, rest_s=1, is_of_this_home=True),
        _forecast_lane(launcher),
        Lane("retention", lambda home, now: is_retention_due(*home, now), partial(launcher.run, retention_flow), 60),
        _publish_lane(launcher, with_strays=True),
    ]


def _inbox_lane(launcher: Launcher, size: Size) -> Lane:
    is_small = size == Size.SMALL
    return Lane(
        f"{size} file",
        lambda home, now: inbox_of(home.settings.inbox, size).has_work(now),
        partial(launcher.run, ingest_flow, size=size, follow_up=False, linger_seconds=LINGER_S if is_small else 0),
        every_s=0.1 if is_small else 0.5,
        is_of_this_home=True,
    )


def _publish_lane(launcher: Launcher, with_strays: bool) -> Lane:
    def is_due(home: Home, now: datetime) -> bool:
        is_ready = launcher.is_prefect_usable and not launcher.is_prefect_slow
        return is_ready and bool(held_back_artifacts() or (with_strays and stray_alert_ids(home, now)))

    return Lane(
        "alert publishing" if with_strays else "health publishing",
        is_due,
        partial(launcher.run, publish_flow, with_strays=with_strays),
        3,
    )


def _forecast_lane(launcher: Launcher) -> Lane:
    due_since: datetime | None = None

    def is_due(home: Home, now: datetime) -> bool:
        nonlocal due_since
        due_since = (due_since or now) if is_forecast_due(home.engine, now) else None
        return due_since is not None and not is_catching_up(home, due_since, now)

    def forecast() -> Run:
        nonlocal due_since
        due_since = None
        return launcher.run(forecast_flow)

    return Lane("forecast", is_due, forecast, 1, rest_s=1)


def _provider_lane(launcher: Launcher, provider: Provider, flow: Flow[..., Any]) -> Lane:
    poll = partial(launcher.run, flow, follow_up=False)
    return Lane(provider.name, lambda home, now: provider.is_due(*home, now), poll, 2, rest_s=5)


class _Sender:
    """Starts a run for each new message without waiting for the last, which a slow route may hold for long."""

    FIRST_PAUSE_S, LONGEST_PAUSE_S, MOST_RUNS_AT_ONCE, WAIT_S = 2, 60, 32, 0.5

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self.threads: list[threading.Thread] = []
        # For each delivery that is due: when to start a run for it, and the pause after that one.
        self._turns: dict[str, tuple[float, float]] = {}

    def is_due(self, home: Home, now: datetime) -> bool:
        self._turns = {key: self._turns.get(key, (0, self.FIRST_PAUSE_S)) for key in due_deliveries(*home, now)}
        self.threads = [thread for thread in self.threads if thread.is_alive()]
        has_room = len(self.threads) < self.MOST_RUNS_AT_ONCE
        return has_room and any(at_s <= time.monotonic() for at_s, _ in self._turns.values())

    def send(self) -> Run:
        now_s = time.monotonic()
        for key, (_, pause_s) in self._turns.items():
            self._turns[key] = now_s + pause_s, min(2 * pause_s, self.LONGEST_PAUSE_S)
        self.threads.append(_start(partial(self._launcher.run, notify_flow, with_health=False)))
        self.threads[-1].join(self.WAIT_S)
        return Run(notify_flow.name)


def _watch_health(launcher: Launcher, settings: LiveSettings, stopping: threading.Event) -> None:
    """Check quietly, and make a run only when an alarm comes or goes. Unlike a lane, this needs no database."""
    watchdog = Watchdog()
    shown: set[str] | None = None
    run: Run | None = None
    while not stopping.wait(HEALTH_EVERY_S if run else 1):
        try:
            if (checks := watchdog.check(settings(), datetime.now(UTC))) is None:
                continue
            alarms = {check.name: check.detail for check in checks if not check.ok}
            for name in alarms.keys() - (shown or set()):
                logger.warning("ALARM %s: %s", name, alarms[name])
            is_prefect_back = run and run.is_taken_over and "health" not in held_back_artifacts(0)
            if alarms.keys() != shown or is_prefect_back:
                shown, run = set(alarms), launcher.run(health_flow)
        except Exception:
            logger.exception("Health could not be checked.")


def _start(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
