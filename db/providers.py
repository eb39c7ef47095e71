"""What is remembered of the polling of each provider."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, Table, delete, insert, select

from db.tables.providers import polled_events, provider_cursors, provider_requests, providers


@dataclass
class Cursor:
    """How far the downloads of one query have come. The ids are the provider's."""

    began_at: datetime | None = None
    tca_after: datetime | None = None
    after_id: int | None = None  # set while a download is unfinished
    page: int = 0
    highest_id: int = 0
    overlap_from_id: int = 0


@dataclass
class Progress:
    polled_at: datetime | None = None
    paused_until: datetime | None = None
    problem: str | None = None
    cursors: dict[str, Cursor] = field(default_factory=dict)
    requests_at: list[datetime] = field(default_factory=list)
    events_polled_at: dict[int, datetime] = field(default_factory=dict)


def last_polled_at(connection: Connection, provider: str) -> datetime | None:
    return connection.scalar(_select(providers, provider, "polled_at"))


def read_progress(connection: Connection, provider: str) -> Progress:
    standing = connection.execute(_select(providers, provider, "polled_at", "paused_until", "problem")).first()
    cursors = connection.execute(_select(provider_cursors, provider, "query", *(item.name for item in fields(Cursor))))
    return Progress(
        **standing._asdict() if standing else {},
        cursors={query: Cursor(*cursor) for query, *cursor in cursors},
        requests_at=list(connection.scalars(_select(provider_requests, provider, "made_at"))),
        events_polled_at=dict(connection.execute(_select(polled_events, provider, "event_id", "polled_at")).all()),
    )


def write_progress(connection: Connection, provider: str, progress: Progress) -> None:
    """Replace all that is stored of the provider. The caller holds the provider's lock."""
    rows: dict[Table, list[dict[str, Any]]] = {
        providers: [{name: getattr(progress, name) for name in ("polled_at", "paused_until", "problem")}],
        provider_cursors: [{"query": query} | asdict(cursor) for query, cursor in progress.cursors.items()],
        provider_requests: [{"number": number, "made_at": at} for number, at in enumerate(progress.requests_at)],
        polled_events: [{"event_id": event_id, "polled_at": at} for event_id, at in progress.events_polled_at.items()],
    }
    for table, of_table in rows.items():
        connection.execute(delete(table).where(table.c.provider == provider))
        if of_table:
            connection.execute(insert(table), [row | {"provider": provider} for row in of_table])


def _select(table: Table, provider: str, *columns: str) -> Select[*tuple[Any, ...]]:
    return select(*(table.c[name] for name in columns)).where(table.c.provider == provider)
