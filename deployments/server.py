"""Starts this machine's Prefect server."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from cdmcore.errors import InputError
from deployments.child import Child
from services.settings import Settings

PORT_FREE_WITHIN_S = 3  # the server of a killed `serve` takes a moment to follow it


@contextmanager
def own_server(settings: Settings, host: str, port: int) -> Iterator[Child]:
    """Run the server for the length of the block. `configure_prefect` comes first."""
    try:
        lock = FileLock(settings.home / "prefect" / "server.lock").acquire(timeout=PORT_FREE_WITHIN_S)
    except Timeout:
        raise InputError(f"cdmwatch is already serving {settings.home}") from None
    with lock:
        _wait_for_free_port(host, port)
        server = Child("server", host, str(port))
        try:
            yield server
        finally:
            server.stop()


def _wait_for_free_port(host: str, port: int) -> None:
    deadline = time.monotonic() + PORT_FREE_WITHIN_S
    while True:
        try:
            socket.create_server((host, port)).close()
            return
        except OSError as error:
            if time.monotonic() > deadline:
                cause = os.strerror(error.errno or 0).lower()
                raise InputError(f"can't listen on {host}:{port} ({cause}); choose another with --port") from None
            time.sleep(0.2)
