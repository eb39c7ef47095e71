"""The 2D collision probability, and its maximum over scalings of the covariance, for whole batches."""

import numpy as np
from scipy.special import ndtr, ndtri

from cdmcore.arrays import Floats, Indices

LEAST_PC = 1e-300  # about the least that a float holds
# Gauss-Legendre rules, each with the greatest steepness (see `collision_probability`) at which it is used.
_NODES = ((1, 16), (10, 28), (30, 48), (100, 96), (np.inf, 256))
_RULES = [(limit, *np.polynomial.legendre.leggauss(nodes)) for limit, nodes in _NODES]
_WINDOW_SIGMAS = 13.0  # the normal density further out is under 1e-36 of its peak
_MIN_GAP_RADII = 1e-3  # for a miss inside the disc, Pc tends to 1 as the covariance shrinks: stop short of zero
_GOLDEN = (np.sqrt(5) - 1) / 2
_SEARCH_STEPS = 18
_SEARCH_TOLERANCE = 0.005  # leaves about 0.3% of error in the scaling


def collision_probability(miss_m: Floats, sigma_m: Floats, hbr_m: Floats, least_pc: float = LEAST_PC) -> Floats:
    """Integrate a normal density over the hard-body disc; rows of `miss_m` and `sigma_m` are (major, minor) axes.

    A Pc that is plainly under `least_pc` is given as zero, which saves most of the work on distant passes.
    """
    miss_m = np.abs(miss_m)
    # The whole disc lies behind a line this many sigmas away.
    distance = np.hypot(*(miss_m / sigma_m).T)
    gap = distance - hbr_m * np.hypot(*(miss_m / sigma_m**2).T) / np.maximum(distance, 1)
    is_negligible = gap > sigmas_for(least_pc)
    # How much the logarithm of the density can change across the disc.
    steepness = hbr_m / sigma_m[:, 1] * (1 + hbr_m / sigma_m[:, 1]) + hbr_m * (miss_m / sigma_m**2).sum(axis=1)
    pc = np.where(is_negligible, 0, np.nan)
    lower = -np.inf
    for upper, nodes, weights in _RULES:
        if (rows := (steepness > lower) & (steepness <= upper) & ~is_negligible).any():
            pc[rows] = _integrate(miss_m[rows], sigma_m[rows], hbr_m[rows, None], nodes, weights)
        lower = upper
    return np.clip(pc, 0, 1)


def sigmas_for(pc: float) -> float:
    """Give the distance beyond which a normal density holds only this much."""
    return max(-ndtri(pc), 1)


def _integrate(miss_m: Floats, sigma_m: Floats, hbr_m: Floats, nodes: Floats, weights: Floats) -> Floats:
    """Sum chords along the major axis, each exact by the normal CDF. An angle places them, to smooth the rim."""
    miss_major, miss_minor, sigma_major, sigma_minor = miss_m[:, :1], miss_m[:, 1:], sigma_m[:, :1], sigma_m[:, 1:]
    centre, reach = np.minimum(miss_minor, hbr_m), _WINDOW_SIGMAS * sigma_minor
    first, last = (np.arcsin(np.clip((centre + side * reach) / hbr_m, -1, 1)) for side in (-1, 1))
    angle = (first + last) / 2 + (last - first) / 2 * nodes
    half_chord = hbr_m * np.cos(angle)
    along = ndtr((half_chord - miss_major) / sigma_major) - ndtr((-half_chord - miss_major) / sigma_major)
    across = np.exp(-0.5 * ((hbr_m * np.sin(angle) - miss_minor) / sigma_minor) ** 2)
    return (
        (along * across * half_chord * weights).sum(axis=1) * ((last - first) / sigma_minor)[:, 0] / np.sqrt(8 * np.pi)
    )


def maximum_probability(miss_m: Floats, sigma_m: Floats, hbr_m: Floats) -> tuple[Floats, Floats]:
    """Give the highest Pc over factors on the covariance, and that factor, by a golden-section search."""

    def pc_at(log_scaling: Floats, rows: Indices) -> Floats:
        return collision_probability(miss_m[rows], sigma_m[rows] * np.exp(log_scaling / 2)[:, None], hbr_m[rows])

    # At the peak the factor is half the mean squared Mahalanobis distance over the disc, so its rim bounds it.
    distance, disc = np.hypot(*(miss_m / sigma_m).T), hbr_m / sigma_m[:, 1]
    farthest = distance + disc
    gap_m = np.maximum(np.hypot(*miss_m.T) - hbr_m, _MIN_GAP_RADII * hbr_m)
    nearest = np.maximum(distance - disc, gap_m / sigma_m[:, 0])
    low, high = np.log(nearest**2 / 2), np.log(farthest**2 / 2)

    best = low + _GOLDEN * (high - low)
    best_pc = pc_at(best, np.arange(len(best)))
    for _ in range(_SEARCH_STEPS):
        # The bounds start close together when the disc is small, and most rows need few steps.
        rows = np.flatnonzero(high - low > _SEARCH_TOLERANCE)
        if not len(rows):
            break
        held, trial = best[rows], (low + high - best)[rows]
        trial_pc = pc_at(trial, rows)
        # Where both have underflowed to zero, the peak lies at the wider covariance.
        improves = (trial_pc > best_pc[rows]) | ((best_pc[rows] == 0) & (trial > held))
        best[rows], worse = np.where(improves, trial, held), np.where(improves, held, trial)
        best_pc[rows] = np.where(improves, trial_pc, best_pc[rows])
        is_below = worse < best[rows]
        low[rows[is_below]], high[rows[~is_below]] = worse[is_below], worse[~is_below]
    return best_pc, np.exp(best)
