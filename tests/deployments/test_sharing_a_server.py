from datetime import UTC, datetime, timedelta

import pytest
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import ObjectNotFound
from prefect.states import Running, Scheduled

from deployments.environment import SERVICE_TAG
from deployments.runs import close_abandoned_runs, drop_missed_runs
from deployments.schedules import WORK_POOL, deploy, own_deployments
from flows.ingest import ingest_flow
from services.settings import load_settings

pytestmark = pytest.mark.usefixtures("prefect_server", "home")


def test_only_our_own_deployments_and_runs_are_touched():
    with get_client(sync_client=True) as client:
        for pool in ("theirs", WORK_POOL):
            client.create_work_pool(WorkPoolCreate(name=pool, type="process"))

        def add_deployment(name, entrypoint, pool):
            return client.create_deployment(
                client.create_flow_from_name(name), name=name, entrypoint=entrypoint, work_pool_name=pool
            )

        def add_runs(deployment_id):
            late = Scheduled(scheduled_time=datetime.now(UTC) - timedelta(hours=1))
            return [
                client.create_flow_run_from_deployment(deployment_id, state=state, tags=tags).id
                for state, tags in ((late, ["auto-scheduled"]), (late.model_copy(), []), (Running(), []))
            ]

        def states(run_ids):
            found = {run.id: run.state.type.value for run in client.read_flow_runs()}
            return [found.get(run_id) for run_id in run_ids]

        theirs = add_deployment("ingest", "etl.py:ingest", "theirs")
        of_release_0_1 = add_deployment("assess", "flows.assess.assess_flow", WORK_POOL)
        their_runs = [*add_runs(theirs), client.create_flow_run(ingest_flow, state=Running()).id]

        deploy(client, load_settings())
        ours = own_deployments(client)
        our_runs = [
            *add_runs(ours["ingest"]),
            client.create_flow_run(ingest_flow, state=Running(), tags=[SERVICE_TAG]).id,
        ]
        for deployments in ({}, ours):
            drop_missed_runs(client, deployments, datetime.now(UTC))
            close_abandoned_runs(client, deployments, datetime.now(UTC))

        assert ours.keys() >= {"ingest", "assess", "notify", "retrain", "spacetrack"}
        assert client.read_deployment(theirs).entrypoint == "etl.py:ingest"
        assert states(their_runs) == ["SCHEDULED", "SCHEDULED", "RUNNING", "RUNNING"]
        assert states(our_runs) == [None, "SCHEDULED", "CRASHED", "CRASHED"]  # one that a person started is kept
        with pytest.raises(ObjectNotFound):
            client.read_deployment(of_release_0_1)
