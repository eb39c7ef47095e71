"""Orders each event's CDMs and finds, after each of them, the one that speaks for the event."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcore.arrays import Floats, Mask
from cdmcore.fleet import Policy
from cdmcore.triage.stage_one import triage

SERIES_CURRENT_FOR_DAYS = 1.0
MIRROR_DELAY_DAYS = 1 / 24  # Space-Track issues the swapped copy of an update within minutes
MIRROR_MISS_TOLERANCE_M = 1.0  # miss distances are given to the metre
SHRINK_TIME_AHEAD = 100_000  # a day to under a second, which keeps CDMs received together in order

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Timeline:
    """One entry per CDM, by event and then by creation. Rows are positions in the frame it was built from."""

    row: Positions
    lead_row: Positions  # the latest CDM of the most pessimistic current series, once this one is in
    lead_level: Positions
    is_copy: Mask  # repeats the update before it, mirrored or in another format
    series: Positions  # a number for each series of each event
    event_starts: Positions
    event_ends: Positions  # one past each event's last entry
    event: Positions
    created_days: Floats
    update_level: Positions  # of the entry's own update, by its worst copy so far

    def held_levels(self) -> Positions:
        """Give, after each entry, the highest level among the last two updates of every current series."""
        by_series = np.argsort(self.series, kind="stable")
        series, level, entries = self.series[by_series], self.update_level[by_series], np.arange(len(by_series))
        previous = np.maximum.accumulate(np.where(self.is_copy[by_series], 0, entries)) - 1
        held = np.empty_like(level)
        held[by_series] = np.where(
            (previous >= 0) & (series[previous] == series), np.maximum(level, level[previous]), level
        )
        return held[
            _lead_of_current_series(self.event, self.series, self.created_days, entries, held, held.astype(float))
        ]


def build_timeline(cdms: pd.DataFrame, policy: Policy) -> Timeline:
    """Build the timeline of a batch of events; the order of the rows makes no difference."""
    event = pd.factorize(cdms["event_id"], sort=True)[0]
    series_name, series_names = pd.factorize(cdms["series"], sort=True)
    series = event * len(series_names) + series_name
    level = triage(cdms, policy)
    created_days = _created_days(cdms)
    risk = np.nan_to_num(cdms["risk"].to_numpy(float), nan=-np.inf)

    row = _sort_by_creation(event, created_days, risk, cdms["digest"].to_numpy())
    event, series, created_days = event[row], series[row], created_days[row]
    is_copy, speaker = _merge_copies(cdms, row, series, created_days, level[row], risk[row])
    lead = _lead_of_current_series(event, series, created_days, speaker, level[row], risk[row])
    boundaries = np.flatnonzero(np.diff(event, prepend=-1, append=-1))
    return Timeline(
        row=row,
        lead_row=row[lead],
        lead_level=level[row[lead]],
        is_copy=is_copy,
        series=series,
        event_starts=boundaries[:-1],
        event_ends=boundaries[1:],
        event=event,
        created_days=created_days,
        update_level=level[row[speaker]],
    )


def not_after_receipt(cdms: pd.DataFrame) -> pd.DataFrame:
    """Date a CDM that claims to come from the future just after its receipt, or it would outrank all that follow it."""
    ahead = (cdms["created_at"] - cdms["received_at"]).clip(lower=pd.Timedelta(0))
    return cdms.assign(created_at=cdms["created_at"] - ahead + ahead / SHRINK_TIME_AHEAD)


def _created_days(cdms: pd.DataFrame) -> Floats:
    """Creation times on a scale that holds within an event; Kelvins rows have only their time to TCA."""
    relative_days = -cdms["time_to_tca_days"].to_numpy(float)
    if "created_at" not in cdms:
        return relative_days
    since_epoch = pd.to_datetime(cdms["created_at"], utc=True) - pd.Timestamp(0, tz="UTC")
    absolute_days = (since_epoch / pd.Timedelta(days=1)).to_numpy(float)
    return np.where(np.isnan(absolute_days), relative_days, absolute_days)


def _sort_by_creation(event: Positions, created_days: Floats, risk: Floats, digest: Positions) -> Positions:
    row = np.argsort(event, kind="stable")
    if ((np.diff(created_days[row]) > 0) | (np.diff(event[row]) > 0)).all():
        return row  # already in order within each event, as archives are
    return np.lexsort((digest, risk, created_days, event))


def _merge_copies(
    cdms: pd.DataFrame,
    row: Positions,
    series: Positions,
    created_days: Floats,
    level: Positions,
    risk: Floats,
) -> tuple[Mask, Positions]:
    """Mark the entries that repeat an update, and give for each entry the worst copy of its update so far."""
    by_series = np.argsort(series, kind="stable")
    follows = series[by_series[1:]] == series[by_series[:-1]]
    earlier, later = by_series[:-1][follows], by_series[1:][follows]
    delay_days = created_days[later] - created_days[earlier]
    repeats = (delay_days == 0) | _are_mirrored(cdms, row[earlier], row[later], delay_days)

    is_copy = np.zeros(len(row), bool)
    is_copy[later[repeats]] = True
    speaker = np.arange(len(row))
    for original, copy in zip(earlier[repeats].tolist(), later[repeats].tolist(), strict=True):
        speaker[copy] = max(copy, speaker[original], key=lambda entry: (level[entry], risk[entry]))
    return is_copy, speaker


def _are_mirrored(cdms: pd.DataFrame, earlier: Positions, later: Positions, delay_days: Floats) -> Mask:
    if "satellite_id" not in cdms:
        return np.zeros(len(earlier), bool)
    listed_first = pd.factorize(cdms["other_id"].where(cdms["listed_second"], cdms["satellite_id"]))[0]
    miss_m, pc = cdms["miss_distance_m"].to_numpy(float), cdms["pc_reported"].to_numpy(float)
    return (
        (listed_first[earlier] != listed_first[later])
        & np.isclose(miss_m[earlier], miss_m[later], rtol=0, atol=MIRROR_MISS_TOLERANCE_M, equal_nan=True)
        & ((delay_days <= MIRROR_DELAY_DAYS) | (pc[earlier] == pc[later]))
    )


def _lead_of_current_series(
    event: Positions,
    series: Positions,
    created_days: Floats,
    speaker: Positions,
    level: Positions,
    risk: Floats,
) -> Positions:
    """Let every series of an event challenge each entry's own; the loop is over series slots, not events."""
    lead = speaker.copy()
    in_mixed_event = np.flatnonzero(np.isin(event, event[1:][(np.diff(event) == 0) & (np.diff(series) != 0)]))
    slots = pd.Series(series[in_mixed_event]).groupby(event[in_mixed_event]).rank(method="dense")
    slot = slots.to_numpy(int)
    slot_count = slots.groupby(event[in_mixed_event]).transform("max").to_numpy(int)
    for number in range(1, slot.max(initial=0) + 1):
        has_slot = slot_count >= number
        entries = in_mixed_event[has_slot]
        latest = np.maximum.accumulate(np.where(slot[has_slot] == number, entries, -1))
        current = (
            (latest >= 0)
            & (event[latest] == event[entries])
            & (created_days[entries] - created_days[latest] <= SERIES_CURRENT_FOR_DAYS + 1e-9)
        )
        rival, held = speaker[latest], lead[entries]
        worse = (level[rival] > level[held]) | ((level[rival] == level[held]) & (risk[rival] > risk[held]))
        lead[entries] = np.where(current & worse, rival, held)
    return lead
