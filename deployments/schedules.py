"""Every deployment and its schedule, and the work pool they run on."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter, WorkPoolFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from flows.assess import assess_flow
from flows.ingest import ingest_flow
from flows.notify import notify_flow
from flows.providers import PROVIDER_FLOWS
from flows.retrain import retrain_flow
from services.settings import Settings

WORK_POOL = "cdmwatch"
DEPLOYMENT_NAME = "cdmwatch"  # of each flow's, as another team's flow may have the same name as ours
POLL_ANYWAY_EVERY = timedelta(minutes=30)


def schedules(settings: Settings) -> list[tuple[Flow[..., Any], Schedule | None]]:
    """No deployment has a concurrency limit, as a killed server leaves its slots held. Database locks do that job."""
    intervals, now = settings.schedules.intervals, datetime.now(UTC)
    # Each run starts a process, so they take turns.
    flows: list[Flow[..., Any]] = [assess_flow, notify_flow, ingest_flow]
    frequent = [
        (flow, Interval(intervals[flow.name], anchor_date=now + intervals[flow.name] * turn / 3))
        for turn, flow in enumerate(flows, 1)
    ]
    return [
        *frequent,
        (retrain_flow, Cron(settings.schedules.retrain_cron, timezone="UTC")),
        *(
            (flow, Interval(POLL_ANYWAY_EVERY) if provider.is_on(settings) else None)
            for provider, flow in PROVIDER_FLOWS
        ),
    ]


def deploy(client: SyncPrefectClient, settings: Settings) -> None:
    """Create or update the work pool and the deployments."""
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=WORK_POOL, type=ProcessWorker.type, base_job_template=template))
    for flow, schedule in schedules(settings):
        RunnerDeployment.from_flow(
            flow,
            name=DEPLOYMENT_NAME,
            schedules=[schedule] if schedule else [],
            work_pool_name=WORK_POOL,
            entrypoint_type=EntrypointType.MODULE_PATH,
            # Naming the command skips Prefect's search for code to fetch, which is a second process for every run.
            job_variables={"command": "python -m prefect.engine"},
        ).apply()
    for deployment in _in_our_pool(client):
        # Version 0.1.0 named each deployment after its flow, and ran it every minute.
        if deployment.entrypoint == f"flows.{deployment.name}.{deployment.name}_flow":
            with suppress(ObjectNotFound):
                client.delete_deployment(deployment.id)


def own_deployments(client: SyncPrefectClient) -> dict[str, UUID]:
    """Give the id of each flow's deployment."""
    return {
        deployment.entrypoint.rpartition(".")[2].removesuffix("_flow"): deployment.id
        for deployment in _in_our_pool(client, DEPLOYMENT_NAME)
        if deployment.entrypoint
    }


def _in_our_pool(client: SyncPrefectClient, name: str | None = None) -> list[DeploymentResponse]:
    return client.read_deployments(
        work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [WORK_POOL]}}),
        deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [name]}}) if name else None,
    )
