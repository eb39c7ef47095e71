"""Typed rows: a dataclass names the columns of a view or a table, and a query gives instances of it."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from types import NoneType
from typing import Any, TypeVar, get_args

from sqlalchemy import Connection, Select, TableClause, column, select, table

from db.tables.base import SQL_TYPES

Row = TypeVar("Row")


def view_of(name: str, row_type: Any) -> TableClause:
    """Describe the SQL view whose columns are this dataclass's fields."""
    kinds: dict[str, Any] = {
        field.name: next((kind for kind in get_args(field.type) if kind is not NoneType), field.type)
        for field in fields(row_type)
    }
    return table(name, *(column(field, SQL_TYPES[kind]) for field, kind in kinds.items()))


@cache
def select_rows(source: TableClause, row_type: Any) -> Select[Any]:
    return select(*(source.c[field.name] for field in fields(row_type)))


def read_rows(connection: Connection, query: Select[Any], row_type: Callable[..., Row]) -> list[Row]:
    return [row_type(*row) for row in connection.execute(query).all()]
