"""The fleet that is in force. It is kept in the database, so that every process judges events alike."""

import os
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, Engine

from cdmcore.fleet import Fleet
from db.dialect import writing
from db.fleet import Revision, add_revision, revisions
from services import phrases
from services.settings import SETTINGS_FILE_NAME, Settings

FLEET_VARIABLES = tuple(f"CDMWATCH_{name.upper()}" for name in Fleet.model_fields)


class InForce(NamedTuple):
    revision: int  # 0 until a fleet has been set
    fleet: Fleet


def fleet_in_force(connection: Connection) -> InForce:
    return _in_force(_newest(connection))


def fleet_to_learn_by(connection: Connection, settings: Settings) -> Fleet:
    """Give this home's fleet, which may be one to try out. A home that has none goes by the one in force."""
    return settings.fleet if settings.has_fleet else fleet_in_force(connection).fleet


def fleet_history(engine: Engine) -> list[Revision]:
    with engine.connect() as connection:
        return revisions(connection)


def adopt_fleet(engine: Engine, settings: Settings, now: datetime) -> InForce:
    """Put this home's fleet in force if it is a newer edit, and give the one in force. Open events follow it."""
    with engine.connect() as connection:
        newest = _newest(connection)
    if _is_newer_edit(settings, newest):
        with writing(engine, "fleet") as connection:
            if _is_newer_edit(settings, newest := _newest(connection)):
                number, fleet = _in_force(newest).revision + 1, settings.fleet.model_dump()
                newest = Revision(number, now, _edited_at(settings, newest), _source(settings), fleet)
                add_revision(connection, newest)
    return _in_force(newest)


def has_fleet_to_adopt(connection: Connection, settings: Settings) -> bool:
    return _is_newer_edit(settings, _newest(connection))


def fleet_fault(connection: Connection, settings: Settings) -> str | None:
    """Say why this home's settings are not the ones that events are judged by, where that would surprise."""
    newest = _newest(connection)
    if newest is None or _in_force(newest).fleet == settings.fleet or _is_newer_edit(settings, newest):
        return None
    in_force = f"the fleet from {newest.source}, of {phrases.time_text(newest.adopted_at)}, is in force"
    if settings.has_fleet:
        return f"{in_force}, and differs from this home's. Make them agree, or save this home's file again to use it"
    if _is_from_this_home(newest, settings):
        return f"{in_force}, as a file with no fleet changes nothing. To return to the defaults, write one of them"
    return None


def _newest(connection: Connection) -> Revision | None:
    return next(iter(revisions(connection, last=1)), None)


def _in_force(revision: Revision | None) -> InForce:
    return InForce(revision.revision, Fleet(**revision.fleet)) if revision else InForce(0, Fleet())


def _is_newer_edit(settings: Settings, newest: Revision | None) -> bool:
    """The newest edit wins, so an old copy in another home can't undo it, and two homes can't take turns."""
    if not settings.has_fleet or settings.fleet == _in_force(newest).fleet:
        return False
    # An edit from the future was made while the clock was wrong.
    return newest is None or not _edited_at(settings, newest) < newest.edited_at <= datetime.now(UTC)


def _edited_at(settings: Settings, newest: Revision | None) -> datetime:
    """Variables have no date, so they are always new.

    In the home whose file is in force, ctime also catches an older copy that was moved back. Elsewhere it would take
    a `chmod` for an edit.
    """
    path = settings.home / SETTINGS_FILE_NAME
    if _has_variables() or not path.exists():
        return datetime.now(UTC)
    is_in_force = newest is None or _is_from_this_home(newest, settings)
    return datetime.fromtimestamp(path.stat().st_ctime if is_in_force else path.stat().st_mtime, UTC)


def _is_from_this_home(revision: Revision, settings: Settings) -> bool:
    return revision.source.startswith(str(settings.home / SETTINGS_FILE_NAME))


def _source(settings: Settings) -> str:
    return f"{settings.home / SETTINGS_FILE_NAME}{' and variables' if _has_variables() else ''}"


def _has_variables() -> bool:
    return any(name.upper().startswith(FLEET_VARIABLES) and value for name, value in os.environ.items())
