"""Copies every table from one database to another. It goes by the metadata, so a new table needs no change here."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from sqlalchemy import JSON, Column, Connection, Table, Text, bindparam, cast, func, select, update

from db.dialect import bulk_insert, highest_drawn_id, set_highest_drawn_id
from db.frames import arrow_schema
from db.tables import metadata

ROWS_PER_BATCH = 5000


def count_rows(connection: Connection) -> dict[str, int]:
    return {
        name: connection.scalar(select(func.count()).select_from(table)) or 0 for name, table in metadata.tables.items()
    }


def copy_tables(source: Connection, target: Connection) -> Iterator[None]:
    """Yield after each batch."""
    for table in metadata.sorted_tables:
        # A row can name a later row of its own table, so such columns are filled in afterwards.
        references = [key.parent for key in table.foreign_keys if key.column.table is table]
        query = select(*(_as_stored(column) for column in table.c if column not in references))
        schema = arrow_schema(query)
        for rows in source.execute(query.execution_options(yield_per=ROWS_PER_BATCH)).partitions():
            columns = [_without_nul(values) for values in zip(*rows, strict=True)]
            bulk_insert(target, table.name, pa.table(columns, schema=schema))
            yield
        for column in references:
            _copy_reference(source, target, table, column)
        if (key := table.autoincrement_column) is not None:
            set_highest_drawn_id(target, key, highest_drawn_id(source, key))


def _as_stored(column: Column[Any]) -> Any:
    return cast(column, Text).label(column.name) if isinstance(column.type, JSON) else column


def _without_nul(values: tuple[Any, ...]) -> list[Any]:
    """SQLite's text can hold a NUL, and PostgreSQL's can't."""
    return [value.replace("\0", "\ufffd") if type(value) is str else value for value in values]


def _copy_reference(source: Connection, target: Connection, table: Table, column: Column[Any]) -> None:
    (key,) = table.primary_key
    rows = source.execute(select(key.label("row_key"), column.label("row_value")).where(column.is_not(None)))
    if changes := [row._asdict() for row in rows]:
        target.execute(
            update(table).where(key == bindparam("row_key")).values({column: bindparam("row_value")}), changes
        )
