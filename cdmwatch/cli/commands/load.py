"""Commands that load CDMs and assess them."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.options import AsJson, Paths, open_home, parse_time
from cdmwatch.cli.output import exit_if_refused, print_json, remark, with_progress

QUARANTINE_ADVICE = "What was refused is kept: see cdmwatch quarantine."


def ingest(paths: Paths) -> None:
    """Load CDMs and Kelvins tables. Loading a file again adds nothing."""
    from cdmcore.formats.files import find_files
    from services.intake.ingest import ingest_files

    files = list(find_files(paths))
    if not files:
        raise InputError(f"there are no files in {', '.join(map(str, paths))}")
    load = ingest_files(*open_home(), with_progress(files, "Loading"), datetime.now(UTC))
    print(load)
    exit_if_refused(load.refusals, QUARANTINE_ADVICE)


def assess(
    at: Annotated[
        datetime | None,
        typer.Option(parser=parse_time, metavar="TIME", help="As of this time, from the CDMs created by then."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Allow a time in the future.")] = False,
) -> None:
    """Assess whatever is due, and send its alerts."""
    if at and at > datetime.now(UTC) and not force:
        raise InputError(
            f"{at:%Y-%m-%d %H:%M} UTC is in the future. Forecasts are stored for good, so this would use them up"
            " before their CDMs are in; add --force to do it anyway"
        )
    from services.alerting.deliver import deliver
    from services.assessment import assess as service

    engine, settings = open_home()
    progress = partial(with_progress, description="Assessing")
    assessed = service.assess(engine, settings, at or datetime.now(UTC), as_of=at is not None, progress=progress)
    print(assessed)
    if assessed.alerts_queued and not settings.all_routes:
        remark("Nobody was notified, as no route is set. The messages wait for one: see CDMWATCH_NOTIFY.")
    delivered = deliver(engine, settings, datetime.now(UTC), retry_now=True)
    if delivered.notifications or delivered.waiting:
        remark(str(delivered))


def quarantine(
    retry: Annotated[bool, typer.Option("--retry", help="Read everything refused again.")] = False,
    dismiss: Annotated[list[int] | None, typer.Option(metavar="ID", help="Stop reporting this entry.")] = None,
    dismiss_all: Annotated[bool, typer.Option("--dismiss-all", help="Stop reporting every entry.")] = False,
    as_json: AsJson = False,
) -> None:
    """List, retry or dismiss what was refused."""
    from cdmwatch.cli.tables import print_refused
    from services.intake import quarantine as service

    engine, settings = open_home()
    if dismiss or dismiss_all:
        print(f"Dismissed {service.dismiss(engine, None if dismiss_all else dismiss, datetime.now(UTC)):,}.")
    elif retry:
        load = service.retry(engine, settings, datetime.now(UTC))
        print(load)
        exit_if_refused(load.refusals, QUARANTINE_ADVICE)
    elif as_json:
        print_json(service.list_refused(engine))
    elif entries := service.list_refused(engine):
        print_refused(entries)
        remark("Mend the files where they are now and use --retry, or --dismiss an entry.")
    else:
        print("The quarantine is empty.")
