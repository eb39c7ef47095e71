"""Builds each object's 6x6 covariance from a message's terms, repairing it and noting what was wrong with it."""

from dataclasses import dataclass

import numpy as np

from cdmcore.arrays import Floats, Mask
from cdmcore.orbits.elements import EARTH_GM_M3_S2
from cdmcore.risk.states import States

BROKEN_SHARE = 0.01  # of the largest eigenvalue: a negative one of this size is no rounding error
# A velocity error is almost wholly fixed by the position error. The rest is what matters, and rounding loses it.
ROUNDED_DIGITS = 6
LOST_IN_ROUNDING = 0.01  # as a share of the velocity's variance
_NO_VARIANCE_SHARE = 1e-14

_ROW, _COLUMN = np.tril_indices(6)
_SYMMETRIC = np.zeros((6, 6), int)  # where each term of a CDM's lower triangle goes
_SYMMETRIC[_ROW, _COLUMN] = _SYMMETRIC[_COLUMN, _ROW] = range(len(_ROW))


@dataclass(frozen=True)
class Covariances:
    """Arrays shaped (CDM, object, ...), in each object's own RTN axes."""

    matrix: Floats
    negative_part_m2: Floats  # what the repair added to the position covariance
    is_repaired: Mask  # the position covariance was not positive definite
    is_broken: Mask
    has_sound_velocity: Mask  # the velocity terms are there, precise enough, and consistent

    @property
    def position_m2(self) -> Floats:
        return self.matrix[..., :3, :3]


@np.errstate(all="ignore")  # what is unknown runs through as NaN
def repaired_covariances(states: States) -> Covariances:
    """Raise negative eigenvalues to zero: the position's first, so that the velocity terms never change the 2D Pc."""
    stated = states.covariance[..., _SYMMETRIC]
    position, velocity_terms = stated[..., :3, :3], states.covariance[..., 6:]
    variances, axes = eigen(position)
    negative_part = _from_eigen(np.maximum(-variances, 0), axes)
    is_zero = (position == 0).all(axis=(-2, -1))

    # The velocity error is `gain` times the position error, plus an independent rest.
    is_spread = variances > _NO_VARIANCE_SHARE * variances[..., 2:]
    gain = stated[..., 3:, :3] @ _from_eigen(np.where(is_spread, 1 / variances, 0), axes)
    velocity_sigma = sigmas(stated[..., 3:, 3:])
    velocity_sigma[velocity_sigma == 0] = 1
    scale = velocity_sigma[..., None] * velocity_sigma[..., None, :]
    rest_shares, rest_axes = eigen((stated[..., 3:, 3:] - gain @ stated[..., :3, 3:]) / scale)
    rest = _from_eigen(np.maximum(rest_shares, 0), rest_axes) * scale

    # Without velocity terms, an along-track error is taken as a delay on the same orbit.
    is_missing = ~np.isfinite(velocity_terms).all(axis=-1) | (velocity_terms == 0).all(axis=-1)
    gain[is_missing], rest[is_missing] = 0, 0
    position_m, velocity_m_s = states.position_m[is_missing], states.velocity_m_s[is_missing]
    momentum = np.linalg.norm(np.cross(position_m, velocity_m_s), axis=-1)
    gain[is_missing, 0, 1] = -EARTH_GM_M3_S2 / (np.linalg.norm(position_m, axis=-1) * momentum)

    position = position + negative_part
    cross = gain @ position
    least_share = np.where(_are_rounded(velocity_terms), LOST_IN_ROUNDING, -BROKEN_SHARE)
    return Covariances(
        matrix=np.block([[position, cross.mT], [cross, cross @ gain.mT + rest]]),
        negative_part_m2=negative_part,
        is_repaired=(variances[..., 0] <= 0) & ~is_zero,
        is_broken=-variances[..., 0] > BROKEN_SHARE * np.maximum(variances[..., 2], 0),
        has_sound_velocity=is_zero | (~is_missing & (rest_shares[..., 0] >= least_share)),
    )


def lower_triangle(matrices: Floats) -> Floats:
    return matrices[..., _ROW, _COLUMN]


def sigmas(covariance: Floats) -> Floats:
    return np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0))


def eigen(matrices: Floats) -> tuple[Floats, Floats]:
    """Give eigenvalues, least first, and eigenvectors. One NaN would make LAPACK fail the whole batch."""
    known = np.isfinite(matrices).all(axis=(-2, -1))
    values, vectors = np.full(matrices.shape[:-1], np.nan), np.full(matrices.shape, np.nan)
    values[known], vectors[known] = np.linalg.eigh(matrices[known])
    return values, vectors


def _from_eigen(values: Floats, vectors: Floats) -> Floats:
    return (vectors * values[..., None, :]) @ vectors.mT


def _are_rounded(terms: Floats) -> Mask:
    last_digit = 10 ** (np.floor(np.log10(np.abs(terms))) + 1 - ROUNDED_DIGITS)
    return ~(np.abs(terms / last_digit - np.round(terms / last_digit)) > 1e-6).any(axis=-1)
