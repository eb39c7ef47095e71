"""Clears away the runs that a stop or a crash leaves in Prefect. Others' runs on the same server are never touched."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from deployments.environment import SERVICE_TAG


def drop_missed_runs(client: SyncPrefectClient, deployments: dict[str, UUID], due_before: datetime) -> None:
    """One run does all that is due, so the ones missed would only queue in front of it. A late retraining stays."""
    if ids := [deployment_id for flow_name, deployment_id in deployments.items() if flow_name != "retrain"]:
        ours = {"deployment_id": {"any_": ids}, "tags": {"all_": ["auto-scheduled"]}}
        while runs := _runs(client, ours, [StateType.SCHEDULED], due_before):
            for run in runs:
                with suppress(ObjectNotFound):  # another worker was quicker
                    client.delete_flow_run(run.id)


def close_abandoned_runs(client: SyncPrefectClient, deployments: dict[str, UUID], due_before: datetime) -> None:
    """Mark runs whose process is gone as crashed; Prefect prunes only runs that have ended."""
    kinds: list[dict[str, Any]] = [{"tags": {"all_": [SERVICE_TAG]}}]
    if deployments:
        kinds.append({"deployment_id": {"any_": list(deployments.values())}})
    for ours in kinds:
        for run in _runs(client, ours, [StateType.PENDING, StateType.RUNNING], due_before):
            state: State = Crashed(message="Its process stopped. A later run did its work.")
            client.set_flow_run_state(run.id, state, force=True)


def _runs(
    client: SyncPrefectClient, ours: dict[str, Any], states: Sequence[StateType], due_before: datetime
) -> list[FlowRun]:
    criteria = ours | {"state": {"type": {"any_": states}}, "expected_start_time": {"before_": due_before}}
    return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(criteria))
