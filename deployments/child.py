"""Runs Prefect's server or worker as a child of `serve`, and never outlives it."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

STOP_WITHIN_S = 8
MOST_RUNS_AT_ONCE = 8  # room for a retraining and a long load beside the three frequent flows


class Child:
    """The parent's handle. The child's input is a lifeline: a line asks it to stop, and its closing kills it."""

    def __init__(self, role: str, *arguments: str) -> None:
        self.role = role
        self._command = [sys.executable, "-P", "-m", __name__, role, *arguments]
        self.start()

    def start(self) -> None:
        # Flow runs are started as `python`, which must be this one.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        # A group of its own keeps Ctrl-C from it, so that the worker can be stopped before the server.
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=sys.__stderr__,
            env=os.environ | {"PATH": path},
            process_group=0,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory_mb(self) -> float:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss / 1e6
        return 0

    @property
    def has_runs(self) -> bool:
        with suppress(psutil.Error):
            return bool(psutil.Process(self._process.pid).children())
        return False

    def stop(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(b"stop\n", timeout=STOP_WITHIN_S + 2)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _run_server(lifeline: "_Lifeline", host: str, port: str) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(final=True), host, int(port), log_level="warning", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)

    def stop() -> None:
        server.should_exit = True
        time.sleep(STOP_WITHIN_S)

    lifeline.on_stop = stop
    server.run()


def _run_worker(lifeline: "_Lifeline", work_pool: str) -> None:
    from prefect.workers.process import ProcessWorker

    def let_runs_finish() -> None:
        deadline = time.monotonic() + STOP_WITHIN_S
        while psutil.Process().children() and time.monotonic() < deadline:
            time.sleep(0.1)

    lifeline.on_stop = let_runs_finish
    logging.getLogger("prefect.flow_runs").setLevel(logging.WARNING)  # else each run's log has the worker's lines too
    worker = ProcessWorker(work_pool_name=work_pool, limit=MOST_RUNS_AT_ONCE, create_pool_if_not_found=False)
    has_health_port = "PREFECT_WORKER_WEBSERVER_PORT" in os.environ
    asyncio.run(worker.start(with_healthcheck=has_health_port, printer=lambda *_: None))


class _Lifeline(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.on_stop: Callable[[], None] = lambda: None

    def run(self) -> None:
        if os.read(sys.stdin.fileno(), 64):
            self.on_stop()
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        os._exit(0)


if __name__ == "__main__":
    _lifeline = _Lifeline()
    _lifeline.start()
    _run: Callable[..., None] = _run_server if sys.argv[1] == "server" else _run_worker
    _run(_lifeline, *sys.argv[2:])
