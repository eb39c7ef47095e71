"""Orbits by numerical integration, which share no code with cdmcore's closed forms and so can check them."""

from datetime import timedelta

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

GM = 3.986004418e14
J2, EQUATOR_RADIUS_M = 1.08262668e-3, 6_378_137.0


def rates(states, j2=0.0):
    """States are shaped (6, ...)."""
    position = states[:3]
    radius = np.linalg.norm(position, axis=0)
    pull = -GM * position / radius**3
    if j2:
        latitude = 5 * (position[2] / radius) ** 2
        pull = pull * (
            1 + 1.5 * j2 * (EQUATOR_RADIUS_M / radius) ** 2 * np.array([1 - latitude, 1 - latitude, 3 - latitude])
        )
    return np.concatenate([states[3:], pull])


def fly(states, start_s, end_s, j2=0.0):
    """Give the states as a function of the time between the two."""
    shape = np.shape(states)

    def flat_rates(_, flat):
        return rates(flat.reshape(shape), j2).ravel()

    path = solve_ivp(flat_rates, (start_s, end_s), np.ravel(states), "DOP853", dense_output=True, rtol=3e-13, atol=1e-9)
    return lambda time_s: path.sol(time_s).reshape(*shape, *np.shape(time_s))


def rtn(state):
    radial, normal = state[:3], np.cross(state[:3], state[3:])
    axes = np.array([radial, np.cross(normal, radial), normal])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def state_of(body):
    state = np.array([*body.position_km, *body.velocity_km_s]) * 1e3
    if body.frame.startswith("ITRF"):
        state[3:] += np.cross([0, 0, 7.292115146706979e-5], state[:3])
    return state


def inertial_covariance(body):
    lower = np.zeros((6, 6))
    lower[np.tril_indices(6)] = [*body.covariance_m2, *body.velocity_covariance]
    rotation = np.kron(np.eye(2), rtn(state_of(body)))
    return rotation.T @ (lower + np.tril(lower, -1).T) @ rotation


def burned(cdm, burn_s, dv_m_s, burn_error=0.0, j2=0.0):
    """Give the CDM that a provider would send after a burn of object 1, `burn_s` from TCA.

    Each object flies with twelve neighbours, whose paths carry its covariance. Two more carry the burn's error.
    """
    within_s = min(2800, -burn_s)
    steps = np.array([1, 1, 1, 1e-3, 1e-3, 1e-3])
    neighbours = np.hstack([np.zeros((6, 1)), np.diag(steps), -np.diag(steps), np.zeros((6, 2))])
    ours, other = (state_of(body)[:, None] + neighbours for body in (cdm.object1, cdm.object2))
    ours = fly(ours, 0, burn_s, j2)(burn_s)
    ours[3:] *= 1 + (dv_m_s + np.array([0] * 13 + [1e-5, -1e-5])) / np.linalg.norm(ours[3:], axis=0)
    paths = fly(ours, burn_s, within_s, j2), fly(fly(other, 0, -within_s, j2)(-within_s), -within_s, within_s, j2)

    def closing(time_s):
        relative = (paths[1](time_s) - paths[0](time_s))[:, 0]
        return (relative[:3] * relative[3:]).sum(axis=0)

    downhill_s = -np.sign(closing(0)) * np.linspace(0, within_s, 300)
    tca_s = brentq(closing, 0, downhill_s[closing(downhill_s) * closing(0) < 0][0], xtol=1e-9)

    def moved(body, states):
        transition = (states[:, 1:7] - states[:, 7:13]) / (2 * steps)
        error = burn_error * dv_m_s * (states[:, 13] - states[:, 14]) / 2e-5
        covariance = transition @ inertial_covariance(body) @ transition.T + np.outer(error, error)
        rotation = np.kron(np.eye(2), rtn(states[:, 0]))
        terms = (rotation @ covariance @ rotation.T)[np.tril_indices(6)].tolist()
        state = {"position_km": tuple(states[:3, 0] / 1e3), "velocity_km_s": tuple(states[3:, 0] / 1e3)}
        covariances = {"covariance_m2": tuple(terms[:6]), "velocity_covariance": tuple(terms[6:])}
        return body.model_copy(update={"frame": "EME2000", **state, **covariances})

    objects = {"object1": moved(cdm.object1, paths[0](tca_s)), "object2": moved(cdm.object2, paths[1](tca_s))}
    unstated = dict.fromkeys(("pc", "miss_distance_m", "relative_speed_m_s", "relative_position_m"))
    return cdm.model_copy(update={"tca": cdm.tca + timedelta(seconds=tca_s), **objects, **unstated})
