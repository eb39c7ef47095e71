"""Single named values that the service must remember across runs and workers."""

from typing import Any

from sqlalchemy import Connection, delete, select

from db.dialect import put
from db.tables.health import service_state


def read_state(connection: Connection, name: str, default: Any = None) -> Any:
    value = connection.scalar(select(service_state.c.value).where(service_state.c.name == name))
    return default if value is None else value


def read_states(connection: Connection, prefix: str) -> list[Any]:
    """Give the values whose names start so."""
    query = select(service_state.c.value).where(service_state.c.name.startswith(prefix))
    return list(connection.scalars(query.order_by(service_state.c.name)))


def write_state(connection: Connection, name: str, value: Any) -> None:
    """Store a JSON-ready value; None forgets it."""
    if value is None:
        connection.execute(delete(service_state).where(service_state.c.name == name))
        return
    put(connection, service_state, name=name, value=value)
