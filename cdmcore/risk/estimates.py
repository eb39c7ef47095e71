"""Our own 2D and 3D Pc for a batch of states."""

from dataclasses import dataclass

import numpy as np

from cdmcore.arrays import Floats, Mask
from cdmcore.risk.covariance import Covariances, repaired_covariances, sigmas
from cdmcore.risk.encounter import Encounter, find_encounter
from cdmcore.risk.entries import expected_entries
from cdmcore.risk.orbit_pairs import OrbitPairs
from cdmcore.risk.probability import collision_probability
from cdmcore.risk.probability_3d import pass_arc_rad, probability_3d
from cdmcore.risk.quality import is_placeholder
from cdmcore.risk.states import States


@dataclass(frozen=True)
class Estimates:
    covariances: Covariances
    encounter: Encounter
    pc_2d: Floats
    pc_3d: Floats
    arc_rad: Floats

    @property
    def pc(self) -> Floats:
        return np.fmax(self.pc_2d, self.pc_3d)


def estimate(states: States, hbr_m: Floats, half_window_s: float | None = None) -> Estimates:
    """Compute both. With `half_window_s`, the 3D Pc counts every entry within that time of TCA."""
    covariances = repaired_covariances(states)
    encounter = find_encounter(states.position_m, states.velocity_m_s, covariances.position_m2)
    pairs = orbit_pairs(states, covariances, hbr_m)
    arc_rad = pass_arc_rad(pairs, encounter.miss_rtn_m, encounter.sigma_rtn_m, encounter.relative_speed_m_s)
    if half_window_s is None:
        pc_3d = probability_3d(pairs, np.zeros(len(pairs)), arc_rad).pc
    else:
        pc_3d, half_s = np.full(len(pairs), np.nan), np.full(pairs.is_known.sum(), half_window_s)
        pc_3d[pairs.is_known] = np.minimum(expected_entries(pairs[pairs.is_known], -half_s, half_s), 1)
    pc_2d = collision_probability(encounter.plane_miss_m, encounter.plane_sigma_m, hbr_m)
    return Estimates(covariances, encounter, pc_2d, pc_3d, arc_rad)


def orbit_pairs(states: States, covariances: Covariances, hbr_m: Floats) -> OrbitPairs:
    """Give the orbits, with an unknown covariance where the message has only zeros or a placeholder."""
    sigma_m = sigmas(covariances.position_m2)
    says_nothing: Mask = is_placeholder(sigma_m).any(axis=1) | (sigma_m == 0).all(axis=(1, 2))
    return OrbitPairs.at_tca(states, np.where(says_nothing[:, None, None, None], np.nan, covariances.matrix), hbr_m)
