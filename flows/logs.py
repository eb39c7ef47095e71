"""Names runs and tells what they did, so that the Prefect UI and the service's terminal both read as a log."""

import sys
from datetime import UTC, datetime

from prefect import get_run_logger
from prefect.runtime import flow_run


def run_name() -> str:
    return f"{flow_run.flow_name} {datetime.now(UTC):%Y-%m-%d %H.%M.%S}"


def tell(outcome: object) -> None:
    """Log to the UI and to the terminal, which of Prefect's own lines shows only warnings."""
    get_run_logger().info("%s", outcome)
    print(f"{datetime.now(UTC):%H:%M:%S} | {flow_run.flow_name} | {outcome}", file=sys.stderr)
