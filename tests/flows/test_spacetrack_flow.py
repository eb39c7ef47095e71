from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from db import tables
from db.jobs import last_runs
from flows.assess import assess_flow
from flows.providers import spacetrack_flow
from tests.support.records import sample, to_flat
from tests.support.spacetrack import IDENTITY, PASSWORD, running_site

pytestmark = [pytest.mark.usefixtures("prefect_server"), pytest.mark.parametrize("database", ["sqlite"], indirect=True)]


@pytest.fixture
def site(monkeypatch):
    with running_site() as site:
        for name, value in {"IDENTITY": IDENTITY, "PASSWORD": PASSWORD, "BASE_URL": site.url}.items():
            monkeypatch.setenv(f"CDMWATCH_SPACETRACK__{name}", value)
        yield site


@pytest.mark.parametrize("flow", [spacetrack_flow, assess_flow], ids=["on schedule", "catching up"])
def test_a_critical_cdm_on_the_site_is_notified_in_the_same_run(flow, engine, site, webhook, monkeypatch):
    monkeypatch.setenv("CDMWATCH_NOTIFY", webhook.url)
    now = datetime.now(UTC)
    site.rows = [to_flat(sample(created_at=now - timedelta(hours=1), tca=now + timedelta(days=3)))]

    flow()

    sent = select(tables.assessment.alerts.c.level).join(tables.alerting.outbox).join(tables.alerting.deliveries)
    with engine.connect() as connection:
        assert connection.scalars(sent).all() == ["critical"]


def test_a_refused_login_fails_the_run_and_its_health_check(desk, engine, site, monkeypatch):
    monkeypatch.setenv("CDMWATCH_SPACETRACK__PASSWORD", "wrong")
    state = spacetrack_flow(return_state=True)
    assert state.is_failed()
    assert "refused the login" in state.message
    with engine.connect() as connection:
        assert "refused the login" in last_runs(connection)["spacetrack"].failure
    assert "flow spacetrack" in desk.alarms()
    for name in ("IDENTITY", "PASSWORD"):
        monkeypatch.delenv(f"CDMWATCH_SPACETRACK__{name}")
    assert "flow spacetrack" not in desk.alarms()
