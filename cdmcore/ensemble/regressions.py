"""Small regressions beside the networks: whether another CDM will come, and how high a high event ends."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import expit

from cdmcore.ensemble.examples import ends_high, is_low, labelled, sample_to_copy, size_shifted
from cdmcore.ensemble.inputs import Scaler
from cdmcore.fleet import Policy

SHIFTS = np.linspace(-1, 1, 9)
RIDGE_PENALTY = 10  # in events: with so few that end high, a slope must be well shown to count
CHANGE_INPUTS = ("excess", "time_to_tca_days")
STAYING_INPUTS = ("excess", "time_to_tca_days", "headroom", "mahalanobis_distance")


class Linear(BaseModel):
    scaler: Scaler
    slopes: list[float]
    intercept: float

    @classmethod
    def fit(cls, events: pd.DataFrame, names: Sequence[str], target: pd.Series, policy: Policy) -> Self:
        """Fit the log odds of a boolean target, or the value of any other."""
        from sklearn.linear_model import LogisticRegression, Ridge

        scaler = Scaler.fit(events, names, policy)
        # Two made-up average events, one of each outcome, keep the fit defined when a class is empty.
        is_class = target.dtype == bool
        model = (LogisticRegression() if is_class else Ridge(RIDGE_PENALTY)).fit(
            np.vstack([scaler(events, policy), np.zeros((2, len(names)))]),
            np.append(target, [False, True] if is_class else [0, 0]),
            sample_weight=np.append(events["weight"], [0.5, 0.5]),
        )
        return cls(scaler=scaler, slopes=model.coef_.ravel().tolist(), intercept=np.ravel(model.intercept_)[0])

    def __call__(self, features: pd.DataFrame, policy: Policy) -> np.ndarray:
        return (self.scaler(features, policy) * self.slopes).sum(axis=1) + self.intercept


class Regressions(BaseModel):
    followed: Linear  # the log odds that a low event gets a CDM after the cutoff
    stays_high: Linear  # the log odds that a high event ends high
    change_if_high: Linear  # how far its risk moves if it does
    anomaly_excess: Linear  # how far over the threshold a low event ends, if it ends high

    @classmethod
    def fit(cls, events: pd.DataFrame, policy: Policy) -> Self:
        low = events[is_low(events, policy)].assign(weight=1.0)
        known = labelled(events)
        within_reach = known[["risk", "final_risk"]].max(axis=1) >= policy.high_risk - SHIFTS.max()
        near = known[within_reach]
        copies = size_shifted(sample_to_copy(near, near["final_risk"] >= policy.high_risk - SHIFTS.max()), SHIFTS)
        copies["weight"] /= len(SHIFTS)
        high = copies[~is_low(copies, policy)]
        stayed = high[ends_high(high, policy)]
        anomalies = copies[is_low(copies, policy) & ends_high(copies, policy)]
        return cls(
            followed=Linear.fit(low, ["time_to_tca_days"], low["final_risk"].notna(), policy),
            stays_high=Linear.fit(high, STAYING_INPUTS, ends_high(high, policy), policy),
            change_if_high=Linear.fit(stayed, CHANGE_INPUTS, stayed["final_risk"] - stayed["risk"], policy),
            anomaly_excess=Linear.fit(anomalies, ["risk"], anomalies["final_risk"] - policy.high_risk, policy),
        )

    def chance_of_another_cdm(self, features: pd.DataFrame, policy: Policy) -> np.ndarray:
        return expit(self.followed(features, policy))

    def chance_of_staying_high(self, features: pd.DataFrame, policy: Policy) -> np.ndarray:
        return expit(self.stays_high(features, policy))

    def risk_if_high(self, features: pd.DataFrame, policy: Policy) -> np.ndarray:
        """Give the final risk to expect of each event, given that it ends high."""
        of_high = features["risk"].to_numpy(float) + self.change_if_high(features, policy)
        of_low = policy.high_risk + self.anomaly_excess(features, policy)
        return np.where(is_low(features, policy), of_low, of_high).clip(policy.high_risk, 0)
