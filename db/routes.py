"""Which routes the service has, and which of their URLs are failing. The URLs are secrets, and are never stored."""

from collections.abc import Set
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, select

from db.dialect import put, upsert
from db.tables.alerting import route_failures, routes

WHOLE_ROUTE = ""  # the destination in rows from 0.1.0, which did not tell a route's URLs apart


class Address(NamedTuple):
    route: str
    destination: str  # the key of one of the route's URLs

    def rows_in(self, table: Table) -> ColumnElement[bool]:
        return (table.c.route == self.route) & (table.c.destination == self.destination)


class Failure(NamedTuple):
    attempts: int
    failed_at: datetime
    cause: str
    message_ids: list[str]  # that were ready to go then


def served_routes(connection: Connection) -> set[str]:
    return set(connection.scalars(select(routes.c.name)))


def set_served_routes(connection: Connection, names: Set[str]) -> None:
    """Write only if they differ, as on SQLite a write waits for any load."""
    stored = served_routes(connection)
    if stored - names:
        connection.execute(delete(routes).where(routes.c.name.not_in(names)))
    for name in sorted(names - stored):
        connection.execute(upsert(connection, routes).values(name=name).on_conflict_do_nothing())


def failures_by_address(connection: Connection) -> dict[Address, Failure]:
    query = select(*route_failures.c[Address._fields], *route_failures.c[Failure._fields])
    return {Address(route, key): Failure(*failure) for route, key, *failure in connection.execute(query)}


def failing_routes(connection: Connection) -> dict[str, str]:
    """Give the causes, by route."""
    causes: dict[str, set[str]] = {}
    for address, failure in failures_by_address(connection).items():
        causes.setdefault(address.route, set()).add(failure.cause)
    return {route: "; ".join(sorted(found)) for route, found in sorted(causes.items())}


def record_failure(connection: Connection, address: Address, failure: Failure) -> None:
    put(connection, route_failures, **address._asdict(), **failure._asdict())


def clear_failure(connection: Connection, address: Address) -> None:
    connection.execute(delete(route_failures).where(address.rows_in(route_failures)))
