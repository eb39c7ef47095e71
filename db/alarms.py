"""The health alarms that stand, and when each is told."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from db.dialect import put
from db.tables.health import alarms


class Alarm(NamedTuple):
    name: str
    tell_at: datetime
    told_at: datetime | None = None
    detail: str | None = None
    repeats: int = 0


def standing_alarms(connection: Connection) -> dict[str, Alarm]:
    return {row.name: Alarm(*row) for row in connection.execute(select(alarms))}


def replace_alarms(connection: Connection, standing: Iterable[Alarm]) -> None:
    connection.execute(delete(alarms))
    for alarm in standing:
        put(connection, alarms, **alarm._asdict())
