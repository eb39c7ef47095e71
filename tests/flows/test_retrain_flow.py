import os
from datetime import UTC, datetime

import pytest
from prefect.artifacts import Artifact

from flows.retrain import retrain_flow
from services.assessment.assess import assess
from services.intake.ingest import ingest_files
from services.learning.models import list_models
from tests.support.kelvins import made_up_table, train_quickly, write_table

pytestmark = [pytest.mark.usefixtures("prefect_server"), pytest.mark.parametrize("database", ["sqlite"], indirect=True)]


def test_the_flow_reports_a_refusal_and_then_a_promotion_at_low_priority(engine, settings, tmp_path, monkeypatch):
    niceness = []
    monkeypatch.setattr(os, "nice", niceness.append)  # a process can't take its priority back
    train_quickly(monkeypatch)

    assert retrain_flow(return_state=True).is_completed()
    assert Artifact.get("retraining").data.startswith("Nothing was trained: too few anomalies")

    ingest_files(engine, settings, [write_table(tmp_path / "events.csv", made_up_table())], datetime.now(UTC))
    assess(engine, settings, datetime.now(UTC))
    retrain_flow()

    (live,) = (listing for listing in list_models(engine) if listing.live)
    assert Artifact.get("retraining").description.startswith(f"Model {live.version} is now live")
    assert niceness == [10, 10]
