"""An event as it stood at the cutoff. Training, replay and live scoring all get their features here."""

import numpy as np
import pandas as pd

from cdmcore.fleet import Policy
from cdmcore.risk.outlook import GEOMETRY_COLUMNS, chance_high
from cdmcore.triage.dating import dated
from cdmcore.triage.timeline import Positions, Timeline, build_timeline

LATEST_CDM_FEATURES = (
    "risk",
    "time_to_tca_days",
    "max_risk_estimate",
    "max_risk_scaling",
    "mahalanobis_distance",
    "miss_distance_m",
    "relative_speed_m_s",
    "other_sigma_r_m",
    "other_sigma_t_m",
    "other_sigma_n_m",
    "other_covariance_det_m6",
    "other_obs_used",
)
HISTORY_FEATURES = ("cdm_count", "risk_mean", "risk_std")
FEATURES = LATEST_CDM_FEATURES + HISTORY_FEATURES
# Only full CDMs have these. The geometry is kept so that training can find the outlook for other satellite sizes.
OUTLOOK_FEATURES = (*GEOMETRY_COLUMNS, "chance_high")


def features_at_cutoff(cdms: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Describe each event that has a CDM at or before the cutoff, from those CDMs alone."""
    cdms = dated(cdms)
    known = cdms[cdms["time_to_tca_days"].to_numpy(float) >= policy.cutoff_days]
    timeline = build_timeline(known, policy)
    latest = timeline.latest_of_each_event()
    lead = known.iloc[timeline.row[latest]].set_index("event_id")
    features = lead.reindex(columns=[*LATEST_CDM_FEATURES, *GEOMETRY_COLUMNS]).astype(float)
    return features.assign(
        **_risk_history(timeline, latest),
        chance_high=chance_high(lead, policy),
        other_type=lead.get("other_type"),
        needs_review=lead["needs_review"],
        stage_one=timeline.levels_counted(latest),
    )


def endings(cdms: pd.DataFrame, timeline: Timeline) -> pd.DataFrame:
    """Give the CDM that describes each event after its last update, with that update's `final_time_to_tca_days`."""
    final = cdms.iloc[timeline.row[timeline.latest_of_each_event()]].set_index("event_id")
    return final.assign(final_time_to_tca_days=cdms.groupby("event_id")["time_to_tca_days"].min())


def outcomes(cdms: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Give the final risk of each event that has a known one from after the cutoff."""
    cdms = dated(cdms)
    final = endings(cdms, build_timeline(cdms, policy)).rename(columns={"risk": "final_risk"})
    final = final.loc[final["final_time_to_tca_days"] < policy.cutoff_days, ["final_risk", "final_time_to_tca_days"]]
    return final.dropna(subset="final_risk")


def _risk_history(timeline: Timeline, latest: Positions) -> dict[str, np.ndarray]:
    """Count the leading series' updates, and give the mean and population deviation of their risk."""
    updates = timeline.worst
    counted = updates[timeline.series[updates] == timeline.series[latest][timeline.event[updates]]]
    risks = pd.Series(timeline.risk[counted]).groupby(timeline.event[counted])
    return {
        "cdm_count": risks.size().to_numpy(float),
        "risk_mean": risks.mean().to_numpy(),
        "risk_std": risks.std(ddof=0).to_numpy(),
    }
