"""Reads events and their histories as typed rows. It needs no pandas, so the commands that only look start quickly."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, TableClause, func, or_, select

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.fleet import normal_object_id
from cdmcore.triage.levels import LEVEL_NAMES, Level
from db import views
from db.dialect import among, rows_among
from db.rows import Row, read_rows, select_rows
from db.tables.assessment import events, forecasts, votes
from db.views import AlertRow, CdmRow, EventSummary, ObjectRow, SeriesRow


@dataclass(frozen=True)
class Filters:
    satellite: str | None = None  # id or name, of either object
    min_level: Level | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass
class Forecast:
    event_id: int
    made_at: datetime
    level: str
    stage_one_level: str
    risk: float | None
    probability: float | None
    predicted_risk: float | None
    critical_pc: float
    high_pc: float
    cutoff_days: float
    model_version: str | None
    note: str | None
    features: dict[str, Any]
    similar_events: list[dict[str, Any]] | None


@dataclass
class Vote:
    event_id: int
    member: int
    score: float
    threshold: float
    vote: bool


# An event's page runs all of these, so they are built once.
_timeline, _objects, _other = views.event_timeline.c, views.cdm_objects.c, events.alias()
_MERGES = select(events.c.event_id, events.c.merged_into)
_SUMMARIES = select(views.event_summary)
_CDMS = select(views.event_timeline).order_by(_timeline.created_at, _timeline.time_to_tca_days.desc(), _timeline.cdm_id)
_OBJECTS = select(views.cdm_objects).order_by(_objects.cdm_id.desc(), _objects.role.desc())
_SERIES = select(views.event_series).order_by(views.event_series.c.series)
_ALERTS = select(views.alert_history).order_by(views.alert_history.c.alert_id)
_FORECASTS = select_rows(forecasts, Forecast)
_VOTES = select_rows(votes, Vote).order_by(votes.c.member)
_OTHER_PASSES = (
    select(events.c.event_id, _other.c.event_id)
    .join(_other, (_other.c.pair == events.c.pair) & (_other.c.event_id != events.c.event_id))
    .where(events.c.closed_at.is_(None), _other.c.closed_at.is_(None))
    .order_by(_other.c.tca)
)


def listed_events(connection: Connection, filters: Filters, everything: bool) -> list[EventSummary]:
    """Give the worklist, most urgent first; `everything` adds low and past events after it."""
    view = views.event_summary if everything else views.worklist
    order = view.c.closed_at.is_not(None), view.c.urgency.desc(), view.c.tca.nulls_last(), view.c.event_id
    return read_rows(
        connection, select(view).where(*filtering(filters, view, view.c.tca)).order_by(*order), EventSummary
    )


def listed_alerts(connection: Connection, filters: Filters, last: int | None) -> list[AlertRow]:
    """Give the alert history, oldest first."""
    view = views.alert_history
    query = select(view).where(*filtering(filters, view, view.c.raised_at)).order_by(view.c.alert_id.desc()).limit(last)
    return read_rows(connection, query, AlertRow)[::-1]


def alerts_by_id(connection: Connection, alert_ids: Iterable[int]) -> dict[int, AlertRow]:
    query = select(views.alert_history).where(among(connection, views.alert_history.c.alert_id, alert_ids))
    return {alert.alert_id: alert for alert in read_rows(connection, query, AlertRow)}


def surviving_ids(connection: Connection, event_ids: Iterable[int]) -> dict[int, int]:
    """Follow each event that exists into the one that it was merged with, if it was."""
    rows = rows_among(connection, _MERGES, events.c.event_id, event_ids)
    merged_into = {row.event_id: row.merged_into for row in rows}
    further = set(merged_into.values()) - {None}
    survivors = surviving_ids(connection, further) if further else {}
    return {event_id: survivors[into] if into else event_id for event_id, into in merged_into.items()}


def summaries_of(connection: Connection, event_ids: Collection[int]) -> list[EventSummary]:
    return _having(connection, _SUMMARIES, EventSummary, event_ids)


def cdms_of(connection: Connection, event_ids: Collection[int]) -> list[CdmRow]:
    return _having(connection, _CDMS, CdmRow, event_ids)


def cdms_by_id(connection: Connection, cdm_ids: Collection[int]) -> list[CdmRow]:
    return _having(connection, _CDMS, CdmRow, cdm_ids, "cdm_id")


def objects_of(connection: Connection, cdm_ids: Collection[int]) -> list[ObjectRow]:
    """Give both objects of each of these CDMs, the newest loaded first, and our satellite before the other."""
    return _having(connection, _OBJECTS, ObjectRow, cdm_ids, "cdm_id")


def series_of(connection: Connection, event_ids: Collection[int]) -> list[SeriesRow]:
    return _having(connection, _SERIES, SeriesRow, event_ids)


def other_passes_of(connection: Connection, event_ids: Collection[int]) -> dict[int, list[EventSummary]]:
    """Give, for each open event, the other open events of its pair, soonest first."""
    links = rows_among(connection, _OTHER_PASSES, events.c.event_id, event_ids)
    summaries = {row.event_id: row for row in summaries_of(connection, {id_ for _, id_ in links})} if links else {}
    passes: dict[int, list[EventSummary]] = {}
    for event_id, other_id in links:
        if other_id in summaries:
            passes.setdefault(event_id, []).append(summaries[other_id])
    return passes


def alerts_of(connection: Connection, event_ids: Collection[int]) -> list[AlertRow]:
    return _having(connection, _ALERTS, AlertRow, event_ids)


def forecasts_of(connection: Connection, event_ids: Collection[int]) -> list[Forecast]:
    return _having(connection, _FORECASTS, Forecast, event_ids)


def votes_of(connection: Connection, event_ids: Collection[int]) -> list[Vote]:
    return _having(connection, _VOTES, Vote, event_ids)


def count_open(connection: Connection) -> int:
    return _count(connection, events.c.closed_at.is_(None), ~events.c.archived)


def count_due_since(connection: Connection, since: datetime) -> int:
    """Count the live events that have waited for an assessment since that time."""
    return _count(connection, events.c.due_at <= since, events.c.updated_at <= since, ~events.c.archived)


def satellites_named(connection: Connection, names: Collection[str]) -> list[tuple[str, str]]:
    """Give the name, in upper case, and the id of each satellite of an open event that has one of these names."""
    name = func.upper(events.c.satellite_name)
    query = select(name, events.c.satellite_id).distinct().where(events.c.closed_at.is_(None), name.in_(names))
    return [(found, object_id) for found, object_id in connection.execute(query)]


def _having(
    connection: Connection,
    query: Select[Any],
    row_type: Callable[..., Row],
    ids: Collection[int],
    key: str = "event_id",
) -> list[Row]:
    return [row_type(*row) for row in rows_among(connection, query, query.selected_columns[key], ids)]


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(*conditions)).scalar_one()


def filtering(filters: Filters, view: TableClause, time: ColumnElement[Any]) -> list[ColumnElement[bool]]:
    conditions = []
    if filters.satellite:
        objects = (view.c[name] for name in OBJECT_COLUMNS)
        conditions.append(or_(*(func.upper(column) == normal_object_id(filters.satellite) for column in objects)))
    if filters.min_level:
        conditions.append(view.c.level.in_(LEVEL_NAMES[filters.min_level :]))
    if filters.since:
        conditions.append(time >= filters.since)
    if filters.until:
        conditions.append(time <= filters.until)
    return conditions
