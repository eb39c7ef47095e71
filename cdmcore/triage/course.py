"""An event's level, from its CDMs alone. A rise is believed at once; a fall needs evidence as good as the rise.

The level is worked out as if each CDM had been assessed when it was created. So it depends neither on the order in
which CDMs arrived nor on when assessments ran.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cdmcore.triage.levels import QUIET_SERIES_S, UPDATE_SPAN_S, Level

UPDATES_FOR_A_FALL = 2
THRESHOLDS = (Level.REVIEW, Level.HIGH, Level.CRITICAL)


class Reading(NamedTuple):
    """What the rules read of one CDM."""

    cdm_id: int
    series: str
    update: int  # the same for copies and reissues of one screening
    created_s: float
    received_s: float
    days_to_tca: float
    level: Level
    bears_out: Level  # the lowest level that it is evidence for; `critical` if it can lower nothing
    is_sound: bool
    risk: float
    previous_cdm_id: int | None  # of its series' update before
    previous_risk: float
    is_candidate: bool
    our_ephemeris: str
    other_ephemeris: str

    @property
    def severity(self) -> tuple[Level, float]:
        return self.level, -math.inf if math.isnan(self.risk) else self.risk

    def or_worse(self, earlier: "Reading") -> "Reading":
        """Give this CDM, or an earlier copy of the same update that is worse."""
        return earlier if earlier.update == self.update and earlier.severity > self.severity else self


@dataclass(slots=True)
class Hold:
    """A threshold that a series has reached, and has not yet been shown to have left."""

    cdm: Reading  # the latest that reached it
    is_announced: bool
    last_counted_s: float
    lower_updates: int = 0

    def is_ended_by(self, lower: Reading) -> bool:
        """Count a CDM that shows the series to be under the threshold."""
        if lower.created_s - self.last_counted_s > UPDATE_SPAN_S:  # any sooner, it is the same update
            self.lower_updates, self.last_counted_s = self.lower_updates + 1, lower.created_s
        return self.lower_updates >= (UPDATES_FOR_A_FALL if self.is_announced else 1)


class Holds(dict[Level, Hold]):
    """Each threshold is held and left by itself, so a series falls only as far as both of two updates allow."""

    @property
    def level(self) -> Level:
        return max(self, default=Level.LOW)

    def reach(self, cdm: Reading) -> None:
        for threshold in THRESHOLDS:
            if cdm.level >= threshold:
                held = self.get(threshold) or Hold(cdm, False, cdm.created_s)
                self[threshold] = Hold(cdm.or_worse(held.cdm), held.is_announced, cdm.created_s)

    def leave(self, cdm: Reading) -> None:
        for threshold in [threshold for threshold in self if cdm.bears_out < threshold]:
            if self[threshold].is_ended_by(cdm):
                del self[threshold]

    def announce(self) -> None:
        for hold in self.values():
            hold.is_announced = True


@dataclass(slots=True)
class Series:
    """One provider's screenings of one pair of orbit sources. Only its own CDMs can lower it."""

    latest: Reading  # the worst CDM of its latest update
    counted: Reading  # the same, but for CDMs that were passed over
    heard_s: float
    holds: Holds = field(default_factory=Holds)
    sound_holds: Holds = field(default_factory=Holds)  # what its sound CDMs alone would hold

    @property
    def level(self) -> Level:
        return self.holds.level

    @property
    def lead(self) -> Reading:
        """The CDM that sets its level. That is the latest that counted, if diluted CDMs allowed only part of a fall."""
        if not (hold := self.holds.get(self.level)):
            return self.latest
        return hold.cdm if hold.cdm.level == self.level else self.counted

    @property
    def announced_level(self) -> Level:
        return max((threshold for threshold, hold in self.holds.items() if hold.is_announced), default=Level.LOW)

    @property
    def awaits_second_update(self) -> bool:
        return bool(self.holds) and self.holds[self.level].lower_updates > 0

    def add(self, cdm: Reading, was_reviewed: bool) -> None:
        self.latest, self.heard_s = cdm.or_worse(self.latest), cdm.created_s
        if cdm.level == Level.LOW and not self.holds:
            return
        if cdm.level == Level.REVIEW and self.sound_holds.level > Level.REVIEW and not (cdm.is_sound or was_reviewed):
            return  # an unsound lower CDM is passed over, so the sound ones around it are still in a row
        self.counted = cdm.or_worse(self.counted)
        self.holds.reach(cdm)
        self.holds.leave(cdm)
        if cdm.is_sound:
            self.sound_holds.reach(cdm)
        self.sound_holds.leave(cdm)

    def announce(self) -> None:
        self.holds.announce()
        self.sound_holds.announce()


class Course:
    """Follows one event through its CDMs, which are added in order of creation."""

    def __init__(
        self, cutoff_days: float, alerted_cdm_ids: Collection[int] = (), reviewed_cdm_ids: Collection[int] = ()
    ) -> None:
        """What was really told stands, whatever a CDM that arrived late would have changed.

        So the levels of `alerted_cdm_ids` count as announced, and those told as `review` are never passed over.
        """
        self.cutoff_days, self.alerted_cdm_ids, self.reviewed_cdm_ids = cutoff_days, alerted_cdm_ids, reviewed_cdm_ids
        self.series: dict[str, Series] = {}
        self.level = Level.LOW  # the highest of the series that count
        self.is_inside_cutoff = False
        self.level_at_cutoff = Level.LOW
        self.latest_at_cutoff: Reading | None = None  # None if the event was first seen inside the cutoff
        self.peak_since_cutoff = Level.LOW
        self._newest_sound_s = -math.inf

    def counts(self, series: Series) -> bool:
        """A series that was never announced stops counting after a quiet day in which another went on."""
        return self._newest_sound_s - series.heard_s <= QUIET_SERIES_S or series.announced_level > Level.LOW

    @property
    def counting(self) -> list[Series]:
        return [series for series in self.series.values() if self.counts(series)]

    @property
    def leading(self) -> Series:
        """The series that sets the level. Among equals, a real one comes before a candidate, then the higher Pc."""
        return max(self.counting, key=lambda each: (each.level, not each.latest.is_candidate, each.lead.severity[1]))

    @property
    def announced_level(self) -> Level:
        return max(series.announced_level for series in self.series.values())

    def follow(self, cdms: Iterable[Reading]) -> "Course":
        for cdm in cdms:
            self.add(cdm)
        return self

    def add(self, cdm: Reading) -> None:
        if cdm.days_to_tca < self.cutoff_days:
            self.pass_cutoff()
        if cdm.is_candidate:
            cdm = cdm._replace(level=min(cdm.level, Level.REVIEW))
        elif cdm.is_sound:
            self._newest_sound_s = cdm.created_s
        series = self.series.get(cdm.series) or self.series.setdefault(cdm.series, Series(cdm, cdm, cdm.created_s))
        series.add(cdm, cdm.cdm_id in self.reviewed_cdm_ids)
        if cdm.cdm_id in self.alerted_cdm_ids:
            series.announce()
        if series.holds or self.level > Level.LOW:
            self._settle()

    def pass_cutoff(self) -> None:
        if not self.is_inside_cutoff:
            self.is_inside_cutoff = True
            self._settle()
            self.level_at_cutoff = self.level
            latest = (series.latest for series in self.counting)
            self.latest_at_cutoff = max(latest, key=lambda cdm: cdm.severity, default=None)

    def _settle(self) -> None:
        """Take the event's level from its series. Any level is announced inside the cutoff, and a critical always."""
        counting, was_critical = self.counting, self.level == Level.CRITICAL
        self.level = max((series.level for series in counting), default=Level.LOW)
        if self.is_inside_cutoff or was_critical or self.level == Level.CRITICAL:
            for series in counting:
                series.announce()
        if self.is_inside_cutoff:
            self.peak_since_cutoff = max(self.peak_since_cutoff, self.level)
