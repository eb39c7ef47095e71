"""Turns a batch of records into the columns that the database, the features and the reports share."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats, Mask
from cdmcore.cdm.columns import CDM_COLUMNS, OBJECT_DETAILS, RISK_FLOOR, ROLES
from cdmcore.cdm.identity import digest, ours_is_second, series
from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.fleet import Fleet, Policy, Satellite
from cdmcore.orbits.frames import inertial_states
from cdmcore.risk.covariance import sigmas
from cdmcore.risk.doubts import curvature_flags, input_flags
from cdmcore.risk.estimates import Estimates, estimate
from cdmcore.risk.hard_body import combined_radius
from cdmcore.risk.probability import maximum_probability
from cdmcore.risk.quality import ObjectQuality, judge_quality
from cdmcore.risk.states import States

# Messages round the miss distance to a metre and the states to a tenth of one, or worse.
MISS_TOLERANCE_M = 10.0
MISS_TOLERANCE_SHARE = 0.05

_TIME = "datetime64[us, UTC]"
_DTYPES = {
    name: {int: "int64", str: "str", datetime: _TIME, bytes: object}.get(kind, kind)
    for name, kind in CDM_COLUMNS.items()
}
_DTYPES |= {f"{role}_manoeuvrable": "boolean" for role in ROLES}  # these alone may be null
_STATED_DETAILS = {name: name for name in OBJECT_DETAILS if "sigma" not in name} | {"ephemeris": "ephemeris_name"}
_UNLISTED = Satellite()
_SECONDS_PER_DAY = 86_400

Pair = tuple[CdmObject, CdmObject]  # ours first


def describe(
    cdms: Sequence[Cdm],
    satellites: Mapping[str, Satellite],
    hbr_m: float | None = None,
    policy: Policy | None = None,
    half_window_s: float | None = None,
) -> pd.DataFrame:
    """Give one row of `CDM_COLUMNS` for each CDM.

    `policy` is the fleet's, as some flags depend on what counts as high. `hbr_m` overrides the combined hard-body
    radius, and `half_window_s` the time on each side of TCA that the 3D Pc covers.
    """
    if not cdms:
        return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in _DTYPES.items()})
    listed_second = [ours_is_second(cdm, satellites) for cdm in cdms]
    pairs = [
        (cdm.object2, cdm.object1) if second else (cdm.object1, cdm.object2)
        for cdm, second in zip(cdms, listed_second, strict=True)
    ]
    columns = _as_stated(cdms, pairs, satellites, hbr_m) | {"listed_second": np.array(listed_second)}

    with np.errstate(all="ignore"):  # whatever is unknown or absurd runs through as NaN
        states, has_unknown_frame = _states(pairs, columns["miss_distance_m"])
        ours = estimate(states, columns["hbr_m"], half_window_s)
        states_miss_m = np.linalg.norm(ours.encounter.miss_rtn_m, axis=1)
        tolerance_m = MISS_TOLERANCE_M + MISS_TOLERANCE_SHARE * columns["miss_distance_m"]
        found = {
            "unknown_frame": has_unknown_frame,
            "states_disagree": np.abs(states_miss_m - columns["miss_distance_m"]) > tolerance_m,
            "provider_emergency": np.array([cdm.emergency for cdm in cdms]),
            "default_covariance": np.array(["DEFAULT" in (a.covariance_method, b.covariance_method) for a, b in pairs]),
        }
        columns |= _risks(ours, columns["hbr_m"], columns["pc_reported"]) | {"states": states.packed()}
        columns |= _geometry(cdms, ours, columns["listed_second"])
        for name, computed in (
            ("miss_distance_m", states_miss_m),
            ("relative_speed_m_s", ours.encounter.relative_speed_m_s),
        ):
            columns[name] = np.where(np.isnan(columns[name]), computed, columns[name])

        table = pd.DataFrame({name: _typed(values, name) for name, values in columns.items()})
        fleet = Fleet.model_construct(policy=policy or Policy(), satellites=dict(satellites))
        objects = [_quality(table, role, [pair[side] for pair in pairs]) for side, role in enumerate(ROLES)]
        curvature, has_sound_3d = curvature_flags(table, ours, *objects)
        found |= curvature | input_flags(table, states, ours, fleet)
        flags, needs_review = judge_quality(table, objects[0], objects[1], found, has_sound_3d)
    return table.assign(flags=flags, needs_review=needs_review)[list(CDM_COLUMNS)]


def _as_stated(
    cdms: Sequence[Cdm], pairs: Sequence[Pair], satellites: Mapping[str, Satellite], hbr_m: float | None
) -> dict[str, Any]:
    radii = [
        combined_radius(cdm, ours, other, satellites) if hbr_m is None else (hbr_m, "given")
        for cdm, (ours, other) in zip(cdms, pairs, strict=True)
    ]
    details = {
        f"{role}_{name}": list(map(attrgetter(field), bodies))
        for role, bodies in zip(ROLES, zip(*pairs, strict=True), strict=True)
        for name, field in _STATED_DETAILS.items()
    }
    return details | {
        "digest": [digest(cdm) for cdm in cdms],
        "message_id": [cdm.message_id for cdm in cdms],
        "originator": [cdm.originator for cdm in cdms],
        "series": [series(cdm) for cdm in cdms],
        "created_at": [cdm.created_at for cdm in cdms],
        "tca": [cdm.tca for cdm in cdms],
        "time_to_tca_days": [(cdm.tca - cdm.created_at).total_seconds() / _SECONDS_PER_DAY for cdm in cdms],
        "satellite_id": [ours.id for ours, _ in pairs],
        "satellite_name": [satellites.get(ours.id, _UNLISTED).name or ours.name for ours, _ in pairs],
        "other_id": [other.id for _, other in pairs],
        "other_name": [satellites.get(other.id, _UNLISTED).name or other.name for _, other in pairs],
        "simulated": [cdm.simulated for cdm in cdms],
        "pc_reported": _numbers([cdm.pc for cdm in cdms]),
        "hbr_m": _numbers([radius_m for radius_m, _ in radii]),
        "hbr_source": [source for _, source in radii],
        "miss_distance_m": _numbers([cdm.miss_distance_m for cdm in cdms]),
        "relative_speed_m_s": _numbers([cdm.relative_speed_m_s for cdm in cdms]),
    }


def _states(pairs: Sequence[Pair], miss_distance_m: Floats) -> tuple[States, Mask]:
    """Give the states in one inertial frame, and say which were dropped as their frames are unknown or unlike."""
    bodies = [body for pair in pairs for body in pair]
    stated_m = _vectors([body.position_km for body in bodies], 3) * 1e3
    position_m, velocity_m_s, same_frame = inertial_states(
        [body.frame for body in bodies], stated_m, _vectors([body.velocity_km_s for body in bodies], 3) * 1e3
    )
    # States are withheld by writing zeros, or one made-up position for both objects, which would read as a hit.
    are_made_up = (stated_m[:, 0] == stated_m[:, 1]).all(axis=1) & (miss_distance_m > MISS_TOLERANCE_M)
    are_real = (np.linalg.norm(stated_m, axis=2) > 0).all(axis=1) & ~are_made_up
    position_m[~(are_real & same_frame)] = np.nan
    position_terms = _vectors([body.covariance_m2 for body in bodies], 6)
    velocity_terms = _vectors([body.velocity_covariance for body in bodies], 15)
    return States(position_m, velocity_m_s, np.dstack([position_terms, velocity_terms])), are_real & ~same_frame


def _risks(ours: Estimates, hbr_m: Floats, pc_reported: Floats) -> dict[str, Floats]:
    max_pc, scaling = maximum_probability(ours.encounter.plane_miss_m, ours.encounter.plane_sigma_m, hbr_m)
    return {
        "pc_computed": ours.pc_2d,
        "pc_3d": ours.pc_3d,
        "risk": np.maximum(np.log10(np.fmax(ours.pc, pc_reported)), RISK_FLOOR),
        "max_risk_estimate": np.maximum(np.log10(np.maximum(max_pc, ours.pc_2d)), RISK_FLOOR),
        "max_risk_scaling": scaling,
    }


def _geometry(cdms: Sequence[Cdm], ours: Estimates, listed_second: Mask) -> dict[str, Floats]:
    # Without states the message's own relative position serves, but it is in the frame of object 1.
    encounter, covariance_m2 = ours.encounter, ours.covariances.position_m2
    stated_m = _numbers([cdm.relative_position_m or (np.nan,) * 3 for cdm in cdms])
    stated_m[listed_second | (stated_m == 0).all(axis=1)] = np.nan
    miss_m = np.where(np.isnan(encounter.miss_rtn_m), stated_m, encounter.miss_rtn_m)
    sigma_m = sigmas(covariance_m2)
    columns = {
        "mahalanobis_distance": encounter.mahalanobis_distance,
        "other_covariance_det_m6": np.maximum(np.linalg.det(covariance_m2[:, 1]), 0),
    }
    for index, axis in enumerate("rtn"):
        columns[f"miss_{axis}_m"] = miss_m[:, index]
        columns[f"miss_sigma_{axis}_m"] = encounter.sigma_rtn_m[:, index]
        columns |= {f"{role}_sigma_{axis}_m": sigma_m[:, side, index] for side, role in enumerate(ROLES)}
    for index, axis in enumerate(("major", "minor")):
        columns[f"plane_miss_{axis}_m"] = encounter.plane_miss_m[:, index]
        columns[f"plane_sigma_{axis}_m"] = encounter.plane_sigma_m[:, index]
    return columns


def _quality(cdms: pd.DataFrame, role: str, bodies: Sequence[CdmObject]) -> ObjectQuality:
    return ObjectQuality(
        type=cdms[f"{role}_type"],
        sigmas_m=np.column_stack([cdms[f"{role}_sigma_{axis}_m"] for axis in "rtn"]),
        weighted_rms=cdms[f"{role}_weighted_rms"].to_numpy(),
        residuals_accepted_percent=cdms[f"{role}_residuals_accepted_percent"].to_numpy(),
        tracking_age_days=((cdms["created_at"] - cdms[f"{role}_last_observed_at"]) / pd.Timedelta(days=1)).to_numpy(),
        sedr_w_kg=_numbers([body.sedr_w_kg for body in bodies]),
    )


def _numbers(values: Sequence[Any]) -> Floats:
    return np.array(values, dtype=float)  # None becomes NaN


def _vectors(values: Sequence[tuple[float, ...] | None], size: int) -> Floats:
    unknown = (np.nan,) * size
    return _numbers([value or unknown for value in values]).reshape(-1, 2, size)


def _typed(values: Any, name: str) -> pd.Series:
    if CDM_COLUMNS[name] is float:
        values = np.where(np.isinf(numbers := _numbers(values)), np.nan, numbers)
    return pd.Series(values, dtype=_DTYPES[name])
