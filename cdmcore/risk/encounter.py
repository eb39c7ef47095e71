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
    axes = rtn_axes(position_m, velocity_m_s)
    miss_m = np.matvec(axes[:, 0], position_m[:, 1] - position_m[:, 0])
    relative_m_s = np.matvec(axes[:, 0], velocity_m_s[:, 1] - velocity_m_s[:, 0])
    second_to_first = axes[:, 0] @ axes[:, 1].mT
    combined_m2 = covariance_rtn_m2[:, 0] + second_to_first @ covariance_rtn_m2[:, 1] @ second_to_first.mT
    combined_m2[(combined_m2 == 0).all(axis=(1, 2))] = np.nan

    # Projecting along the relative velocity also moves the states to the exact TCA, which messages round.
    plane_miss_m, plane_sigma_m = on_encounter_plane(miss_m, relative_m_s, combined_m2)
    return Encounter(
        miss_rtn_m=miss_m,
        sigma_rtn_m=sigmas(combined_m2),
        relative_speed_m_s=np.linalg.norm(relative_m_s, axis=1),
        mahalanobis_distance=np.linalg.norm(np.divide(*_on_principal_axes(miss_m, combined_m2)), axis=1),
        plane_miss_m=plane_miss_m,
        plane_sigma_m=plane_sigma_m,
    )


def on_encounter_plane(miss_m: Floats, relative_m_s: Floats, covariance_m2: Floats) -> tuple[Floats, Floats]:
    """Give the miss and the sigmas on the major and minor axes of the plane normal to the relative velocity."""
    plane = axes_around(relative_m_s)[:, 1:]
    plane_miss_m, plane_sigma_m = _on_principal_axes(np.matvec(plane, miss_m), plane @ covariance_m2 @ plane.mT)
    return np.abs(plane_miss_m), plane_sigma_m  # an axis has no direction of its own


def _on_principal_axes(miss_m: Floats, covariance_m2: Floats) -> tuple[Floats, Floats]:
    """Give the miss and the sigmas along the covariance's axes, longest first."""
    variances, axes = eigen(covariance_m2)
    return np.matvec(axes.mT, miss_m)[:, ::-1], np.sqrt(np.maximum(variances, MIN_SIGMA_M**2))[:, ::-1]
