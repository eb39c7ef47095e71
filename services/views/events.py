"""The one view of an event. The terminal, the pages, notifications and artifacts only lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cdmcore.fleet import Policy
from cdmcore.triage.status import Status
from db.views import AlertRow, CdmRow, Conjunction, EventSummary, LogEntry, MuteRow, ObjectRow, SeriesRow
from db.worklist import Forecast, Vote
from services import phrases
from services.views.outlook import NextUpdate, Outlook


@dataclass
class ListedEvent(EventSummary):
    """A row of the worklist, as it stands at one moment. Age and trend are those of the series that sets the level."""

    hours_to_tca: float | None
    data_age_hours: float | None
    stale: bool
    trend: str | None
    # The outlook's, by the CDM that sets the level. None for a past event, or with no covariance.
    chance_high: float | None = field(default=None, kw_only=True)
    chance_critical: float | None = field(default=None, kw_only=True)

    @property
    def data_age(self) -> timedelta | None:
        return None if self.data_age_hours is None else timedelta(hours=self.data_age_hours)

    @property
    def needs_attention(self) -> bool:
        return self.closed_at is None and self.level != "low" and not (self.archived and not self.level)

    @property
    def needs_acknowledging(self) -> bool:
        return self.needs_attention and self.alert_id is not None and self.status == Status.OPEN

    @property
    def remarks(self) -> list[str]:
        """Say, in a word or two each, what has been done and what bears on how far to trust the row."""
        marks = {
            self.status: self.status != Status.OPEN,
            "simulated": self.simulated,
            "stale": self.stale,
            "one lower update": self.awaits_second_update,
        }
        return [mark for mark, applies in marks.items() if applies] + phrases.flag_words(self.flags)


@dataclass
class SeriesView(SeriesRow):
    sets_level: bool
    age_hours: float | None  # None once the event is past
    stale: bool
    trend: str | None
    provider_heard_at: datetime | None  # of any event


@dataclass
class EventView(ListedEvent):
    """All that is known of one event."""

    policy: Policy
    forecast: Forecast | None
    series: list[SeriesView]  # the one that sets the level is first
    cdms: list[CdmRow]
    votes: list[Vote]
    alerts: list[AlertRow]
    log: list[LogEntry]
    mute: MuteRow | None
    other_passes: list[EventSummary]  # the pair's other open events, soonest first
    objects: list[ObjectRow]  # ours and the other, as the CDM that sets the level has them
    pc_source: str | None  # which of that CDM's Pcs is the highest: reported, 2d or 3d
    outlook: Outlook | None
    next_update: NextUpdate | None

    @property
    def lead(self) -> CdmRow:
        """The CDM that sets the level, or the newest until the event is assessed."""
        return self.cdm(self.lead_cdm_id) or self.cdms[-1]

    @property
    def days_left(self) -> float | None:
        return None if self.hours_to_tca is None else max(self.hours_to_tca / 24, 0)

    @property
    def may_need_burn(self) -> bool:
        is_pressing = self.level in ("high", "critical") and self.status != Status.MITIGATED
        return is_pressing and bool(self.days_left) and self.policy.manoeuvrable

    @property
    def chance_of_rising(self) -> float | None:
        """The ensemble's chance, at the cutoff, that a low event ends high. High ones have their outlook instead."""
        made = self.forecast
        return made.probability if made and made.stage_one_level not in ("high", "critical") else None

    def pc_text(self, risk: float | None) -> str:
        return phrases.pc_text(risk, self.policy.thresholds)

    def cdm(self, cdm_id: int | None) -> CdmRow | None:
        return next((cdm for cdm in self.cdms if cdm.cdm_id == cdm_id), None)

    def series_of(self, cdm: CdmRow) -> SeriesView | None:
        return next((series for series in self.series if series.series == cdm.series), None)


def pair_of(row: Conjunction) -> tuple[frozenset[str | None], bool]:
    """Give what the passes of one pair of objects have in common."""
    return frozenset((row.satellite_id, row.other_id)), row.simulated


def by_pair(events: Sequence[ListedEvent]) -> list[list[ListedEvent]]:
    """Gather the open passes of each pair behind the most urgent of them. Other events stand alone."""
    groups: dict[object, list[ListedEvent]] = {}
    for event in events:
        groups.setdefault(pair_of(event) if event.passes else event.event_id, []).append(event)
    return list(groups.values())
