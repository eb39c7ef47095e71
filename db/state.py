"""Small named values that the service must remember across runs and workers."""

from typing import Any

from sqlalchemy import Connection, delete, select

from db.dialect import upsert
from db.tables import service_state


def read_state(connection: Connection, name: str, default: Any = None) -> Any:
    value = connection.scalar(select(service_state.c.value).where(service_state.c.name == name))
    return default if value is None else value


def read_states(connection: Connection, prefix: str) -> dict[str, Any]:
    """Give the values whose names start with the prefix, keyed by the rest of the name."""
    rows = connection.execute(select(service_state).where(service_state.c.name.startswith(prefix, autoescape=True)))
    return {row.name.removeprefix(prefix): row.value for row in rows}


def write_state(connection: Connection, name: str, value: Any) -> None:
    """Store a JSON-ready value; None forgets it."""
    if value is None:
        connection.execute(delete(service_state).where(service_state.c.name == name))
        return
    statement = upsert(connection, service_state).values(name=name, value=value)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"value": value}))
