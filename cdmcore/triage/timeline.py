"""Puts a batch of events' CDMs in order, and groups each series into updates. Features and rules both start here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcore.arrays import Floats, Mask
from cdmcore.fleet import Policy
from cdmcore.triage.candidates import are_candidates
from cdmcore.triage.dating import created_seconds
from cdmcore.triage.levels import QUIET_SERIES_S, UPDATE_SPAN_S, Level
from cdmcore.triage.stage_one import triage

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Timeline:
    """An entry for each CDM, by event, then series, then creation. The CDMs of an update stand together."""

    row: Positions  # in the frame that it was built from
    event: Positions  # events, series and updates are each numbered from zero, in this order
    series: Positions
    update: Positions
    created_s: Floats
    level: Positions  # that the CDM gives by itself
    risk: Floats
    is_candidate: Mask
    is_misdated: Mask
    worst: Positions  # for each update, the entry that counts

    def latest_of_each_event(self) -> Positions:
        """Give the entry that describes each event now: the latest update of its most pessimistic current series.

        A misdated CDM competes by itself, and a candidate counts only where there is nothing else.
        """
        dated = np.flatnonzero(~self.is_misdated)
        last = dated[last_of_each(self.series[dated])]
        newest_s = np.full(len(self.event), -np.inf)
        real = last[~self.is_candidate[last]]
        np.maximum.at(newest_s, self.event[real], self.created_s[real])

        contenders = np.concatenate([last, np.flatnonzero(self.is_misdated)])
        is_current = newest_s[self.event[contenders]] - self.created_s[contenders] <= QUIET_SERIES_S
        entries = self.worst[self.update[contenders[is_current]]]
        return _highest(entries, self.event, ~self.is_candidate, self.level, self.risk, self.created_s)

    def levels_counted(self, entries: Positions) -> Positions:
        """Give these entries' levels as their events take them: a candidate counts as `review` at most."""
        return np.where(self.is_candidate[entries], np.minimum(self.level[entries], Level.REVIEW), self.level[entries])


def build_timeline(cdms: pd.DataFrame, policy: Policy) -> Timeline:
    """Take CDMs that have been `dated`. The order of the rows makes no difference."""
    event = pd.factorize(cdms["event_id"], sort=True)[0]
    name, names = pd.factorize(cdms["series"], sort=True)
    series, created_s, risk = event * len(names) + name, created_seconds(cdms), cdms["risk"].to_numpy(float)

    row = np.argsort(series, kind="stable")
    if not ((np.diff(created_s[row]) > 0) | (np.diff(series[row]) > 0)).all():  # archives are in order already
        row = np.lexsort((cdms["digest"].to_numpy(), np.nan_to_num(risk, nan=-np.inf), created_s, series))
    series = np.cumsum(np.diff(series[row], prepend=-1) != 0) - 1
    level, is_misdated = triage(cdms, policy)[row], cdms["misdated"].to_numpy(bool)[row]
    # ESA has already removed the copies from its tables, whose rows have no dates.
    has_date = cdms["created_at"].notna().to_numpy()[row] if "created_at" in cdms else np.zeros(len(row), bool)
    update = _number_updates(series, created_s[row], UPDATE_SPAN_S * has_date)
    return Timeline(
        row=row,
        event=event[row],
        series=series,
        update=update,
        created_s=created_s[row],
        level=level,
        risk=risk[row],
        is_candidate=are_candidates(names.to_series())[name[row]],
        is_misdated=is_misdated,
        worst=_worst_of_each_update(update, level, risk[row]),
    )


def last_of_each(groups: Positions) -> Positions:
    """Give the position of each group's last member, where the members of a group stand together."""
    return np.flatnonzero(np.diff(groups, append=-1))


def _number_updates(series: Positions, created_s: Floats, span_s: Positions) -> Positions:
    """An update is a series' CDMs created within an hour of the first of them."""
    is_first = (np.diff(series, prepend=-1) != 0) | (np.diff(created_s, prepend=-np.inf) > span_s)
    first = 0
    for entry in np.flatnonzero(~is_first).tolist():  # only the few that closely follow another
        first = entry - 1 if is_first[entry - 1] else first
        is_first[entry] = created_s[entry] - created_s[first] > span_s[entry]
    return np.cumsum(is_first) - 1


def _worst_of_each_update(update: Positions, level: Positions, risk: Floats) -> Positions:
    worst = last_of_each(update)
    with_copies = np.flatnonzero(np.bincount(update)[update] > 1)
    chosen = _highest(with_copies, update, level, risk)
    worst[update[chosen]] = chosen
    return worst


def _highest(entries: Positions, group: Positions, *keys: np.ndarray) -> Positions:
    """Of these entries, pick the highest in each group by the first key, then the next. Unknown values are lowest."""
    known = [np.nan_to_num(key[entries].astype(float), nan=-np.inf) for key in reversed(keys)]
    ordered = entries[np.lexsort((*known, group[entries]))]
    return ordered[last_of_each(group[ordered])]
