"""Runs a simulated fleet through the real flows, in a home of its own."""

import os
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cdmcore.errors import InputError
from deployments.environment import LOOPBACK, configure_prefect
from deployments.server import own_server
from services.settings import Settings, load_settings

if TYPE_CHECKING:
    from cdmcore.cdm.record import Cdm


def run_demo(announce: Callable[[str], None]) -> Settings:
    """Run the demo and give the settings of its home. From here on, this process knows no other."""
    settings = _scratch_home()
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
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
    return settings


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
