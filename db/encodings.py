"""Lets a PostgreSQL database that is not in UTF-8 take any text. 0.1.0 accepted those, so they must keep working."""

from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

if TYPE_CHECKING:
    import pyarrow as pa

TAKE_ANY_TEXT = ("UTF8", "SQL_ASCII")


def narrow_encoding(connection: Connection) -> str | None:
    """Name the database's encoding, unless it takes any text. The driver knows without asking."""
    driver_connection: Any = connection.connection.dbapi_connection
    name = driver_connection.get_parameter_status("server_encoding")
    return None if name in TAKE_ANY_TEXT else name


def storable(value: Any, encoding: str) -> Any:
    """Write each character that the encoding lacks as an escape such as \\u2212, throughout lists and dicts."""
    from psycopg2.extensions import encodings

    if isinstance(value, str):
        codec = encodings.get(encoding, "ascii")
        return value.encode(codec, "backslashreplace").decode(codec)
    if isinstance(value, dict):
        return {name: storable(item, encoding) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(storable(item, encoding) for item in value)
    return value


def storable_rows(rows: "pa.Table", encoding: str) -> "pa.Table":
    import pyarrow as pa

    columns = [
        pa.array(storable(column.to_pylist(), encoding), column.type) if column.type == pa.large_string() else column
        for column in rows.columns
    ]
    return pa.table(columns, schema=rows.schema)
