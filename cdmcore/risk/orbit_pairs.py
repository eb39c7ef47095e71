"""Two objects whose errors are normal in orbital elements, and the place where they would most likely meet.

An error of tens of kilometres along the track follows the curve of the orbit, which no Cartesian covariance can. So
the motion is made linear about the likeliest meeting place, and not about the nominal states (Hall 2021).
As in `cdmcore.orbits.elements`, the batch is the last axis. Times are in seconds from the message's TCA.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cdmcore.arrays import Floats, Indices, Mask
from cdmcore.orbits.elements import EARTH_GM_M3_S2, flat_elements, motion_in_plane, period_s, state_and_jacobian
from cdmcore.orbits.frames import rtn_axes
from cdmcore.risk.encounter import MIN_SIGMA_M
from cdmcore.risk.states import States

_ROUNDING_SHARE = 1e-15
ROWS_AT_ONCE = 768  # more would not fit in the processor's cache


@dataclass(frozen=True)
class OrbitPairs:
    """Arrays shaped (..., object, pair). Each object's elements are measured from its own RTN axes at TCA."""

    elements: Floats
    covariance: Floats  # of the elements
    axes: Floats  # in our satellite's RTN axes. Ours are negated, so that a sum over objects is the relative state
    hbr_m: Floats
    turn_rate_rad_s: Floats  # of a circular orbit at our satellite's height

    def __len__(self) -> int:
        return len(self.hbr_m)

    def __getitem__(self, rows: Indices | Mask) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(getattr(self, each.name).take(rows, axis=-1) for each in fields(self)))

    @classmethod
    def at_tca(cls, states: States, covariance_rtn: Floats, hbr_m: Floats) -> Self:
        axes = rtn_axes(states.position_m, states.velocity_m_s)
        position_m, velocity_m_s = (np.matvec(axes, each).T[:2] for each in (states.position_m, states.velocity_m_s))
        elements = flat_elements(position_m, velocity_m_s)
        jacobian = state_and_jacobian(elements, 0, np.eye(3)[..., None, None])[1].transpose(3, 2, 0, 1)
        is_orbit = np.isfinite(jacobian).all(axis=(2, 3)) & (np.abs(np.linalg.det(jacobian)) > 0)
        inverse = np.full(jacobian.shape, np.nan)
        inverse[is_orbit] = np.linalg.inv(jacobian[is_orbit])
        covariance = inverse @ covariance_rtn @ inverse.mT
        axes = axes @ axes[:, :1].mT * np.array([-1, 1])[:, None, None]
        covariance, axes = (np.ascontiguousarray(each.transpose(2, 3, 1, 0)) for each in (covariance, axes))
        return cls(elements, covariance, axes, hbr_m, np.sqrt(EARTH_GM_M3_S2 / position_m[0, 0] ** 3))

    @property
    def is_known(self) -> Mask:
        return np.isfinite(self.covariance.sum(axis=(0, 1, 2)))

    @property
    def period_s(self) -> Floats:
        """The shorter of the two."""
        return period_s(self.elements).min(axis=0)

    def relative_motion(self, time_s: Floats, rows: Indices) -> Floats:
        """Give the other object's nominal position, velocity and acceleration from ours, shaped (3, axis, row)."""
        motion = motion_in_plane(self.elements.take(rows, axis=-1), time_s)
        return np.einsum("sion,ikon->skn", motion, self.axes[:2].take(rows, axis=-1))

    def linearised(self, time_s: Floats, offsets: Floats, position_only: bool = False) -> tuple[Floats, Floats]:
        """Give the relative state and its covariance, as they look from the elements plus these offsets."""
        mean, jacobian = self.mean_and_jacobian(time_s, offsets)
        jacobian = jacobian[:3] if position_only else jacobian
        return mean, np.einsum("aion,ibon->abn", jacobian, np.einsum("ijon,bjon->ibon", self.covariance, jacobian))

    def mean_and_jacobian(self, time_s: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        state, jacobian = state_and_jacobian(self.elements + offsets, time_s, self.axes)
        return state.sum(axis=1) - np.einsum("aion,ion->an", jacobian, offsets), jacobian


@dataclass(frozen=True)
class Meeting:
    """The relative motion of each pair, made linear where the two would meet."""

    time_s: Floats
    offsets: Floats  # the likeliest errors of the elements that make them meet
    miss_m: Floats
    covariance_m2: Floats
    velocity_m_s: Floats  # relative, given that they meet
    distance: Floats  # the miss, in sigmas
    slope_per_m: Floats  # how fast that can fall with a move in the best direction
    sigmas_per_s: Floats  # the relative speed, in sigmas
    converged: Mask


def find_meeting(
    pairs: OrbitPairs, time_s: Floats, rounds: int, offsets: Floats | None = None, move_time: bool = False
) -> Meeting:
    """Find the likeliest way to meet at each time or, with `move_time`, the likeliest time too."""
    count = len(pairs)
    found = Meeting(
        time_s=time_s.copy(),
        offsets=np.zeros((6, 2, count)) if offsets is None else offsets.copy(),
        miss_m=np.empty((3, count)),
        covariance_m2=np.empty((3, 3, count)),
        velocity_m_s=np.empty((3, count)),
        distance=np.full(count, np.nan),
        slope_per_m=np.empty(count),
        sigmas_per_s=np.empty(count),
        converged=np.zeros(count, bool),
    )
    rows = np.arange(count)
    for number in range(rounds):
        for start in range(0, len(rows), ROWS_AT_ONCE):
            _improve(found, pairs, rows[start : start + ROWS_AT_ONCE], move_time, is_first=number == 0)
        rows = rows[~found.converged[rows] & np.isfinite(found.distance[rows])]
    return found


def _improve(found: Meeting, pairs: OrbitPairs, rows: Indices, move_time: bool, is_first: bool) -> None:
    pairs = pairs[rows]
    mean, jacobian = pairs.mean_and_jacobian(found.time_s[rows], found.offsets.take(rows, axis=-1))
    spread = np.einsum("ijon,bjon->ibon", pairs.covariance, jacobian[:3])
    covariance_m2 = np.einsum("aion,ibon->abn", jacobian[:3], spread)
    whiten = whitening(covariance_m2)
    miss_m = mean[:3]
    if move_time:
        velocity_m_s = mean[3:] if is_first else found.velocity_m_s[:, rows]
        heading = _times(whiten, velocity_m_s)
        step_s = -(heading * _times(whiten, miss_m)).sum(axis=0) / (heading**2).sum(axis=0)
        found.time_s[rows] += step_s
        miss_m = miss_m + velocity_m_s * step_s

    miss = _times(whiten, miss_m)
    pull = _times(whiten.swapaxes(0, 1), miss)
    offsets = -np.einsum("ibon,bn->ion", spread, pull)
    velocity_m_s = mean[3:] + np.einsum("aion,ion->an", jacobian[3:], offsets)
    distance = length(miss)
    found.converged[rows] = np.abs(distance**2 - found.distance[rows] ** 2) < 0.001 * (1 + distance**2 / 10)
    found.offsets[..., rows], found.miss_m[:, rows], found.covariance_m2[..., rows] = offsets, miss_m, covariance_m2
    found.velocity_m_s[:, rows], found.distance[rows] = velocity_m_s, distance
    found.slope_per_m[rows] = length(pull) / np.maximum(distance, np.finfo(float).tiny)
    found.sigmas_per_s[rows] = length(_times(whiten, velocity_m_s))


def whitening(covariance_m2: Floats) -> Floats:
    """Give the inverse of the Cholesky factor, which turns metres into sigmas. LAPACK is far slower on 3x3."""
    floor = MIN_SIGMA_M**2 + _ROUNDING_SHARE * np.trace(covariance_m2)
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = covariance_m2
    a = 1 / np.sqrt(xx + floor)
    yx, zx = xy * a, xz * a
    b = 1 / np.sqrt(np.maximum(yy + floor - yx**2, floor))
    zy = (yz - zx * yx) * b
    c = 1 / np.sqrt(np.maximum(zz + floor - zx**2 - zy**2, floor))
    zero = np.zeros_like(a)
    return np.array([[a, zero, zero], [-yx * a * b, b, zero], [(zy * yx * b - zx) * a * c, -zy * b * c, c]])


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("ij...,j...->i...", matrices, vectors)


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))
