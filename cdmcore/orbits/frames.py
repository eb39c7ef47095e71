"""Puts both objects' states in one non-rotating frame, and builds their RTN axes."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cdmcore.arrays import Floats, Mask

EARTH_ROTATION_RAD_S = 7.292115146706979e-5  # the rate of the Earth rotation angle, IERS Conventions (2010)
# From GCRF to EME2000, to first order: the frame bias of the IERS Conventions (2010), 23 milliarcseconds in all.
FRAME_BIAS = np.eye(3) + np.radians(1 / 3.6e6) * np.array([[0, -14.6, 16.617], [14.6, 0, 6.819], [-16.617, -6.819, 0]])

_FAMILIES = {
    "ITRF": r"ITR[FS].*|ECEF|ECF|EFG|GTOD|PEF|TDR|WGS-?84",
    "EME2000": r"EME-?2000|E?J2000|J2K",
    "GCRF": r"GCR[FS]|ICR[FS]\d?",
    "TEME": "TEME",
    "TOD": "TOD",
    "MOD": "MOD",
}


@lru_cache(maxsize=256)
def _family(frame: str | None) -> str:
    return next((family for family, names in _FAMILIES.items() if re.fullmatch(names, frame or "")), "")


def inertial_states(
    frames: Sequence[str | None], position_m: Floats, velocity_m_s: Floats
) -> tuple[Floats, Floats, Mask]:
    """Convert states shaped (CDM, object, axis), and say for which CDMs the two are then in the same frame.

    The encounter doesn't depend on where the axes point, so the Earth-fixed axes at TCA serve as inertial ones
    once the Earth's rotation is added to the velocities. No Earth orientation data is needed.
    """
    family = np.array([_family(frame) for frame in frames], dtype="U7").reshape(-1, 2)
    is_fixed, is_gcrf = (family == "ITRF")[..., None], (family == "GCRF")[..., None]
    velocity_m_s = velocity_m_s + is_fixed * np.cross([0, 0, EARTH_ROTATION_RAD_S], position_m)
    position_m, velocity_m_s = (np.where(is_gcrf, each @ FRAME_BIAS.T, each) for each in (position_m, velocity_m_s))
    family[family == "GCRF"] = "EME2000"
    return position_m, velocity_m_s, (family[:, 0] == family[:, 1]) & (family[:, 0] != "")


def rtn_axes(position: Floats, velocity: Floats) -> Floats:
    """Give the radial, transverse and normal unit vectors as rows; NaN where the state is no orbit."""
    radial, normal = unit(position), unit(np.cross(position, velocity))
    return np.stack([radial, np.cross(normal, radial), normal], axis=-2)


def axes_around(vectors: Floats) -> Floats:
    """Give each vector's direction and two more at right angles to it, as rows."""
    along = unit(vectors)
    across = unit(np.cross(along, np.eye(3)[np.argmin(np.abs(along), axis=-1)]))
    return np.stack([along, across, np.cross(along, across)], axis=-2)


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
