import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from prefect import get_client

from db.dialect import exclusively
from flows.assess import assess_flow
from flows.ingest import ingest_flow
from tests.support.cdms import CRITICAL, LOW, kvn, write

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


def test_after_downtime_the_inboxs_backlog_is_loaded_before_any_forecast(desk, monkeypatch):
    monkeypatch.setattr("services.intake.inbox.SETTLED_AFTER_S", 0)
    desk.now = datetime.now(UTC) - timedelta(days=3)
    tca = desk.now + timedelta(days=4)
    desk.take(kvn(4, LOW, tca))
    write(desk.settings.inbox, kvn(2.5, CRITICAL, tca))
    with exclusively(desk.engine, f"inbox {desk.settings.inbox}"):  # as if another run were part-way through it
        assess_flow()
    assert desk.story()["forecast"] is None
    assess_flow()
    assert desk.story()["cutoff_level"] == "critical"


def test_a_broken_inbox_stops_no_assessment(desk):
    desk.now = datetime.now(UTC)
    desk.load(kvn(5, CRITICAL, desk.now + timedelta(days=5)))
    desk.settings.inbox.write_text("a file where the folder should be")
    assess_flow()
    assert desk.alerts() == [("critical", "early_critical")]
    assert "flow ingest" in desk.alarms()


def test_a_failed_run_fails_in_prefect_and_raises_a_health_alarm(desk, monkeypatch):
    monkeypatch.setattr("flows.assess.assess", lambda *_: 1 / 0)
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
