"""Names runs so that the Prefect UI reads as a log."""

from datetime import UTC, datetime

from prefect.runtime import flow_run


def run_name() -> str:
    return f"{flow_run.flow_name} {datetime.now(UTC):%Y-%m-%d %H.%M.%S}"
