"""The service: a Prefect server, the deployments and a worker, kept running until asked to stop."""

import gc
import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from deployments.child import Child
from deployments.environment import configure_prefect
from deployments.server import LOOPBACK, own_server, wait_for_api
from services.health.watchdog import Watchdog
from services.home import open_home
from services.jobs import expect_jobs
from services.settings import Settings

logger = logging.getLogger(__name__)

CHILD_CHECK_S = 2
RENEW_OVER_MB = 750  # Prefect's server and worker creep up with each run, and a fresh one costs only seconds
UPKEEP_S = 60
MISSED_AFTER = timedelta(minutes=2)
ABANDONED_AFTER = timedelta(hours=12)


def serve(settings: Settings, host: str, port: int, with_worker: bool, announce: Callable[[str], None]) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP, then stop the worker and the server in that order."""
    stopping = _stop_on_signals()
    has_own_server = not with_worker or not os.environ.get("PREFECT_API_URL")
    configure_prefect(settings, port if has_own_server else None)
    with ExitStack() as running:
        if with_worker:
            settings.inbox.mkdir(exist_ok=True)
            expect_jobs(open_home(settings).engine, list(settings.schedules.intervals), datetime.now(UTC))
        server = running.enter_context(own_server(settings, host, port)) if has_own_server else None
        if not wait_for_api(stopping, server):
            return
        children = [server] if server else []
        if with_worker:
            children.append(_start_worker(settings, stopping, alone=has_own_server))
            running.callback(children[-1].stop)
            announce(f"Drop CDM files in {settings.inbox}")
        if has_own_server:
            announce(f"The Prefect UI is at http://{LOOPBACK}:{port}")
        announce("Serving. Press Ctrl-C to stop.")
        _keep_alive(children, stopping)


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, lambda *_: stopping.set())
    return stopping


def _start_worker(settings: Settings, stopping: threading.Event, alone: bool) -> Child:
    # These import Prefect, which has only now been configured.
    from deployments.runs import close_abandoned_runs, drop_missed_runs, start_now
    from deployments.schedules import WORK_POOL, deploy

    frequent = [*settings.schedules.intervals, "spacetrack"]
    started_at = datetime.now(UTC)
    drop_missed_runs(frequent, started_at)
    deployments = deploy(settings)
    if alone:
        close_abandoned_runs(deployments, started_at)
    start_now(deployments["assess"])

    def tidy_runs(now: datetime) -> None:
        drop_missed_runs(frequent, now - MISSED_AFTER)
        close_abandoned_runs(deployments, now - ABANDONED_AFTER)

    for upkeep in (tidy_runs, Watchdog(settings).check):
        threading.Thread(target=_repeat, args=(upkeep, stopping), daemon=True).start()
    return Child("worker", WORK_POOL)


def _repeat(upkeep: Callable[[datetime], None], stopping: threading.Event) -> None:
    while not stopping.wait(UPKEEP_S):
        try:
            upkeep(datetime.now(UTC))
        except Exception as error:
            logger.warning("Upkeep failed, and will be tried again: %r", error)
        gc.collect()  # closed API clients are large, and too few to prompt a collection


def _keep_alive(children: list[Child], stopping: threading.Event) -> None:
    while not stopping.wait(CHILD_CHECK_S):
        for child in children:
            if not child.is_alive:
                logger.error("The Prefect %s stopped; starting it again.", child.role)
            elif child.memory_mb > RENEW_OVER_MB and not any(other.has_runs for other in children):
                logger.warning("The Prefect %s has grown past %d MB; renewing it.", child.role, RENEW_OVER_MB)
            else:
                continue
            child.stop()
            child.start()
