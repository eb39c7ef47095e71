"""Starts this machine's Prefect server, or waits for another's."""

import ipaddress
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
from filelock import FileLock, Timeout

from cdmcore.errors import InputError
from deployments.child import Child
from services.settings import Settings

LOOPBACK = "127.0.0.1"
START_WITHIN_S = 180
PORT_FREE_WITHIN_S = 3  # the server of a killed `serve` takes a moment to follow it


@contextmanager
def own_server(settings: Settings, host: str, port: int) -> Iterator[Child]:
    """Run the server for the length of the block. `configure_prefect` comes first."""
    if not _is_loopback(host) and not os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        raise InputError(f"listening on {host} needs a password: set PREFECT_SERVER_API_AUTH_STRING to user:password")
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


def wait_for_api(stopping: threading.Event, server: Child | None) -> bool:
    """Wait until the API in PREFECT_API_URL answers; give False if asked to stop first."""
    url = httpx.URL(os.environ["PREFECT_API_URL"].rstrip("/") + "/health")
    deadline = time.monotonic() + START_WITHIN_S
    with httpx.Client(timeout=2) as client:
        while not stopping.wait(0.2):
            with suppress(httpx.TransportError):
                if not client.get(url).is_server_error:
                    return True
            if server and not server.is_alive:
                raise InputError("the Prefect server stopped while starting; its log is above")
            if time.monotonic() > deadline:
                raise InputError(f"no Prefect server answered at {url.netloc.decode()} in {START_WITHIN_S} s")
    return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        raise InputError(f"{host!r} is not an IP address") from None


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
