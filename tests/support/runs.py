"""Asks the Prefect test harness about runs, tasks and events."""

import httpx
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import PREFECT_API_URL


def run_of(state):
    with get_client(sync_client=True) as client:
        return client.read_flow_run(state.state_details.flow_run_id)


def task_names(state):
    of_run = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})
    with get_client(sync_client=True) as client:
        tasks = [task for task in client.read_task_runs(flow_run_filter=of_run) if task.end_time]
    return [task.name for task in sorted(tasks, key=lambda task: task.end_time)]


def alert_events(other_id):
    query = {"filter": {"event": {"prefix": ["cdmwatch.alert."]}}}
    events = httpx.post(f"{PREFECT_API_URL.value()}/events/filter", json=query, timeout=60).json()["events"]
    return [event for event in events if event["payload"]["other_id"] == other_id]
