"""What happened in a period. A period holds its start, and not its end."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from db.dialect import among
from db.rows import read_rows, select_rows
from db.search import NOT_MERGED, PEAK
from db.tables.assessment import events
from db.tables.intake import cdms
from db.views import AlertRow, Conjunction, LogEntry, MuteRow, alert_history, event_log, mute_history


class Period(NamedTuple):
    since: datetime
    until: datetime


class PeakTally(NamedTuple):
    satellite_id: str
    simulated: bool
    peak: int | None
    name: str | None
    events: int


class Receipt(NamedTuple):
    """The CDMs that came from one provider at one moment."""

    originator: str
    received_at: datetime
    cdms: int


def tally_peaks(connection: Connection, period: Period) -> list[PeakTally]:
    """Count the events whose TCA is in the period."""
    each = select(*events.c["satellite_id", "simulated", "satellite_name"], PEAK.label("peak"))
    rows = each.where(NOT_MERGED, _within(events.c.tca, period)).subquery()
    kind = rows.c["satellite_id", "simulated", "peak"]
    return read_rows(
        connection, select(*kind, func.max(rows.c.satellite_name), func.count()).group_by(*kind), PeakTally
    )


def alerts_raised(connection: Connection, period: Period) -> list[AlertRow]:
    """Leave out the alerts of events that were already past, as nobody is told of those."""
    view = alert_history
    query = select(view).where(_within(view.c.raised_at, period), view.c.raised_at < view.c.tca)
    query = query.where(view.c.tca >= period.since)  # which lets an index pass over all earlier history
    return read_rows(connection, query.order_by(view.c.alert_id), AlertRow)


def entries_made(connection: Connection, period: Period) -> list[LogEntry]:
    query = select(event_log).where(_within(event_log.c.made_at, period))
    return read_rows(connection, query.order_by(event_log.c.entry_id), LogEntry)


def mutes_made(connection: Connection, period: Period) -> list[MuteRow]:
    query = select(mute_history).where(_within(mute_history.c.made_at, period))
    return read_rows(connection, query.order_by(mute_history.c.mute_id), MuteRow)


def conjunctions_by_id(connection: Connection, event_ids: Iterable[int]) -> dict[int, Conjunction]:
    query = select_rows(events, Conjunction).where(among(connection, events.c.event_id, event_ids))
    return {row.event_id: row for row in read_rows(connection, query, Conjunction)}


def open_events_with_burns(connection: Connection) -> list[int]:
    """List the open events that have a burn, planned or flown."""
    query = select(events.c.event_id).where(events.c.closed_at.is_(None), events.c.manoeuvred)
    return list(connection.scalars(query))


def receipts(connection: Connection, period: Period) -> list[Receipt]:
    """List, oldest first, when CDMs of events still to come were received. Loading old files is no sign of a feed."""
    when = cdms.c["originator", "received_at"]
    query = select(*when, func.count()).join(events, events.c.event_id == cdms.c.event_id).group_by(*when)
    is_news = cdms.c.originator.is_not(None) & (cdms.c.received_at < cdms.c.tca)
    # The condition on the event's TCA lets an index pass over all earlier history.
    query = query.where(events.c.tca >= period.since, is_news, _within(cdms.c.received_at, period))
    return read_rows(connection, query.order_by(cdms.c.received_at), Receipt)


def _within(time: ColumnElement[Any], period: Period) -> ColumnElement[bool]:
    return (time >= period.since) & (time < period.until)
