"""The command that shows the whole product on made-up data."""

import os
import shlex
import sys
import threading
import webbrowser
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from cdmwatch.cli.output import remark

if TYPE_CHECKING:
    from services.settings import Settings

WEB_STEPS = """
This link opens the console, signed in:
  {link}

The fleet is simulated. Look for a burn that worked (mitigated), two providers that disagree (acknowledged),
a slow pass, and a pair that passes four times. Upload CDMs there, or drop them in {inbox}

Press Ctrl-C to stop."""

NEXT_STEPS = """
The briefing, with each event's charts and reasons:
  {briefing}

For such a fleet in the console, signed in:
  cdmwatch demo --web

To see these runs in the Prefect UI, at http://127.0.0.1:4200:
  {serve}

To load your own CDMs (files, folders or zip archives), in your own home:
  cdmwatch ingest PATH && cdmwatch assess && cdmwatch events

Your own settings and data were not touched. You may delete the demo's folder."""


def demo(
    web: Annotated[bool, typer.Option("--web", help="End on a live console, signed in.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For that console. With 0, any that is free.")] = 0,
) -> None:
    """Run a simulated fleet through the real flows. It uses a scratch home."""
    from deployments.demo import free_port, own_variables, running_demo

    free_port(port)  # so that a taken port is refused before the wait
    # Served with the user's own variables, the demo's home would send its alerts down their routes.
    unset = [word for name in own_variables() if name != "CDMWATCH_HOME" for word in ("-u", name)]
    with running_demo(announce=remark) as settings:
        _print_results(settings)
        if web:
            _serve_console(settings, port)
    serve = f"CDMWATCH_HOME={shlex.quote(str(settings.home))} cdmwatch serve"
    if unset:
        serve = f"env {shlex.join(unset)} {serve}"
    print(NEXT_STEPS.format(briefing=(settings.home / "briefing.html").as_uri(), serve=serve))


def _serve_console(settings: "Settings", port: int) -> None:
    from deployments.demo import free_port, serve_demo
    from deployments.environment import LOOPBACK
    from deployments.serve import Console

    def open_link(link: str) -> None:
        print(WEB_STEPS.format(link=link, inbox=settings.inbox), flush=True)
        # With no display, Python would start a text browser in this terminal.
        if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    remark("Starting the service and the console.")
    serve_demo(settings, Console("cdmwatch.web.server:run_beside_service", LOOPBACK, free_port(port)), open_link)


def _print_results(settings: "Settings") -> None:
    from cdmwatch.cli.tables import print_alerts, print_events
    from services.home import open_home
    from services.views.reading import count_open_events, list_alerts, list_events

    engine, now = open_home(settings).engine, datetime.now(UTC)
    worklist = list_events(engine, settings, now)
    print("\nAlerts, all on simulated events\n")
    print_alerts(list_alerts(engine))
    print(f"\nWorklist: {len(worklist)} of {count_open_events(engine)} simulated events need attention\n")
    print_events(worklist, now)
