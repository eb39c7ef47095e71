"""Which routes the service has, and which of them are failing. Their URLs are secrets, and are never stored."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from db.dialect import put
from db.tables.alerting import routes


class Failure(NamedTuple):
    failed_attempts: int
    retry_at: datetime
    failure: str


def served_routes(connection: Connection) -> set[str]:
    return set(connection.scalars(select(routes.c.name).where(routes.c.served)))


def set_served_routes(connection: Connection, names: Collection[str]) -> None:
    connection.execute(update(routes).where(routes.c.name.not_in(names)).values(served=False))
    for name in sorted(names):
        put(connection, routes, name=name, served=True)


def failing_routes(connection: Connection) -> dict[str, Failure]:
    query = select(routes.c.name, *routes.c[Failure._fields]).where(routes.c.failed_attempts > 0)
    return {name: Failure(*failure) for name, *failure in connection.execute(query)}


def record_failure(connection: Connection, name: str, failure: Failure) -> None:
    put(connection, routes, name=name, **failure._asdict())


def clear_failure(connection: Connection, name: str) -> None:
    put(connection, routes, name=name, failed_attempts=0, retry_at=None, failure=None)
