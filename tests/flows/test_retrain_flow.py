import os
from datetime import UTC, datetime

import pytest
from prefect.artifacts import Artifact

from flows.retrain import retrain_flow
from services.assessment.assess import assess
from services.intake.ingest import ingest_files
from services.learning.models import list_models
from tests.support.command import wait_until
from tests.support.kelvins import made_up_table, train_quickly, write_table
from tests.support.runs import task_names

pytestmark = [pytest.mark.usefixtures("prefect_server"), pytest.mark.parametrize("database", ["sqlite"], indirect=True)]


def test_the_flow_reports_a_refusal_and_then_a_promotion_at_low_priority(engine, settings, tmp_path, monkeypatch):
    niceness = []
    monkeypatch.setattr(os, "nice", niceness.append)  # a process can't take its priority back
    train_quickly(monkeypatch)

    assert retrain_flow(return_state=True).is_completed()
    assert Artifact.get("retraining").data.startswith("Nothing was trained: too few anomalies")

    ingest_files(engine, settings, [write_table(tmp_path / "events.csv", made_up_table())], datetime.now(UTC))
    assess(engine, settings, datetime.now(UTC))
    state = retrain_flow(return_state=True)

    (live,) = (listing for listing in list_models(engine) if listing.live)
    assert Artifact.get("retraining").description.startswith(f"Model {live.version} is now live")
    steps = ["Gather closed events", "Train a candidate", "Hold its trial", "Promote it if it passed"]
    wait_until(lambda: task_names(state) == steps, 30)
    assert niceness == [10, 10]
