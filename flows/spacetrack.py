"""Fetches from Space-Track, and passes anything new straight on to be assessed."""

from prefect import flow

from flows.assess import assess_flow
from flows.logs import run_name
from flows.sources import fetch_cdms
from services.intake.spacetrack import SpaceTrackError


@flow(name="spacetrack", flow_run_name=run_name)
def spacetrack_flow() -> None:
    """Fetch new CDMs and the updates of alerted events. Does nothing until credentials are set."""
    polled = fetch_cdms()
    if polled.cdms_added:
        assess_flow()
    if polled.problem:
        raise SpaceTrackError(polled.problem)
