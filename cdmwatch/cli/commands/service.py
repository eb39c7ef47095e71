"""Commands that run the service and look after it."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.commands.web import WebHost
from cdmwatch.cli.options import AsJson, open_home
from cdmwatch.cli.output import MOST_REFUSALS_SHOWN, print_json, remark


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="For the Prefect server and its UI.")] = 4200,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a password of your own.")] = "127.0.0.1",
    server_only: Annotated[bool, typer.Option("--server-only", help="For workers elsewhere.")] = False,
    web_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="For the console and the API. By default, --port plus one.")
    ] = None,
    web_host: WebHost = "127.0.0.1",
) -> None:
    """Run the service: it loads, assesses and notifies as soon as there is work, and serves the console and the API.

    With PREFECT_API_URL set, this starts no server and adds a worker to that one. The console then needs --web-port.
    """
    from deployments import serve as service
    from services.settings.last_good import working_settings

    console = service.Console("cdmwatch.web.server:run_beside_service", web_host, web_port)
    service.serve(working_settings(), host, port, with_worker=not server_only, console=console, announce=remark)


def status(as_json: AsJson = False) -> None:
    """Check feeds, flows, outbox and model. Exits with 1 on any alarm."""
    from cdmwatch.cli.tables import print_refused, print_table
    from services.health.checks import check_health
    from services.intake.quarantine import list_refused

    engine, settings = open_home()
    checks = check_health(engine, settings, datetime.now(UTC))
    is_healthy = all(check.ok for check in checks)
    refused = list_refused(engine)[-MOST_REFUSALS_SHOWN:]
    if as_json:
        print_json({"ok": is_healthy, "checks": [check._asdict() for check in checks], "quarantine": refused})
    else:
        rows = [(check.name, "ok" if check.ok else "ALARM", check.detail) for check in checks]
        print_table(("Check", "State", "Detail"), rows, wrapping=("Detail",))
        print_refused(refused)
    raise typer.Exit(0 if is_healthy else 1)


def notify(test: Annotated[bool, typer.Option("--test", help="Send a test on every route instead.")] = False) -> None:
    """Send what waits in the outbox now, or a test."""
    from services.alerting.deliver import send_test
    from services.health import notify as service

    engine, settings = open_home()
    if not settings.all_routes:
        raise InputError(
            "no route is set: put an Apprise URL in CDMWATCH_NOTIFY, or in the file that cdmwatch init writes"
        )
    if test:
        failures = send_test(settings)
        for name, cause in failures.items():
            print(f"Route {name} failed: {cause}." if cause else f"Sent a test on route {name}.")
        raise typer.Exit(1 if any(failures.values()) else 0)
    delivered, _ = service.notify(engine, settings, datetime.now(UTC), retry_now=True)
    print(delivered)
    raise typer.Exit(1 if delivered.waiting else 0)
