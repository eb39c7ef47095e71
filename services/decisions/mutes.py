"""Mutes a pair of objects, such as two satellites that fly in formation. Muted alerts are stored, and not sent."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Engine

from cdmcore.errors import InputError
from cdmcore.fleet import normal_object_id
from db.decisions import insert_mute, mutes_in_force
from db.dialect import writing
from db.events import make_due, open_events_of_objects
from db.views import MuteRow
from services.assessment.assess import triage_now
from services.decisions.text import LONGEST_NAME, LONGEST_NOTE, checked
from services.settings import Settings

LONGEST_MUTE_DAYS = 366

Pair = tuple[str, str]


def mute(
    engine: Engine,
    settings: Settings,
    pair: Pair,
    by: str,
    reason: str,
    now: datetime,
    days: float = 30,
    includes_critical: bool = False,
) -> list[int]:
    """Mute the pair, in place of any earlier mute, and give its open events."""
    if not 0 < days <= LONGEST_MUTE_DAYS:
        raise InputError(f"a mute lasts more than 0 and at most {LONGEST_MUTE_DAYS} days, not {days:g}")
    why = checked("the reason", reason, LONGEST_NOTE, required=True)
    ends_at = now + timedelta(days=days)
    return _record(engine, settings, pair, by, now, reason=why, ends_at=ends_at, includes_critical=includes_critical)


def unmute(engine: Engine, settings: Settings, pair: Pair, by: str, now: datetime) -> list[int]:
    """End the pair's mute, and give its open events. What was muted and still stands is then told."""
    with engine.connect() as connection:
        if frozenset(map(normal_object_id, pair)) not in mutes_in_force(connection, now):
            raise InputError(f"{pair[0]} and {pair[1]} are not muted; cdmwatch mutes lists the pairs that are")
    return _record(engine, settings, pair, by, now, includes_critical=False)


def list_mutes(engine: Engine, now: datetime) -> list[MuteRow]:
    with engine.connect() as connection:
        return sorted(mutes_in_force(connection, now).values(), key=lambda row: row.mute_id)


def _record(engine: Engine, settings: Settings, pair: Pair, by: str, now: datetime, **columns: Any) -> list[int]:
    first, second = sorted(normal_object_id(checked("an id", id_, LONGEST_NAME, required=True) or "") for id_ in pair)
    if first == second:
        raise InputError("a mute takes two different objects")
    made_by = checked("the name", by, LONGEST_NAME, required=True)
    with writing(engine) as connection:
        insert_mute(connection, first_id=first, second_id=second, made_by=made_by, made_at=now, **columns)
        event_ids = open_events_of_objects(connection, (first, second))
        make_due(connection, event_ids, now)
    triage_now(engine, settings, event_ids, now)
    return event_ids
