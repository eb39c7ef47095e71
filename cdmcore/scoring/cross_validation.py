"""Forecasts every labelled event with systems that never saw it. All that is fitted is fitted inside the folds."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cdmcore.ensemble.examples import in_content_order, is_low, labelled, stratified_folds
from cdmcore.ensemble.model import Ensemble
from cdmcore.ensemble.recipe import CHOICES, Recipe
from cdmcore.ensemble.training import Epoch, train_ensemble
from cdmcore.fleet import Policy
from cdmcore.scoring import systems
from cdmcore.scoring.curves import member_figures
from cdmcore.scoring.dense import dense_scores

OUTER_FOLDS = 5


@dataclass
class CrossValidation:
    events: pd.DataFrame
    # By system, one table for each seed.
    forecasts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    # By system, the figures by epoch of every network of the first seed.
    curves: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    ensembles: list[Ensemble] = field(default_factory=list)  # those of the first seed
    choices: list[str] = field(default_factory=list)  # what each fold chose, under the preset "chosen"


def cross_validate(
    events: pd.DataFrame,
    policy: Policy,
    recipe: Recipe,
    seeds: int,
    *,
    plain_dense: bool = False,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> CrossValidation:
    """Run the folds once for each seed from the recipe's on. The plain dense classifier runs for the first only."""
    events = in_content_order(events)
    result = CrossValidation(labelled(events))
    runs: list[dict[str, list[pd.DataFrame]]] = [defaultdict(list) for _ in range(seeds)]
    for repeat, fold in progress(list(itertools.product(range(seeds), range(OUTER_FOLDS)))):
        seeded = recipe.model_copy(update={"seed": recipe.seed + repeat})
        held_out = stratified_folds(events, policy, OUTER_FOLDS, np.random.default_rng(seeded.seed)) == fold
        taught, scored = events[~held_out], labelled(events[held_out])
        ensemble, forecasts = _run_fold(taught, scored, policy, seeded, None if repeat else result, plain_dense)
        if recipe.preset == "chosen":
            result.choices.append(", ".join(f"{name} = {ensemble.card.recipe[name]}".lower() for name in CHOICES))
        for name, part in forecasts.items():
            runs[repeat][name].append(part)
    for run in runs:
        for name, parts in run.items():
            result.forecasts[name].append(pd.concat(parts).loc[result.events.index])
    return result


def _run_fold(
    taught: pd.DataFrame,
    scored: pd.DataFrame,
    policy: Policy,
    recipe: Recipe,
    record: CrossValidation | None,
    plain_dense: bool,
) -> tuple[Ensemble, dict[str, pd.DataFrame]]:
    epochs = []

    def note(epoch: Epoch) -> None:
        epochs.append(member_figures(epoch, recipe.alert_budget))

    ensemble = train_ensemble(taught, policy, recipe, on_epoch=note if record else None)
    curves = {systems.ENSEMBLE: pd.DataFrame(epochs)}
    low = labelled(taught[is_low(taught, policy)])
    both = pd.concat([low, scored])
    scores = {
        systems.RANKED_RISK: both["risk"].to_numpy(),
        systems.LOGISTIC: systems.logistic_scores(low, both, policy),
    }
    for name in (systems.DENSE, systems.PLAIN_DENSE) if record and plain_dense else (systems.DENSE,):
        scores[name], curves[name] = dense_scores(low, both, policy, recipe, measures=name == systems.DENSE)
    if record:
        record.ensembles.append(ensemble)
        for name, curve in curves.items():
            record.curves[name].append(curve)

    forecasts = {
        systems.ENSEMBLE: systems.ensemble_forecasts(scored, ensemble),
        systems.LATEST_RISK: systems.latest_risk(scored),
        systems.BAND_RULE: systems.band_rule(scored, policy),
    }
    for name, values in scores.items():
        # Each fold's model has a scale of its own, so a score becomes its rank among the events it trained on.
        rank = pd.Series(np.searchsorted(np.sort(values[: len(low)]), values[len(low) :]) / len(low), scored.index)
        score = scored["risk"] if name == systems.RANKED_RISK else rank
        forecasts[name] = systems.flagging(scored, rank > 1 - recipe.alert_budget, score, ensemble)
    return ensemble, forecasts
