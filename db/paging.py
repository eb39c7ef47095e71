"""Reads the worklist and the alert history a page at a time, for programs."""

from sqlalchemy import Connection, exists, func, select, text

from db import views
from db.dialect import among, is_postgresql
from db.rows import read_rows
from db.tables.assessment import alerts
from db.views import AlertRow, EventSummary
from db.worklist import Filters, filtering

# A transaction takes this lock before it draws an alert's id, and keeps it until its alerts can be seen.
IS_ANYONE_ADDING_ALERTS = text(
    "SELECT EXISTS (SELECT 1 FROM pg_locks WHERE relation = 'alerts'::regclass AND mode = 'RowExclusiveLock'"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
)


def page_of_events(
    connection: Connection, filters: Filters, everything: bool, offset: int, limit: int
) -> list[EventSummary]:
    """Choose the page by its ids first, so that the view's other columns are worked out only for that page."""
    view = views.event_summary if everything else views.worklist
    order = view.c.urgency.desc(), view.c.tca.nulls_last(), view.c.event_id
    chosen = select(view.c.event_id).where(*filtering(filters, view, view.c.tca)).order_by(*order)
    # Open events come first and have an index, so only a page that reaches past them pays for sorting the history.
    open_ids = connection.scalars(chosen.where(view.c.closed_at.is_(None))).all()
    event_ids = list(open_ids[offset : offset + limit])
    if everything and len(event_ids) < limit:
        past = chosen.where(view.c.closed_at.is_not(None)).offset(max(offset - len(open_ids), 0))
        event_ids += connection.scalars(past.limit(limit - len(event_ids)))
    rows = select(views.event_summary).where(among(connection, views.event_summary.c.event_id, event_ids))
    by_id = {row.event_id: row for row in read_rows(connection, rows, EventSummary)}
    return [by_id[event_id] for event_id in event_ids if event_id in by_id]


def alerts_after(connection: Connection, filters: Filters, after: int, limit: int) -> list[AlertRow]:
    """Give the next alerts in the order of their ids, stopping short of any id that may yet appear."""
    view = views.alert_history
    is_next = view.c.alert_id > after, view.c.alert_id <= _settled_up_to(connection, after)
    query = select(view).where(*is_next, *filtering(filters, view, view.c.raised_at)).order_by(view.c.alert_id)
    return read_rows(connection, query.limit(limit), AlertRow)


def _settled_up_to(connection: Connection, after: int) -> int:
    """On PostgreSQL, workers can commit ids out of order. A gap is final only once nobody is left who could fill it.

    Asking takes no lock, so no reader can hold up an alert.
    """
    newest = connection.scalar(select(func.max(alerts.c.alert_id))) or 0
    if newest <= after or not is_postgresql(connection) or not connection.scalar(IS_ANYONE_ADDING_ALERTS):
        return newest
    if not connection.scalar(select(exists().where(alerts.c.alert_id == after + 1))):
        return after
    following = alerts.alias()
    is_before_gap = ~exists().where(following.c.alert_id == alerts.c.alert_id + 1)
    return connection.scalar(select(func.min(alerts.c.alert_id)).where(alerts.c.alert_id > after, is_before_gap)) or 0
