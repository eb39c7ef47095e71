"""Copies the whole database to an empty one, as when moving from SQLite to PostgreSQL."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

from sqlalchemy import Engine

from cdmcore.errors import InputError
from db.copying import ROWS_PER_BATCH, copy_tables, count_rows
from db.dialect import snapshot, writing
from db.schema import open_engine

SQLITE_PREFIX = "sqlite:///"

Progress = Callable[[Iterable[None], int], Iterable[None]]  # given the batches and their number


def copy_database(source: Engine, url: str, progress: Progress = lambda batches, _: batches) -> dict[str, int]:
    """Copy in one transaction, and give each table's number of rows. What was sent is copied too, so it stays sent."""
    path = Path(url.removeprefix(SQLITE_PREFIX)).expanduser()
    if not url.strip():
        raise InputError("the URL of the database to copy to is empty")
    target = open_engine(None if url.startswith(SQLITE_PREFIX) else url, path)
    try:
        # A database that is not empty is refused before any lock is taken, as it may be the source itself.
        with target.connect() as connection:
            _refuse_unless_empty(count_rows(connection))
        with writing(target, "copy") as written:
            _refuse_unless_empty(count_rows(written))
            with snapshot(source) as read:
                counts = count_rows(read)
                batch_count = sum(math.ceil(count / ROWS_PER_BATCH) for count in counts.values())
                for _ in progress(copy_tables(read, written), batch_count):
                    pass
            with source.connect() as connection:
                if count_rows(connection) != counts:
                    raise InputError("the database changed meanwhile, so nothing was copied: stop the service first")
        return counts
    finally:
        target.dispose()


def _refuse_unless_empty(counts: dict[str, int]) -> None:
    if used := [name for name, count in counts.items() if count]:
        raise InputError(f"the database to copy to is not empty, as its table {used[0]} has rows; nothing was copied")
