"""Turns an event's features into the standardised numbers that a model takes."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from cdmcore.fleet import Policy
from cdmcore.triage.features import HISTORY_FEATURES

# The twelve published features, the outlook and the latest risk. The LSTM reads them in order, the most telling last.
NETWORK_INPUTS = (
    "other_obs_used",
    "other_covariance_det_m6",
    "other_sigma_n_m",
    "other_sigma_t_m",
    "other_sigma_r_m",
    *HISTORY_FEATURES,
    "time_to_tca_days",
    "miss_distance_m",
    "mahalanobis_distance",
    "headroom",
    "max_risk_estimate",
    "chance_high",
    "risk",
)
# Which events lack a feature tends to say where they came from, which a model must not learn.
MIN_SHARE_KNOWN = 0.9
MAX_SHARE_WITHOUT_HISTORY = 0.25

Transform = Callable[[pd.Series, Policy], pd.Series]


def _log10_from(floor: float) -> Transform:
    return lambda values, _: np.log10(values.clip(lower=floor))


def _depth(risk: pd.Series, policy: Policy) -> pd.Series:
    return np.log((policy.high_risk - risk).clip(lower=0) + 0.3)


# Stored models name these, so a changed formula needs a new name. Offsets keep each logarithm finite at zero.
LOG_TRANSFORMS: dict[str, Transform] = {
    "other_obs_used": _log10_from(1),
    "other_covariance_det_m6": _log10_from(1e-6),
    "other_sigma_n_m": _log10_from(0.1),
    "other_sigma_t_m": _log10_from(0.1),
    "other_sigma_r_m": _log10_from(0.1),
    "cdm_count": _log10_from(1),
    "risk_mean": _depth,
    "risk_std": lambda deviation, _: np.log(deviation.clip(lower=0) + 0.1),
    "time_to_tca_days": lambda days, policy: np.log((days - policy.cutoff_days).clip(lower=0) + 0.5),
    "miss_distance_m": _log10_from(1),
    "mahalanobis_distance": _log10_from(0.3),  # a placeholder covariance gives 1e-4 or so
    "headroom": lambda headroom, _: np.log(headroom + 0.1),
    "chance_high": _log10_from(1e-6),
    "risk": _depth,
}


def input_table(features: pd.DataFrame, names: Sequence[str], policy: Policy, *, logs: bool = True) -> pd.DataFrame:
    """Give the named inputs for each event, NaN where unknown."""
    table = (
        features.assign(
            # Maximum risk less risk fixes how many sigmas the miss is in the encounter plane.
            headroom=(features["max_risk_estimate"] - features["risk"]).clip(lower=0),
            excess=features["risk"] - policy.high_risk,
        )[list(names)]
        .astype(float)
        .replace([np.inf, -np.inf], np.nan)
    )
    transformed = [name for name in names if logs and name in LOG_TRANSFORMS]
    return table.assign(**{name: LOG_TRANSFORMS[name](table[name], policy) for name in transformed})


def supported_inputs(events: pd.DataFrame, policy: Policy) -> list[str]:
    """Name the network inputs that these events know well enough to train on."""
    table = input_table(events, NETWORK_INPUTS, policy)
    if (events["cdm_count"] <= 1).mean() > MAX_SHARE_WITHOUT_HISTORY:
        table = table.drop(columns=list(HISTORY_FEATURES))
    return list(table.columns[table.notna().mean() >= MIN_SHARE_KNOWN])


class Scaler(BaseModel):
    """Standardises inputs. An unknown one takes the mean, and one beyond the training data its nearest edge."""

    names: list[str]
    logs: bool
    mean: list[float]
    deviation: list[float]
    lowest: list[float]
    highest: list[float]

    @classmethod
    def fit(cls, events: pd.DataFrame, names: Sequence[str], policy: Policy, *, logs: bool = True) -> Self:
        """Fit to events, which count by their `weight` where they have one."""
        table = input_table(events, names, policy, logs=logs).reset_index(drop=True)
        weights = table.notna().mul(np.asarray(events.get("weight", 1.0)), axis=0)
        mean = (table * weights).sum() / weights.sum()
        deviation = np.sqrt(((table - mean) ** 2 * weights).sum() / weights.sum())
        return cls(
            names=list(names),
            logs=logs,
            mean=mean.fillna(0).tolist(),
            deviation=deviation.where(deviation > 1e-9, 1).tolist(),
            lowest=table.min().fillna(0).tolist(),
            highest=table.max().fillna(0).tolist(),
        )

    def __call__(self, features: pd.DataFrame, policy: Policy) -> np.ndarray:
        values = input_table(features, self.names, policy, logs=self.logs).to_numpy()
        return np.nan_to_num((values.clip(self.lowest, self.highest) - self.mean) / self.deviation)
