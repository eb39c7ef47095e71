"""Chooses the CDMs that a burn is planned from and checked against, and turns them into orbits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats
from cdmcore.fleet import Fleet
from cdmcore.orbits.elements import period_s
from cdmcore.risk.burn_search import half_orbits
from cdmcore.risk.burns import Outcomes, after_burns
from cdmcore.risk.covariance import repaired_covariances
from cdmcore.risk.estimates import orbit_pairs
from cdmcore.risk.orbit_pairs import OrbitPairs
from cdmcore.risk.states import States
from cdmcore.triage.candidates import are_candidates
from db.conjunctions import StoredPass
from services.planning.results import Burn, NoPlanError
from services.views.events import EventView


@dataclass(frozen=True)
class Passes:
    """CDMs with usable states and covariances, each with the satellite that burns as its first object."""

    cdms: list[StoredPass]
    pairs: OrbitPairs

    @classmethod
    def of(cls, cdms: Sequence[StoredPass], satellite_id: str) -> "Passes":
        cdms = [cdm for cdm in cdms if "states_disagree" not in cdm.flags]
        is_second = np.array([cdm.satellite_id != satellite_id for cdm in cdms], bool)
        states = States.unpacked([cdm.states for cdm in cdms]).swapped(is_second)
        with np.errstate(all="ignore"):
            pairs = orbit_pairs(states, repaired_covariances(states), np.array([cdm.hbr_m for cdm in cdms]))
        return cls(list(cdms), pairs).only(np.flatnonzero(pairs.is_known).tolist())

    @property
    def orbit(self) -> timedelta:
        """Our satellite's period, by the first pass."""
        return timedelta(seconds=period_s(self.pairs.elements)[0, 0])

    def only(self, rows: Sequence[int]) -> "Passes":
        return Passes([self.cdms[row] for row in rows], self.pairs[np.array(rows, int)])

    def after(self, burns: Sequence[Burn], burn_error: float) -> Outcomes:
        """Give the outcome of each burn on each pass, burn by burn. One that comes after a TCA leaves it as it was."""
        burn_s = np.array([(burn.burn_at - cdm.tca).total_seconds() for burn in burns for cdm in self.cdms])
        dv_m_s = np.repeat([burn.dv_mm_s / 1e3 for burn in burns], len(self.cdms))
        pairs, is_late = self.pairs[np.tile(np.arange(len(self.cdms)), len(burns))], burn_s >= 0
        return after_burns(pairs, np.where(is_late, -pairs.period_s, burn_s), np.where(is_late, 0, dv_m_s), burn_error)

    def pc_with_no_burn(self) -> Floats:
        return after_burns(self.pairs, -self.pairs.period_s, np.zeros(len(self.cdms)), 0).pc

    def burn_times(self, earliest: datetime) -> list[datetime]:
        """Give the half orbits before the first pass, or the earliest time itself if less than one is left."""
        tca, earliest = self.cdms[0].tca, _next_second(earliest)
        offsets_s = half_orbits(self.pairs, (earliest - tca).total_seconds())
        times = [_next_second(tca + timedelta(seconds=offset_s)) for offset_s in offsets_s.tolist()]
        return times or [earliest] * (earliest < tca)


def who_burns(event: EventView, fleet: Fleet, now: datetime) -> tuple[str, str | None]:
    """Give the id and name of our satellite or, if both objects are ours and only one can manoeuvre, of that one."""
    if event.tca is None or event.satellite_id is None:
        raise NoPlanError(f"event {event.event_id} is from a Kelvins table, which has no states to plan a burn from")
    if event.tca <= now:
        raise NoPlanError(f"event {event.event_id} is past: its TCA was {event.tca:%Y-%m-%d %H:%M} UTC")
    if fleet.policy_for(event.satellite_id).manoeuvrable:
        return event.satellite_id, event.satellite_name
    if event.other_id in fleet.satellites and fleet.policy_for(event.other_id).manoeuvrable:
        return event.other_id, event.other_name
    raise NoPlanError(f"the settings say that {event.satellite_name or event.satellite_id} is not manoeuvrable")


def without_candidates(cdms: Sequence[StoredPass]) -> list[StoredPass]:
    """Leave out what was screened only to try a burn, unless an event has nothing else."""
    is_candidate = are_candidates(pd.Series([cdm.series for cdm in cdms], dtype="str"))
    real = [cdm for cdm, left_out in zip(cdms, is_candidate, strict=True) if not left_out]
    have_real = {cdm.event_id for cdm in real}
    return real + [cdm for cdm in cdms if cdm.event_id not in have_real]


def split_by_lead(event: EventView, passes: Passes) -> tuple[Passes, Passes]:
    """Give the pass to plan from, and the rest. It is the one that sets the level, or else the event's highest."""
    own = [row for row, cdm in enumerate(passes.cdms) if cdm.event_id == event.event_id]
    if not own:
        raise NoPlanError(
            f"no CDM of event {event.event_id} has sound state vectors and covariances to plan a burn from; "
            "ask the provider for the full message"
        )
    lead = max(own, key=lambda row: (passes.cdms[row].cdm_id == event.lead_cdm_id, passes.cdms[row].risk or 0))
    return passes.only([lead]), passes.only([row for row in range(len(passes.cdms)) if row != lead])


def _next_second(time: datetime) -> datetime:
    return time + timedelta(microseconds=-time.microsecond % 1_000_000)
