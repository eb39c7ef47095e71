"""The service: two warm processes, a Prefect server, a worker and the console, kept running until asked to stop."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

from deployments.child import Child
from deployments.environment import LOOPBACK, configure_prefect, sign_in_advice
from deployments.server import own_server
from services.home import open_home
from services.jobs import PROCESSES, expect_jobs, record
from services.settings import Settings

logger = logging.getLogger(__name__)

CHILD_CHECK_S = 0.5
START_WITHIN_S = 120
LONGEST_RESTART_PAUSE_S = 10
STAYED_UP_S = 60


class Console(NamedTuple):
    """The console is in a layer above this one, so the command names the function that runs it."""

    function: str  # as module:name
    host: str
    port: int | None  # None for the one after our own Prefect server's


def serve(
    settings: Settings, host: str, port: int, with_worker: bool, console: Console, announce: Callable[[str], None]
) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP, then stop the server last."""
    stopping, started_at = _stop_on_signals(), datetime.now(UTC)
    has_own_server = not with_worker or not os.environ.get("PREFECT_API_URL")
    configure_prefect(settings, (host, port) if has_own_server else None)
    with ExitStack() as running:
        if with_worker:
            settings.inbox.mkdir(exist_ok=True)
            engine = open_home(settings).engine
            expect_jobs(engine, list(settings.schedules.intervals), started_at)
            for job_name in PROCESSES.values():
                record(engine, job_name)
            engine.dispose()
        children = [running.enter_context(own_server(settings, host, port))] if has_own_server else []
        workers: list[Child] = []
        running.callback(_stop_together, workers)
        if with_worker:
            workers += [Child(process) for process in PROCESSES]
            workers.append(Child("worker", started_at.isoformat() if has_own_server else ""))
        # A server alone has no console unless asked, as its home's database may be empty and pass for a quiet night.
        if console.port or (has_own_server and with_worker):
            workers.append(Child("console", console.function, console.host, str(console.port or port + 1)))
        children += workers

        def say_serving() -> None:
            if with_worker:
                announce(f"Drop CDM files in {settings.inbox}")
            if has_own_server:
                announce(f"The Prefect UI is at http://{LOOPBACK}:{port}. {sign_in_advice(settings)}")
                announce(f"Health, the last alert and the worklist are at http://{LOOPBACK}:{port}/artifacts")
            announce("Serving. Press Ctrl-C to stop.")

        _keep_alive(children, stopping, say_serving)


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, lambda *_: stopping.set())
    return stopping


def _stop_together(children: list[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.stop()


def _keep_alive(children: list[Child], stopping: threading.Event, on_started: Callable[[], None]) -> None:
    """Start again any child that ends: at once the first time, and after a pause if it keeps ending."""
    has_started, started_by_s = False, time.monotonic() + START_WITHIN_S
    pauses_s = dict.fromkeys(children, 0.0)
    while not stopping.wait(CHILD_CHECK_S):
        now_s = time.monotonic()
        if not has_started and (now_s > started_by_s or not any(child.is_starting for child in children)):
            has_started = True
            on_started()
        for child in children:
            age_s = now_s - child.started_at_s
            if not child.is_alive and age_s >= pauses_s[child]:
                logger.error("The %s process stopped; starting it again.", child.role)
                pauses_s[child] = 0 if age_s > STAYED_UP_S else min(2 * pauses_s[child] + 1, LONGEST_RESTART_PAUSE_S)
                child.stop()
                child.start()
