"""Retrains on closed events, and promotes the candidate if it passes its trial."""

import os
import sys
from datetime import UTC, datetime

from prefect import flow, task

from flows.artifacts import publish_retraining
from flows.logs import run_name, tell
from services.jobs import job
from services.learning.retrain import Retraining, retrain_if_due

NICENESS = 10


@flow(name="retrain", flow_run_name=run_name)
def retrain_flow() -> None:
    """Train a candidate on closed events. It goes live only if it is no worse than the live model."""
    retraining = train_candidate()
    publish_retraining(str(retraining), retraining.candidate.card.facts() if retraining.candidate else {})


@task(name="Train and try a candidate")
def train_candidate() -> Retraining:
    if sys.platform != "win32":
        os.nice(NICENESS)  # a scheduled run has a process of its own, which now gives way to assessments
    with job("retrain") as (engine, settings):
        retraining = retrain_if_due(engine, settings, datetime.now(UTC))
    tell(retraining)
    return retraining
