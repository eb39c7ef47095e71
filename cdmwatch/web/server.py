"""Runs the console and the API on a port."""

import gc
import ipaddress
import logging
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import uvicorn
from fastapi import FastAPI

from cdmcore.errors import InputError
from cdmwatch.web.app import create_app
from cdmwatch.web.site import Site
from cdmwatch.web.turns import Turns
from db.outages import is_outage
from services.accounts.users import first_user_key
from services.alerting.deliver import deliver
from services.alerting.due import due_deliveries

logger = logging.getLogger(__name__)

LOOPBACK_NETWORKS = ["127.0.0.0/8", "::1"]
LOOK_AT_OUTBOX_EVERY_S = 0.3
TRY_PORT_EVERY_S = 1
PAUSE_AFTER_FAULT_S = 10
FINISH_REQUESTS_WITHIN_S = 5

Announce = Callable[[str], None]


def run_console(host: str, port: int, announce: Announce) -> None:
    """Serve until SIGINT or SIGTERM. As no service may be running, it also sends the outbox."""
    with _listen(host, port) as listener:
        app, stopping = create_app(), threading.Event()
        _say_where(app.state.site, listener, announce)
        threading.Thread(target=_keep_sending, args=(app.state.site, stopping), daemon=True).start()
        try:
            _server(app).run([listener])
        finally:
            stopping.set()


def run_beside_service(host: str, port: int, stopping: threading.Event, on_ready: Callable[[], None]) -> None:
    """Serve as a process of `serve`, which sends the alerts. Wait for a port that is taken."""
    try:
        listener = _listen(host, port)
    except InputError as error:
        logger.error("Alerts go on, but %s. It keeps trying; --web-port chooses another.", error)
        on_ready()
        listener = None
    while listener is None:
        if stopping.wait(TRY_PORT_EVERY_S):
            return
        with suppress(InputError):
            listener = _listen(host, port)
    server = _server(app := create_app())

    def stop_when_asked() -> None:
        stopping.wait()
        server.should_exit = True

    threading.Thread(target=stop_when_asked, daemon=True).start()
    _say_where(app.state.site, listener, partial(print, file=sys.stderr, flush=True))
    on_ready()
    server.run([listener])


def _server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        Turns(app),
        log_config=None,
        access_log=False,  # the first user's link would be in it
        server_header=False,
        ws="none",
        forwarded_allow_ips=[*LOOPBACK_NETWORKS, *map(str, app.state.site.settings.web.trusted_proxies)],
        timeout_graceful_shutdown=FINISH_REQUESTS_WITHIN_S,
    )
    gc.freeze()  # what was imported stays, so no collection need look at it again
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (")[0].lower()
        raise InputError(f"the console can't listen on {host} port {port}: {cause}") from None
    # asyncio does this only for sockets of its own making. Without it, a small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _say_where(site: Site, listener: socket.socket, announce: Announce) -> None:
    host, port = listener.getsockname()[:2]
    address, settings = ipaddress.ip_address(host), site.settings
    name = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
    url = f"http://{name}:{port}"
    if not address.is_loopback and not (settings.public_url or "").startswith("https:"):
        announce("Other machines may reach the console without TLS. See docs/api.md for a proxy.")
    if key := first_user_key(site.open_home().engine, datetime.now(UTC)):
        announce(
            f"Make the first user with this link, which works once: {settings.public_url or url}/first-user?key={key}"
        )
    announce(f"The console is at {url}" + (f", and at {settings.public_url}" if settings.public_url else ""))


def _keep_sending(site: Site, stopping: threading.Event) -> None:
    """An alert that a push or a decision raised must go out, though no service may be running."""
    while not stopping.wait(LOOK_AT_OUTBOX_EVERY_S):
        try:
            home = site.open_home()
            if home.settings.all_routes and due_deliveries(*home, site.clock()):
                deliver(*home, site.clock())
        except Exception as error:
            logger.error("The console can't send what waits in the outbox.", exc_info=not is_outage(error))
            stopping.wait(PAUSE_AFTER_FAULT_S)
