"""How each of the service's jobs last ended."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from db.dialect import put
from db.tables.health import jobs


class Run(NamedTuple):
    name: str
    ended_at: datetime
    failure: str | None


def last_runs(connection: Connection) -> dict[str, Run]:
    return {row.name: Run(*row) for row in connection.execute(select(jobs).order_by(jobs.c.name))}


def record_run(connection: Connection, run: Run) -> None:
    put(connection, jobs, **run._asdict())
