"""Per-event figures of a forecast, among them the score of ESA's challenge (Uriot et al., arXiv:2008.03069)."""

import numpy as np
import pandas as pd

from cdmcore.fleet import Policy

# High events are this many times more common, by odds, in ESA's test set than in its training set.
ESA_TEST_WEIGHT = 9.27
LOW_PREDICTION_MARGIN = 0.001  # the challenge counts any prediction under -6 as -6.001
FINAL_CDM_WITHIN_DAYS = 1.0  # the challenge scores only events whose last CDM is this close to TCA


def top_share(score: np.ndarray, share: float) -> np.ndarray:
    """Give the positions of the highest scores, that share of them all."""
    return np.argsort(-score, kind="stable")[: int(share * len(score))]


class Ranking:
    """Cases in falling order of score. scikit-learn's figures agree with these, but sort again on each resample."""

    def __init__(self, score: np.ndarray, is_positive: np.ndarray) -> None:
        score = np.nan_to_num(score, nan=-np.inf)
        self._order = np.argsort(-score, kind="stable")
        self._is_positive = is_positive[self._order]
        ordered = score[self._order]
        # Cases with one score are passed together: the last of each run of ties.
        self._steps = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], len(ordered) > 0))

    def curve(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give how many cases are flagged at each threshold, and how many of those are positive."""
        ranked = counts[self._order]
        flagged, caught = (np.append(0, np.cumsum(each)[self._steps]) for each in (ranked, ranked * self._is_positive))
        return flagged, caught


def average_precision(flagged: np.ndarray, caught: np.ndarray) -> float:
    return np.diff(caught) @ (caught / np.maximum(flagged, 1))[1:] / caught[-1]


class Scorer:
    """Scores one system's forecasts of labelled events, with each event counted any number of times.

    `forecasts` has `predicted_risk` and, for ranking the low events, `score`.
    """

    def __init__(self, events: pd.DataFrame, forecasts: pd.DataFrame, policy: Policy, budget: float) -> None:
        predicted = forecasts["predicted_risk"].to_numpy(float)
        final = events["final_risk"].to_numpy(float)
        self._budget = budget
        self._alerted = predicted >= policy.high_risk
        self._high = final >= policy.high_risk
        self._low = ~(events["risk"].to_numpy(float) >= policy.high_risk)
        self._in_challenge = ~(events["final_time_to_tca_days"].to_numpy(float) >= FINAL_CDM_WITHIN_DAYS)
        counted = np.where(self._alerted, predicted, policy.high_risk - LOW_PREDICTION_MARGIN)
        self._squared_error = (counted - final) ** 2
        self._ranking = Ranking(forecasts["score"].to_numpy(float)[self._low], self._high[self._low])

    def __call__(self, counts: np.ndarray | None = None) -> dict[str, float]:
        counts = np.ones(len(self._high)) if counts is None else counts
        challenge = counts * self._in_challenge
        caught = counts @ (self._alerted & self._high)
        with np.errstate(divide="ignore", invalid="ignore"):
            mse = challenge @ (self._squared_error * self._high) / (challenge @ self._high)
            return {
                "recall": caught / (counts @ self._high),
                "precision": caught / (counts @ self._alerted),
                "f2": self._f2(counts, 1),
                "mse": mse,
                "l": mse / self._f2(challenge, 1),
                "weighted_l": mse / self._f2(challenge, ESA_TEST_WEIGHT),
                "share_flagged": counts @ (self._alerted & self._low) / (counts @ self._low),
                "caught": counts @ (self._alerted & self._high & self._low),
                **self._ranking_figures(counts),
            }

    def _f2(self, counts: np.ndarray, high_weight: float) -> float:
        weights = counts * np.where(self._high, high_weight, 1)
        return 5 * (weights @ (self._alerted & self._high)) / (4 * weights @ self._high + weights @ self._alerted)

    def _ranking_figures(self, counts: np.ndarray) -> dict[str, float]:
        flagged, caught = self._ranking.curve(counts[self._low])
        false = flagged - caught
        return {
            "caught_at_budget": caught[flagged <= self._budget * flagged[-1]][-1],
            "pr_auc": average_precision(flagged, caught),
            "roc_auc": np.trapezoid(caught, false) / (caught[-1] * false[-1]),
        }
