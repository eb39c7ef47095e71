"""The forecast at the cutoff: stage one, then the ensemble's vote on the events it leaves low."""

import logging
from dataclasses import dataclass

import pandas as pd

from cdmcore.ensemble.model import Ensemble
from cdmcore.fleet import Policy
from cdmcore.triage.features import features_at_cutoff
from cdmcore.triage.levels import Level

logger = logging.getLogger(__name__)

VOTE_COLUMNS = ["event_id", "member", "score", "threshold", "vote"]


@dataclass(frozen=True)
class Forecasts:
    """`events` has each event's features, `level`, `probability`, `predicted_risk`, `similar` and `note`.

    `probability` is the chance of ending high: the ensemble's for a low event, and the outlook's for a high one.
    """

    events: pd.DataFrame
    votes: pd.DataFrame
    model_fault: str | None


def forecast(cdms: pd.DataFrame, policy: Policy, ensemble: Ensemble | None) -> Forecasts:
    """Forecast every event with a CDM at or before the cutoff. Whatever the ensemble does, stage one stands."""
    features = features_at_cutoff(cdms, policy)
    stage_one = features.assign(
        level=features["stage_one"],
        probability=features["chance_high"].where(features["stage_one"] >= Level.HIGH),
        predicted_risk=features["risk"],
        similar=None,
        note=None,
    )
    no_votes = pd.DataFrame(columns=VOTE_COLUMNS)
    if ensemble is None:
        return Forecasts(stage_one.assign(note="stage one alone: no working model"), no_votes, None)
    if not ensemble.trained_for(policy):
        note = "stage one alone: the model was trained for another threshold or cutoff"
        return Forecasts(stage_one.assign(note=note), no_votes, None)
    try:
        return _with_stage_two(stage_one.copy(), features, ensemble)
    except Exception as error:
        logger.error("The model failed, so stage one runs alone: %r", error)
        return Forecasts(stage_one.assign(note="stage one alone: the model failed"), no_votes, repr(error))


def _with_stage_two(events: pd.DataFrame, features: pd.DataFrame, ensemble: Ensemble) -> Forecasts:
    high = features[features["stage_one"] >= Level.HIGH]
    events.loc[high.index, "predicted_risk"] = ensemble.risk_if_high(high)

    events.loc[features["risk"].isna(), "note"] = "no vote: the risk is unknown"
    low = features[(features["stage_one"] < Level.HIGH) & features["risk"].notna()]
    if low.empty:
        return Forecasts(events, pd.DataFrame(columns=VOTE_COLUMNS), None)
    verdicts = ensemble.vote(low)
    watched = verdicts.events[verdicts.events["watch"]]
    events.loc[low.index, "probability"] = verdicts.events["probability"]
    events.loc[low.index, "similar"] = verdicts.events["similar"]
    events.loc[watched.index, "level"] = int(Level.WATCH)
    events.loc[watched.index, "predicted_risk"] = watched["risk_if_high"]
    return Forecasts(events, verdicts.votes[VOTE_COLUMNS], None)
