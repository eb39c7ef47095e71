"""Clears away the runs that a stop or a crash leaves in Prefect."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed


def start_now(deployment_id: UUID) -> None:
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(deployment_id)


def drop_missed_runs(flow_names: Iterable[str], due_before: datetime) -> None:
    """One run does all that is due, so the ones missed would only queue in front of it."""
    names = list(flow_names)
    with get_client(sync_client=True) as client:
        while runs := _runs(names, [StateType.SCHEDULED], due_before):
            for run in runs:
                with suppress(ObjectNotFound):  # another worker was quicker
                    client.delete_flow_run(run.id)


def close_abandoned_runs(flow_names: Iterable[str], due_before: datetime) -> None:
    """Mark runs whose process is gone as crashed; Prefect prunes only runs that have ended."""
    with get_client(sync_client=True) as client:
        for run in _runs(list(flow_names), [StateType.PENDING, StateType.RUNNING], due_before):
            client.set_flow_run_state(
                run.id, Crashed(message="Its worker stopped. A later run did its work."), force=True
            )


def _runs(flow_names: list[str], states: list[StateType], due_before: datetime) -> list[FlowRun]:
    criteria = {"state": {"type": {"any_": states}}, "expected_start_time": {"before_": due_before}}
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": flow_names}}),
            flow_run_filter=FlowRunFilter.model_validate(criteria),
        )
