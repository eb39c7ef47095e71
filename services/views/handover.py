"""What one shift tells the next: what changed in the last hours, and what is due."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Engine

from cdmcore.fleet import Fleet
from cdmcore.triage.status import DECISIONS, Status
from db import activity
from db.activity import Period
from db.decisions import logs_of, mutes_in_force
from db.views import AlertRow, LogEntry, MuteRow
from db.worklist import surviving_ids
from services.fleet import fleet_in_force
from services.settings import Settings
from services.views.activity import Recorded, standing_burns
from services.views.events import ListedEvent, by_pair
from services.views.explanations import in_order
from services.views.reading import list_events
from services.views.search import events_by_id

AHEAD = timedelta(hours=24)
MOST_SHOWN = 40
UNDECIDED = (Status.OPEN, Status.ACKNOWLEDGED)


@dataclass
class Change:
    event: ListedEvent
    story: list[AlertRow | LogEntry]  # oldest first


@dataclass
class Due:
    at: datetime
    what: str
    event: ListedEvent


@dataclass
class Handover:
    period: Period
    cdms_received: int
    changes: list[Change]  # the most urgent events first
    change_count: int
    due: list[Due]  # of the most urgent events, soonest first
    due_count: int
    mutes_made: list[MuteRow]
    mutes_ending: list[MuteRow]


def view_handover(engine: Engine, settings: Settings, now: datetime, hours: float) -> Handover:
    period = Period(now - timedelta(hours=hours), now + timedelta.resolution)
    worklist = list_events(engine, settings, now, with_chances=False)
    with engine.connect() as connection:
        items: list[AlertRow | LogEntry] = [*activity.alerts_raised(connection, period)]
        items += activity.entries_made(connection, period)
        survivors = surviving_ids(connection, {item.event_id for item in items})
        # A burn is still due though its event has fallen to low, which is what the burn is for.
        planned = activity.open_events_with_burns(connection)
        logs, fleet = logs_of(connection, planned), fleet_in_force(connection).fleet
        received = sum(receipt.cdms for receipt in activity.receipts(connection, period))
        mutes_made, mutes = activity.mutes_made(connection, period), mutes_in_force(connection, now).values()

    changed = events_by_id(engine, settings, now, set(survivors.values()))
    with_burns = {event.event_id: event for event in events_by_id(engine, settings, now, planned)}
    stories: dict[int, list[AlertRow | LogEntry]] = {event.event_id: [] for event in changed}
    for item in in_order(items):
        stories[survivors[item.event_id]].append(item)
    decisions = [Recorded(e, with_burns[id_]) for id_ in with_burns for e in logs[id_] if e.action in DECISIONS]
    burns = [
        Due(burn.entry.burn_at, "Planned burn", with_burns[burn.event.event_id])
        for burn in standing_burns(decisions)
        if burn.entry.burn_at and burn.entry.action == Status.PLANNED
    ]
    steps = [step for passes in by_pair(worklist) for step in _next_steps(passes, fleet, now)]
    due = [each for each in (*burns, *steps) if each.at <= now + AHEAD]
    return Handover(
        period,
        received,
        [Change(event, stories[event.event_id]) for event in changed[:MOST_SHOWN]],
        len(changed),
        sorted(due[:MOST_SHOWN], key=lambda each: each.at),
        len(due),
        mutes_made,
        [mute for mute in mutes if mute.ends_at and mute.ends_at <= now + AHEAD],
    )


def _next_steps(passes: list[ListedEvent], fleet: Fleet, now: datetime) -> Iterator[Due]:
    """Give a pair's next cutoff, deadline and TCA. A deadline that has passed with no decision is still due."""
    steps = []
    for event in passes:
        if event.tca:
            cutoff = event.tca - timedelta(days=fleet.policy_for(event.satellite_id, event.other_id).cutoff_days)
            steps += [Due(cutoff, "Cutoff", event)] * (cutoff > now) + [Due(event.tca, "TCA", event)]
        if event.decide_by and event.status in UNDECIDED:
            steps.append(Due(event.decide_by, "Decide", event))
    soonest: dict[tuple[str, str | None], Due] = {}
    for step in sorted(steps, key=lambda step: step.at):
        soonest.setdefault((step.what, step.event.level), step)
    return iter(soonest.values())
