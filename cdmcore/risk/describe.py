"""Turns a batch of records into the columns that the database, the features and the reports share."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats, Mask
from cdmcore.cdm.columns import CDM_COLUMNS, RISK_FLOOR
from cdmcore.cdm.identity import digest, ours_is_second, series
from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.fleet import Satellite
from cdmcore.orbits.frames import inertial_states
from cdmcore.risk.encounter import Encounter, find_encounter, repaired_covariances, sigmas
from cdmcore.risk.hard_body import combined_radius
from cdmcore.risk.probability import collision_probability, maximum_probability
from cdmcore.risk.quality import ObjectQuality, judge_quality

# Messages round the miss distance to a metre and the states to a tenth of one, or worse.
MISS_TOLERANCE_M = 10.0
MISS_TOLERANCE_SHARE = 0.05


_DTYPES = {int: "int64", str: "str", datetime: "datetime64[us, UTC]", float: "float64", bool: "bool"}
_UNLISTED = Satellite()
_SECONDS_PER_DAY = 86_400


def describe(cdms: Sequence[Cdm], satellites: Mapping[str, Satellite], hbr_m: float | None = None) -> pd.DataFrame:
    """Give one row of `CDM_COLUMNS` for each CDM; `hbr_m` overrides the combined hard-body radius."""
    if not cdms:
        return pd.DataFrame({name: pd.Series(dtype=_DTYPES[kind]) for name, kind in CDM_COLUMNS.items()})
    listed_second = [ours_is_second(cdm, satellites) for cdm in cdms]
    pairs = [
        (cdm.object2, cdm.object1) if second else (cdm.object1, cdm.object2)
        for cdm, second in zip(cdms, listed_second, strict=True)
    ]
    columns = _as_stated(cdms, pairs, satellites, hbr_m) | {"listed_second": np.array(listed_second)}
    bodies = [body for pair in pairs for body in pair]

    with np.errstate(all="ignore"):  # whatever is unknown or absurd runs through as NaN
        covariance_m2, is_repaired = repaired_covariances(_vectors([body.covariance_m2 for body in bodies], 6))
        stated_m = _vectors([body.position_km for body in bodies], 3) * 1e3
        position_m, velocity_m_s, same_frame = inertial_states(
            [body.frame for body in bodies], stated_m, _vectors([body.velocity_km_s for body in bodies], 3) * 1e3
        )
        has_states = _are_real(stated_m, columns["miss_distance_m"])
        position_m[~(has_states & same_frame)] = np.nan
        encounter = find_encounter(position_m, velocity_m_s, covariance_m2)
        states_miss_m = np.linalg.norm(encounter.miss_rtn_m, axis=1)
        tolerance_m = MISS_TOLERANCE_M + MISS_TOLERANCE_SHARE * columns["miss_distance_m"]
        found = {
            "covariance_repaired": is_repaired.any(axis=1),
            "unknown_frame": has_states & ~same_frame,
            "states_disagree": np.abs(states_miss_m - columns["miss_distance_m"]) > tolerance_m,
            "default_hbr": np.array(columns["hbr_source"]) == "default",
            "hbr_from_area": (np.array(columns["hbr_source"]) == "area") & np.isnan(columns["pc_reported"]),
        }
        columns |= _risks(encounter, columns["hbr_m"], columns["pc_reported"])
        columns |= _geometry(cdms, encounter, covariance_m2[:, 1], columns["listed_second"])
        for name, computed in (
            ("miss_distance_m", states_miss_m),
            ("relative_speed_m_s", encounter.relative_speed_m_s),
        ):
            columns[name] = np.where(np.isnan(columns[name]), computed, columns[name])

        table = pd.DataFrame({name: _typed(values, CDM_COLUMNS[name]) for name, values in columns.items()})
        ours, other = (_quality(cdms, bodies[side::2], sigmas(covariance_m2[:, side])) for side in (0, 1))
        flags, needs_review = judge_quality(table, ours, other, found)
    return table.assign(flags=flags, needs_review=needs_review)[list(CDM_COLUMNS)]


def _as_stated(
    cdms: Sequence[Cdm],
    pairs: Sequence[tuple[CdmObject, CdmObject]],
    satellites: Mapping[str, Satellite],
    hbr_m: float | None,
) -> dict[str, Any]:
    radii = [
        combined_radius(cdm, ours, other, satellites) if hbr_m is None else (hbr_m, "given")
        for cdm, (ours, other) in zip(cdms, pairs, strict=True)
    ]
    return {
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
        "satellite_ephemeris": [ours.ephemeris_name for ours, _ in pairs],
        "other_ephemeris": [other.ephemeris_name for _, other in pairs],
        "other_type": [other.type for _, other in pairs],
        "other_obs_used": _numbers([other.obs_used for _, other in pairs]),
        "simulated": [cdm.simulated for cdm in cdms],
        "pc_reported": _numbers([cdm.pc for cdm in cdms]),
        "hbr_m": _numbers([radius_m for radius_m, _ in radii]),
        "hbr_source": [source for _, source in radii],
        "miss_distance_m": _numbers([cdm.miss_distance_m for cdm in cdms]),
        "relative_speed_m_s": _numbers([cdm.relative_speed_m_s for cdm in cdms]),
    }


def _are_real(position_m: Floats, miss_distance_m: Floats) -> Mask:
    """States are withheld by writing zeros, or one made-up position for both objects, which would read as a hit."""
    are_made_up = (position_m[:, 0] == position_m[:, 1]).all(axis=1) & (miss_distance_m > MISS_TOLERANCE_M)
    return (np.linalg.norm(position_m, axis=2) > 0).all(axis=1) & ~are_made_up


def _risks(encounter: Encounter, hbr_m: Floats, pc_reported: Floats) -> dict[str, Floats]:
    pc = collision_probability(encounter.plane_miss_m, encounter.plane_sigma_m, hbr_m)
    max_pc, scaling = maximum_probability(encounter.plane_miss_m, encounter.plane_sigma_m, hbr_m)
    return {
        "pc_computed": pc,
        "risk": np.maximum(np.log10(np.fmax(pc, pc_reported)), RISK_FLOOR),
        "max_risk_estimate": np.maximum(np.log10(np.maximum(max_pc, pc)), RISK_FLOOR),
        "max_risk_scaling": scaling,
    }


def _geometry(
    cdms: Sequence[Cdm], encounter: Encounter, other_covariance_m2: Floats, listed_second: Mask
) -> dict[str, Floats]:
    # Without states the message's own relative position serves, but it is in the frame of object 1.
    stated_m = _numbers([cdm.relative_position_m or (np.nan,) * 3 for cdm in cdms])
    stated_m[listed_second | (stated_m == 0).all(axis=1)] = np.nan
    miss_m = np.where(np.isnan(encounter.miss_rtn_m), stated_m, encounter.miss_rtn_m)
    other_sigma_m = sigmas(other_covariance_m2)
    columns = {
        "mahalanobis_distance": encounter.mahalanobis_distance,
        "other_covariance_det_m6": np.maximum(np.linalg.det(other_covariance_m2), 0),
    }
    for index, axis in enumerate("rtn"):
        columns[f"miss_{axis}_m"] = miss_m[:, index]
        columns[f"miss_sigma_{axis}_m"] = encounter.sigma_rtn_m[:, index]
        columns[f"other_sigma_{axis}_m"] = other_sigma_m[:, index]
    for index, axis in enumerate(("major", "minor")):
        columns[f"plane_miss_{axis}_m"] = encounter.plane_miss_m[:, index]
        columns[f"plane_sigma_{axis}_m"] = encounter.plane_sigma_m[:, index]
    return columns


def _quality(cdms: Sequence[Cdm], bodies: Sequence[CdmObject], sigmas_m: Floats) -> ObjectQuality:
    ages_s = [
        (cdm.created_at - body.last_observed_at).total_seconds() if body.last_observed_at else None
        for cdm, body in zip(cdms, bodies, strict=True)
    ]
    return ObjectQuality(
        type=pd.Series([body.type for body in bodies], dtype="str"),
        sigmas_m=sigmas_m,
        weighted_rms=_numbers([body.weighted_rms for body in bodies]),
        residuals_accepted_percent=_numbers([body.residuals_accepted_percent for body in bodies]),
        tracking_age_days=_numbers(ages_s) / _SECONDS_PER_DAY,
        sedr_w_kg=_numbers([body.sedr_w_kg for body in bodies]),
    )


def _numbers(values: Sequence[Any]) -> Floats:
    return np.array(values, dtype=float)  # None becomes NaN


def _vectors(values: Sequence[tuple[float, ...] | None], size: int) -> Floats:
    unknown = (np.nan,) * size
    return _numbers([value or unknown for value in values]).reshape(-1, 2, size)


def _typed(values: Any, kind: type) -> pd.Series:
    return pd.Series(np.where(np.isinf(values), np.nan, values) if kind is float else values, dtype=_DTYPES[kind])
