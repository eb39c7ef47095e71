"""Finds events a page at a time. Only the rows of the page are read in full, so a page costs the same in any fleet."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, or_, select

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.fleet import normal_object_id
from cdmcore.triage.levels import Level
from cdmcore.triage.status import Status
from db.dialect import among
from db.rows import read_rows
from db.tables.assessment import alerts, events

LONGEST_EVENT_NUMBER = 18  # digits; more would not fit the column


class Scope(StrEnum):
    ATTENTION = "attention"  # the worklist
    OPEN = "open"  # with the low events too
    PAST = "past"


@dataclass(frozen=True)
class Search:
    scope: Scope = Scope.ATTENTION
    text: str = ""  # each word is in an object's name or id, or is the event's number
    satellite_id: str | None = None  # of either object
    level: Level | None = None  # of a past event, its peak level
    status: Status | None = None
    unanswered: bool = False  # only events with an alert that needs acknowledging
    since: datetime | None = None  # of TCA
    until: datetime | None = None


class Match(NamedTuple):
    event_id: int
    group: str  # shared by the open passes of one pair
    tca: datetime | None
    unanswered_alert_id: int | None
    peak: int | None  # the highest level that it has, or that it alerted at


class Tally(NamedTuple):
    level: str | None
    unanswered: bool
    events: int


def rank(level: ColumnElement[Any]) -> ColumnElement[Any]:
    return case({str(each): int(each) for each in Level}, value=level)


NOT_MERGED = events.c.merged_into.is_(None)
IS_OPEN = events.c.closed_at.is_(None) & (events.c.level.is_not(None) | ~events.c.archived)
IS_UNANSWERED = IS_OPEN & (events.c.level != "low") & (events.c.status == Status.OPEN) & (events.c.alert_count > 0)
_ALERTED = select(func.max(rank(alerts.c.level))).where(alerts.c.event_id == events.c.event_id).scalar_subquery()
PEAK = func.coalesce(case((rank(events.c.level) < _ALERTED, _ALERTED)), rank(events.c.level))

_SCOPES = {
    Scope.ATTENTION: IS_OPEN & events.c.level.is_distinct_from("low"),
    Scope.OPEN: IS_OPEN,
    Scope.PAST: ~IS_OPEN,
}
_URGENCY = func.coalesce(rank(events.c.level), int(Level.REVIEW))  # as the views rank an event not yet assessed
_NEWEST_ALERT = select(alerts.c.alert_id).where(
    alerts.c.event_id == events.c.event_id, alerts.c.sequence == events.c.alert_count
)
_UNANSWERED_ALERT = case((IS_UNANSWERED, _NEWEST_ALERT.scalar_subquery()))
_PAIR = func.coalesce(events.c.pair, events.c.event_key)


def page_of_matches(connection: Connection, search: Search, skip: int, size: int) -> list[list[Match]]:
    """Give a page of groups, each led by its most urgent pass. Past events stand alone, the latest first."""
    matching = _conditions(search)
    if search.scope == Scope.PAST:
        query = select(events.c.event_id, events.c.event_key, events.c.tca, _UNANSWERED_ALERT, PEAK).where(*matching)
        query = query.order_by(events.c.tca.desc().nulls_last(), events.c.event_id.desc())
        return [[match] for match in read_rows(connection, query.offset(skip).limit(size), Match)]

    order = _URGENCY.desc(), events.c.tca.nulls_last(), events.c.event_id
    place = func.row_number().over(partition_by=_PAIR, order_by=order)
    ranked = select(_PAIR.label("pair"), _URGENCY.label("urgency"), *events.c["tca", "event_id"], place.label("place"))
    passes = ranked.where(*matching).subquery()
    leaders = select(passes.c.pair).where(passes.c.place == 1)
    leaders = leaders.order_by(passes.c.urgency.desc(), passes.c.tca.nulls_last(), passes.c.event_id)
    pairs = connection.scalars(leaders.offset(skip).limit(size)).all()

    query = select(events.c.event_id, _PAIR, events.c.tca, _UNANSWERED_ALERT, rank(events.c.level)).order_by(*order)
    groups: dict[str, list[Match]] = {}
    for match in read_rows(connection, query.where(*matching, among(connection, _PAIR, pairs)), Match):
        groups.setdefault(match.group, []).append(match)
    return list(groups.values())


def count_matches(connection: Connection, search: Search) -> tuple[int, int]:
    """Count the matching events, and the groups that they make."""
    groups = func.count() if search.scope == Scope.PAST else func.count(_PAIR.distinct())
    event_count, group_count = connection.execute(select(func.count(), groups).where(*_conditions(search))).one()
    return event_count, group_count


def tally_open(connection: Connection) -> list[Tally]:
    each = select(events.c.level, IS_UNANSWERED.label("unanswered")).where(IS_OPEN, NOT_MERGED).subquery()
    return read_rows(connection, select(*each.c, func.count()).group_by(*each.c), Tally)


def involves(object_ids: Collection[str]) -> ColumnElement[bool]:
    return events.c.satellite_id.in_(object_ids) | events.c.other_id.in_(object_ids)


def _conditions(search: Search) -> list[ColumnElement[bool]]:
    conditions = [_SCOPES[search.scope], NOT_MERGED, *map(_has_word, search.text.split())]
    if search.satellite_id:
        conditions.append(involves([normal_object_id(search.satellite_id)]))
    if search.level is not None:
        conditions.append((PEAK if search.scope == Scope.PAST else rank(events.c.level)) == int(search.level))
    if search.unanswered:
        conditions.append(IS_UNANSWERED)
    if search.status:
        conditions.append(events.c.status == search.status)
    if search.since:
        conditions.append(events.c.tca >= search.since)
    if search.until:
        conditions.append(events.c.tca < search.until)
    return conditions


def _has_word(word: str) -> ColumnElement[bool]:
    digits = word.removeprefix("#")
    is_number = digits.isascii() and digits.isdigit() and len(digits) <= LONGEST_EVENT_NUMBER
    if is_number and digits != word:
        return events.c.event_id == int(digits)
    found = [events.c[name].icontains(word, autoescape=True) for name in (*OBJECT_COLUMNS, "source_event_id")]
    return or_(*found, *([events.c.event_id == int(word), involves([normal_object_id(word)])] if is_number else []))
