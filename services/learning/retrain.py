"""Trains a candidate, stores it, and makes it live only if it passes its trial."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, Engine

from cdmcore.ensemble.examples import fingerprint, require_anomalies
from cdmcore.ensemble.model import Ensemble
from cdmcore.ensemble.recipe import Recipe
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.scoring.trial import Trial, hold_trial, set_aside
from db import models
from db.dialect import exclusively, writing
from db.state import read_state, write_state
from services.fleet import fleet_to_learn_by
from services.learning.models import live_ensemble
from services.learning.training_data import TrainingData, data_from_database
from services.settings import Settings

logger = logging.getLogger(__name__)

LAST_RETRAINING = "last_retraining"


@dataclass(frozen=True)
class Retraining:
    """What came of one retraining. With no candidate, it was refused for `reason`."""

    candidate: Ensemble | None
    promoted: bool
    reason: str

    def __str__(self) -> str:
        if self.candidate is None:
            return f"Nothing was trained: {self.reason}."
        return f"Model {self.candidate.version} is {'now live' if self.promoted else 'not promoted'}: {self.reason}."


@dataclass(frozen=True, eq=False)
class Candidate:
    """A newly trained model, with what its trial needs."""

    model: Ensemble
    data: TrainingData
    recipe: Recipe
    for_trial: pd.DataFrame
    rival: Ensemble | None  # the live model, if it votes under these thresholds
    live_version: str | None


def train(data: TrainingData, policy: Policy, recipe: Recipe) -> Ensemble:
    """Train on all of the data, and touch no database."""
    require_anomalies(data.events, policy, recipe.min_anomalies)
    return _fit(data, policy, recipe)


def train_candidate(engine: Engine, data: TrainingData, policy: Policy, recipe: Recipe) -> Candidate:
    """Train on all but the events that are set aside for the trial."""
    require_anomalies(data.events, policy, recipe.min_anomalies)
    with engine.connect() as connection:
        live_version, live = models.live_version(connection), _voting_model(connection, policy)
    taught, for_trial = set_aside(data.events, live, policy, recipe.seed)
    return Candidate(_fit(replace(data, events=taught), policy, recipe), data, recipe, for_trial, live, live_version)


def try_candidate(candidate: Candidate) -> Trial:
    trial = hold_trial(candidate.model, candidate.rival, candidate.for_trial, candidate.recipe.alert_budget)
    if candidate.data.simulated:
        return Trial(False, f"it was trained on SIMULATED events. Its trial: {trial.reason}", trial.scores)
    return trial


def promote_if_passed(engine: Engine, candidate: Candidate, trial: Trial, now: datetime) -> Retraining:
    """Store the candidate either way."""
    model = candidate.model
    if candidate.rival and model.version == candidate.rival.version:
        return Retraining(model, False, "it is the live model over again")
    with writing(engine, models.MODELS_LOCK) as connection:
        if trial.passed and models.live_version(connection) != candidate.live_version:
            trial = Trial(False, "the live model was changed during its trial", trial.scores)
        models.add_model(
            connection,
            version=model.version,
            trained_at=now,
            data_fingerprint=model.card.data_fingerprint,
            seed=candidate.recipe.seed,
            scores=model.card.scores | trial.scores,
            note=f"from {candidate.data.source}; {trial.reason}",
            content=model.to_bytes(),
        )
        if trial.passed:
            models.make_live(connection, model.version, trial.reason, now)
    return Retraining(model, trial.passed, trial.reason)


@dataclass(frozen=True)
class Steps:
    """The steps of a retraining. The flow passes them wrapped as Prefect tasks."""

    gather: Callable[[Engine, Policy], TrainingData] = data_from_database
    train: Callable[[Engine, TrainingData, Policy, Recipe], Candidate] = train_candidate
    trial: Callable[[Candidate], Trial] = try_candidate
    promote: Callable[[Engine, Candidate, Trial, datetime], Retraining] = promote_if_passed


PLAIN_STEPS = Steps()


def retrain(
    engine: Engine, data: TrainingData, policy: Policy, recipe: Recipe, now: datetime, steps: Steps = PLAIN_STEPS
) -> Retraining:
    """Train and try a candidate. No transaction is open meanwhile, so assessments go on."""
    candidate = steps.train(engine, data, policy, recipe)
    return steps.promote(engine, candidate, steps.trial(candidate), now)


def retrain_if_due(
    engine: Engine, settings: Settings, now: datetime, force: bool = False, steps: Steps = PLAIN_STEPS
) -> Retraining:
    """Retrain from the database, as the schedule does. A refusal is an outcome here, not an error."""
    with exclusively(engine, "retrain") as alone:
        if not alone:
            return Retraining(None, False, "another retraining is running")
        with engine.connect() as connection:
            policy = fleet_to_learn_by(connection, settings).policy
        data = steps.gather(engine, policy)
        # Repeating a run would also promote again a model that the operator has rolled back.
        thresholds = policy.model_dump_json(include={"critical_pc", "high_pc", "cutoff_days"})
        inputs = [fingerprint(data.events), thresholds, settings.training.model_dump_json()]
        with engine.connect() as connection:
            if not force and read_state(connection, LAST_RETRAINING) == inputs:
                return Retraining(None, False, "no event has closed and no setting has changed since the last time")
        try:
            require_anomalies(data.events, policy, settings.training.min_anomalies)
            outcome = retrain(engine, data, policy, settings.training, now, steps)
        except InputError as refusal:
            return Retraining(None, False, str(refusal))
        with writing(engine) as connection:
            write_state(connection, LAST_RETRAINING, inputs)
        return outcome


def _fit(data: TrainingData, policy: Policy, recipe: Recipe) -> Ensemble:
    from cdmcore.ensemble.training import train_ensemble  # imports TensorFlow, which a refusal does not need

    return train_ensemble(data.events, policy, recipe, simulated=data.simulated)


def _voting_model(connection: Connection, policy: Policy) -> Ensemble | None:
    try:
        live = live_ensemble(connection)
    except InputError as error:
        logger.warning("The live model can't be loaded, so the candidate is tried against stage one: %s", error)
        return None
    return live if live.trained_for(policy) else None
