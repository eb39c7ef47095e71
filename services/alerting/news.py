"""What the waiting messages of one event have to say: enough to act on from a phone."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from cdmcore.triage.levels import REASON_MEANINGS, Level, Reason
from cdmcore.triage.status import Status
from db.views import AlertRow
from services import phrases
from services.views import evidence, explanations, outlook_wording
from services.views.events import EventView

MOST_OTHER_SERIES = 4
HEADLINES = {
    Reason.ALL_CLEAR: "ALL CLEAR",
    Reason.SETTINGS: "{level} (settings changed)",
    Reason.MITIGATED: "MITIGATED",
    Reason.BURN_FAILED: "{level} (burn does not clear it)",
    Reason.BURN_CANCELLED: "{level} (burn cancelled)",
}


class AlertMessage(NamedTuple):
    """A waiting message about an event: an alert, or a reminder of one."""

    message_id: str
    kind: str
    alert: AlertRow
    event: EventView
    least_burn: str | None = None


class News:
    """Leads with the newest message. An alert gives the figures that raised it, and a reminder the present ones."""

    def __init__(self, messages: Sequence[AlertMessage], now: datetime) -> None:
        self.now, self.message_ids = now, [message.message_id for message in messages]
        self.alert, self.event, self.least_burn = messages[-1].alert, messages[-1].event, messages[-1].least_burn
        self.earlier = [
            message.alert for message in messages if message.kind == "alert" and message.alert != self.alert
        ]
        # An alert that never got through is still news, whatever reminders have joined it.
        self.is_reminder = not any(message.kind == "alert" and message.alert == self.alert for message in messages)
        self.cdm = (None if self.is_reminder else self.event.cdm(self.alert.cdm_id)) or self.event.lead
        self.series = self.event.series_of(self.cdm)
        if self.is_reminder:
            self.risks = self.event.risk, self.event.previous_risk
            self.previous = self.event.cdm(self.series.previous_cdm_id) if self.series else None
        else:
            self.risks = self.alert.risk, self.alert.previous_risk
            self.previous = self.event.cdm(self.alert.previous_cdm_id)

    @property
    def is_good(self) -> bool:
        return not self.is_reminder and (self.alert.level == "low" or self.alert.reason == Reason.MITIGATED)

    @property
    def asks_for_acknowledgement(self) -> bool:
        return not self.is_good and self.event.status == Status.OPEN

    @property
    def urgency(self) -> tuple[bool, bool, int, datetime]:
        tca = self.alert.tca or self.now
        return tca <= self.now, self.is_good, -Level.named(self.alert.level), tca

    @property
    def severity(self) -> str:
        if self.is_good:
            return "info" if self.alert.reason == Reason.SETTINGS else "success"
        return "failure" if self.alert.level == "critical" else "warning"

    @property
    def headline(self) -> str:
        headline = f"{self.alert.level.upper()} (reminder)" if self.is_reminder else _headline(self.alert)
        return f"[SIMULATED] {headline}" if self.alert.simulated else headline

    @property
    def time_left(self) -> str:
        tca = self.alert.tca
        return f"{phrases.duration_text(tca - self.now)} left" if tca and tca > self.now else "TCA has passed"

    def in_full(self) -> list[str]:
        event = self.event
        others = [series for series in event.series if series is not self.series and series.counts]
        return _labelled(
            *self._facts(),
            ("Changed", explanations.what_changed(self.cdm, self.previous)),
            *self._what_is_to_come(),
            *(("Note", sentence) for sentence in phrases.flag_sentences(self.cdm.flags)),
            *(
                ("Other series", explanations.series_text(series, event.policy.thresholds))
                for series in others[:MOST_OTHER_SERIES]
            ),
            ("This pair", explanations.passes_text(event, [other.event_id for other in event.other_passes])),
            *(("Before that", f"{_headline(alert)}, Pc {event.pc_text(alert.risk)}") for alert in self.earlier[::-1]),
        )

    def in_brief(self) -> list[str]:
        return _labelled(*self._facts(), ("Changed", explanations.what_changed(self.cdm, self.previous)))

    def as_another_pass(self) -> str:
        pc = _in_words(self.event.pc_text(self.risks[0]))
        when = phrases.time_text(self.alert.tca)
        return f"{self.headline} at {when}, Pc {pc}. Event {self.event.event_id}; {', '.join(self.message_ids)}"

    def _facts(self) -> Iterator[tuple[str, str | None]]:
        event = self.event
        yield "TCA", f"{phrases.time_text(self.alert.tca)}, {self.time_left}"
        if not self.is_good:
            no_burn = None if event.policy.manoeuvrable else "no deadline, as the satellite can't manoeuvre"
            yield "Decide by", explanations.deadline_text(event, self.now) or no_burn
            yield "Least burn", self.least_burn
        yield "Pc", phrases.pc_with_trend(*self.risks, event.policy.thresholds)
        yield "Miss distance", explanations.miss_text(self.cdm)
        yield "Series", f"{phrases.one_line(self.cdm.series)}, {phrases.duration_text(self._age)} old"
        yield "Why", " ".join(self._why())
        if self.cdm is not event.lead and event.level != "low":
            yield (
                "Now",
                f"{event.level}, on a Pc of {event.pc_text(event.risk)} from {phrases.one_line(event.lead_series)}",
            )
        if event.status != Status.OPEN and not self.is_reminder:
            yield "Status", explanations.status_text(event)

    def _what_is_to_come(self) -> Iterator[tuple[str, str | None]]:
        if self.is_good or not self.event.days_left:
            return
        if self.event.level in ("high", "critical"):
            yield "Outlook", outlook_wording.outlook_in_brief(self.event)
        yield "Next update", outlook_wording.next_update_text(self.event)

    @property
    def _age(self) -> timedelta:
        """A misdated CDM is as old as its receipt."""
        is_latest = self.series and self.series.latest_cdm_id == self.cdm.cdm_id
        heard_at = self.series.heard_at if self.series and is_latest else self.cdm.created_at
        return self.now - (heard_at or self.now)

    def _why(self) -> Iterator[str]:
        alert, event = self.alert, self.event
        if not self.is_reminder:
            was = f"; it was {alert.previous_level}" if alert.previous_level not in ("low", alert.level) else ""
            yield f"{REASON_MEANINGS[Reason(alert.reason)]}{was}."
        elif event.status == Status.OPEN:
            yield f"the alert of {phrases.time_text(alert.raised_at)} is not acknowledged."
        elif event.status == Status.ACKNOWLEDGED:
            yield "it is acknowledged, but the deadline is near and no decision is recorded."
        else:
            yield f"{explanations.STATUS_MEANINGS[Status(event.status)]}."
        if alert.level == "watch":
            rising = event.chance_of_rising
            chance = "" if rising is None else f" ({phrases.chance_text(rising)} chance of ending high)"
            yield f"Pc is low, but the ensemble's majority flags it{chance}."
        elif alert.level == "review":
            yield explanations.cause_of_review(event, self.cdm)
        elif not self.is_good and (cause := explanations.cause_beside_pc(event, self.cdm)):
            yield cause
        if not self.is_good and (curvature := evidence.curvature(self.cdm, event.policy)):
            yield curvature
        if self.cdm is event.lead:
            yield from explanations.why_it_stands(event)


def _headline(alert: AlertRow) -> str:
    return HEADLINES.get(Reason(alert.reason), "{level}").format(level=alert.level.upper())


def _labelled(*facts: tuple[str, str | None]) -> list[str]:
    return [f"{label}: {_in_words(text)}" for label, text in facts if text]


def _in_words(text: str) -> str:
    return text.replace("<1e-", "under 1e-")  # a chat service would take the sign for markup
