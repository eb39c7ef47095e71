"""Keeps a current copy of the briefing in the home folder."""

import hashlib
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine

from db.dialect import exclusively
from db.progress import newest_ids
from db.state import read_state, write_state
from db.worklist import listed_events
from services.fleet import fleet_in_force
from services.health.checks import check_health
from services.settings import Settings
from services.views.reading import NO_FILTERS

LONGEST_AGE = timedelta(minutes=15)  # time left and data age move on even when nothing arrives


def is_briefing_outdated(engine: Engine, settings: Settings, now: datetime) -> bool:
    """Say whether it has aged, or what it shows was changed by anyone, here or elsewhere."""
    path = settings.home / "briefing.html"
    if not path.exists() or now - datetime.fromtimestamp(path.stat().st_mtime, UTC) > LONGEST_AGE:
        return True
    with engine.connect() as connection:
        drawn = read_state(connection, f"briefing {path}")
    return drawn != _digest(engine, settings, now)


def refresh_briefing(engine: Engine, settings: Settings, now: datetime) -> bool:
    """Write the briefing if it is outdated; say whether it was written."""
    path = settings.home / "briefing.html"
    with exclusively(engine, f"briefing {path}") as alone:
        if not alone or not is_briefing_outdated(engine, settings, now):
            return False
        from services.pages.briefing import write_briefing  # most runs don't need its imports

        digest = _digest(engine, settings, now)  # first, so that a change during the drawing is drawn next
        write_briefing(engine, settings, now, path)
        with engine.begin() as connection:
            write_state(connection, f"briefing {path}", digest)
        return True


def _digest(engine: Engine, settings: Settings, now: datetime) -> str:
    alarms = [check.name for check in check_health(engine, settings, now) if not check.ok]
    with engine.connect() as connection:
        shown = listed_events(connection, NO_FILTERS, everything=False), newest_ids(connection)
        fleet_revision = fleet_in_force(connection).revision
    return hashlib.sha256(repr((shown, alarms, fleet_revision)).encode()).hexdigest()
