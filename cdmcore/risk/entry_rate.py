"""How often a normally distributed relative state enters the hard-body sphere, at one instant."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr

from cdmcore.arrays import Floats, Indices
from cdmcore.orbits.frames import axes_around
from cdmcore.risk.covariance import eigen
from cdmcore.risk.encounter import MIN_SIGMA_M
from cdmcore.risk.orbit_pairs import whitening

_NODES_AT_ONCE = 4000  # more would not fit in the processor's cache
_THIN_NODES, _THIN_WEIGHTS = leggauss(24)
_THIN_REACH_SIGMAS = 5.0
_EVEN_FLOW_SHARE = 0.1  # how much the velocity may vary over the sphere for the even rules to hold


def _even_rule(rings: int, spokes: int) -> tuple[Floats, Floats]:
    """Give nodes over the whole sphere. Each hemisphere has its own rings, as the inward speed has a kink between."""
    nodes, weights = leggauss(rings)
    height = np.repeat([(nodes + 1) / 2, -(nodes + 1) / 2], spokes)
    angle, ring = np.arange(len(height)) * 2 * np.pi / spokes, np.sqrt(1 - height**2)
    directions = np.array([height, ring * np.cos(angle), ring * np.sin(angle)])
    return directions, np.repeat([weights, weights], spokes) * np.pi / spokes


# Each with the greatest steepness at which it is used: how much the density's logarithm can change over the sphere.
_EVEN_RULES = [(limit, *_even_rule(rings, spokes)) for limit, rings, spokes in ((2, 3, 5), (8, 4, 9), (30, 7, 15))]


@dataclass(frozen=True)
class _Flow:
    """The density and the velocity on the sphere, as functions of a unit vector. The batch is the first axis."""

    miss: Floats  # in sigmas
    radius: Floats  # turns the unit vector into sigmas
    velocity_m_s: Floats  # at the centre
    shear_m_s: Floats  # turns the unit vector into the change from that velocity
    scatter_m2_s2: Floats  # the velocity's covariance at any given place

    def inward(self, rows: Indices, directions: Floats, weights: Floats) -> Floats:
        """Sum the unscaled density times the mean inward speed, over nodes shaped (row, axis, node)."""
        offset = self.radius[rows] @ directions - self.miss[rows, :, None]
        mean = -_dot(directions, self.velocity_m_s[rows, :, None] + self.shear_m_s[rows] @ directions)
        sigma = np.sqrt(np.maximum(_dot(directions, self.scatter_m2_s2[rows] @ directions), 1e-24))
        speed, ratio = np.maximum(mean, 0), np.abs(mean) / sigma
        may_turn = ratio < 6  # elsewhere the scatter can't change whether the object goes in or out
        ratio = ratio[may_turn]
        speed[may_turn] += sigma[may_turn] * (np.exp(-0.5 * ratio**2) / np.sqrt(2 * np.pi) - ratio * ndtr(-ratio))
        return (np.exp(np.maximum(-0.5 * _dot(offset, offset), -300)) * speed * weights).sum(axis=1)


def entry_rate(mean: Floats, covariance: Floats, hbr_m: Floats) -> Floats:
    """Give entries a second, from relative states (6, cell) and their covariances (6, 6, cell)."""
    whiten, mean, covariance = whitening(covariance[:3, :3]).transpose(2, 0, 1), mean.T, covariance.transpose(2, 0, 1)
    coupling = covariance[:, 3:, :3] @ whiten.mT  # the velocity error that goes with a sigma of position error
    miss, radius = np.matvec(whiten, mean[:, :3]), whiten * hbr_m[:, None, None]
    velocity_m_s, shear_m_s = mean[:, 3:] - np.matvec(coupling, miss), coupling @ radius
    flow = _Flow(miss, radius, velocity_m_s, shear_m_s, covariance[:, 3:, 3:] - coupling @ coupling.mT)

    steepness = (radius**2).sum(axis=(1, 2)) + np.linalg.norm(np.vecmat(miss, radius), axis=1)
    is_even = np.linalg.norm(shear_m_s + shear_m_s.mT, axis=(1, 2)) < _EVEN_FLOW_SHARE * np.linalg.norm(
        velocity_m_s, axis=1
    )
    inward, is_left = np.empty(len(hbr_m)), np.ones(len(hbr_m), bool)
    axes = axes_around(velocity_m_s).mT
    for limit, directions, weights in _EVEN_RULES:
        fits = is_left & is_even & (steepness < limit)
        for rows in _in_parts(np.flatnonzero(fits), len(weights)):
            inward[rows] = flow.inward(rows, axes[rows] @ directions, weights)
        is_left &= ~fits
    for rows in _in_parts(np.flatnonzero(is_left), len(_THIN_NODES) ** 2):
        inward[rows] = flow.inward(rows, *_thin_rule(mean[rows, :3], covariance[rows, :3, :3], hbr_m[rows]))
    return inward * hbr_m**2 * np.diagonal(whiten, axis1=1, axis2=2).prod(axis=1) / (2 * np.pi) ** 1.5


def _thin_rule(miss_m: Floats, covariance_m2: Floats, hbr_m: Floats) -> tuple[Floats, Floats]:
    """Give nodes for a thin density, placed only on the part of the sphere that it touches."""
    variances, axes = eigen(covariance_m2)
    centre = np.vecmat(miss_m, axes) / hbr_m[:, None]
    reach = _THIN_REACH_SIGMAS * np.sqrt(np.maximum(variances, MIN_SIGMA_M**2)) / hbr_m[:, None]

    def angles(centre: Floats, reach: Floats) -> tuple[Floats, Floats]:
        first, last = (np.arcsin((centre.clip(-1, 1) + side * reach).clip(-1, 1))[..., None] for side in (-1, 1))
        return (first + last) / 2 + (last - first) / 2 * _THIN_NODES, (last - first) / 2 * _THIN_WEIGHTS

    latitude, latitude_weights = angles(centre[:, 0], reach[:, 0])
    ring = np.cos(latitude)
    longitude, longitude_weights = angles(centre[:, 1:2] / ring, reach[:, 1:2] / ring)
    sin = np.sin(longitude)
    x = np.broadcast_to(np.sin(latitude)[..., None], longitude.shape)
    y, z = ring[..., None] * sin, ring[..., None] * np.sqrt(1 - sin**2)
    directions = np.stack([x, x, y, y, z, -z], axis=1).reshape(len(hbr_m), 3, -1)
    weights = ((ring * latitude_weights)[..., None] * longitude_weights).reshape(len(hbr_m), -1)
    return axes @ directions, np.tile(weights, 2)


def _in_parts(rows: Indices, nodes: int) -> list[Indices]:
    size = _NODES_AT_ONCE // nodes
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("cin,cin->cn", first, second)
