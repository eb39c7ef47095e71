"""What the ensemble and its controls forecast. Each gives `predicted_risk`, and a `score` that ranks low events."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from cdmcore.ensemble.examples import ends_high, is_low
from cdmcore.ensemble.inputs import Scaler, supported_inputs
from cdmcore.ensemble.model import Ensemble
from cdmcore.fleet import Policy

ENSEMBLE = "Ensemble"
LATEST_RISK = "Latest risk"
BAND_RULE = "Band rule"
RANKED_RISK = "Latest risk, ranked"
LOGISTIC = "Logistic regression"
DENSE = "Dense classifier"
PLAIN_DENSE = "Dense, no measures"


def latest_risk(events: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"predicted_risk": events["risk"], "score": events["risk"]})


def band_rule(events: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Apply the best rule known to be fitted on ESA's training set alone, which has L 0.634 on its test set."""
    excess = events["risk"] - policy.high_risk
    predicted = np.select([excess >= 0, excess >= -1.3], [np.maximum(excess - 0.1, 0.001), 0.4], excess)
    return latest_risk(events).assign(predicted_risk=predicted + policy.high_risk)


def ensemble_forecasts(events: pd.DataFrame, ensemble: Ensemble) -> pd.DataFrame:
    low = is_low(events, ensemble.policy)
    probability = pd.Series(ensemble.chance_of_rising(events[low]), events.index[low]).reindex(events.index)
    return flagging(events, probability > ensemble.parts.threshold, probability, ensemble)


def flagging(events: pd.DataFrame, watch: pd.Series, score: pd.Series, ensemble: Ensemble) -> pd.DataFrame:
    """Forecast with these flags and the ensemble's final risks, so that systems differ only in what they flag."""
    alerted = watch | ~is_low(events, ensemble.policy)
    risk_if_high = ensemble.risk_if_high(events)
    return pd.DataFrame({"predicted_risk": events["risk"].mask(alerted, risk_if_high), "score": score}, events.index)


def logistic_scores(low: pd.DataFrame, scored: pd.DataFrame, policy: Policy) -> np.ndarray:
    """Fit a logistic regression to labelled low events, on the ensemble's inputs, and score others."""
    scaler = Scaler.fit(low, supported_inputs(low, policy), policy)
    fitted = LogisticRegression(max_iter=1000).fit(scaler(low, policy), ends_high(low, policy))
    return fitted.decision_function(scaler(scored, policy))
