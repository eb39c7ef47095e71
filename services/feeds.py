"""When each provider last sent something about an event still to come."""

from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from db.state import read_state, write_state

if TYPE_CHECKING:
    import pandas as pd


def last_heard(connection: Connection) -> dict[str, datetime]:
    return {name: datetime.fromisoformat(time) for name, time in read_state(connection, "feeds", {}).items()}


def note_arrivals(connection: Connection, cdms: "pd.DataFrame", now: datetime) -> None:
    """Go by creation time, so that a feed that only delivers old CDMs still counts as quiet."""
    live = cdms[cdms["tca"] > now]
    if live.empty:
        return
    feeds = last_heard(connection)
    for originator, newest in live.groupby(live["originator"].fillna("unknown"))["created_at"].max().items():
        heard_at = min(newest.to_pydatetime(), now)
        feeds[originator] = max(heard_at, feeds.get(originator, heard_at))
    write_state(connection, "feeds", {name: time.isoformat() for name, time in feeds.items()})
