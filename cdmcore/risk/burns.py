"""What an along-track burn of our satellite does to a conjunction: the new TCA, the miss and the Pc.

The satellite is flown back from the message's own state to the burn, and forward again. A burn along the velocity needs
no common frame, so the same burn applies to any of its conjunctions, whatever axes their states are in.
Each pair has its own burn. Times are in seconds from its message's TCA, so a burn's is negative.
"""

from dataclasses import dataclass, replace

import numpy as np

from cdmcore.arrays import Floats, Mask
from cdmcore.orbits.elements import burn_change
from cdmcore.risk.covariance import sigmas
from cdmcore.risk.encounter import on_encounter_plane
from cdmcore.risk.entries import expected_entries
from cdmcore.risk.orbit_pairs import ROWS_AT_ONCE, OrbitPairs, length
from cdmcore.risk.probability import LEAST_PC, collision_probability
from cdmcore.risk.probability_3d import half_window_s, pass_arc_rad, probability_3d

_TCA_STEPS = 60
_TCA_TOLERANCE_S = 1e-4
_LONGEST_STEP_ORBITS = 1 / 16
_OPTIONS_AT_ONCE = 4 * ROWS_AT_ONCE


@dataclass(frozen=True)
class Outcomes:
    tca_s: Floats
    miss_distance_m: Floats
    pc_2d: Floats  # NaN if the objects are still closing half an orbit from the old TCA
    pc_3d: Floats
    is_integrated: Mask

    @property
    def pc(self) -> Floats:
        """The higher of the two, as for a level."""
        return np.fmax(self.pc_2d, self.pc_3d)


def after_burns(
    pairs: OrbitPairs, burn_s: Floats, dv_m_s: Floats, burn_error: float, least_pc: float = LEAST_PC
) -> Outcomes:
    """Give each pair's outcome. `burn_error` is the sigma of a burn's size, as a share of it."""
    parts = np.array_split(np.arange(len(pairs)), len(pairs) // _OPTIONS_AT_ONCE + 1)
    with np.errstate(all="ignore"):
        found = [vars(_after_burns(pairs[rows], burn_s[rows], dv_m_s[rows], burn_error, least_pc)) for rows in parts]
    return Outcomes(**{name: np.concatenate([part[name] for part in found]) for name in found[0]})


def _after_burns(pairs: OrbitPairs, burn_s: Floats, dv_m_s: Floats, burn_error: float, least_pc: float) -> Outcomes:
    change = burn_change(pairs.elements[:, 0], burn_s, dv_m_s)
    burned = replace(pairs, elements=pairs.elements.copy(), covariance=pairs.covariance.copy())
    burned.elements[:, 0] += change
    burned.covariance[:, :, 0] += burn_error**2 * change[:, None] * change

    tca_s, is_closest = _closest_approach(burned, burn_s)
    mean, covariance = burned.linearised(tca_s, np.zeros_like(burned.elements), position_only=True)
    miss_m, relative_m_s, covariance_m2 = mean[:3].T, mean[3:].T, covariance.T
    pc_2d = collision_probability(*on_encounter_plane(miss_m, relative_m_s, covariance_m2), pairs.hbr_m, least_pc)
    arc_rad = pass_arc_rad(burned, miss_m, sigmas(covariance_m2), length(mean[3:]))
    curved = probability_3d(burned, tca_s, arc_rad, burn_s, least_pc)

    # A slow pass may have begun before the burn, and that part is flown on the old orbit.
    start_s = tca_s - half_window_s(burned, arc_rad)
    began = curved.is_integrated & (start_s < burn_s)
    curved.pc[began] += np.nan_to_num(expected_entries(pairs[began], start_s[began], burn_s[began], least_pc))
    pc_2d, pc_3d = np.where(is_closest, pc_2d, np.nan), np.minimum(curved.pc, 1)
    return Outcomes(tca_s, length(mean[:3]), pc_2d, pc_3d, curved.is_integrated)


def _closest_approach(pairs: OrbitPairs, burn_s: Floats) -> tuple[Floats, Mask]:
    """Go downhill in distance from the old TCA, by Newton's method. Also say where that ended in a true minimum."""
    latest_s = pairs.period_s / 2
    earliest_s = np.maximum(-latest_s, burn_s)
    time_s, last_step_s, longest_s = np.zeros(len(pairs)), np.zeros(len(pairs)), _LONGEST_STEP_ORBITS * pairs.period_s
    rows = np.arange(len(pairs))
    for _ in range(_TCA_STEPS):
        position, velocity, acceleration = pairs.relative_motion(time_s[rows], rows)
        slope, curve = (position * velocity).sum(axis=0), (velocity**2 + position * acceleration).sum(axis=0)
        step_s = -slope / np.maximum(curve, np.finfo(float).tiny)
        longest_s[rows[step_s * last_step_s[rows] < 0]] /= 2  # it overshot
        next_s = (time_s[rows] + step_s.clip(-longest_s[rows], longest_s[rows])).clip(earliest_s[rows], latest_s[rows])
        last_step_s[rows], time_s[rows] = next_s - time_s[rows], next_s
        rows = rows[np.abs(last_step_s[rows]) > _TCA_TOLERANCE_S]
        if not len(rows):
            break
    return time_s, (earliest_s < time_s) & (time_s < latest_s)
