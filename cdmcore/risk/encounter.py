"""From the two states and covariances to the encounter plane. Rows with unknown inputs give NaN."""

from dataclasses import dataclass

import numpy as np

from cdmcore.arrays import Floats
from cdmcore.orbits.frames import axes_around, rtn_axes
from cdmcore.risk.covariance import eigen, sigmas

MIN_SIGMA_M = 1e-3  # keeps a singular covariance invertible, and is far below any real uncertainty


@dataclass(frozen=True)
class Encounter:
    """The second object as seen from the first, a row for each CDM."""

    miss_rtn_m: Floats
    sigma_rtn_m: Floats  # of the combined covariance
    relative_speed_m_s: Floats
    mahalanobis_distance: Floats
    plane_miss_m: Floats  # on the major and minor axes of the combined covariance in the encounter plane
    plane_sigma_m: Floats


def find_encounter(position_m: Floats, velocity_m_s: Floats, covariance_rtn_m2: Floats) -> Encounter:
    """Take inertial states shaped (CDM, object, axis), with each object's covariance in its own RTN frame."""
    miss_m, relative_m_s, combined_m2 = relative_in_rtn(position_m, velocity_m_s, covariance_rtn_m2)
    # Projecting along the relative velocity also moves the states to the exact TCA, which messages round.
    plane_miss_m, plane_sigma_m = on_encounter_plane(miss_m, relative_m_s, combined_m2)
    return Encounter(
        miss_rtn_m=miss_m,
        sigma_rtn_m=sigmas(combined_m2),
        relative_speed_m_s=np.linalg.norm(relative_m_s, axis=1),
        mahalanobis_distance=_mahalanobis_distance(miss_m, combined_m2),
        plane_miss_m=plane_miss_m,
        plane_sigma_m=plane_sigma_m,
    )


def relative_in_rtn(
    position_m: Floats, velocity_m_s: Floats, covariance_rtn_m2: Floats
) -> tuple[Floats, Floats, Floats]:
    """Give the miss, the relative velocity and the combined covariance, in the first object's RTN frame."""
    axes = rtn_axes(position_m, velocity_m_s)
    miss_m = np.matvec(axes[:, 0], position_m[:, 1] - position_m[:, 0])
    relative_m_s = np.matvec(axes[:, 0], velocity_m_s[:, 1] - velocity_m_s[:, 0])
    second_to_first = axes[:, 0] @ axes[:, 1].mT
    combined_m2 = covariance_rtn_m2[:, 0] + second_to_first @ covariance_rtn_m2[:, 1] @ second_to_first.mT
    combined_m2[(combined_m2 == 0).all(axis=(1, 2))] = np.nan
    return miss_m, relative_m_s, combined_m2


def on_encounter_plane(miss_m: Floats, relative_m_s: Floats, covariance_m2: Floats) -> tuple[Floats, Floats]:
    """Give the miss and the sigmas on the major and minor axes of the plane normal to the relative velocity."""
    plane = axes_around(relative_m_s)[:, 1:]
    (x_m, y_m), ((xx, xy), (_, yy)) = np.matvec(plane, miss_m).T, (plane @ covariance_m2 @ plane.mT).T
    angle, spread = np.arctan2(2 * xy, xx - yy) / 2, np.hypot(xy, (xx - yy) / 2)
    cos, sin = np.cos(angle), np.sin(angle)
    variances = (xx + yy)[:, None] / 2 + spread[:, None] * [1, -1]
    # An axis has no direction of its own.
    return np.abs(np.column_stack([x_m * cos + y_m * sin, y_m * cos - x_m * sin])), _floored_sigmas(variances)


def _mahalanobis_distance(miss_m: Floats, covariance_m2: Floats) -> Floats:
    variances, axes = eigen(covariance_m2)
    return np.linalg.norm(np.vecmat(miss_m, axes) / _floored_sigmas(variances), axis=1)


def _floored_sigmas(variances: Floats) -> Floats:
    return np.sqrt(np.maximum(variances, MIN_SIGMA_M**2))
