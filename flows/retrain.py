"""Retrains on closed events, and promotes the candidate if it passes its trial."""

import os
import sys
from datetime import UTC, datetime

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact

from flows.logs import run_name
from services.jobs import job
from services.retrain import Retraining, retrain_if_due

NICENESS = 10


@flow(name="retrain", flow_run_name=run_name)
def retrain_flow() -> None:
    """Train a candidate on closed events. It goes live only if it is no worse than the live model."""
    publish_retraining(train_candidate())


@task(name="Train and try a candidate")
def train_candidate() -> Retraining:
    if sys.platform != "win32":
        os.nice(NICENESS)  # a scheduled run has a process of its own, which now gives way to assessments
    with job("retrain") as (engine, settings):
        retraining = retrain_if_due(engine, settings, datetime.now(UTC))
    get_run_logger().info("%s", retraining)
    return retraining


def publish_retraining(retraining: Retraining) -> None:
    facts = retraining.candidate.card.facts() if retraining.candidate else {}
    lines = [str(retraining), "", *(f"- **{heading}:** {fact}" for heading, fact in facts.items())]
    create_markdown_artifact("\n".join(lines), key="retraining", description=str(retraining))
