"""The collision probability on curved orbits: the expected number of entries into the hard-body sphere, up to 1.

A brief pass needs only the disc integral, taken where the objects would meet. Any other is integrated over time.
"""

from dataclasses import dataclass

import numpy as np

from cdmcore.arrays import Floats, Mask
from cdmcore.risk.encounter import on_encounter_plane
from cdmcore.risk.entries import expected_entries, farthest_sigmas
from cdmcore.risk.orbit_pairs import Meeting, OrbitPairs, find_meeting, length
from cdmcore.risk.probability import LEAST_PC, collision_probability

BRIEF_ARC_RAD = 0.2
REPEATING_ARC_RAD = 1.0  # past this, the objects are still close on the next orbit
_STRAIGHT_TURN_RAD = 0.003  # of the orbit, in one sigma of the time of meeting
_STRAIGHT_BEND_SIGMAS = 0.01
_PROBE_SIGMAS = 2.0
_PROBE_TOLERANCE = 0.1  # the Pc is then off by half as much
_ROUNDS = 12


@dataclass(frozen=True)
class Probability3d:
    pc: Floats  # NaN where a state is no bound orbit, or no meeting place is found
    is_integrated: Mask  # over time, which costs thirty times as much


def pass_arc_rad(pairs: OrbitPairs, miss_m: Floats, sigma_m: Floats, speed_m_s: Floats) -> Floats:
    """Give the angle of orbit flown while crossing the miss, the radius and three sigmas. Vectors are rows."""
    reach_m = np.linalg.norm(miss_m, axis=1) + pairs.hbr_m + 3 * np.linalg.norm(sigma_m, axis=1)
    return pairs.turn_rate_rad_s * reach_m / speed_m_s


def half_window_s(pairs: OrbitPairs, arc_rad: Floats) -> Floats:
    """Give the time on each side of TCA that holds one encounter. Orbits of equal period cross every half orbit."""
    return pairs.period_s * np.where(arc_rad > REPEATING_ARC_RAD, 0.5, 0.25)


def probability_3d(
    pairs: OrbitPairs, tca_s: Floats, arc_rad: Floats, from_s: Floats | float = -np.inf, least_pc: float = LEAST_PC
) -> Probability3d:
    """Give the Pc of the encounter at `tca_s`. A pass that is not brief counts only from `from_s` on."""
    pc, is_brief = np.full(len(pairs), np.nan), np.zeros(len(pairs), bool)
    rows = np.flatnonzero(pairs.is_known & (arc_rad <= BRIEF_ARC_RAD))
    short = pairs[rows]
    meeting = find_meeting(short, tca_s[rows], _ROUNDS, move_time=True)
    miss_m, sigma_m = on_encounter_plane(meeting.miss_m.T, meeting.velocity_m_s.T, meeting.covariance_m2.T)
    pc[rows] = collision_probability(miss_m, sigma_m, short.hbr_m, least_pc)
    is_brief[rows] = meeting.converged & _is_straight(short, meeting, sigma_m[:, 1], least_pc)

    is_long, half_s = pairs.is_known & ~is_brief, half_window_s(pairs, arc_rad)
    start_s = np.maximum(tca_s - half_s, from_s)
    pc[is_long] = expected_entries(pairs[is_long], start_s[is_long], (tca_s + half_s)[is_long], least_pc)
    return Probability3d(np.minimum(pc, 1), is_long)


def _is_straight(pairs: OrbitPairs, meeting: Meeting, least_sigma_m: Floats, least_pc: float) -> Mask:
    """A head-on or overtaking pass along a long error is fast, but at so uncertain a time that its path may bend.

    Where it might, look a little before and after the meeting: on a straight path the miss grows as Pythagoras says.
    """
    sigma_s = 1 / meeting.sigmas_per_s
    turn_rad = pairs.turn_rate_rad_s * sigma_s
    bend_sigmas = turn_rad * length(meeting.velocity_m_s) * sigma_s / least_sigma_m
    is_straight = turn_rad <= _STRAIGHT_TURN_RAD
    may_bend = bend_sigmas * (1 + meeting.distance) > _STRAIGHT_BEND_SIGMAS
    is_near = meeting.distance - pairs.hbr_m * meeting.slope_per_m < farthest_sigmas(least_pc)
    rows = np.flatnonzero(is_straight & may_bend & is_near)
    twice, side = np.tile(rows, 2), np.repeat([-_PROBE_SIGMAS, _PROBE_SIGMAS], len(rows))
    time_s = meeting.time_s[twice] + side * sigma_s[twice]
    probe = find_meeting(pairs[twice], time_s, _ROUNDS, meeting.offsets[..., twice])
    growth = ((probe.distance**2 - meeting.distance[twice] ** 2) / side**2).reshape(2, -1)
    is_straight[rows] = (np.abs(growth.mean(axis=0) - 1) < _PROBE_TOLERANCE) & (growth.min(axis=0) > 0.75)
    return is_straight
