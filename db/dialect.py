"""All that differs between PostgreSQL and SQLite: connecting, locks, lists of values, and bulk writes."""

import io
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    ARRAY,
    URL,
    Column,
    ColumnElement,
    Connection,
    Engine,
    Select,
    Table,
    any_,
    bindparam,
    create_engine,
    event,
    func,
    select,
    text,
)
from sqlalchemy.exc import SQLAlchemyError

from db.encodings import narrow_encoding, storable, storable_rows

if TYPE_CHECKING:
    import pyarrow as pa

SQLITE_WAIT_S = 300
# Connections open as they are needed. One beyond `pool_size` is closed after each use, which slows a busy console.
POOL = {"pool_size": 12, "max_overflow": 3, "pool_use_lifo": True}
COPY_ROWS = 20_000
COPY_BLOCK_BYTES = 1 << 18
# Either end notices within about a minute that the other is gone, so a dead machine's locks don't outlast it.
POSTGRESQL_OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "application_name": "cdmwatch",
    "client_encoding": "utf8",
}
POSTGRESQL_SESSION = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; SET jit = off;"
    " SET idle_in_transaction_session_timeout = 0"  # a batch is computed while its events are locked
)
# A job's lock is held by an idle session. If the server ended that, a second process would take the job too.
# Older servers lack some of these settings.
NO_TIMEOUTS = (
    "SELECT set_config(name, '0', false) FROM pg_settings"
    " WHERE name IN ('idle_session_timeout', 'statement_timeout', 'lock_timeout', 'transaction_timeout')"
)
SQLITE_SESSION = ("PRAGMA foreign_keys = ON", "PRAGMA cache_size = -65536")


def connect(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": SQLITE_WAIT_S}, hide_parameters=True, **POOL)
        statements: tuple[str, ...] = SQLITE_SESSION
    else:
        options = {name: value for name, value in POSTGRESQL_OPTIONS.items() if name not in url.query}
        url = url.set(drivername="postgresql+psycopg2")
        engine = create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True, **POOL)
        statements = (POSTGRESQL_SESSION,)
        event.listen(engine, "before_cursor_execute", _fit_to_encoding, retval=True)

    @event.listens_for(engine, "connect")
    def _set_up(driver_connection: Any, _record: object) -> None:
        for statement in statements:
            driver_connection.cursor().execute(statement)
        driver_connection.commit()

    return engine


def _fit_to_encoding(connection: Connection, _cursor: object, statement: str, values: Any, *_: object) -> Any:
    encoding = narrow_encoding(connection)
    return statement, storable(values, encoding) if encoding else values


def is_postgresql(database: Engine | Connection) -> bool:
    return database.dialect.name == "postgresql"


def schema_of(connection: Connection, table_name: str) -> str | None:
    """Name the schema in which a table of this name is found, if it is."""
    if is_postgresql(connection):
        query = "SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
        return connection.scalar(text(f"{query} WHERE pg_class.oid = to_regclass(:name)"), {"name": table_name})
    return connection.scalar(text("SELECT 'main' FROM sqlite_master WHERE name = :name"), {"name": table_name})


def allow_reads_while_writing(engine: Engine) -> None:
    if not is_postgresql(engine):
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


@contextmanager
def writing(engine: Engine, lock: str | None = None) -> Iterator[Connection]:
    """Open a transaction that reads and then writes, waiting its turn among those that name the same lock."""
    with engine.begin() as connection:
        if not is_postgresql(connection):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        elif lock:
            connection.execute(select(func.pg_advisory_xact_lock(_lock_number(lock))))
        yield connection


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """Open a transaction in which every query sees the database as the first did."""
    with engine.connect() as connection:
        is_repeatable = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        connection.exec_driver_sql(is_repeatable if is_postgresql(connection) else "BEGIN")
        yield connection


@contextmanager
def exclusively(engine: Engine, job: str, wait: bool = False) -> Iterator[bool]:
    """Yield whether this process alone now has the job. The lock dies with the process, however that ends."""
    if is_postgresql(engine):
        take = func.pg_advisory_lock if wait else func.pg_try_advisory_lock
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.detach()  # from the pool, so that closing it ends the session and frees the lock
            connection.exec_driver_sql(NO_TIMEOUTS)
            try:
                yield connection.scalar(select(take(_lock_number(job)))) is not False
            finally:
                # The server ends a session a moment after it is closed, and the next run may not wait that long.
                with suppress(SQLAlchemyError):
                    connection.execute(select(func.pg_advisory_unlock_all()))
        return
    from filelock import FileLock, Timeout

    lock = FileLock(f"{engine.url.database}.{_lock_number(job):08x}.lock")
    with suppress(Timeout):
        lock.acquire(blocking=wait)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _lock_number(name: str) -> int:
    return zlib.crc32(f"cdmwatch {name}".encode())


def among(connection: Connection, column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """Test for membership in a list of any length, sent as one parameter."""
    return _among(is_postgresql(connection), column, None, _as_parameter(connection, values))


def rows_among(
    connection: Connection, query: Select[Any], column: ColumnElement[Any], values: Iterable[Any]
) -> Sequence[Any]:
    """Run a query that is a constant, for the rows whose column is among the values.

    The statement is built once. For a few rows, building it takes longer than running it.
    """
    statement = _narrowed(is_postgresql(connection), query, column)
    return connection.execute(statement, {"listed": _as_parameter(connection, values)}).all()


@lru_cache
def _narrowed(on_postgresql: bool, query: Select[Any], column: ColumnElement[Any]) -> Select[Any]:
    return query.where(_among(on_postgresql, column, "listed", None))


def _among(on_postgresql: bool, column: ColumnElement[Any], name: str | None, value: Any) -> ColumnElement[bool]:
    if on_postgresql:
        return column == any_(bindparam(name, value, ARRAY(column.type)))
    return column.in_(select(func.json_each(bindparam(name, value)).table_valued("value")))


def _as_parameter(connection: Connection, values: Iterable[Any]) -> list[Any] | str:
    return list(values) if is_postgresql(connection) else json.dumps(list(values))


def upsert(connection: Connection, table: Table) -> Any:
    """Start an INSERT that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
    from sqlalchemy.dialects import postgresql, sqlite

    return (postgresql.insert if is_postgresql(connection) else sqlite.insert)(table)


def put(connection: Connection, table: Table, **values: Any) -> None:
    """Insert a row, or write these values to the row that has its primary key."""
    statement = upsert(connection, table).values(values)
    connection.execute(statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values))


def highest_drawn_id(connection: Connection, key: Column[int]) -> int:
    """Give the highest id that a column which numbers itself has given out."""
    highest = func.max(key)
    if is_postgresql(connection):
        highest = func.greatest(highest, func.pg_sequence_last_value(_sequence_of(key)))  # type: ignore[assignment]
    return connection.scalar(select(highest)) or 0


def set_highest_drawn_id(connection: Connection, key: Column[int], highest: int) -> None:
    """SQLite needs no telling, as it counts on from its highest row."""
    if is_postgresql(connection) and highest:
        connection.execute(select(func.setval(_sequence_of(key), highest)))


def _sequence_of(key: Column[int]) -> ColumnElement[str]:
    return func.pg_get_serial_sequence(key.table.name, key.name)


def bulk_insert(connection: Connection, table_name: str, rows: "pa.Table") -> None:
    """Insert rows whose Arrow types are exactly those of the table's columns."""
    names = ", ".join(f'"{name}"' for name in rows.column_names)
    if not is_postgresql(connection):
        marks = ", ".join("?" * rows.num_columns)
        _execute_many(connection, f"INSERT INTO {table_name} ({names}) VALUES ({marks})", rows)
        return
    from pgpq import ArrowToPostgresBinaryEncoder

    if encoding := narrow_encoding(connection):
        rows = storable_rows(rows, encoding)
    # The binary form spares both ends from spelling numbers, which is two thirds of the time of a COPY in CSV.
    for batch in rows.to_batches(COPY_ROWS):
        encoder = ArrowToPostgresBinaryEncoder(rows.schema)
        encoded = io.BytesIO(b"".join([encoder.write_header(), encoder.write_batch(batch), encoder.finish()]))
        cursor = connection.connection.cursor()
        cursor.copy_expert(f"COPY {table_name} ({names}) FROM STDIN (FORMAT binary)", encoded, COPY_BLOCK_BYTES)


def bulk_update(connection: Connection, table_name: str, rows: "pa.Table") -> None:
    """Update rows by their key, which is the last column."""
    *changed, key = rows.column_names
    if not is_postgresql(connection):
        assignments = ", ".join(f'"{name}" = ?' for name in changed)
        _execute_many(connection, f"UPDATE {table_name} SET {assignments} WHERE {key} = ?", rows)
        return
    names = ", ".join(f'"{name}"' for name in rows.column_names)
    values = ", ".join(f'"{name}" = changes."{name}"' for name in changed)
    connection.exec_driver_sql(f"CREATE TEMPORARY TABLE changes AS SELECT {names} FROM {table_name} WITH NO DATA")
    bulk_insert(connection, "changes", rows)
    # Listing the keys keeps the planner on the index, however large the table.
    connection.exec_driver_sql(
        f"UPDATE {table_name} SET {values} FROM changes WHERE {table_name}.{key} = changes.{key}"
        f" AND {table_name}.{key} = ANY(ARRAY(SELECT {key} FROM changes)); DROP TABLE changes"
    )


def _execute_many(connection: Connection, statement: str, rows: "pa.Table") -> None:
    import pyarrow as pa

    def as_stored(column: "pa.Array") -> list[Any]:
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us")).cast(pa.string())  # the text that SQLAlchemy writes
        return column.to_pylist()

    for batch in rows.to_batches(COPY_ROWS):
        connection.connection.cursor().executemany(statement, list(zip(*map(as_stored, batch.columns), strict=True)))
