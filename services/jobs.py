"""Records how each scheduled job last ended, so that a failing or stopped one is noticed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from db.state import read_state, write_state
from services.database import open_database
from services.settings import Settings, load_settings

JOB = "job "
FIRST_SERVED = "first served"
LONGEST_CAUSE = 300


@contextmanager
def job(name: str) -> Iterator[tuple[Engine, Settings]]:
    """Open the settings and the database for one run of a job, and note how the run ends."""
    settings = load_settings()
    engine = open_database(settings)
    try:
        yield engine, settings
    except Exception as error:
        with suppress(SQLAlchemyError):  # the database may be what failed
            _note(engine, name, f"{type(error).__name__}: {error}"[:LONGEST_CAUSE])
        raise
    else:
        _note(engine, name, None)
    finally:
        engine.dispose()


def last_ended_at(connection: Connection, name: str) -> datetime | None:
    run = read_state(connection, JOB + name)
    return datetime.fromisoformat(run["ended_at"]) if run else None


def expect_jobs(engine: Engine, names: list[str], now: datetime) -> None:
    """Start the clock on jobs that have never run, so that one that never does is noticed too."""
    with engine.begin() as connection:
        for name in names:
            if read_state(connection, JOB + name) is None:
                write_state(connection, JOB + name, {"ended_at": now.isoformat(), "failure": None})
        if read_state(connection, FIRST_SERVED) is None:
            write_state(connection, FIRST_SERVED, now.isoformat())


def _note(engine: Engine, name: str, failure: str | None) -> None:
    with engine.begin() as connection:
        write_state(connection, JOB + name, {"ended_at": datetime.now(UTC).isoformat(), "failure": failure})
