"""Turns a batch of CDMs into what the alert rules read."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from cdmcore.fleet import Policy
from cdmcore.triage.course import Reading
from cdmcore.triage.dating import epoch_seconds
from cdmcore.triage.levels import Level
from cdmcore.triage.timeline import Positions, Timeline, last_of_each

_LEVELS = np.array(list(Level), object)


def readings_by_event(cdms: pd.DataFrame, timeline: Timeline, policy: Policy) -> dict[Hashable, list[Reading]]:
    """Give each event's readings in order of creation."""
    order = np.lexsort((timeline.level, timeline.created_s, timeline.event))
    rows, event = cdms.iloc[timeline.row[order]], timeline.event[order]
    level = timeline.level[order]
    bears_out, is_sound = _soundness(rows, level, policy)

    cdm_ids = cdms["cdm_id"].to_numpy()[timeline.row]
    before = timeline.worst[timeline.update[order] - 1]
    has_before = (timeline.update[order] > 0) & (timeline.series[before] == timeline.series[order])
    readings = list(
        map(
            Reading,
            cdm_ids[order].tolist(),
            rows["series"].tolist(),
            timeline.update[order].tolist(),
            timeline.created_s[order].tolist(),
            epoch_seconds(rows["received_at"]).tolist(),
            rows["time_to_tca_days"].tolist(),
            _LEVELS[level],
            _LEVELS[bears_out],
            is_sound.tolist(),
            timeline.risk[order].tolist(),
            [cdm_id or None for cdm_id in (cdm_ids[before] * has_before).tolist()],
            np.where(has_before, timeline.risk[before], np.nan).tolist(),
            timeline.is_candidate[order].tolist(),
            *_ephemerides(rows),
        )
    )
    ends = last_of_each(event) + 1
    event_ids = rows["event_id"].iloc[ends - 1].tolist()
    return {id_: readings[start:end] for id_, start, end in zip(event_ids, [0, *ends], ends, strict=False)}


def _soundness(cdms: pd.DataFrame, level: Positions, policy: Policy) -> tuple[Positions, np.ndarray]:
    """Give the lowest level that each CDM is evidence for, and whether that is its own."""
    is_doubtful = cdms["risk"].isna() | cdms["needs_review"] | cdms["misdated"]
    if policy.critical_miss_m:
        is_doubtful |= cdms["miss_distance_m"].isna()
    # A diluted Pc is low because the tracking is poor, so it rules out only what its maximum rules out.
    diluted_risk = cdms["max_risk_estimate"].where(cdms["max_risk_scaling"] < 1).to_numpy(float)
    doubt = np.select(
        [is_doubtful.to_numpy(bool) | (diluted_risk >= policy.critical_risk), diluted_risk >= policy.high_risk],
        [Level.CRITICAL, Level.HIGH],
        Level.LOW,
    )
    return np.maximum(level, doubt), ~is_doubtful.to_numpy(bool) & (doubt <= level)


def _ephemerides(cdms: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Give our satellite's and the other object's ephemeris names, in lower case and empty for the catalogue.

    Between two payloads a mirrored copy can swap the roles, so the event's first CDM says which object is ours.
    """
    first, second = (cdms[f"{role}_ephemeris"].fillna("").str.lower() for role in ("satellite", "other"))
    is_swapped = cdms["satellite_id"] != cdms.groupby("event_id")["satellite_id"].transform("first")
    return first.mask(is_swapped, second).tolist(), second.mask(is_swapped, first).tolist()
