"""Loads the inbox, and passes anything new straight on to be assessed."""

from prefect import flow

from flows.assess import assess_flow
from flows.logs import run_name
from flows.sources import load_inbox


@flow(name="ingest", flow_run_name=run_name)
def ingest_flow() -> None:
    """Load the files in the inbox."""
    load = load_inbox()
    if load and load.cdms_read:  # even if none is new, as the run that stored them may have been killed
        assess_flow(inbox_is_loaded=True)
