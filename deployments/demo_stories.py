"""Turns plain simulated events into those that the simulator doesn't make: a burn, a second provider and repeats."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.orbits.elements import EARTH_GM_M3_S2
from cdmcore.risk.describe import describe

BURN_EPHEMERIS = "SIM_after_burn.oem"
BURN_MM_S, BURN_SCREENINGS = 250.0, 3
SECOND_PROVIDER = "SIMULATED-B"
SECOND_OPINION_SIGMAS = 6  # how far the second provider's orbit is from the first's, in height
PASS_HEIGHTS_SIGMAS = (0, 2.2, -2.8, 3.4)  # of each pass, from that of the first


def with_burn(cdms: Sequence[Cdm]) -> list[Cdm]:
    """Add the screenings of our ephemeris with a burn. Half an orbit after one, the satellite is 4 dv / n higher."""
    screened = [
        _copy(cdm, "BURN", timedelta(minutes=-20), object1=_after_burn(cdm.object1)) for cdm in cdms[-BURN_SCREENINGS:]
    ]
    return [*cdms, *_restated(screened)]


def with_second_provider(cdms: Sequence[Cdm]) -> list[Cdm]:
    """Add a provider whose own tracking puts the other object well clear."""
    theirs = [
        _copy(cdm, "B", timedelta(hours=-3), originator=SECOND_PROVIDER, object2=_moved(cdm, SECOND_OPINION_SIGMAS))
        for cdm in cdms[len(cdms) // 3 :]
    ]
    return [*cdms, *_restated(theirs)]


def with_repeats(cdms: Sequence[Cdm]) -> list[Cdm]:
    """Add passes an orbit apart, as two objects with the same period have."""
    orbit = _period(cdms[0].object1)
    return _restated(
        [
            _copy(cdm, f"PASS{number}", timedelta(), tca=cdm.tca - number * orbit, object2=_moved(cdm, sigmas))
            for number, sigmas in enumerate(PASS_HEIGHTS_SIGMAS)
            for cdm in cdms
        ]
    )


def burn_time(cdm: Cdm, before: datetime) -> datetime:
    """Give the last time at which the satellite was on the far side of its orbit from the pass."""
    orbit = _period(cdm.object1)
    return (cdm.tca - (math.ceil((cdm.tca - before) / orbit) + 0.5) * orbit).replace(microsecond=0)


def _copy(cdm: Cdm, mark: str, later: timedelta, **changes: object) -> Cdm:
    names = {"message_id": f"{cdm.message_id}_{mark}", "created_at": cdm.created_at + later}
    return cdm.model_copy(update=names | changes)


def _after_burn(satellite: CdmObject) -> CdmObject:
    raised = _raised(satellite, 4 * BURN_MM_S / 1e3 / _mean_motion_rad_s(satellite))
    return raised.model_copy(update={"ephemeris_name": BURN_EPHEMERIS})


def _moved(cdm: Cdm, sigmas: float) -> CdmObject:
    return _raised(cdm.object2, sigmas * math.sqrt(cdm.object2.covariance_m2[0] if cdm.object2.covariance_m2 else 0))


def _raised(body: CdmObject, height_m: float) -> CdmObject:
    position_km = np.array(body.position_km)
    position_km *= 1 + height_m / 1e3 / np.linalg.norm(position_km)
    return body.model_copy(update={"position_km": tuple(position_km.round(6).tolist())})


def _period(body: CdmObject) -> timedelta:
    return timedelta(seconds=round(2 * math.pi / _mean_motion_rad_s(body)))


def _mean_motion_rad_s(body: CdmObject) -> float:
    return math.sqrt(EARTH_GM_M3_S2 / (1e3 * np.linalg.norm(np.array(body.position_km))) ** 3)


def _restated(cdms: list[Cdm]) -> list[Cdm]:
    """Give each CDM the miss and the Pc of its new states."""
    blank = dict.fromkeys(("pc", "miss_distance_m", "relative_position_m"))
    bare = [cdm.model_copy(update=blank) for cdm in cdms]
    return [
        cdm.model_copy(update={"pc": float(f"{row.pc_computed:.6e}"), "miss_distance_m": round(row.miss_distance_m, 1)})
        for cdm, row in zip(bare, describe(bare, {}).itertuples(), strict=True)
    ]
