"""Judges how far each CDM's Pc can be trusted. Unknown inputs raise no flag, but for an unknown Pc."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats, Mask
from cdmcore.cdm.flags import FLAG_MEANINGS, REVIEW_FLAGS

PLACEHOLDER_VARIANCE_M2 = 4e15  # providers write a sigma of ten Earth radii when they have no covariance
SLOW_PASS_M_S = 100.0  # in NASA's cases under 60 m/s the 2D Pc is under 1e-22 where Monte Carlo gives 1e-6 or more
CLOSE_PASS_M = 20_000.0  # those cases miss by up to 8 km
CLOSE_PASS_SIGMAS = 5.0
LONG_ALONG_TRACK_SIGMA_M = 50_000.0
LONG_SIGMA_REVIEW_RISK = -7.0

# NASA CARA's orbit-quality limits. The drag at which 5 days become 3 is our choice.
MAX_WEIGHTED_RMS = {"PAYLOAD": 1.5, "ROCKET BODY": 2.0}
MAX_WEIGHTED_RMS_OTHERWISE = 5.0
MIN_RESIDUALS_ACCEPTED_PERCENT = 80.0
MAX_TRACKING_AGE_DAYS = (10.0, 5.0, 3.0)  # with no drag, low drag and high drag
HIGH_DRAG_SEDR_W_KG = 0.0006


@dataclass(frozen=True)
class ObjectQuality:
    """Columns that describe how well one of the two objects is known."""

    type: pd.Series
    sigmas_m: Floats  # radial, along-track and cross-track, a row for each CDM
    weighted_rms: Floats
    residuals_accepted_percent: Floats
    tracking_age_days: Floats
    sedr_w_kg: Floats


def judge_quality(
    cdms: pd.DataFrame,
    satellite: ObjectQuality,
    other: ObjectQuality,
    found: Mapping[str, Mask] | None = None,
    has_sound_3d: Mask | bool = False,
) -> tuple[pd.Series, Mask]:
    """Give each CDM's flags, with those already `found`, and whether it needs review if its risk is low."""
    risk, pc_reported, scaling = (_column(cdms, name) for name in ("risk", "pc_reported", "max_risk_scaling"))
    largest_m = np.fmax(satellite.sigmas_m, other.sigmas_m)
    flags = dict.fromkeys(FLAG_MEANINGS, np.zeros(len(cdms), bool)) | {
        "no_pc": np.isnan(risk),
        "placeholder_covariance": is_placeholder(largest_m),
        "zero_covariance": (satellite.sigmas_m == 0).all(axis=1) | (other.sigmas_m == 0).all(axis=1),
        "slow_pass": is_slow(cdms) & is_close(cdms, satellite, other),
        "long_along_track_sigma": largest_m[:, 1] > LONG_ALONG_TRACK_SIGMA_M,
        "poor_orbit_fit": _fits_poorly(satellite) | _fits_poorly(other),
        "stale_tracking": _is_stale(satellite) | _is_stale(other),
        "diluted": scaling < 1,
        **(found or {}),
    }
    # Our own Pc from such inputs is no ground for calling an event low, unless the provider's bears it out.
    unsupported = (flags["zero_covariance"] | flags["states_disagree"]) & ~(pc_reported > 0)
    too_curved_for_2d = flags["slow_pass"] | (flags["long_along_track_sigma"] & (risk > LONG_SIGMA_REVIEW_RISK))
    needs_review = np.any([flags[name] for name in REVIEW_FLAGS], axis=0) | unsupported
    return _as_text(flags, cdms.index), needs_review | (too_curved_for_2d & np.logical_not(has_sound_3d))


def is_placeholder(sigmas_m: Floats) -> Mask:
    return (sigmas_m >= np.sqrt(PLACEHOLDER_VARIANCE_M2)).any(axis=-1)


def is_slow(cdms: pd.DataFrame) -> Mask:
    return _column(cdms, "relative_speed_m_s") < SLOW_PASS_M_S


def is_close(cdms: pd.DataFrame, satellite: ObjectQuality, other: ObjectQuality) -> Mask:
    close_m = np.fmax(CLOSE_PASS_M, CLOSE_PASS_SIGMAS * np.hypot(satellite.sigmas_m[:, 1], other.sigmas_m[:, 1]))
    return ~(_column(cdms, "miss_distance_m") > close_m)


def _column(cdms: pd.DataFrame, name: str) -> Floats:
    return cdms[name].to_numpy(float) if name in cdms else np.full(len(cdms), np.nan)


def _fits_poorly(body: ObjectQuality) -> Mask:
    limit = body.type.map(MAX_WEIGHTED_RMS).astype(float).fillna(MAX_WEIGHTED_RMS_OTHERWISE).to_numpy()
    accepted = body.residuals_accepted_percent  # zero is what an owner's ephemeris gives for "not known"
    return (body.weighted_rms > limit) | ((accepted > 0) & (accepted < MIN_RESIDUALS_ACCEPTED_PERCENT))


def _is_stale(body: ObjectQuality) -> Mask:
    drag = (body.sedr_w_kg > 0).astype(int) + (body.sedr_w_kg > HIGH_DRAG_SEDR_W_KG)
    return body.tracking_age_days > np.take(MAX_TRACKING_AGE_DAYS, drag)


def _as_text(flags: Mapping[str, Mask], index: pd.Index) -> pd.Series:
    """Spell out each combination that occurs once, rather than each row."""
    codes, combinations = pd.factorize(sum(mask.astype(np.int64) << bit for bit, mask in enumerate(flags.values())))
    texts = [",".join(name for bit, name in enumerate(flags) if bits >> bit & 1) for bits in combinations]
    return pd.Series(pd.array(texts, dtype="str").take(codes), index=index)
