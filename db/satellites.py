"""Events, counted and listed by satellite."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select, union_all

from db.dialect import among
from db.rows import read_rows
from db.search import IS_OPEN, IS_UNANSWERED, NOT_MERGED, PEAK, involves
from db.tables.assessment import events
from db.tables.intake import cdms
from db.views import LogEntry, event_log


class SatelliteTally(NamedTuple):
    """Counts a satellite's events of one kind."""

    satellite_id: str
    is_open: bool
    level: str | None
    unanswered: bool
    simulated: bool
    name: str | None
    events: int
    first_tca: datetime | None
    newest_cdm_at: datetime | None


class Encounter(NamedTuple):
    tca: datetime
    risk: float | None
    peak: int | None


def tally_satellites(connection: Connection, fleet_ids: Collection[str], only: str | None) -> list[SatelliteTally]:
    """An event between two of our satellites counts for both. `only` may name any object."""
    is_ours = among(connection, events.c.other_id, fleet_ids) | events.c.other_id.in_(
        select(events.alias().c.satellite_id)
    )
    chosen = {
        "satellite": events.c.satellite_id == only if only else events.c.satellite_id.is_not(None),
        "other": events.c.other_id == only if only else is_ours,
    }
    sides = union_all(
        *(
            select(
                events.c[f"{role}_id"].label("satellite_id"),
                IS_OPEN.label("is_open"),
                case((IS_OPEN, events.c.level)).label("level"),
                IS_UNANSWERED.label("unanswered"),
                events.c.simulated,
                events.c[f"{role}_name"].label("name"),
                *events.c["tca", "newest_cdm_at"],
            ).where(NOT_MERGED, condition)
            for role, condition in chosen.items()
        )
    ).subquery()
    kind = sides.c["satellite_id", "is_open", "level", "unanswered", "simulated"]
    figures = func.max(sides.c.name), func.count(), func.min(sides.c.tca), func.max(sides.c.newest_cdm_at)
    return read_rows(connection, select(*kind, *figures).group_by(*kind), SatelliteTally)


def encounters_of(connection: Connection, satellite_id: str, most: int) -> list[Encounter]:
    """Give the satellite's latest events, each with the risk that sets its level."""
    query = select(events.c.tca, cdms.c.risk, PEAK).join(cdms, cdms.c.cdm_id == events.c.lead_cdm_id)
    query = query.where(NOT_MERGED, involves([satellite_id]), events.c.tca.is_not(None))
    return read_rows(connection, query.order_by(events.c.tca.desc()).limit(most), Encounter)


def entries_of(connection: Connection, satellite_id: str, actions: Collection[str], most: int) -> list[LogEntry]:
    """Give the newest entries of these kinds in the logs of the satellite's events."""
    query = select(event_log).join(events, events.c.event_id == event_log.c.event_id)
    query = query.where(involves([satellite_id]), event_log.c.action.in_(actions))
    return read_rows(connection, query.order_by(event_log.c.entry_id.desc()).limit(most), LogEntry)
