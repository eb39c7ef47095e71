"""A page of the worklist, or of a search among all events."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, TypeVar

from sqlalchemy import Engine

from cdmcore.triage.levels import LEVEL_NAMES
from db.progress import newest_ids
from db.search import Match, Scope, Search, count_matches, page_of_matches, tally_open
from db.worklist import alerts_by_id, summaries_of
from services.settings import Settings
from services.views.events import ListedEvent
from services.views.reading import as_listed

PAGE_SIZE = 30

Item = TypeVar("Item")


@dataclass
class Row:
    """The matching passes of one pair, behind the most urgent of them."""

    event: ListedEvent
    peak_level: str | None
    first_tca: datetime | None
    unanswered_alert_ids: list[int]


class Paging(NamedTuple):
    number: int  # counts from 1
    rows: int  # on all pages
    size: int = PAGE_SIZE

    @classmethod
    def nearest(cls, number: int, rows: int, size: int = PAGE_SIZE) -> "Paging":
        """A list can shrink under someone who is on its last page, and an empty page would read as an all-clear."""
        return cls(min(max(number, 1), cls(1, rows, size).last), rows, size)

    @property
    def last(self) -> int:
        return max(math.ceil(self.rows / self.size), 1)

    @property
    def skip(self) -> int:
        return (self.number - 1) * self.size

    def of(self, items: list[Item]) -> list[Item]:
        return items[self.skip : self.skip + self.size]


@dataclass
class Found:
    rows: list[Row]
    paging: Paging
    event_count: int


@dataclass
class Totals:
    """All open events, whatever is searched for."""

    by_level: Counter[str | None]
    unanswered: Counter[str | None]


def find_events(
    engine: Engine, settings: Settings, now: datetime, search: Search, page: int = 1, size: int = PAGE_SIZE
) -> Found:
    with engine.connect() as connection:
        event_count, group_count = count_matches(connection, search)
        paging = Paging.nearest(page, group_count, size)
        groups = page_of_matches(connection, search, paging.skip, size)
        summaries = summaries_of(connection, [group[0].event_id for group in groups])
        listed = {event.event_id: event for event in as_listed(connection, summaries, settings, now)}
    rows = [_row(event, group) for group in groups if (event := listed.get(group[0].event_id))]
    return Found(rows, paging, event_count)


def count_in_each_scope(engine: Engine, search: Search) -> dict[Scope, int]:
    with engine.connect() as connection:
        return {scope: count_matches(connection, replace(search, scope=scope))[0] for scope in Scope}


def open_totals(engine: Engine) -> Totals:
    totals = Totals(Counter(), Counter())
    with engine.connect() as connection:
        for tally in tally_open(connection):
            totals.by_level[tally.level] += tally.events
            totals.unanswered[tally.level] += tally.events if tally.unanswered else 0
    return totals


def events_by_id(engine: Engine, settings: Settings, now: datetime, event_ids: Collection[int]) -> list[ListedEvent]:
    """Give these events, the most urgent first, and the past after the open."""
    with engine.connect() as connection:
        events = as_listed(connection, summaries_of(connection, event_ids), settings, now, with_chances=False)
    return sorted(events, key=lambda event: (event.closed_at is not None, -event.urgency, event.tca or now))


def latest_news(engine: Engine) -> tuple[int | None, ...]:
    """Give a value that changes with every alert, and with everything that a person records."""
    with engine.connect() as connection:
        return newest_ids(connection)


def event_of_alert(engine: Engine, alert_id: int) -> int | None:
    with engine.connect() as connection:
        return next((alert.event_id for alert in alerts_by_id(connection, [alert_id]).values()), None)


def level_named(rank: int | None) -> str | None:
    return None if rank is None else LEVEL_NAMES[rank]


def _row(event: ListedEvent, passes: list[Match]) -> Row:
    return Row(
        event,
        level_named(passes[0].peak),
        min((each.tca for each in passes if each.tca), default=None),
        [each.unanswered_alert_id for each in passes if each.unanswered_alert_id],
    )
