"""An event's status. The level says what the data says; the status says what people did, and decides who is woken."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from cdmcore.triage.alerts import Alert
from cdmcore.triage.course import Reading
from cdmcore.triage.levels import Level, Reason


class Status(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    PLANNED = "planned"
    FLOWN = "flown"
    MITIGATED = "mitigated"
    ACCEPTED = "accepted"
    MUTED = "muted"


class Action(StrEnum):
    """The kinds of entry in an event's log."""

    ACKNOWLEDGED = "acknowledged"
    PLANNED = "planned"
    FLOWN = "flown"
    CANCELLED = "cancelled"
    ACCEPTED = "accepted"
    NOTE = "note"


BURNS = (Action.PLANNED, Action.FLOWN)
DECISIONS = (*BURNS, Action.CANCELLED, Action.ACCEPTED)


class Entry(NamedTuple):
    """What the rules read of an entry in the log."""

    action: Action
    made_at: datetime
    answers_sequence: int  # the alert that it answers, or the newest at the time; 0 if there was none
    ephemeris: str | None = None


class Mute(NamedTuple):
    until: datetime
    includes_critical: bool

    def covers(self, level: Level) -> bool:
        return level < Level.CRITICAL or self.includes_critical


class Burn(NamedTuple):
    """A burn that is planned or flown."""

    decided_at: datetime
    ephemeris: str  # in lower case; empty if no decision named one

    def is_named_in(self, cdm: Reading) -> bool:
        return bool(self.ephemeris) and self.ephemeris in (cdm.our_ephemeris, cdm.other_ephemeris)


class BurnOutcome(NamedTuple):
    borne_out_by: Reading | None = None
    risen: Sequence[Reading] = ()  # the CDMs since one bore it out, if they have risen again


def last_decision(log: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in reversed(log) if entry.action in DECISIONS), None)


def standing_burn(log: Sequence[Entry]) -> Burn | None:
    """Flying a planned burn keeps its evidence. Planning anew, or naming another ephemeris, starts again."""
    burn = None
    for entry in log:
        named = (entry.ephemeris or "").lower()
        if entry.action == Action.FLOWN and burn and named in ("", burn.ephemeris):
            continue
        if entry.action in DECISIONS:
            burn = Burn(entry.made_at, named) if entry.action in BURNS else None
    return burn


def burn_outcome(burn: Burn, cdms: Sequence[Reading]) -> BurnOutcome:
    """Judge a burn by the CDMs on our own ephemeris that know of it: those loaded since, or named in the decision.

    Each provider's newest counts, so one's low never hides another's rise.
    """
    lows: dict[str, Reading] = {}
    rises: dict[str, list[Reading]] = {}
    was_borne_out = False
    for cdm in cdms:
        is_ours = bool(cdm.our_ephemeris) and not cdm.is_candidate
        if not (burn.is_named_in(cdm) or (is_ours and cdm.received_s > burn.decided_at.timestamp())):
            if is_ours and cdm.level >= Level.HIGH:  # a low that was created before it, but came late, proves nothing
                lows.pop(cdm.series, None)
            continue
        risen = rises.get(cdm.series)
        if cdm.level >= Level.HIGH:
            rises.setdefault(cdm.series, []).append(cdm)
        elif cdm.bears_out == Level.LOW and not (risen and risen[-1].update == cdm.update):
            rises.pop(cdm.series, None)
            lows[cdm.series] = cdm
        was_borne_out = was_borne_out or bool(lows and not rises)
    if rises:
        return BurnOutcome(risen=[cdm for risen in rises.values() for cdm in risen] if was_borne_out else ())
    return BurnOutcome(max(lows.values(), key=lambda cdm: cdm.created_s, default=None))


def answers(log: Sequence[Entry], alerts: Sequence[Alert]) -> list[Entry]:
    """Give the acknowledgements and decisions that still stand: no alert has asked for attention since."""
    asked = next((alert.sequence for alert in reversed(alerts) if alert.asks_for_attention), 0)
    standing: list[Entry] = []
    for entry in log:
        if entry.action == Action.CANCELLED:
            standing.clear()
        elif entry.action != Action.NOTE and entry.answers_sequence >= asked:
            standing.append(entry)
    return standing


def status_of(log: Sequence[Entry], alerts: Sequence[Alert], outcome: BurnOutcome, is_muted: bool) -> Status:
    if is_muted:
        return Status.MUTED
    decision, standing = last_decision(log), answers(log, alerts)
    if decision and decision.action in BURNS:
        if outcome.borne_out_by:
            return Status.MITIGATED
        risen = {cdm.cdm_id for cdm in outcome.risen}
        failures = (alert for alert in alerts if alert.reason == Reason.BURN_FAILED or alert.cdm_id in risen)
        failed = max((alert.sequence for alert in failures if alert.asks_for_attention), default=0)
        is_in_hand = any(entry.answers_sequence >= failed for entry in log if entry.action != Action.NOTE)
        return Status(decision.action) if is_in_hand else Status.OPEN
    if decision in standing:
        return Status.ACCEPTED
    return Status.ACKNOWLEDGED if standing else Status.OPEN
