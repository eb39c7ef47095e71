"""The tasks that bring CDMs in, which their own flows run on a schedule and the assess flow runs to catch up."""

from contextlib import suppress
from datetime import UTC, datetime

from prefect import task

from flows.artifacts import publish_load
from flows.logs import tell
from services.intake.inbox import ingest_inbox
from services.intake.ingest import Load
from services.intake.spacetrack import Poll, SpaceTrackError, poll
from services.jobs import job


@task(name="Load the inbox")
def load_inbox() -> Load | None:
    """Give None if another run is loading it."""
    with job("ingest") as (engine, settings):
        load = ingest_inbox(engine, settings, datetime.now(UTC))
    if load and (load.cdms_read or load.refusals):
        tell(load)
        publish_load(load)
    return load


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
