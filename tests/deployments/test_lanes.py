import threading
from datetime import UTC, datetime, timedelta

import pytest
from prefect import get_client
from prefect.artifacts import Artifact
from prefect.client.orchestration import SyncPrefectClient
from prefect.task_engine import SyncTaskRunEngine

from deployments.lanes import Lane, Launcher
from flows.assess import assess_flow
from flows.ingest import ingest_flow
from flows.runs import Run, held_back_artifacts
from flows.upkeep import briefing_flow, publish_flow
from services.intake.inbox_files import Size
from tests.support.cdms import CRITICAL, LOW, kvn, write
from tests.support.command import wait_until

pytestmark = [pytest.mark.usefixtures("prefect_server"), pytest.mark.parametrize("database", ["sqlite"], indirect=True)]

# Prefect can stall or fail before a run, between its tasks, and after its work.
PLACES = {
    "creating the run": (SyncPrefectClient, "create_flow_run"),
    "starting a task": (SyncTaskRunEngine, "begin_run"),
    "naming the run": (SyncPrefectClient, "update_flow_run"),
}


def load_critical(desk, other_id):
    desk.now = datetime.now(UTC)
    desk.load(kvn(5, CRITICAL, desk.now + timedelta(days=5), second=other_id))


def run_names():
    with get_client(sync_client=True) as client:
        return [run.name for run in client.read_flow_runs(sort="EXPECTED_START_TIME_DESC") if run.state.is_completed()]


@pytest.mark.parametrize("place", PLACES)
def test_a_hanging_prefect_holds_up_no_alert_and_names_the_run_when_it_returns(desk, monkeypatch, place):
    answers, real, other_id = threading.Event(), getattr(*PLACES[place]), f"{len(place)}{list(PLACES).index(place)}"
    monkeypatch.setattr(*PLACES[place], lambda *given, **named: answers.wait(60) and real(*given, **named))
    launcher = Launcher(0.5, threading.Event())
    for number in (1, 2):
        load_critical(desk, f"{other_id}{number}")
        launcher.run(assess_flow, follow_up=False)
        assert len(desk.alerts()) == number
    answers.set()
    names = {f"CRITICAL: OURSAT vs OBJECT {other_id}{number} (event {number})" for number in (1, 2)}
    wait_until(lambda: names <= set(run_names()), 60)
    assert not launcher.is_prefect_slow
    launcher.patience_s = 30
    launcher.let_runs_end()


@pytest.mark.parametrize("place", PLACES)
def test_a_failing_prefect_holds_up_no_alert(desk, monkeypatch, place):
    monkeypatch.setattr(*PLACES[place], lambda *_, **__: 1 / 0)
    load_critical(desk, "1")
    launcher = Launcher(30, threading.Event())
    assert launcher.run(assess_flow, follow_up=False).errors == []
    assert len(desk.alerts()) == 1
    launcher.let_runs_end()


def test_an_artifact_that_prefect_missed_is_published_later(desk, monkeypatch):
    load_critical(desk, "7171")
    desk.assess()
    briefing_flow.fn()
    monkeypatch.setattr("flows.upkeep.held_back_artifacts", lambda: held_back_artifacts(0))
    publish_flow(with_strays=False)
    assert "7171" in Artifact.get("worklist").data
    assert held_back_artifacts(0) == {}


def test_a_stream_of_files_is_one_run_which_ends_with_its_first_alert(desk, monkeypatch):
    monkeypatch.setattr("services.intake.inbox.SETTLED_AFTER_S", 0.1)
    monkeypatch.setattr("services.intake.inbox.LOOK_EVERY_S", 0)
    tca = datetime.now(UTC) + timedelta(days=5)

    def feed():
        for number, pc in enumerate((LOW, LOW, CRITICAL), 1):
            path = write(desk.settings.inbox, kvn(5, pc, tca, second=str(number)))
            wait_until(lambda path=path: not path.exists())

    threading.Thread(target=feed).start()
    launcher = Launcher(30, threading.Event())
    run = launcher.run(ingest_flow, size=Size.SMALL, follow_up=False, linger_seconds=30)
    assert (run.loaded.cdms_added, run.alert_ids) == (3, [1])
    launcher.let_runs_end()


def test_a_lane_outlives_its_faults_and_tries_failed_work_again_though_none_is_due(desk, monkeypatch):
    monkeypatch.setattr("deployments.lanes.FIRST_RETRY_S", 0.01)
    stopping, outcomes = threading.Event(), [None, Run("test", errors=[OSError()]), Run("test")]

    def work():
        run = outcomes.pop(0)
        assert run, "a fault in the lane itself"
        return run

    lane = Lane("test", lambda *_: len(outcomes) == 3, work, every_s=0.01)
    thread = threading.Thread(target=lane.keep_going, args=(lambda: desk.settings, stopping))
    thread.start()
    try:
        wait_until(lambda: not outcomes, 20)
    finally:
        stopping.set()
        thread.join()
