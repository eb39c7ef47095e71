"""Stage one: the level that a CDM's own risk gives."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcore.fleet import Policy
from cdmcore.triage.levels import Level


def triage(cdms: pd.DataFrame, policy: Policy) -> NDArray[np.int64]:
    """Give each row its level; an unknown risk is never low."""
    risk = cdms["risk"].to_numpy(float)
    is_critical = risk >= policy.critical_risk
    if policy.critical_miss_m and "miss_distance_m" in cdms:
        is_critical |= cdms["miss_distance_m"].to_numpy(float) <= policy.critical_miss_m
    untrusted = np.isnan(risk) | cdms["needs_review"].to_numpy(bool)
    return np.select(
        [is_critical, risk >= policy.high_risk, untrusted],
        [Level.CRITICAL, Level.HIGH, Level.REVIEW],
        Level.LOW,
    )
