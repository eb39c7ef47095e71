"""When each provider last sent something about an event still to come."""

from datetime import datetime

from sqlalchemy import Connection, select

from db.dialect import put
from db.tables.health import feeds


def last_heard(connection: Connection) -> dict[str, datetime]:
    return {feed.originator: feed.heard_at for feed in connection.execute(select(feeds))}


def set_heard(connection: Connection, originator: str, heard_at: datetime) -> None:
    put(connection, feeds, originator=originator, heard_at=heard_at)
