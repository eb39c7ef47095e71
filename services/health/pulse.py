"""Whether the worklist can be believed just now: is anything assessing, and do the health checks pass."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Engine

from db.jobs import last_runs
from db.worklist import count_due_since
from services.fleet import fleet_in_force
from services.health.checks import Check, check_health
from services.jobs import PROCESSES
from services.phrases import counted, duration_text
from services.settings import Settings

# A health alarm waits longer, as it wakes someone. This only tells whoever is looking.
LONGEST_WAIT = timedelta(minutes=2)
LONGEST_SILENCE = timedelta(minutes=3)
ASSESSING_JOBS = (PROCESSES["alerts"], "assess")


class Pulse(NamedTuple):
    taken_at: datetime
    checks: list[Check]
    stopped: str | None  # why we think that nothing is assessing
    thresholds: set[float]  # in force, which no rounded Pc may seem to cross

    @property
    def alarms(self) -> list[Check]:
        return [check for check in self.checks if not check.ok]


def take_pulse(engine: Engine, settings: Settings, now: datetime) -> Pulse:
    with engine.connect() as connection:
        stopped, fleet = _why_stopped(connection, now), fleet_in_force(connection).fleet
    return Pulse(now, check_health(engine, settings, now), stopped, fleet.thresholds)


def _why_stopped(connection: Connection, now: datetime) -> str | None:
    if waiting := count_due_since(connection, now - LONGEST_WAIT):
        return f"Waiting for over {duration_text(LONGEST_WAIT)}: {counted(waiting, 'event')}."
    heard_at = max(
        (run.ended_at for name, run in last_runs(connection).items() if name in ASSESSING_JOBS), default=None
    )
    if heard_at is None:
        return "No service has run on this database: start cdmwatch serve."
    if now - heard_at > LONGEST_SILENCE:
        return f"The service was last heard from {duration_text(now - heard_at)} ago: is cdmwatch serve running?"
    return None
