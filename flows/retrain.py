"""Retrains on closed events, and promotes the candidate if it passes its trial."""

import os
import sys
from datetime import UTC, datetime
from functools import partial

from prefect import flow

from flows.artifacts import publish_retraining
from flows.runs import alarm_on_timeout, current_run, reported, step, tell
from services.jobs import job
from services.learning.retrain import Steps, promote_if_passed, retrain_if_due, train_candidate, try_candidate
from services.learning.training_data import data_from_database

NICENESS = 10

TASKS = Steps(
    gather=step("Gather closed events")(data_from_database),
    train=step("Train a candidate")(train_candidate),
    trial=step("Hold its trial")(try_candidate),
    promote=step("Promote it if it passed")(promote_if_passed),
)


@flow(name="retrain", timeout_seconds=11 * 3600, on_failure=[alarm_on_timeout])
@reported
def retrain_flow(force: bool = False) -> None:
    """Train a candidate on closed events. It goes live only if it is no worse than the live model.

    Args:
        force: Train even if no event has closed and no setting has changed since the last time.
    """
    if sys.platform != "win32":
        os.nice(NICENESS)  # a scheduled run has a process of its own, which now gives way to assessments
    with job("retrain") as (engine, settings):
        retraining = retrain_if_due(engine, settings, datetime.now(UTC), force, TASKS)
    tell(retraining)
    run, facts = current_run.get(), retraining.candidate.card.facts() if retraining.candidate else {}
    run.outcomes["retraining"] = str(retraining)
    run.artifacts["retraining"] = partial(publish_retraining, str(retraining), facts)
