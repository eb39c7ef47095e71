"""Loads the inbox, and passes anything new straight on to be assessed."""

from datetime import UTC, datetime

from prefect import flow, task

from flows.artifacts import publish_load
from flows.assess import assess_flow
from flows.logs import run_name, tell
from services.inbox import ingest_inbox
from services.jobs import job


@flow(name="ingest", flow_run_name=run_name)
def ingest_flow() -> None:
    """Load the files in the inbox."""
    if load_inbox():
        assess_flow()


@task(name="Load the inbox")
def load_inbox() -> int:
    with job("ingest") as (engine, settings):
        load = ingest_inbox(engine, settings, datetime.now(UTC))
    if load.cdms_read or load.refusals:
        tell(load)
        publish_load(load)
    return load.cdms_added
