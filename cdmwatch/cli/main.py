"""The `cdmwatch` command."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.commands import (
    accounts,
    decisions,
    demo,
    files,
    fleet,
    load,
    models,
    outlook,
    plan,
    replay,
    report,
    service,
    setup,
    web,
    worklist,
)

app = typer.Typer(
    help="Says, two days before closest approach, which satellite conjunctions need a manoeuvre plan.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

COMMANDS = (
    *(demo.demo, service.serve, web.web, load.ingest, load.assess),
    *(
        worklist.events,
        worklist.alerts,
        worklist.show,
        plan.plan,
        report.report,
        *(decisions.ack, decisions.decide, decisions.note, decisions.mute, decisions.unmute, decisions.mutes),
        service.status,
        service.notify,
        load.quarantine,
    ),
    *(files.inspect, files.predict, replay.replay, files.simulate),
    *(models.train, models.evaluate, models.download_esa, outlook.fit_outlook),
    *(setup.init, fleet.fleet, setup.grant_reader, setup.copy_database),
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(models.models, name="models")
app.add_typer(accounts.users, name="users")
app.add_typer(accounts.tokens, name="tokens")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"cdmwatch {version('cdmwatch')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
) -> None:
    """Carries the options that come before a command."""


def main() -> None:
    """Run a command. What a user can mend is told in a line; only our own faults show a traceback."""
    # Imports and batches make many objects and little garbage, so collecting as often as usual costs a tenth of a run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and nothing needs collecting on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal can't show must not end a listing
    handler = logging.StreamHandler()
    for package in ("cdmcore", "services", "deployments", "cdmwatch"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).propagate = False
    try:
        app(prog_name="cdmwatch")
    except Exception as error:
        if (cause := _cause_for_user(error)) is None:
            raise
        from services.phrases import one_line

        sys.exit(f"Error: {one_line(cause)}")


def _cause_for_user(error: Exception) -> str | None:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    driver_error = getattr(error, "orig", None) or error
    if type(driver_error).__module__.startswith(("psycopg2", "sqlite3")):
        return "the database can't be used: " + " ".join(str(driver_error).split())
    return None
