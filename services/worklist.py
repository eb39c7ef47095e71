"""Answers the engineer's questions: what needs me now, what has been said, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Select, TableClause, func, or_, select

from cdmcore.columns import OBJECT_COLUMNS
from cdmcore.errors import InputError
from cdmcore.fleet import normal_object_id
from cdmcore.triage.levels import LEVEL_NAMES, Level
from db import tables, views
from db.dialect import among
from services.phrases import trend
from services.settings import Settings

Record = dict[str, Any]

EVENT_FIELDS = (*views.worklist.c.keys(), "hours_to_tca", "data_age_hours", "stale", "trend")
ALERT_FIELDS = tuple(views.alert_history.c.keys())


@dataclass(frozen=True)
class Filters:
    satellite: str | None = None  # id or name, of either object
    min_level: Level | None = None
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self, view: TableClause, time: ColumnElement[Any]) -> list[ColumnElement[bool]]:
        conditions = []
        if self.satellite:
            objects = (view.c[name] for name in OBJECT_COLUMNS)
            conditions.append(or_(*(func.upper(column) == normal_object_id(self.satellite) for column in objects)))
        if self.min_level:
            conditions.append(view.c.level.in_(LEVEL_NAMES[self.min_level :]))
        if self.since:
            conditions.append(time >= self.since)
        if self.until:
            conditions.append(time <= self.until)
        return conditions


NO_FILTERS = Filters()


def list_events(
    engine: Engine, settings: Settings, now: datetime, filters: Filters = NO_FILTERS, everything: bool = False
) -> list[Record]:
    """Give the worklist, most urgent first; `everything` adds low and past events after it."""
    view = views.event_summary if everything else views.worklist
    query = select(view).where(*filters.conditions(view, view.c.tca))
    order = view.c.closed_at.is_not(None), view.c.urgency.desc(), view.c.tca.nulls_last(), view.c.event_id
    with engine.connect() as connection:
        return [_with_freshness(event, settings, now) for event in _records(connection, query.order_by(*order))]


def list_alerts(engine: Engine, filters: Filters = NO_FILTERS, last: int | None = None) -> list[Record]:
    """Give the alert history, oldest first."""
    view = views.alert_history
    query = select(view).where(*filters.conditions(view, view.c.raised_at))
    with engine.connect() as connection:
        return _records(connection, query.order_by(view.c.alert_id.desc()).limit(last))[::-1]


def newest_alert_beside(engine: Engine, alert_id: int) -> Record:
    """Give the newest alert of the event that this alert is about."""
    view = views.alert_history
    event_id = select(tables.alerts.c.event_id).where(tables.alerts.c.alert_id == alert_id).scalar_subquery()
    with engine.connect() as connection:
        return _records(connection, select(view).where(view.c.event_id == event_id).order_by(view.c.alert_id))[-1]


def count_open_events(engine: Engine) -> int:
    return _count_events(engine, tables.events.c.closed_at.is_(None) & ~tables.events.c.archived)


def count_due_events(engine: Engine, now: datetime) -> int:
    """Count the events whose level may be out of date, as a CDM or their cutoff has come since they were assessed."""
    return _count_events(engine, tables.events.c.due_at <= now)


def event_story(engine: Engine, settings: Settings, event_id: int, now: datetime) -> Record:
    """Tell one event's story, following it into the event it was merged with, if it was."""
    events = tables.events
    with engine.connect() as connection:
        while survivor := connection.scalar(select(events.c.merged_into).where(events.c.event_id == event_id)):
            event_id = survivor
    stories = event_stories(engine, settings, [event_id], now)
    if not stories:
        raise InputError(f"there is no event {event_id}; cdmwatch events --all lists them")
    return stories[0]


def event_stories(engine: Engine, settings: Settings, event_ids: Sequence[int], now: datetime) -> list[Record]:
    """Give each event's summary with its `policy`, `cdms`, `forecast`, `votes` and `alerts`, in the order asked."""
    with engine.connect() as connection:

        def of_events(source: TableClause, *order: ColumnElement[Any]) -> list[Record]:
            query = select(source).where(among(connection, source.c.event_id, event_ids)).order_by(*order)
            return _records(connection, query)

        timeline = views.event_timeline
        summaries = of_events(views.event_summary)
        parts = {
            "cdms": of_events(timeline, timeline.c.created_at, timeline.c.time_to_tca_days.desc(), timeline.c.cdm_id),
            "votes": of_events(tables.votes, tables.votes.c.member),
            "alerts": of_events(views.alert_history, views.alert_history.c.alert_id),
        }
        forecasts = {forecast["event_id"]: forecast for forecast in of_events(tables.assessments)}

    stories: dict[int, Record] = {
        event["event_id"]: _with_freshness(event, settings, now)
        | {"policy": settings.policy_for(event["satellite_id"], event["other_id"]).model_dump()}
        | {"forecast": forecasts.get(event["event_id"])}
        | {name: [] for name in parts}
        for event in summaries
    }
    for name, records in parts.items():
        for record in records:
            if story := stories.get(record["event_id"]):
                story[name].append(record)
    return [stories[event_id] for event_id in event_ids if event_id in stories]


def _count_events(engine: Engine, condition: ColumnElement[bool]) -> int:
    with engine.connect() as connection:
        return connection.execute(select(func.count()).where(condition)).scalar_one()


def _records(connection: Connection, query: Select[Any]) -> list[Record]:
    names = query.selected_columns.keys()
    return [dict(zip(names, row, strict=True)) for row in connection.execute(query).all()]


def _with_freshness(event: Record, settings: Settings, now: datetime) -> Record:
    is_live = event["closed_at"] is None and event["tca"] is not None
    age_hours = (now - event["newest_cdm_at"]) / timedelta(hours=1) if is_live else None
    event["hours_to_tca"] = round((event["tca"] - now) / timedelta(hours=1), 2) if is_live else None
    event["data_age_hours"] = age_hours and round(age_hours, 2)
    event["stale"] = age_hours is not None and age_hours > settings.alerts.stale_hours
    event["trend"] = trend(event) or None
    return event
