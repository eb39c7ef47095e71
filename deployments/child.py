"""Runs a part of the service as a child of `serve`, and never outlives it."""

import gc
import logging
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import psutil

STOP_WITHIN_S = 8
COLLECT_EVERY_S = 60
SERVER_CHORES_EVERY = timedelta(seconds=1.5)


class Child:
    """The parent's handle. The child's input is a lifeline: a byte asks it to stop, and its closing kills it.

    The child answers on it once it is ready.
    """

    def __init__(self, role: str, *arguments: str) -> None:
        self.role = role
        self._command = [sys.executable, "-P", "-m", __name__, role, *arguments]
        self.start()

    def start(self) -> None:
        # Flow runs are started as `python`, which must be this one.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        self._lifeline, far_end = socket.socketpair()
        with far_end:
            # A group of its own keeps Ctrl-C from it, so that the server can be stopped last.
            self._process = subprocess.Popen(
                self._command,
                stdin=far_end.fileno(),
                stdout=sys.__stderr__,
                # By default glibc gives each thread its own heap, and what one has freed no other can use.
                env={"MALLOC_ARENA_MAX": "2", **os.environ, "PATH": path},
                process_group=0,
            )
        self.started_at_s = time.monotonic()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_starting(self) -> bool:
        return self.is_alive and not select.select([self._lifeline], [], [], 0)[0]

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self._lifeline.send(b"s")

    def stop(self) -> None:
        self.ask_to_stop()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_WITHIN_S + 2)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._lifeline.close()


def _run_server(stopping: threading.Event, host: str, port: str) -> None:
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "WARNING"  # its faults show nowhere else
    import uvicorn
    from prefect.server.api import background_workers
    from prefect.server.api.server import create_app

    # Prefect has no setting for its queue of chores, which it looks at eight times a second even when idle.
    paces = dict.fromkeys(("minimum_check_interval", "scheduling_resolution"), SERVER_CHORES_EVERY)
    vars(background_workers)["Worker"] = partial(vars(background_workers)["Worker"], **paces)
    config = uvicorn.Config(create_app(final=True), host, int(port), log_level="warning", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)

    def follow() -> None:
        while not server.started and not stopping.wait(0.1):
            pass
        _say_ready()
        stopping.wait()
        server.should_exit = True

    threading.Thread(target=follow, daemon=True).start()
    server.run()


def _run_worker(stopping: threading.Event, own_server_started_at: str = "") -> None:
    from deployments.worker import run_worker

    _log_in_lines()
    run_worker(stopping, _say_ready, datetime.fromisoformat(own_server_started_at) if own_server_started_at else None)


def _run_lanes(stopping: threading.Event, process: str) -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from deployments.warm import run_lanes

    _log_in_lines()
    sys.setswitchinterval(0.001)  # a lane that waits on the database gets its turn back sooner from a busy one
    run_lanes(process, stopping, _say_ready)
    if stopping.is_set():
        for queue in (EventsWorker, APILogWorker):
            queue.drain_all(timeout=2, at_exit=False)


def _run_console(stopping: threading.Event, function: str, host: str, port: str) -> None:
    _log_in_lines()
    pkgutil.resolve_name(function)(host, int(port), stopping, _say_ready)


def _log_in_lines() -> None:
    """Show our own warnings. Prefect's tracebacks on a failing API are left out, as the worker says that in a line."""
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    for package in ("cdmcore", "services", "flows", "deployments", "cdmwatch"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).propagate = False
    logging.raiseExceptions = False


def _say_ready() -> None:
    with suppress(OSError):
        if not _is_ready.is_set():
            _is_ready.set()
            gc.freeze()  # what was imported stays, so no collection need look at it again
            os.write(sys.stdin.fileno(), b"r")


def _follow_lifeline(stopping: threading.Event) -> None:
    with suppress(OSError):
        if os.read(sys.stdin.fileno(), 1):
            stopping.set()
            time.sleep(STOP_WITHIN_S)
    _end()


def _keep_collecting(stopping: threading.Event) -> None:
    """Garbage with cycles, such as a closed HTTP client, can be large while it is too few objects to be collected."""
    while not stopping.wait(COLLECT_EVERY_S):
        gc.collect()


def _end() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    os._exit(0)


_is_ready = threading.Event()

if __name__ == "__main__":
    _role, _stopping = sys.argv[1], threading.Event()
    threading.Thread(target=_follow_lifeline, args=(_stopping,), daemon=True).start()
    gc.set_threshold(50_000)  # imports and batches make many objects and little garbage
    threading.Thread(target=_keep_collecting, args=(_stopping,), daemon=True).start()
    try:
        if _role == "server":
            _run_server(_stopping, *sys.argv[2:])
        elif _role == "worker":
            _run_worker(_stopping, *sys.argv[2:])
        elif _role == "console":
            _run_console(_stopping, *sys.argv[2:])
        else:
            _run_lanes(_stopping, _role)
    except Exception:
        logging.getLogger(__name__).critical("The %s process failed.", _role, exc_info=True)
    finally:
        _end()
