"""Records how each of the service's jobs last ended, so that a failing or stopped one is noticed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from db.jobs import Run, last_runs, record_run
from db.state import read_state, write_state
from services.faults import cause_of
from services.home import Home, open_service_home

FIRST_SERVED = "first served"
PREFECT = "prefect"  # a job of the worker's: whether Prefect's API could be used
PROCESSES = {"alerts": "process alerts", "background": "process background"}  # the warm ones, and each one's job


@contextmanager
def job(name: str) -> Iterator[Home]:
    """Open the home for one run of a job, and record how the run ends."""
    home = open_service_home()
    try:
        yield home
    except Exception as error:
        with suppress(SQLAlchemyError):  # the database may be what failed
            record(home.engine, name, cause_of(error))
        raise
    record(home.engine, name)


def last_ended_at(connection: Connection, name: str) -> datetime | None:
    run = last_runs(connection).get(name)
    return run.ended_at if run else None


def expect_jobs(engine: Engine, names: list[str], now: datetime) -> None:
    """Start the clock on jobs that have never run, so that one that never does is noticed too."""
    with engine.begin() as connection:
        for name in sorted(set(names) - last_runs(connection).keys()):
            record_run(connection, Run(name, now, None))
        if read_state(connection, FIRST_SERVED) is None:
            write_state(connection, FIRST_SERVED, now.isoformat())


def record(engine: Engine, name: str, failure: str | None = None) -> None:
    with engine.begin() as connection:
        record_run(connection, Run(name, datetime.now(UTC), failure))
