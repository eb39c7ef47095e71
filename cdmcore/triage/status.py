"""An event's status. The level says what the data says; the status says what people did, and decides who is woken."""

import math
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from cdmcore.triage.alerts import Alert
from cdmcore.triage.course import UPDATES_FOR_A_FALL, Reading
from cdmcore.triage.levels import UPDATE_SPAN_S, Level, Reason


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
    after_sequence: int  # the alert that the decision answered
    flown_at: datetime | None = None  # when it was recorded as flown

    def is_named_in(self, cdm: Reading) -> bool:
        return bool(self.ephemeris) and self.ephemeris in (cdm.our_ephemeris, cdm.other_ephemeris)

    def is_surely_in(self, cdm: Reading) -> bool:
        """Take a CDM on our ephemeris. While a burn is only planned, a routine screening may not hold it yet."""
        since = self.decided_at if self.is_named_in(cdm) else self.flown_at
        return since is not None and cdm.created_s > since.timestamp()


class BurnOutcome(NamedTuple):
    borne_out_by: Reading | None = None
    risen: Sequence[Reading] = ()  # the CDMs that show that it does not clear the event


def last_decision(log: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in reversed(log) if entry.action in DECISIONS), None)


def standing_burn(log: Sequence[Entry]) -> Burn | None:
    """Flying a planned burn keeps its evidence. Planning anew, or naming another ephemeris, starts again."""
    burn = None
    for entry in log:
        named, flown_at = (entry.ephemeris or "").lower(), entry.made_at if entry.action == Action.FLOWN else None
        if flown_at and burn and named in ("", burn.ephemeris):
            burn = burn._replace(flown_at=burn.flown_at or flown_at)
        elif entry.action in DECISIONS:
            burn = Burn(entry.made_at, named, entry.answers_sequence, flown_at) if entry.action in BURNS else None
    return burn


def last_burn_alert(alerts: Sequence[Alert]) -> Alert | None:
    of_burns = (Reason.MITIGATED, Reason.BURN_FAILED, Reason.BURN_CANCELLED)
    return next((alert for alert in reversed(alerts) if alert.reason in of_burns), None)


def burn_outcome(burn: Burn, cdms: Sequence[Reading], alerts: Sequence[Alert]) -> BurnOutcome:
    """Judge a burn by the CDMs on our own ephemeris that know of it: those loaded since, or named in the decision.

    Each provider's newest counts, so one's low never hides another's rise.
    """
    decided_s, lows, rises = burn.decided_at.timestamp(), dict[str, Reading](), dict[str, list[Reading]]()
    low_updates: dict[str, set[int]] = {}  # of each series since it rose
    was_borne_out = False
    for cdm in cdms:
        is_ours = bool(cdm.our_ephemeris) and not cdm.is_candidate
        if not (burn.is_named_in(cdm) or (is_ours and cdm.received_s > decided_s)):
            if is_ours and cdm.level >= Level.HIGH:  # a low that was created before it, but came late, proves nothing
                lows.pop(cdm.series, None)
            continue
        risen = rises.get(cdm.series)
        if cdm.level >= Level.HIGH:
            rises.setdefault(cdm.series, []).append(cdm)
            low_updates[cdm.series] = set()
        elif cdm.bears_out == Level.LOW and not (risen and risen[-1].update == cdm.update):
            low_updates.setdefault(cdm.series, set()).add(cdm.update)
            # One low no longer does for a burn that has failed, or a Pc that hovers would alert with every CDM.
            if not (risen and was_borne_out) or len(low_updates[cdm.series]) >= UPDATES_FOR_A_FALL:
                rises.pop(cdm.series, None)
                lows[cdm.series] = cdm
        was_borne_out = was_borne_out or bool(lows and not rises)
    if all_risen := [cdm for risen in rises.values() for cdm in risen]:
        has_failed = was_borne_out or _was_judged(burn, alerts) or any(map(burn.is_surely_in, all_risen))
        return BurnOutcome(risen=all_risen if has_failed else ())
    low = max(lows.values(), key=lambda cdm: cdm.created_s, default=None)
    return BurnOutcome(None if low is None or _is_outdated(low, burn, cdms, alerts) else low)


def _was_judged(burn: Burn, alerts: Sequence[Alert]) -> bool:
    """Say whether the engineer was last told that a burn worked, or has been told that this one did not."""
    told = last_burn_alert(alerts)
    return told is not None and (told.reason == Reason.MITIGATED or told.sequence > burn.after_sequence)


def _is_outdated(low: Reading, burn: Burn, cdms: Sequence[Reading], alerts: Sequence[Alert]) -> bool:
    """A low proves nothing if it is older than a rise that was told since the decision.

    Unless it is named, it must also be as new as the CDMs that the decision was made on, or it can't hold the burn.
    """
    rises = {alert.cdm_id for alert in alerts if alert.sequence > burn.after_sequence and alert.is_rise}
    known_s = -math.inf if burn.is_named_in(low) else burn.decided_at.timestamp()
    return any(
        cdm.cdm_id in rises or (cdm.received_s <= known_s and not cdm.is_candidate)
        for cdm in cdms
        if cdm.level >= Level.HIGH and cdm.created_s > low.created_s + UPDATE_SPAN_S
    )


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
