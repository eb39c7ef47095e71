"""Each satellite's standing and history."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Engine

from cdmcore.fleet import Fleet, Policy
from cdmcore.triage.levels import LEVEL_NAMES
from cdmcore.triage.status import DECISIONS
from db.satellites import Encounter, SatelliteTally, encounters_of, entries_of, tally_satellites
from services.fleet import fleet_in_force
from services.views.activity import Recorded, with_events

MOST_ENCOUNTERS = 1000
MOST_DECISIONS = 50


@dataclass
class SatelliteView:
    satellite_id: str
    name: str | None
    policy: Policy
    radius_m: float | None
    is_listed: bool  # in the fleet's settings
    simulated: bool = False
    open_by_level: Counter[str | None] = field(default_factory=Counter)
    unanswered: int = 0
    past: int = 0
    next_tca: datetime | None = None  # of an event that needs attention
    newest_cdm_at: datetime | None = None


@dataclass
class History:
    satellite: SatelliteView
    encounters: list[Encounter]  # the latest first
    decisions: list[Recorded]  # the newest first


def list_satellites(engine: Engine) -> list[SatelliteView]:
    """Give the fleet's satellites and any other that a CDM was for, those with the most urgent events first."""
    with engine.connect() as connection:
        fleet = fleet_in_force(connection).fleet
        satellites = _views(fleet, list(fleet.satellites), tally_satellites(connection, fleet.satellites, only=None))

    def place(satellite: SatelliteView) -> tuple[list[int], str]:
        counts = [-satellite.open_by_level[level] for level in (*LEVEL_NAMES[:0:-1], None)]
        return counts, satellite.name or satellite.satellite_id

    return sorted(satellites, key=place)


def satellite_history(engine: Engine, satellite_id: str) -> History | None:
    """Give the history of any object that is in the fleet or in an event."""
    with engine.connect() as connection:
        fleet = fleet_in_force(connection).fleet
        tallies = tally_satellites(connection, (), only=satellite_id)
        if not tallies and satellite_id not in fleet.satellites:
            return None
        return History(
            _views(fleet, [satellite_id], tallies)[0],
            encounters_of(connection, satellite_id, MOST_ENCOUNTERS),
            with_events(connection, entries_of(connection, satellite_id, DECISIONS, MOST_DECISIONS)),
        )


def _views(fleet: Fleet, satellite_ids: list[str], tallies: list[SatelliteTally]) -> list[SatelliteView]:
    views = {}
    for id_ in {*satellite_ids, *(tally.satellite_id for tally in tallies)}:
        listed = fleet.satellites.get(id_)
        name, radius_m = (listed.name, listed.radius_m) if listed else (None, None)
        views[id_] = SatelliteView(id_, name, fleet.policy_for(id_), radius_m, is_listed=bool(listed))
    for tally in tallies:
        view = views[tally.satellite_id]
        view.name = view.name or tally.name
        view.simulated |= tally.simulated
        view.newest_cdm_at = max(filter(None, (view.newest_cdm_at, tally.newest_cdm_at)), default=None)
        if not tally.is_open:
            view.past += tally.events
            continue
        view.open_by_level[tally.level] += tally.events
        view.unanswered += tally.events if tally.unanswered else 0
        if tally.level != "low":
            view.next_tca = min(filter(None, (view.next_tca, tally.first_tca)), default=None)
    return list(views.values())
