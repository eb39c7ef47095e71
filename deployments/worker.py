"""Deploys the flows and runs Prefect's worker for their schedules, for as long as the API can be used."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import psutil
from prefect import get_client
from prefect.workers.process import ProcessWorker

from deployments.runs import close_abandoned_runs, drop_missed_runs
from deployments.schedules import WORK_POOL, deploy, own_deployments
from services.faults import cause_of
from services.home import open_service_home
from services.jobs import PREFECT, record
from services.settings.last_good import working_settings

logger = logging.getLogger(__name__)

MOST_RUNS_AT_ONCE = 8  # room for a retraining and a long load beside the three frequent flows
OWN_SERVER_STARTS_WITHIN_S = 180
UPKEEP_S, TRY_AGAIN_S = 60, 3
MISSED_AFTER = timedelta(minutes=2)
ABANDONED_AFTER = timedelta(hours=12)  # longer than any flow's timeout


def run_worker(stopping: threading.Event, on_ready: Callable[[], None], own_server_started_at: datetime | None) -> None:
    """Run until asked to stop, or until Prefect's worker gives up."""
    api = _ApiWatch(on_ready, OWN_SERVER_STARTS_WITHIN_S if own_server_started_at else 0)
    while not api.attempt(lambda: _set_up(own_server_started_at)):
        if stopping.wait(0.3 if api.is_starting else TRY_AGAIN_S):
            return
    worker = threading.Thread(target=_work, daemon=True)
    worker.start()
    while not stopping.wait(TRY_AGAIN_S if api.fault else UPKEEP_S):
        api.attempt(_tidy)
        if not worker.is_alive():
            return
    while psutil.Process().children():
        time.sleep(0.1)


class _ApiWatch:
    """Tells the terminal and the health checks whether the API can be used, in a line."""

    def __init__(self, on_known: Callable[[], None], start_within_s: float) -> None:
        self.fault: str | None = None
        self._on_known, self._starting_until_s = on_known, time.monotonic() + start_within_s

    @property
    def is_starting(self) -> bool:
        return time.monotonic() < self._starting_until_s

    def attempt(self, work: Callable[[], None]) -> bool:
        fault = None
        try:
            work()
        except Exception as error:
            if self.is_starting:
                return False
            fault = _explain(error)
        if fault != self.fault:
            logger.warning(f"{fault}. Alerts go out without it." if fault else "Prefect can be used again.")
        self.fault, self._starting_until_s = fault, 0
        with suppress(Exception):  # the watchdog tells of a lost database
            record(open_service_home().engine, PREFECT, fault)
        self._on_known()
        return fault is None


def _explain(error: Exception) -> str:
    server = f"Prefect at {httpx.URL(os.environ['PREFECT_API_URL']).netloc.decode()}"
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"{server} refuses our password: set PREFECT_API_AUTH_STRING to its user:password"
    if status:
        return f"{server} answers with HTTP {status}"
    return f"{server} can't be used ({cause_of(error)})"


def _set_up(own_server_started_at: datetime | None) -> None:
    with get_client(sync_client=True) as client:
        drop_missed_runs(client, own_deployments(client), datetime.now(UTC))
        deploy(client, working_settings())
        if own_server_started_at:
            close_abandoned_runs(client, own_deployments(client), own_server_started_at)


def _tidy() -> None:
    now = datetime.now(UTC)
    with get_client(sync_client=True) as client:
        if not (deployments := own_deployments(client)):  # the server has lost its database
            deploy(client, working_settings())
        drop_missed_runs(client, deployments, now - MISSED_AFTER)
        close_abandoned_runs(client, deployments, now - ABANDONED_AFTER)


def _work() -> None:
    logging.getLogger("prefect.flow_runs").setLevel(logging.WARNING)  # else each run's log has the worker's lines too
    worker = ProcessWorker(work_pool_name=WORK_POOL, limit=MOST_RUNS_AT_ONCE, create_pool_if_not_found=False)
    has_health_port = "PREFECT_WORKER_WEBSERVER_PORT" in os.environ
    try:
        asyncio.run(worker.start(with_healthcheck=has_health_port, printer=lambda *_: None))
    except Exception as error:
        logger.error("Prefect's worker gave up: %s", cause_of(error))
