"""The expected number of entries into the hard-body sphere in a span of time (Coppola 2012; Hall 2021)."""

import numpy as np

from cdmcore.arrays import Floats, Indices
from cdmcore.risk.entry_rate import entry_rate
from cdmcore.risk.orbit_pairs import OrbitPairs, find_meeting, length
from cdmcore.risk.probability import LEAST_PC, sigmas_for

_FIRST_CELLS_PER_ORBIT = 64
_PARTS = 5
_GENERATIONS = 12
_ROUNDS = 8
_FARTHEST_SIGMAS = 12.0  # a Pc under 1e-31
_MARGIN_SIGMAS = 5.0  # added in quadrature to the nearest miss, it leaves out rates under 4e-6 of the peak
_PAIRS_AT_ONCE = 128


def expected_entries(pairs: OrbitPairs, start_s: Floats, end_s: Floats, least_pc: float = LEAST_PC) -> Floats:
    """Integrate the rate of entry over time. The result is NaN where no meeting place is found at any time."""
    entries = np.empty(len(pairs))
    for first in range(0, len(pairs), _PAIRS_AT_ONCE):
        rows = np.arange(first, min(first + _PAIRS_AT_ONCE, len(pairs)))
        entries[rows] = _integrate(pairs[rows], start_s[rows], end_s[rows], farthest_sigmas(least_pc))
    return entries


def farthest_sigmas(least_pc: float) -> float:
    """Give the miss beyond which a long pass adds nothing. It has a margin, as many instants add up."""
    return min(sigmas_for(least_pc) + 1, _FARTHEST_SIGMAS)


def _integrate(pairs: OrbitPairs, start_s: Floats, end_s: Floats, farthest: float) -> Floats:
    """Cut the span into cells, and go on cutting those that may matter until each is crossed in under a sigma."""
    pair: Indices = np.arange(len(pairs))
    offsets: Floats = np.zeros((6, 2, len(pairs)))
    time_s, width_s, nearest = (start_s + end_s) / 2, end_s - start_s, np.full(len(pairs), np.inf)
    parts = np.ceil(np.maximum(width_s / pairs.period_s, 0.5) * _FIRST_CELLS_PER_ORBIT).astype(int) | 1
    finished = []
    for generation in range(_GENERATIONS):
        place = np.arange(parts.sum()) - np.repeat(parts.cumsum() - (parts + 1) / 2, parts)  # from the middle part
        pair, width_s, offsets = pair.repeat(parts), (width_s / parts).repeat(parts), offsets.repeat(parts, axis=-1)
        time_s = time_s.repeat(parts) + place * width_s
        meeting = find_meeting(pairs[pair], time_s, _ROUNDS, offsets)

        hbr_m = pairs.hbr_m[pair]
        gap = np.maximum(meeting.distance - hbr_m * meeting.slope_per_m, 0)  # the sphere is no nearer than this
        reached = meeting.distance * np.fmax(1 - hbr_m / length(meeting.miss_m), 0)  # and no farther than this
        np.minimum.at(nearest, pair[meeting.converged], reached[meeting.converged])
        # The miss changes with the relative speed, and also as the orbits bend, which shows between neighbours.
        steps = np.where(np.diff(place) > 0, np.abs(np.diff(meeting.distance)), 0)
        span = np.fmax(width_s * meeting.sigmas_per_s, np.fmax(np.append(steps, 0), np.append(0, steps)) / 2)
        matters = gap - span < np.minimum(np.hypot(nearest[pair], _MARGIN_SIGMAS), farthest)
        is_cut = matters & (span > 1) & (generation < _GENERATIONS - 1)
        is_done = matters & ~is_cut
        finished.append([each[..., is_done] for each in (pair, time_s, width_s, meeting.offsets, gap)])
        pair, time_s, width_s, offsets = pair[is_cut], time_s[is_cut], width_s[is_cut], meeting.offsets[..., is_cut]
        parts = np.full(len(pair), _PARTS)
        if not len(pair):
            break

    *cells, gap = (np.concatenate(each, axis=-1) for each in zip(*finished, strict=True))
    pair, time_s, width_s, offsets = (each[..., gap < np.hypot(nearest[cells[0]], _MARGIN_SIGMAS)] for each in cells)
    rate = entry_rate(*pairs[pair].linearised(time_s, offsets), pairs.hbr_m[pair])
    return np.where(np.isfinite(nearest), np.bincount(pair, np.nan_to_num(rate) * width_s, len(pairs)), np.nan)
