import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from prefect import get_client
from prefect.artifacts import Artifact

from db.dialect import exclusively
from flows.assess import assess_flow
from flows.ingest import ingest_flow
from flows.notify import notify_flow
from flows.upkeep import briefing_flow, publish_flow
from tests.support.cdms import CRITICAL, LOW, kvn, write
from tests.support.command import cdmwatch, wait_until
from tests.support.runs import alert_events, run_of

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

pytestmark = pytest.mark.usefixtures("prefect_server")


def test_one_ingest_run_takes_a_new_cdm_through_to_its_notification(desk, webhook, monkeypatch):
    monkeypatch.setattr("services.intake.inbox.SETTLED_AFTER_S", 0)
    desk.configure(f"notify = '{webhook.url}'")
    write(desk.settings.inbox, kvn(5, CRITICAL, datetime.now(UTC) + timedelta(days=5), second="4242"))
    ingest_flow()
    assert "CRITICAL: OURSAT vs OBJECT 4242" in webhook.text
    assert "OBJECT 4242" in (desk.home / "briefing.html").read_text()
    with get_client(sync_client=True) as client:
        artifacts = client.read_artifacts()
    assert any(artifact.key == "load" and "1 new" in artifact.data for artifact in artifacts)
    assert any(artifact.key == "worklist" and "4242" in artifact.data for artifact in artifacts)


def test_after_downtime_the_inboxs_backlog_is_loaded_before_any_forecast_but_holds_up_no_triage(desk, monkeypatch):
    monkeypatch.setattr("services.intake.inbox.SETTLED_AFTER_S", 0)
    desk.now = datetime.now(UTC) - timedelta(days=3)
    tca = desk.now + timedelta(days=4)
    desk.take(kvn(4, LOW, tca))
    write(desk.settings.inbox, kvn(2.5, CRITICAL, tca))
    desk.load(kvn(5, CRITICAL, tca + timedelta(days=3), second="2"))
    with exclusively(desk.engine, f"inbox {desk.settings.inbox}"):  # as if another run were part-way through it
        assess_flow()
    assert desk.alerts() == [("critical", "early_critical")]
    assert desk.story()["forecast"] is None
    assess_flow()
    assert desk.story()["cutoff_level"] == "critical"


def test_a_broken_inbox_stops_no_assessment(desk):
    desk.now = datetime.now(UTC)
    desk.load(kvn(5, CRITICAL, desk.now + timedelta(days=5)))
    desk.settings.inbox.write_text("a file where the folder should be")
    assert assess_flow(return_state=True).is_failed()
    assert desk.alerts() == [("critical", "early_critical")]
    assert "flow ingest" in desk.alarms()


def test_a_failed_run_fails_in_prefect_and_raises_a_health_alarm(desk, monkeypatch):
    monkeypatch.setattr("flows.steps.triage_due", lambda *_: 1 / 0)
    assert assess_flow(return_state=True).is_failed()
    desk.now = datetime.now(UTC)
    assert "ZeroDivisionError" in desk.alarms()["flow assess"]


def test_scheduled_runs_with_nothing_due_do_not_import_tensorflow(home):
    with get_client(sync_client=True) as client:
        api_url = str(client.api_url)
    program = f"""
import os, sys
os.environ["PREFECT_API_URL"] = {api_url!r}
from flows import assess, ingest, notify
ingest.ingest_flow(), assess.assess_flow(), notify.notify_flow()
print(sorted({{"tensorflow", "keras", "sklearn"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"


def load_critical(desk, other_id):
    desk.now = datetime.now(UTC)
    desk.load(kvn(5, CRITICAL, desk.now + timedelta(days=5), second=other_id))


@on_sqlite
def test_a_run_that_alerts_names_its_events_and_emits_each_alert_once(desk, monkeypatch):
    assert run_of(assess_flow(follow_up=False, return_state=True)).name == "assess: nothing was due"
    load_critical(desk, "5151")
    run = run_of(assess_flow(follow_up=False, return_state=True))
    assert run.name == "CRITICAL: OURSAT vs OBJECT 5151 (event 1)"
    assert set(run.tags) == {"alert", "critical", "event-1"}

    load_critical(desk, "5252")
    desk.assess()  # as a command would
    monkeypatch.setattr("flows.alerts.OWN_RUN_PUBLISHES_WITHIN", timedelta(0))
    assert run_of(publish_flow(return_state=True)).name == "CRITICAL: OURSAT vs OBJECT 5252 (event 2)"
    assert "alert" not in run_of(publish_flow(return_state=True)).tags
    assert "5252" in Artifact.get("last-alert").description

    wait_until(lambda: alert_events("5252"), 30)
    (event,) = alert_events("5151")
    assert (event["event"], event["payload"]["pc"]) == ("cdmwatch.alert.critical", pytest.approx(CRITICAL))
    assert f"prefect.flow-run.{run.id}" in [resource["prefect.resource.id"] for resource in event["related"]]


@on_sqlite
def test_a_failing_route_fails_the_run_and_shows_in_the_health_artifact(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    assert notify_flow(return_state=True).is_completed()
    assert Artifact.get("health").description.startswith("Healthy")
    webhook.status = 500
    load_critical(desk, "1")
    desk.assess()
    state = notify_flow(with_health=False, return_state=True)
    assert state.is_failed()
    assert "500" in run_of(state).name
    assert notify_flow(return_state=True).is_failed()
    assert Artifact.get("health").description.replace("\\", "").startswith("ALARM: outbox")
    assert "flow notify" not in desk.alarms()


@on_sqlite
def test_the_briefing_is_drawn_again_after_an_assessment_an_acknowledgement_or_an_alarm_elsewhere(desk):
    def is_drawn():
        return "drew" in briefing_flow(return_state=True).message

    assert (is_drawn(), is_drawn()) == (True, False)
    load_critical(desk, "6161")
    desk.assess()
    assert is_drawn()
    assert "6161" in Artifact.get("worklist").data
    cdmwatch("ack", 1, "--by", "the night shift")
    assert is_drawn()
    assert "the night shift" in (desk.home / "briefing.html").read_text()
    desk.load("not a CDM")
    assert (is_drawn(), is_drawn()) == (True, False)


@on_sqlite
def test_a_step_is_tried_again_after_an_outage_and_a_timeout_alarms(desk, monkeypatch):
    from flows.steps import triage_due as real

    outages = [OSError("the disk is away")]

    def fail_once(*arguments):
        if outages:
            raise outages.pop()
        return real(*arguments)

    monkeypatch.setattr("flows.steps.triage_due", fail_once)
    assert assess_flow(follow_up=False, return_state=True).is_completed()
    assert outages == []

    monkeypatch.setattr("flows.steps.triage_due", lambda *_: time.sleep(30))
    assert assess_flow.with_options(timeout_seconds=0.5)(follow_up=False, return_state=True).name == "TimedOut"
    desk.now = datetime.now(UTC)
    assert "exceeded timeout" in desk.alarms()["flow assess"]
