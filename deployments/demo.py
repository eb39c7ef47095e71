"""Runs a simulated fleet through the real flows, in a home of its own."""

import os
import secrets
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cdmcore.errors import InputError
from deployments.environment import LOOPBACK, configure_prefect
from deployments.serve import Console, serve
from deployments.server import own_server
from services.settings import Settings, load_settings

if TYPE_CHECKING:
    from cdmcore.cdm.record import Cdm


@contextmanager
def running_demo(announce: Callable[[str], None]) -> Iterator[Settings]:
    """Run the demo, and give the settings of its home while its Prefect server is up. The process knows no other."""
    settings, port = _scratch_home(), free_port()
    configure_prefect(settings, (LOOPBACK, port))
    announce("Starting Prefect and simulating a fleet. This takes about half a minute.")
    with own_server(settings, LOOPBACK, port) as server:
        # Imported only now, so that the server starts meanwhile and Prefect finds its settings.
        from prefect.events.worker import EventsWorker

        from deployments.demo_events import demo_cdms, in_two_waves, work_the_shift
        from flows.assess import assess_flow
        from flows.ingest import ingest_flow
        from services.home import open_home

        by_cutoff, since = in_two_waves(demo_cdms(datetime.now(UTC)))
        for cdms, name in ((by_cutoff, "up to the cutoff"), (since, "since the cutoff")):
            settled_at = _drop_in_inbox(settings, name, cdms)
            while server.is_starting:
                time.sleep(0.1)
            if not server.is_alive:
                raise InputError("the Prefect server stopped while starting; its log is above")
            announce(f"Running ingest, assess and notify on the {len(cdms)} CDMs {name}.")
            time.sleep(max(settled_at - time.monotonic(), 0))
            ingest_flow()
        work_the_shift(*open_home(settings), [*by_cutoff, *since], datetime.now(UTC))
        assess_flow()
        EventsWorker.drain_all()  # task runs reach the UI as events
        yield settings


def serve_demo(settings: Settings, console: Console, open_link: Callable[[str], None]) -> None:
    """Run the service on the demo's home until asked to stop, and give a link that signs in once the console is up."""
    from services.accounts.roles import Role
    from services.accounts.sessions import demo_key
    from services.accounts.users import add_user
    from services.home import open_home

    engine, now = open_home(settings).engine, datetime.now(UTC)
    add_user(engine, "demo", Role.OPERATOR, secrets.token_urlsafe(), now)  # or the console would ask for a first user
    link = f"http://{console.host}:{console.port}/sign-in?key={demo_key(engine, now)}"

    def announce(text: str) -> None:
        if text.startswith("Serving"):
            open_link(link)

    serve(settings, LOOPBACK, 0, with_worker=True, console=console, announce=announce)


def free_port(wanted: int = 0) -> int:
    """Give the port that is wanted, or with 0 any that is free."""
    try:
        with socket.create_server((LOOPBACK, wanted)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        raise InputError(f"the demo can't listen on port {wanted}: {os.strerror(error.errno or 0).lower()}") from None


def own_variables() -> list[str]:
    """Name the variables that could point cdmwatch or Prefect at the user's own service."""
    return sorted(name for name in os.environ if name.upper().startswith(("CDMWATCH_", "PREFECT_")))


def _scratch_home() -> Settings:
    """Forget the user's own settings, so that neither their databases nor their routes can be reached."""
    for name in own_variables():
        del os.environ[name]
    home = tempfile.mkdtemp(prefix="cdmwatch-demo-")
    os.chdir(home)  # Prefect also takes settings from files in the current folder
    os.environ["CDMWATCH_HOME"] = home
    return load_settings()


def _drop_in_inbox(settings: Settings, name: str, cdms: Sequence["Cdm"]) -> float:
    """Write the CDMs as one file, and give the time from which the inbox will take it."""
    from cdmcore.formats.writing import to_kvn
    from services.intake.inbox import SETTLED_AFTER_S

    settings.inbox.mkdir(exist_ok=True)
    (settings.inbox / f"simulated {name}.kvn".replace(" ", "-")).write_text("".join(map(to_kvn, cdms)), "utf-8")
    return time.monotonic() + SETTLED_AFTER_S + 0.1
