"""The stored states that burns are planned from and updates are compared by."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, or_, select

from db.dialect import among, rows_among
from db.rows import read_rows, select_rows
from db.tables.assessment import events
from db.tables.intake import cdms


@dataclass
class StoredPass:
    """A CDM that has both states."""

    event_id: int
    cdm_id: int
    series: str
    created_at: datetime
    tca: datetime
    satellite_id: str
    pc_reported: float | None
    risk: float | None
    flags: str
    needs_review: bool
    hbr_m: float
    states: bytes


@dataclass
class StoredStates:
    cdm_id: int
    satellite_id: str
    states: bytes


@dataclass
class OpenEvent:
    event_id: int
    satellite_id: str
    satellite_name: str | None
    other_id: str
    other_name: str | None
    tca: datetime


def open_events_of(connection: Connection, object_id: str, simulated: bool, now: datetime) -> list[OpenEvent]:
    """Give the object's coming events of any level, whichever of the two it is in them."""
    is_its = or_(events.c.satellite_id == object_id, events.c.other_id == object_id)
    query = select_rows(events, OpenEvent).where(
        is_its, events.c.closed_at.is_(None), events.c.tca > now, events.c.simulated == simulated
    )
    return read_rows(connection, query.order_by(events.c.tca, events.c.event_id), OpenEvent)


_STATES = select_rows(cdms, StoredStates).where(cdms.c.states.is_not(None))


def states_by_cdm(connection: Connection, event_ids: Collection[int]) -> dict[int, StoredStates]:
    return {row.cdm_id: StoredStates(*row) for row in rows_among(connection, _STATES, cdms.c.event_id, event_ids)}


def current_passes(connection: Connection, event_ids: Collection[int]) -> list[StoredPass]:
    """Give, of the CDMs that have states, the newest of each series and the one that sets each event's level."""
    newest_first = cdms.c.created_at.desc(), cdms.c.risk.desc().nulls_last(), cdms.c.cdm_id.desc()
    place = func.row_number().over(partition_by=(cdms.c.event_id, cdms.c.series), order_by=newest_first)
    ranked = (
        select(cdms.c.cdm_id, events.c.lead_cdm_id, place.label("place"))
        .join(events, events.c.event_id == cdms.c.event_id)
        .where(among(connection, cdms.c.event_id, event_ids), cdms.c.states.is_not(None))
        .subquery()
    )
    query = select_rows(cdms, StoredPass).join(ranked, ranked.c.cdm_id == cdms.c.cdm_id)
    query = query.where(or_(ranked.c.place == 1, ranked.c.cdm_id == ranked.c.lead_cdm_id)).order_by(cdms.c.cdm_id)
    return read_rows(connection, query, StoredPass)
