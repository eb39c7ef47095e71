"""Orbits by numerical integration, which share no code with cdmcore's closed forms and so can check them."""

import numpy as np
from scipy.integrate import solve_ivp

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
