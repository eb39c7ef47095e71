"""Moves whole DataFrames in and out of the tables."""

from typing import Any

import pandas as pd
import pyarrow as pa
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Select,
    Table,
    func,
    select,
)

from db.dialect import bulk_insert, bulk_update, put
from db.tables.base import UtcTime
from db.tables.intake import last_ids

ROWS_PER_FETCH = 20_000  # as Python objects, rows take several times the memory of columns
ARROW_TYPES: dict[type, pa.DataType] = {
    UtcTime: pa.timestamp("us", "UTC"),
    Boolean: pa.bool_(),
    Integer: pa.int32(),
    BigInteger: pa.int64(),
    Double: pa.float64(),
    LargeBinary: pa.large_binary(),
}


def read_frame(connection: Connection, query: Select[Any]) -> pd.DataFrame:
    """Run a query; a column keeps its type even when it is empty or all null."""
    schema = arrow_schema(query)
    batches = [
        pa.record_batch(list(zip(*rows, strict=True)), schema=schema)
        for rows in connection.execute(query).partitions(ROWS_PER_FETCH)
    ]
    return pa.Table.from_batches(batches, schema).to_pandas()


def arrow_schema(query: Select[*tuple[Any, ...]]) -> pa.Schema:
    return pa.schema((name, _arrow_type(column)) for name, column in query.selected_columns.items())


def insert_frame(connection: Connection, table: Table, frame: pd.DataFrame) -> None:
    if len(frame):
        bulk_insert(connection, table.name, _as_arrow(table, frame))


def update_frame(connection: Connection, table: Table, frame: pd.DataFrame) -> None:
    """Write the frame's columns to the rows whose primary key is its index."""
    if len(frame):
        (key,) = table.primary_key
        bulk_update(connection, table.name, _as_arrow(table, frame.assign(**{key.name: frame.index})))


def next_ids(connection: Connection, key: Column[int], count: int) -> range:
    """Give ids that no row has had, even one deleted by hand. The caller holds the lock that keeps them free."""
    last_given = select(last_ids.c.last_id).where(last_ids.c.name == key.name).scalar_subquery()
    last = max(found or 0 for found in connection.execute(select(func.max(key), last_given)).one())
    if count:
        put(connection, last_ids, name=key.name, last_id=last + count)
    return range(last + 1, last + 1 + count)


def _as_arrow(table: Table, frame: pd.DataFrame) -> pa.Table:
    return pa.table(
        {name: pa.array(frame[name], from_pandas=True).cast(_arrow_type(table.c[name]), safe=False) for name in frame}
    )


def _arrow_type(column: ColumnElement[Any]) -> pa.DataType:
    return ARROW_TYPES.get(type(column.type), pa.large_string())
