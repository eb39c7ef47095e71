"""The one view of an event. The terminal, the pages, notifications and artifacts only lay it out."""

from dataclasses import dataclass
from datetime import timedelta

from cdmcore.fleet import Policy
from db.views import AlertRow, CdmRow, EventSummary
from db.worklist import Forecast, Vote
from services import phrases


@dataclass
class ListedEvent(EventSummary):
    """A row of the worklist, as it stands at one moment."""

    hours_to_tca: float | None
    data_age_hours: float | None
    stale: bool
    trend: str | None

    @property
    def data_age(self) -> timedelta | None:
        return None if self.data_age_hours is None else timedelta(hours=self.data_age_hours)

    @property
    def needs_attention(self) -> bool:
        return self.closed_at is None and self.level != "low" and not (self.archived and not self.level)

    @property
    def needs_acknowledging(self) -> bool:
        return self.needs_attention and self.alert_id is not None and not self.acknowledged

    @property
    def remarks(self) -> list[str]:
        """Say, in a word or two each, what bears on how far to trust the row."""
        marks = {"simulated": self.simulated, "stale": self.stale, "acknowledged": self.acknowledged}
        return [mark for mark, applies in marks.items() if applies] + phrases.flag_words(self.flags)


@dataclass
class EventView(ListedEvent):
    """All that is known of one event."""

    policy: Policy
    forecast: Forecast | None
    cdms: list[CdmRow]
    votes: list[Vote]
    alerts: list[AlertRow]

    @property
    def lead(self) -> CdmRow:
        """The CDM that sets the level, or the newest until the event is assessed."""
        return next((cdm for cdm in self.cdms if cdm.cdm_id == self.lead_cdm_id), self.cdms[-1])

    @property
    def days_left(self) -> float | None:
        return None if self.hours_to_tca is None else max(self.hours_to_tca / 24, 0)
