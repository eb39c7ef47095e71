"""The command that serves the console and the API."""

from typing import Annotated

import typer

from cdmwatch.cli.output import remark

WebHost = Annotated[str, typer.Option(help="The console's address. Beyond loopback, put a TLS proxy in front.")]


def web(host: WebHost = "127.0.0.1", port: Annotated[int, typer.Option(min=1, max=65535)] = 4201) -> None:
    """Serve the console and the API alone.

    It assesses what is pushed and sends those alerts. The inbox, providers, forecasts and reminders need serve.
    """
    from cdmwatch.web.server import run_console

    run_console(host, port, remark)
