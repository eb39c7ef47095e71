"""Fetches from Space-Track, and passes anything new straight on to be assessed."""

from contextlib import suppress
from datetime import UTC, datetime

from prefect import flow, task

from flows.assess import assess_flow
from flows.logs import run_name, tell
from services.jobs import job
from services.spacetrack import Poll, SpaceTrackError, poll


@flow(name="spacetrack", flow_run_name=run_name)
def spacetrack_flow() -> None:
    """Fetch new CDMs and the updates of alerted events. Does nothing until credentials are set."""
    polled = fetch_cdms()
    if polled.cdms_added:
        assess_flow()
    if polled.problem:
        raise SpaceTrackError(polled.problem)


@task(name="Fetch from Space-Track")
def fetch_cdms() -> Poll:
    # A problem must fail the job, for the health alarm, without holding back the CDMs that came before it.
    with suppress(SpaceTrackError), job("spacetrack") as (engine, settings):
        polled = poll(engine, settings, datetime.now(UTC))
        if polled.problem:
            raise SpaceTrackError(polled.problem)
    if polled.queries:
        tell(polled)
    return polled
