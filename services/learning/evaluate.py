"""Scores the ensemble beside its controls: a recipe out of fold, or one model on a labelled test file."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cdmcore.ensemble.examples import ends_high, is_anomaly, labelled, require_anomalies, training_events
from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import Ensemble
from cdmcore.ensemble.recipe import Recipe
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.formats.files import read_true_risks
from cdmcore.risk.kelvins import describe_table
from cdmcore.scoring import systems
from cdmcore.scoring.comparison import Comparison, compare
from services.learning.training_data import TrainingData, read_whole_table

if TYPE_CHECKING:
    from cdmcore.scoring.cross_validation import CrossValidation

SIMULATED_WARNING = "SIMULATED events: these figures show that the code runs, and say nothing of accuracy."


@dataclass(frozen=True)
class Evaluation:
    method: str
    events: int
    high_events: int
    anomalies: int
    alert_budget: float
    comparison: Comparison
    warnings: list[str]
    pair_f1: float | None = None
    recipes_chosen: dict[str, int] = field(default_factory=dict)  # in how many folds
    folds: "CrossValidation | None" = None

    @property
    def summary(self) -> str:
        return (
            f"{self.method}. Of {self.events:,} events {self.high_events:,} end high, {self.anomalies:,} of them "
            f"from low (the anomalies). The alert budget is {100 * self.alert_budget:g}% of low events."
        )

    def as_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name not in ("comparison", "folds")}
        return plain | asdict(self.comparison)


def evaluate_recipe(
    data: TrainingData,
    policy: Policy,
    recipe: Recipe,
    seeds: int,
    *,
    for_report: bool = False,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Evaluation:
    """Train and score the recipe and the controls out of fold."""
    require_anomalies(data.events, policy, recipe.min_anomalies)
    from cdmcore.scoring.cross_validation import OUTER_FOLDS, cross_validate  # imports TensorFlow

    folds = cross_validate(data.events, policy, recipe, seeds, plain_dense=for_report, progress=progress)
    # The plain dense classifier has run for one seed only, so it is drawn but not tabled.
    tabled = {name: runs for name, runs in folds.forecasts.items() if name != systems.PLAIN_DENSE}
    last_epochs = pd.concat(curve[curve["epoch"] == curve["epoch"].max()] for curve in folds.curves[systems.ENSEMBLE])
    repeats = f"the mean of {seeds} seeds" if seeds > 1 else "one seed"
    return Evaluation(
        method=f"Per event and out of fold on {data.source}: {OUTER_FOLDS} folds, {repeats}",
        **_counts(folds.events, policy),
        alert_budget=recipe.alert_budget,
        comparison=compare(folds.events, tabled, policy, recipe.alert_budget),
        warnings=[SIMULATED_WARNING] if data.simulated else [],
        pair_f1=float(last_epochs["pair_f1"].mean()),
        recipes_chosen=dict(Counter(folds.choices)),
        folds=folds,
    )


def evaluate_model(ensemble: Ensemble, path: Path, labels: Path | None, policy: Policy) -> Evaluation:
    """Score what `predict` says of a Kelvins file, against `true_risk` or else each event's last row."""
    if not ensemble.trained_for(policy):
        raise InputError(f"model {ensemble.version} was trained for another high_pc or cutoff than the settings have")
    table = read_whole_table(path)
    cdms = describe_table(table)
    described = training_events(cdms, policy)
    if labels or "true_risk" in table.extra:
        described = described.assign(final_risk=read_true_risks(labels or path), final_time_to_tca_days=float("nan"))
    events = labelled(described)
    if events.empty:
        raise InputError(
            f"{path}: no event has both a risk at the cutoff and a label. A label is true_risk, in this file or in "
            "the one given with --labels, or a row after the cutoff"
        )
    predicted = forecast(cdms, policy, ensemble)
    if predicted.model_fault:
        raise InputError(f"model {ensemble.version} failed: {predicted.model_fault}")
    forecasts = {
        systems.ENSEMBLE: [predicted.events.loc[events.index].rename(columns={"probability": "score"})],
        systems.LATEST_RISK: [systems.latest_risk(events)],
        systems.BAND_RULE: [systems.band_rule(events, policy)],
    }
    warnings = ["The model was trained on SIMULATED events."] if ensemble.card.simulated else []
    if left_out := table.cdms["event_id"].nunique() - len(events):
        warnings.append(f"{left_out:,} events are left out, as they have no label or no risk at the cutoff.")
    if seen := ensemble.has_seen(events).sum():
        warnings.append(f"The model trained on {seen:,} of these events or their twins, which flatters it.")
    budget = ensemble.card.recipe["alert_budget"]
    return Evaluation(
        method=f"Model {ensemble.version} on {path.name}",
        **_counts(events, policy),
        alert_budget=budget,
        comparison=compare(events, forecasts, policy, budget),
        warnings=warnings,
    )


def _counts(events: pd.DataFrame, policy: Policy) -> dict[str, Any]:
    high, anomalies = int(ends_high(events, policy).sum()), int(is_anomaly(events, policy).sum())
    return {"events": len(events), "high_events": high, "anomalies": anomalies}
