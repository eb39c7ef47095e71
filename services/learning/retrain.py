"""Trains a candidate, stores it, and makes it live only if it passes its trial."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime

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


def train(data: TrainingData, policy: Policy, recipe: Recipe) -> Ensemble:
    """Train on all of the data, and touch no database."""
    require_anomalies(data.events, policy, recipe.min_anomalies)
    return _fit(data, policy, recipe)


def retrain(engine: Engine, data: TrainingData, policy: Policy, recipe: Recipe, now: datetime) -> Retraining:
    """Train and try a candidate. No transaction is open meanwhile, so assessments go on."""
    require_anomalies(data.events, policy, recipe.min_anomalies)
    with engine.connect() as connection:
        live_version, live = models.live_version(connection), _voting_model(connection, policy)
    taught, for_trial = set_aside(data.events, live, policy, recipe.seed)
    candidate = _fit(replace(data, events=taught), policy, recipe)
    trial = hold_trial(candidate, live, for_trial, recipe.alert_budget)
    if live and candidate.version == live.version:
        return Retraining(candidate, False, "it is the live model over again")
    if data.simulated:
        trial = Trial(False, f"it was trained on SIMULATED events. Its trial: {trial.reason}", trial.scores)
    with writing(engine, models.MODELS_LOCK) as connection:
        if trial.passed and models.live_version(connection) != live_version:
            trial = Trial(False, "the live model was changed during its trial", trial.scores)
        models.add_model(
            connection,
            version=candidate.version,
            trained_at=now,
            data_fingerprint=candidate.card.data_fingerprint,
            seed=recipe.seed,
            scores=candidate.card.scores | trial.scores,
            note=f"from {data.source}; {trial.reason}",
            content=candidate.to_bytes(),
        )
        if trial.passed:
            models.make_live(connection, candidate.version, trial.reason, now)
    return Retraining(candidate, trial.passed, trial.reason)


def retrain_if_due(engine: Engine, settings: Settings, now: datetime) -> Retraining:
    """Retrain from the database, as the schedule does. A refusal is an outcome here, not an error."""
    with exclusively(engine, "retrain") as alone:
        if not alone:
            return Retraining(None, False, "another retraining is running")
        data = data_from_database(engine, settings.policy)
        # Repeating a run would also promote again a model that the operator has rolled back.
        thresholds = settings.policy.model_dump_json(include={"critical_pc", "high_pc", "cutoff_days"})
        inputs = [fingerprint(data.events), thresholds, settings.training.model_dump_json()]
        with engine.connect() as connection:
            if read_state(connection, LAST_RETRAINING) == inputs:
                return Retraining(None, False, "no event has closed and no setting has changed since the last time")
        try:
            outcome = retrain(engine, data, settings.policy, settings.training, now)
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
