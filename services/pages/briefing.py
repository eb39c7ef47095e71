"""The briefing: one HTML page of what needs the engineer now, why, and how far to trust it."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import Engine

from db.views import AlertRow
from db.worklist import Filters
from services import phrases
from services.health.checks import check_health
from services.pages.event_parts import WORDING, Detail
from services.pages.page import render, write_page
from services.planning.plans import FINE_MAP, plan_or_reason
from services.settings import Settings
from services.views.events import ListedEvent, by_pair
from services.views.reading import (
    NO_FILTERS,
    count_open_events,
    list_alerts,
    list_events,
    thresholds_in_force,
    view_event,
    view_events,
)

MOST_LISTED = 200
MOST_DETAILED = 25
MOST_PLANNED = 5  # each takes a few tenths of a second
CLEARED_WITHIN = timedelta(hours=24)


def write_briefing(
    engine: Engine,
    settings: Settings,
    now: datetime,
    path: Path,
    filters: Filters = NO_FILTERS,
    everything: bool = False,
    event_ids: Sequence[int] = (),
) -> int:
    """Write the briefing of the worklist, or of just `event_ids`, and give the number of its events."""
    events: Sequence[ListedEvent]
    if event_ids:
        chosen = (view_event(engine, settings, event_id, now) for event_id in event_ids)
        events = views = list({view.event_id: view for view in chosen}.values())
    else:
        events = sorted(list_events(engine, settings, now, filters, everything), key=_place)
        views = view_events(engine, settings, [first.event_id for first, *_ in by_pair(events)[:MOST_DETAILED]], now)
    planned = [view for view in views if view.may_need_burn][:MOST_PLANNED]
    burns = {view.event_id: plan_or_reason(engine, view, now, FINE_MAP) for view in planned}
    page = render(
        "briefing.html",
        now=now,
        selection=_selection(filters, everything, event_ids),
        is_narrowed=bool(event_ids) or filters != NO_FILTERS,
        rows=by_pair(events)[:MOST_LISTED],
        event_count=len(events),
        open_count=count_open_events(engine),
        coming=Counter(event.level for event in events if event.needs_attention),
        simulated_count=sum(event.simulated for event in events),
        cleared=[] if event_ids else _cleared(engine, filters, now, events),
        details={view.event_id: Detail(view, burns.get(view.event_id)) for view in views},
        checks=check_health(engine, settings, now),
        thresholds=thresholds_in_force(engine),
        in_console=False,
        **WORDING,
    )
    write_page(path, page)
    return len(events)


def _place(event: ListedEvent) -> tuple[int, int, float]:
    """Keep the worklist first. Then come past events that mattered, worst and newest first, and low ones."""
    if event.needs_attention:
        return 0, 0, 0
    if event.closed_at is None:
        return 1, -event.urgency, -math.inf
    return 1, -event.urgency, -event.tca.timestamp() if event.tca else 0


def _selection(filters: Filters, everything: bool, event_ids: Sequence[int]) -> list[str]:
    """Say how this page differs from the whole worklist, so that a part is never taken for it."""
    if event_ids:
        return ["only the events asked for"]
    parts = (
        everything and "low and past events too",
        filters.satellite and f"only {phrases.one_line(filters.satellite)}",
        filters.min_level and f"only {filters.min_level!s} and above",
        filters.since and f"TCA from {phrases.time_text(filters.since)}",
        filters.until and f"TCA up to {phrases.time_text(filters.until)}",
    )
    return [part for part in parts if isinstance(part, str) and part]


def _cleared(engine: Engine, filters: Filters, now: datetime, listed: Sequence[ListedEvent]) -> list[AlertRow]:
    """Find the events that have lately left the worklist, as their absence needs explaining too."""
    newest = {a.event_id: a for a in list_alerts(engine, Filters(filters.satellite, since=now - CLEARED_WITHIN))}
    for event in listed:
        newest.pop(event.event_id, None)
    return [alert for alert in newest.values() if alert.level == "low"][-MOST_DETAILED:]
