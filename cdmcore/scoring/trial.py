"""The trial that a candidate must pass to go live: no worse than the live model, on events neither trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdmcore.ensemble.examples import in_content_order, is_anomaly, labelled, stratified_folds
from cdmcore.ensemble.metrics import Scorer
from cdmcore.ensemble.model import Ensemble
from cdmcore.fleet import Policy
from cdmcore.scoring.systems import ensemble_forecasts, latest_risk

MIN_NEW_ANOMALIES = 6  # half of them go to the trial
FLOOD_FACTOR = 2  # a candidate may not flag this many times both its budget and the live model's share


@dataclass(frozen=True)
class Trial:
    passed: bool
    reason: str
    scores: dict[str, float]


NO_TRIAL = Trial(
    False,
    f"it had no trial, which needs {MIN_NEW_ANOMALIES} anomalies that the live model did not train on",
    {},
)


def set_aside(events: pd.DataFrame, live: Ensemble | None, policy: Policy, seed: int) -> tuple[pd.DataFrame, ...]:
    """Split events into those to train on and those for the trial, which are none if too few are new."""
    new = in_content_order(events[~live.has_seen(events)] if live else events)
    aside = new[stratified_folds(new, policy, 2, np.random.default_rng(seed)) == 0]
    if is_anomaly(new, policy).sum() < MIN_NEW_ANOMALIES:
        aside = aside[:0]
    return events.drop(index=aside.index), labelled(aside)


def hold_trial(candidate: Ensemble, live: Ensemble | None, events: pd.DataFrame, budget: float) -> Trial:
    """Judge a candidate against the live model, or against stage one alone if none votes."""
    if events.empty:
        return NO_TRIAL
    ours, theirs = (
        Scorer(events, ensemble_forecasts(events, model) if model else latest_risk(events), candidate.policy, budget)()
        for model in (candidate, live)
    )
    anomalies = int(is_anomaly(events, candidate.policy).sum())
    # L is undefined if no high event was followed to its last day, and then the other two decide.
    worse = (
        ours["caught"] < theirs["caught"]
        or ours["weighted_l"] > theirs["weighted_l"]
        or ours["share_flagged"] > FLOOD_FACTOR * max(budget, theirs["share_flagged"])
    )
    reason = (
        f"{'worse' if worse else 'no worse'} than {'the live model' if live else 'stage one alone'} on "
        f"{len(events):,} events that neither trained on: it caught {ours['caught']:.0f} of {anomalies} anomalies "
        f"against {theirs['caught']:.0f}, flagged {ours['share_flagged']:.1%} of low events against "
        f"{theirs['share_flagged']:.1%}, and had weighted L {ours['weighted_l']:.3f} against {theirs['weighted_l']:.3f}"
    )
    scores = {
        f"trial_{prefix}{name}": float(figures[name])
        for prefix, figures in (("", ours), ("live_", theirs))
        for name in ("caught", "share_flagged", "weighted_l")
        if np.isfinite(figures[name])
    }
    return Trial(not worse, reason, {"trial_events": len(events), "trial_anomalies": anomalies} | scores)
