"""An event as it stood at the cutoff. Training, replay and live scoring all get their features here."""

import numpy as np
import pandas as pd

from cdmcore.fleet import Policy
from cdmcore.triage.timeline import Timeline, build_timeline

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


def features_at_cutoff(cdms: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Describe each event that has a CDM at or before the cutoff, from those CDMs alone."""
    known = cdms[cdms["time_to_tca_days"].to_numpy(float) >= policy.cutoff_days]
    timeline = build_timeline(known, policy)
    last = timeline.event_ends - 1
    lead = known.iloc[timeline.lead_row[last]].set_index("event_id")
    features = lead.reindex(columns=LATEST_CDM_FEATURES).astype(float)
    return features.assign(
        **_risk_history(known, timeline),
        other_type=lead.get("other_type"),
        needs_review=lead["needs_review"],
        stage_one=timeline.lead_level[last],
    )


def labelled_events(cdms: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Add the final risk to the features of events with a known risk on both sides of the cutoff."""
    timeline = build_timeline(cdms, policy)
    last = timeline.event_ends - 1
    final = pd.DataFrame(
        {
            "final_risk": cdms["risk"].to_numpy(float)[timeline.lead_row[last]],
            "final_time_to_tca_days": cdms["time_to_tca_days"].to_numpy(float)[timeline.row[last]],
        },
        index=pd.Index(cdms["event_id"].iloc[timeline.row[last]]),
    )
    final = final[final["final_time_to_tca_days"] < policy.cutoff_days]
    return features_at_cutoff(cdms, policy).join(final, how="inner").dropna(subset=["risk", "final_risk"])


def _risk_history(cdms: pd.DataFrame, timeline: Timeline) -> dict[str, np.ndarray]:
    """Count the leading series' updates, and give the mean and population deviation of their risk."""
    event = timeline.event
    series_of_row = np.empty_like(timeline.series)
    series_of_row[timeline.row] = timeline.series
    leading_series = series_of_row[timeline.lead_row[timeline.event_ends - 1]]
    counted = (timeline.series == leading_series[event]) & ~timeline.is_copy
    risks = pd.Series(cdms["risk"].to_numpy(float)[timeline.row[counted]]).groupby(event[counted])
    return {
        "cdm_count": risks.size().to_numpy(float),
        "risk_mean": risks.mean().to_numpy(),
        "risk_std": risks.std(ddof=0).to_numpy(),
    }
