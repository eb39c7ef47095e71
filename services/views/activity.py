"""The activity of a period: its events, what was decided, how soon alerts were answered, and gaps in feeds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from sqlalchemy import Connection, Engine

from cdmcore.errors import InputError
from cdmcore.triage.alerts import Alert
from cdmcore.triage.levels import LEVEL_NAMES, Level, Reason
from cdmcore.triage.status import BURNS, DECISIONS, Action
from db import activity
from db.activity import Period, Receipt
from db.decisions import logs_of
from db.feeds import last_heard
from db.views import AlertRow, Conjunction, LogEntry
from services import phrases
from services.settings import Settings
from services.views.search import level_named

DEFAULT_PERIOD = timedelta(days=7)
LOOK_BACK = timedelta(days=30)  # for the CDM that came last before the period
EARLIEST_YEAR = 1957


@dataclass
class SatelliteActivity:
    satellite_id: str
    simulated: bool
    name: str | None
    by_peak_level: Counter[str | None] = field(default_factory=Counter)


@dataclass
class Recorded:
    """An entry of a log, with its event."""

    entry: LogEntry
    event: Conjunction


@dataclass
class Answer:
    """An alert that asked for attention, and the first acknowledgement or decision that covered it."""

    alert: AlertRow
    entry: LogEntry | None

    @property
    def wait(self) -> timedelta | None:
        return max(self.entry.made_at - self.alert.raised_at, timedelta()) if self.entry else None


@dataclass
class Waits:
    level: str
    simulated: bool
    alerts: int
    answered: int
    median: timedelta | None
    longest: timedelta | None


@dataclass
class Feed:
    originator: str
    cdms: int
    may_be_quiet: timedelta
    longest_quiet: timedelta
    gaps: list[Period]  # in which it was quiet for longer than it may be


@dataclass
class Activity:
    period: Period
    satellites: list[SatelliteActivity]
    decisions: list[Recorded]
    burns: list[Recorded]  # each event's last decision in the period, where that is a burn
    answers: list[Answer]
    feeds: list[Feed]

    @property
    def waits(self) -> list[Waits]:
        """Sum up the answers for each level, the highest first. Simulated alerts are kept apart."""
        found = []
        for simulated, level in ((simulated, level) for simulated in (False, True) for level in LEVEL_NAMES[::-1]):
            if these := [a.wait for a in self.answers if (a.alert.simulated, a.alert.level) == (simulated, level)]:
                waits = [wait for wait in these if wait is not None]
                middle = timedelta(seconds=median(wait.total_seconds() for wait in waits)) if waits else None
                found.append(Waits(level, simulated, len(these), len(waits), middle, max(waits, default=None)))
        return found


def chosen_period(since: datetime | None, until: datetime | None, now: datetime) -> Period:
    """A period ends now, and lasts a week, unless told otherwise."""
    until = until or now
    if min(since or until, until).year < EARLIEST_YEAR:
        raise InputError(f"a period can't start before {EARLIEST_YEAR}")
    if since and since >= until:
        raise InputError(f"the period's start, {phrases.time_text(since)}, is not before its end")
    return Period(since or until - DEFAULT_PERIOD, until)


def view_activity(engine: Engine, settings: Settings, period: Period, now: datetime) -> Activity:
    with engine.connect() as connection:
        entries = activity.entries_made(connection, period)
        decisions = with_events(connection, [entry for entry in entries if entry.action in DECISIONS])
        return Activity(
            period,
            _satellites(connection, period),
            decisions,
            standing_burns(decisions),
            _answers(connection, period),
            list(_feeds(connection, settings, Period(period.since, min(period.until, now)))),
        )


def with_events(connection: Connection, entries: Sequence[LogEntry]) -> list[Recorded]:
    events = activity.conjunctions_by_id(connection, {entry.event_id for entry in entries})
    return [Recorded(entry, events[entry.event_id]) for entry in entries]


def standing_burns(decisions: Sequence[Recorded]) -> list[Recorded]:
    """A burn that is recorded as flown keeps whatever its plan said and it doesn't."""
    burns: dict[int, Recorded] = {}
    for each in decisions:
        before = burns.pop(each.entry.event_id, None)
        if each.entry.action in BURNS:
            planned = vars(before.entry) if before and each.entry.action == Action.FLOWN else {}
            given = {name: planned.get(name) if value is None else value for name, value in vars(each.entry).items()}
            burns[each.entry.event_id] = Recorded(LogEntry(**given), each.event)  # type: ignore[arg-type]
    return list(burns.values())


def _satellites(connection: Connection, period: Period) -> list[SatelliteActivity]:
    found: dict[tuple[bool, str], SatelliteActivity] = {}
    for tally in activity.tally_peaks(connection, period):
        new = SatelliteActivity(tally.satellite_id, tally.simulated, tally.name)
        found.setdefault((tally.simulated, tally.satellite_id), new).by_peak_level[level_named(tally.peak)] += (
            tally.events
        )
    return sorted(found.values(), key=lambda each: (each.simulated, each.name or each.satellite_id))


def _answers(connection: Connection, period: Period) -> list[Answer]:
    asking = [alert for alert in activity.alerts_raised(connection, period) if _asked_for_attention(alert)]
    logs = logs_of(connection, {alert.event_id for alert in asking})

    def covers(entry: LogEntry, alert: AlertRow) -> bool:
        return entry.action not in (Action.NOTE, Action.CANCELLED) and (entry.alert_id or 0) >= alert.alert_id

    return [Answer(alert, next((e for e in logs[alert.event_id] if covers(e, alert)), None)) for alert in asking]


def _asked_for_attention(row: AlertRow) -> bool:
    levels = Level.named(row.level), Level.named(row.previous_level)
    return not row.muted and Alert(0, *levels, Reason(row.reason), row.cdm_id, 0, None, 0).asks_for_attention


def _feeds(connection: Connection, settings: Settings, period: Period) -> Iterator[Feed]:
    """A feed's time starts with the first CDM that it ever sent, or with the period if the settings expect it."""
    receipts: dict[str, list[Receipt]] = {}
    for receipt in activity.receipts(connection, Period(period.since - LOOK_BACK, period.until)):
        receipts.setdefault(receipt.originator.upper(), []).append(receipt)
    limits = {name.upper(): hours for name, hours in settings.health.feeds.items()}
    long_quiet = {name.upper(): time for name, time in last_heard(connection).items() if time < period.since}
    for name in sorted({*receipts, *limits, *long_quiet}) if period.since < period.until else ():
        inside = [receipt for receipt in receipts.get(name, []) if receipt.received_at >= period.since]
        earlier = [receipt.received_at for receipt in receipts.get(name, []) if receipt.received_at < period.since]
        start = earlier[-1:] or ([] if inside and name not in limits else [long_quiet.get(name, period.since)])
        quiet = [Period(*span) for span in pairwise([*start, *(each.received_at for each in inside), period.until])]
        limit = timedelta(hours=limits.get(name, settings.health.feed_quiet_hours))
        yield Feed(
            name,
            sum(receipt.cdms for receipt in inside),
            limit,
            max(span.until - span.since for span in quiet),
            [span for span in quiet if span.until - span.since > limit],
        )
