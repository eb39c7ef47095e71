"""Every deployment and its schedule, and the work pool they run on."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from flows.assess import assess_flow
from flows.ingest import ingest_flow
from flows.notify import notify_flow
from flows.retrain import retrain_flow
from flows.spacetrack import spacetrack_flow
from services.intake.spacetrack import POLL_EVERY
from services.settings import Settings

WORK_POOL = "cdmwatch"


def schedules(settings: Settings) -> list[tuple[Flow[..., Any], Schedule | None]]:
    """No deployment has a concurrency limit, as a killed server leaves its slots held. Database locks do that job."""
    intervals = settings.schedules.intervals
    return [
        (ingest_flow, Interval(intervals["ingest"])),
        (assess_flow, Interval(intervals["assess"])),
        (notify_flow, Interval(intervals["notify"])),
        (retrain_flow, Cron(settings.schedules.retrain_cron, timezone="UTC")),
        (spacetrack_flow, Interval(POLL_EVERY)),
    ]


def deploy(settings: Settings) -> dict[str, UUID]:
    """Create or update the work pool and the deployments; give each flow's deployment id."""
    pool = WorkPoolCreate(
        name=WORK_POOL, type=ProcessWorker.type, base_job_template=ProcessWorker.get_default_base_job_template()
    )
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(pool)
    return {flow.name: _deploy(flow, schedule) for flow, schedule in schedules(settings)}


def _deploy(flow: Flow[..., Any], schedule: Schedule | None) -> UUID:
    deployment = RunnerDeployment.from_flow(
        flow,
        name=flow.name,
        schedules=[schedule] if schedule else [],
        work_pool_name=WORK_POOL,
        entrypoint_type=EntrypointType.MODULE_PATH,
        # Naming the command skips Prefect's search for code to fetch, which is a second process for every run.
        job_variables={"command": "python -m prefect.engine"},
    )
    return deployment.apply()  # type: ignore[return-value]  # Prefect types it as maybe a coroutine
