"""Builds the views of events from the database."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

from cdmcore.errors import InputError
from cdmcore.fleet import Fleet
from cdmcore.triage.levels import Level
from db import worklist
from db.conjunctions import states_by_cdm
from db.decisions import logs_of, mutes_in_force
from db.due import due_for_triage, due_in_archive
from db.feeds import last_heard
from db.views import AlertRow, CdmRow, EventSummary, ObjectRow, SeriesRow
from db.worklist import Filters
from services import phrases
from services.fleet import fleet_in_force
from services.settings import Settings
from services.views.events import EventView, ListedEvent, SeriesView
from services.views.jumps import jumped_cdm_ids, with_jump
from services.views.outlook import NextUpdate, Outlook, next_update, outlooks_of

NO_FILTERS = Filters()
HOUR = timedelta(hours=1)
OWNER_FACTS = ("type", "manoeuvrable", "operator", "contact_position", "phone", "email")

Part = TypeVar("Part")


def list_events(
    engine: Engine,
    settings: Settings,
    now: datetime,
    filters: Filters = NO_FILTERS,
    everything: bool = False,
    *,
    with_chances: bool = True,
) -> list[ListedEvent]:
    """Give the worklist, most urgent first; `everything` adds low and past events after it."""
    with engine.connect() as connection:
        summaries = worklist.listed_events(connection, filters, everything)
        return as_listed(connection, summaries, settings, now, with_chances=with_chances)


def as_listed(
    connection: Connection,
    summaries: Sequence[EventSummary],
    settings: Settings,
    now: datetime,
    *,
    with_chances: bool = True,
) -> list[ListedEvent]:
    """Make rows of the worklist. The chances need SciPy, which a command that doesn't show them need not load."""
    outlooks = _outlooks(connection, summaries, fleet_in_force(connection).fleet) if with_chances else {}
    return [ListedEvent(**_as_of(each, settings, now), **_chances(outlooks.get(each.event_id))) for each in summaries]


def list_alerts(engine: Engine, filters: Filters = NO_FILTERS, last: int | None = None) -> list[AlertRow]:
    """Give the alert history, oldest first."""
    with engine.connect() as connection:
        return worklist.listed_alerts(connection, filters, last)


def count_open_events(engine: Engine) -> int:
    with engine.connect() as connection:
        return worklist.count_open(connection)


def count_due_events(engine: Engine, now: datetime) -> int:
    """Count the events whose level may be out of date, as a CDM or their cutoff has come since they were assessed."""
    with engine.connect() as connection:
        return len(due_for_triage(connection, now)) + len(due_in_archive(connection, now))


def view_event(engine: Engine, settings: Settings, event_id: int, now: datetime) -> EventView:
    """Give one event's view, following it into the event it was merged with, if it was."""
    if not (found := views_by_id(engine, settings, [event_id], now)):
        raise InputError(f"there is no event {event_id}; cdmwatch events --all lists them")
    return found[event_id]


def views_by_id(engine: Engine, settings: Settings, event_ids: Iterable[int], now: datetime) -> dict[int, EventView]:
    """Give the view that each id leads to. That of an event that was merged leads to the survivor's."""
    with engine.connect() as connection:
        survivors = worklist.surviving_ids(connection, event_ids)
    views = {view.event_id: view for view in view_events(engine, settings, list(set(survivors.values())), now)}
    return {event_id: views[survivor] for event_id, survivor in survivors.items()}


def view_events(engine: Engine, settings: Settings, event_ids: Sequence[int], now: datetime) -> list[EventView]:
    """Give the views of these events, in the order asked."""
    with engine.connect() as connection:
        summaries = {summary.event_id: summary for summary in worklist.summaries_of(connection, event_ids)}
        forecasts = {forecast.event_id: forecast for forecast in worklist.forecasts_of(connection, event_ids)}
        cdms = _by_event(worklist.cdms_of(connection, event_ids))
        votes = _by_event(worklist.votes_of(connection, event_ids))
        alerts = _by_event(worklist.alerts_of(connection, event_ids))
        series = _by_event(worklist.series_of(connection, event_ids))
        logs, passes = logs_of(connection, event_ids), worklist.other_passes_of(connection, event_ids)
        mutes, feeds, fleet = mutes_in_force(connection, now), last_heard(connection), fleet_in_force(connection).fleet
        jumped = jumped_cdm_ids(chain(*cdms.values()), states_by_cdm(connection, event_ids))
        latest_ids = [row.latest_cdm_id for rows in series.values() for row in rows]
        lead_ids = {
            id_: summaries[id_].lead_cdm_id or rows[-1].cdm_id for id_, rows in cdms.items() if id_ in summaries
        }
        objects = _by_event(worklist.objects_of(connection, {*latest_ids, *lead_ids.values()}))
        outlooks = _outlooks(connection, list(summaries.values()), fleet)
    for cdm in chain(*cdms.values()):
        cdm.flags = with_jump(cdm.flags) if cdm.cdm_id in jumped else cdm.flags
    for each in summaries.values():
        each.flags = with_jump(each.flags) if each.lead_cdm_id in jumped else each.flags
    return [
        EventView(
            **_as_of(summary, settings, now),
            **_chances(outlooks.get(event_id)),
            outlook=outlooks.get(event_id),
            next_update=_next_update(summary, cdms[event_id], now),
            policy=fleet.policy_for(summary.satellite_id, summary.other_id),
            forecast=forecasts.get(event_id),
            cdms=cdms[event_id],
            votes=votes[event_id],
            alerts=alerts[event_id],
            series=_series_views(summary, series[event_id], feeds, settings, now),
            log=logs[event_id],
            mute=mutes.get(frozenset((summary.satellite_id, summary.other_id))),
            other_passes=passes.get(event_id, []),
            objects=_objects(objects[event_id], lead_ids.get(event_id)),
            pc_source=next((cdm.pc_source for cdm in cdms[event_id] if cdm.cdm_id == lead_ids[event_id]), None),
        )
        for event_id in event_ids
        if (summary := summaries.get(event_id))
    ]


def thresholds_in_force(engine: Engine) -> set[float]:
    with engine.connect() as connection:
        return fleet_in_force(connection).fleet.thresholds


def _outlooks(connection: Connection, events: Sequence[EventSummary], fleet: Fleet) -> Mapping[int, Outlook]:
    policies = {
        event.lead_cdm_id: fleet.policy_for(event.satellite_id, event.other_id)
        for event in events
        if event.lead_cdm_id is not None and event.closed_at is None and event.tca
    }
    return outlooks_of([(cdm, policies[cdm.cdm_id]) for cdm in worklist.cdms_by_id(connection, policies)])


def _chances(outlook: Outlook | None) -> dict[str, Any]:
    return {"chance_high": outlook.chance_high, "chance_critical": outlook.chance_critical} if outlook else {}


def _next_update(event: EventSummary, cdms: Sequence[CdmRow], now: datetime) -> NextUpdate | None:
    if event.closed_at or event.tca is None or event.tca <= now:
        return None
    return next_update([cdm for cdm in cdms if cdm.series == event.lead_series], event.decide_by, now)


def _objects(rows: Sequence[ObjectRow], lead_cdm_id: int | None) -> list[ObjectRow]:
    """Give the leading CDM's objects. What it doesn't say of their owners is taken from the series' latest CDMs."""

    def filled(body: ObjectRow) -> ObjectRow:
        same = [body, *(row for row in rows if row.object_id == body.object_id)]
        given = {name: [getattr(row, name) for row in same if getattr(row, name) is not None] for name in OWNER_FACTS}
        return replace(body, **{name: values[0] for name, values in given.items() if values})

    return [filled(row) for row in rows if row.cdm_id == lead_cdm_id]


def _by_event(parts: Iterable[Part]) -> dict[int, list[Part]]:
    grouped = defaultdict(list)
    for part in parts:
        grouped[vars(part)["event_id"]].append(part)
    return grouped


def _as_of(event: EventSummary, settings: Settings, now: datetime) -> dict[str, Any]:
    """Add to a stored summary the fields that depend on the clock."""
    is_live = event.closed_at is None and event.tca
    return vars(event) | {
        "hours_to_tca": round((event.tca - now) / HOUR, 2) if is_live and event.tca else None,
        "data_age_hours": (age_hours := _age_hours(event, event.lead_series_heard_at or event.newest_cdm_at, now)),
        "stale": (age_hours or 0) > settings.alerts.stale_hours,
        "trend": phrases.trend(event.risk, event.previous_risk),
    }


def _series_views(
    event: EventSummary, rows: Sequence[SeriesRow], feeds: dict[str, datetime], settings: Settings, now: datetime
) -> list[SeriesView]:
    views = [
        SeriesView(
            **vars(row),
            sets_level=row.series == event.lead_series,
            age_hours=(age_hours := _age_hours(event, row.heard_at, now)),
            stale=(age_hours or 0) > settings.alerts.stale_hours,
            trend=phrases.trend(row.risk, row.previous_risk),
            provider_heard_at=feeds.get(row.originator or ""),
        )
        for row in rows
    ]
    return sorted(views, key=lambda series: (not series.sets_level, series.candidate, -Level.named(series.level)))


def _age_hours(event: EventSummary, heard_at: datetime | None, now: datetime) -> float | None:
    return max(round((now - heard_at) / HOUR, 2), 0) if heard_at and event.closed_at is None else None
