"""Searches the along-track burns: the least that reaches a target, and the map of them all."""

from dataclasses import dataclass

import numpy as np

from cdmcore.arrays import Floats, Indices, Mask
from cdmcore.orbits.elements import period_s
from cdmcore.risk.burns import after_burns
from cdmcore.risk.orbit_pairs import OrbitPairs

LARGEST_DV_M_S = 1.0  # half an orbit ahead, this moves a satellite in low orbit by 4 km in height
EARLIEST_BURN_S = -7 * 86_400.0  # providers screen about a week ahead, and two-body motion is poor beyond that
_FIRST_MOVE_M = 30.0
_HALVINGS = 9
_DIGITS = 3
COARSE_MAP = (24, 21)  # burn times by sizes


@dataclass(frozen=True)
class BurnGrid:
    burn_s: Floats
    dv_m_s: Floats
    pc: Floats  # a row for each time


def half_orbits(pair: OrbitPairs, from_s: float) -> Floats:
    """Give each time, from `from_s` on, that is a whole number of our satellite's half orbits before TCA."""
    half_s = period_s(pair.elements)[0, 0] / 2
    return np.arange(-(-max(from_s, EARLIEST_BURN_S) // half_s), 0) * half_s


def least_burns(pairs: OrbitPairs, burn_s: Floats, target_pc: float, burn_error: float) -> Floats:
    """Give the least burn that brings each pair under the target, along the velocity and against it.

    The result is shaped (2, pair) and rounded up to three digits. It is NaN where no burn up to the largest will do.
    """
    pair, sign = np.tile(np.arange(len(pairs)), 2), np.repeat([1.0, -1.0], len(pairs))

    def is_enough(rows: Indices, size_m_s: Floats) -> Mask:
        chosen = pair[rows]
        outcomes = after_burns(pairs[chosen], burn_s[chosen], sign[rows] * size_m_s, burn_error, target_pc / 100)
        return outcomes.pc < target_pc

    # A burn moves the satellite by up to three times its size for each second, plus a swing once an orbit.
    reach_s = (3 * -burn_s + 4 / pairs.elements[0, 0])[pair]
    too_small, enough = np.zeros(len(pair)), np.full(len(pair), np.nan)
    rows, size = np.arange(len(pair)), np.minimum(_FIRST_MOVE_M / reach_s, LARGEST_DV_M_S)
    while len(rows):
        works = is_enough(rows, size)
        enough[rows[works]], too_small[rows[~works]] = size[works], size[~works]
        goes_on = ~works & (size < LARGEST_DV_M_S)
        rows, size = rows[goes_on], np.minimum(2 * size[goes_on], LARGEST_DV_M_S)

    rows = np.flatnonzero(np.isfinite(enough))
    for _ in range(_HALVINGS):
        size = (too_small + enough)[rows] / 2
        works = is_enough(rows, size)
        enough[rows[works]], too_small[rows[~works]] = size[works], size[~works]
    last_digit = 10 ** (np.floor(np.log10(enough)) + 1 - _DIGITS)
    return (sign * np.ceil(enough / last_digit) * last_digit).reshape(2, -1)


def burn_grid(
    pair: OrbitPairs, from_s: float, largest_m_s: float, burn_error: float, shape: tuple[int, int], least_pc: float
) -> BurnGrid:
    """Give the Pc for about `shape` burn times and sizes, or for `COARSE_MAP` if they need the integral over time."""

    def grid(times: int, sizes: int) -> tuple[BurnGrid, bool]:
        burn_s, dv_m_s = _burn_times(pair, from_s, times), np.linspace(-largest_m_s, largest_m_s, sizes)
        options = pair[np.zeros(len(burn_s) * sizes, int)]
        outcomes = after_burns(options, burn_s.repeat(sizes), np.tile(dv_m_s, len(burn_s)), burn_error, least_pc)
        return BurnGrid(burn_s, dv_m_s, outcomes.pc.reshape(-1, sizes)), outcomes.is_integrated.mean() > 0.1

    _, is_costly = grid(4, 5)
    return grid(*(COARSE_MAP if is_costly else shape))[0]


def _burn_times(pair: OrbitPairs, from_s: float, most: int) -> Floats:
    """Space times evenly, in step with the orbit, so that its rhythm shows and never beats against the grid."""
    from_s, half_s = max(from_s, EARLIEST_BURN_S), period_s(pair.elements)[0, 0] / 2
    halves = -from_s / half_s
    if halves <= most:
        step_s = half_s / (most // halves)
        return np.arange(-(-from_s // step_s), 0) * step_s
    orbits = np.ceil(halves / 2 / most)
    return -np.arange(half_s, -from_s, 2 * orbits * half_s)[::-1]
