"""When an alert is told again. The status decides."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from cdmcore.fleet import Policy
from cdmcore.triage.alerts import Alert
from cdmcore.triage.levels import Level
from cdmcore.triage.status import Entry, Status, answers, standing_burn

WARNING_BEFORE = timedelta(hours=2)  # the deadline, or TCA
BURN_SHOWS_WITHIN = timedelta(hours=12)


class Reminder(NamedTuple):
    name: str | None = None  # of the one that applies now, if any; each name is sent once
    next_at: datetime | None = None


def of_open_critical(alerted_at: datetime, every: timedelta, now: datetime) -> Reminder:
    """One for each period since the alert. Periods that were missed are not made up."""
    period = (now - alerted_at) // every
    # An alert from the future was raised while the clock was wrong, and its reminders must not wait for that time.
    name = None if period in (-1, 0) else str(period) if period > 0 else f"early{-period}"
    return Reminder(name, alerted_at + (period + 1) * every)


def once(
    level: Level,
    status: Status,
    log: Sequence[Entry],
    alerts: Sequence[Alert],
    tca: datetime,
    policy: Policy,
    now: datetime,
) -> Reminder:
    """Remind of an acknowledged critical before its deadline, and of a burn that no CDM has borne out."""
    if status == Status.ACKNOWLEDGED and level == Level.CRITICAL and (deadline := policy.decide_by(tca)):
        name, due_at = "deadline", deadline - WARNING_BEFORE
        if answers(log, alerts)[0].made_at >= due_at:
            return Reminder()
    elif status in (Status.PLANNED, Status.FLOWN) and level > Level.LOW and (burn := standing_burn(log)):
        name, due_at = f"burn{burn.decided_at:%j%H%M}", burn.decided_at + BURN_SHOWS_WITHIN
        if burn.decided_at < tca - WARNING_BEFORE:  # 12 hours on may be too late to do anything
            due_at = min(due_at, tca - WARNING_BEFORE)
    else:
        return Reminder()
    return Reminder(name) if now >= due_at else Reminder(next_at=due_at)
