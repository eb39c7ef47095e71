"""Two-body motion in equinoctial elements, which have no singularity for a round or flat orbit.

Components come first and the batch last, so that each step is one operation on contiguous numbers. The six elements
are the mean motion (rad/s), the eccentricity vector (k, h), the tilt (p, q), and the mean longitude at time zero.
"""

import numpy as np

from cdmcore.arrays import Floats

EARTH_GM_M3_S2 = 3.986004418e14  # WGS 84
_KEPLER_STEPS = 30
_KEPLER_TOLERANCE_RAD = 1e-8  # Newton's method squares the error, so the step after this would be lost in rounding


def flat_elements(position_m: Floats, velocity_m_s: Floats) -> Floats:
    """Give the elements of an orbit in the x-y plane from its (x, y) state at time zero; NaN if it is unbound."""
    (x, y), (x_dot, y_dot) = position_m, velocity_m_s
    radius, momentum = np.hypot(x, y), x * y_dot - y * x_dot
    axis = 1 / (2 / radius - (x_dot**2 + y_dot**2) / EARTH_GM_M3_S2)
    mean_motion = np.sqrt(EARTH_GM_M3_S2 / axis**3)
    k = momentum * y_dot / EARTH_GM_M3_S2 - x / radius
    h = -momentum * x_dot / EARTH_GM_M3_S2 - y / radius
    roundness = np.sqrt(1 - h**2 - k**2)
    beta = 1 / (1 + roundness)
    anomaly = np.arctan2(
        h + ((1 - h**2 * beta) * y - h * k * beta * x) / (axis * roundness),
        k + ((1 - k**2 * beta) * x - h * k * beta * y) / (axis * roundness),
    )
    longitude = anomaly + h * np.cos(anomaly) - k * np.sin(anomaly)
    return np.array([mean_motion, k, h, np.zeros_like(k), np.zeros_like(k), longitude])


def period_s(elements: Floats) -> Floats:
    return 2 * np.pi / elements[0]


def motion_in_plane(elements: Floats, time_s: Floats | float) -> Floats:
    """Give position, velocity and acceleration, each as (x, y) in the orbit's own plane."""
    mean_motion, k, h, _, _, longitude = elements
    axis = np.cbrt(EARTH_GM_M3_S2 / mean_motion**2)
    beta = 1 / (1 + np.sqrt(1 - h**2 - k**2))
    cos, sin = _solve_kepler(longitude + mean_motion * time_s, k, h)
    xx, xy, yy = 1 - h**2 * beta, h * k * beta, 1 - k**2 * beta
    x, y = axis * (xx * cos + xy * sin - k), axis * (yy * sin + xy * cos - h)
    rate = mean_motion / (1 - h * sin - k * cos)
    speed, pull = axis * rate, -rate * rate * rate / mean_motion
    return np.array([[x, y], [speed * (xy * cos - xx * sin), speed * (yy * cos - xy * sin)], [pull * x, pull * y]])


def burn_change(elements: Floats, time_s: Floats, dv_m_s: Floats) -> Floats:
    """Give the change in the elements from an instant burn along the velocity."""
    position_m, velocity_m_s, _ = motion_in_plane(elements, time_s)
    after_m_s = velocity_m_s * (1 + dv_m_s / np.hypot(*velocity_m_s))
    # Both are taken at the burn, where the longitudes differ by far less than a turn.
    change = flat_elements(position_m, after_m_s) - flat_elements(position_m, velocity_m_s)
    change[5] = (change[5] + np.pi) % (2 * np.pi) - np.pi - change[0] * time_s
    return change


def state_and_jacobian(elements: Floats, time_s: Floats | float, axes: Floats) -> tuple[Floats, Floats]:
    """Give the state (6, ...) and its derivatives by the elements (6, 6, ...).

    The rows of `axes` are the directions that the elements are measured from, in the frame of the result. The
    derivatives are the closed forms of Broucke and Cefola (1972).
    """
    mean_motion, k, h, p, q, _ = elements
    motion = motion_in_plane(elements, time_s)
    state, change = motion[:2], motion[1:] / mean_motion  # each is (position or velocity, x or y, ...)
    axis, roundness = np.cbrt(EARTH_GM_M3_S2 / mean_motion**2), np.sqrt(1 - h**2 - k**2)
    turned = np.stack([state[:, 1], -state[:, 0]], axis=1)
    tilt = 2 / (1 + p**2 + q**2)

    partial = np.zeros((2, 3, 7, *k.shape))  # by each element, and then the state itself
    partial[:, :2, 0] = change * time_s
    partial[0, :2, 0] -= state[0] * (2 / 3 / mean_motion)
    partial[1, :2, 0] += state[1] * (1 / 3 / mean_motion)
    for column, factor in ((1, h), (2, -k)):
        partial[:, :2, column] = change * (factor / (1 + roundness))
        speed, pull = change[:, column - 1] / (axis * roundness)
        partial[:, :2, column] += turned * speed
        partial[1, :2, column] += turned[0] * pull
        partial[0, column - 1, column] -= axis
    partial[:, :2, 3], partial[:, 2, 3] = turned * (tilt * q), state[:, 0] * -tilt
    partial[:, :2, 4], partial[:, 2, 4] = turned * (tilt * -p), state[:, 1] * tilt
    partial[:, :2, 5], partial[:, :2, 6] = change, state

    pp, pq, qq, tilt_p, tilt_q = tilt * p * p, tilt * p * q, tilt * q * q, tilt * p, tilt * q
    plane = np.array([[1 - pp, pq, -tilt_p], [pq, 1 - qq, tilt_q], [tilt_p, -tilt_q, tilt - 1]])
    plane = np.einsum("ij...,jk...->ik...", plane, axes)
    rotated = np.einsum("ik...,sie...->ske...", plane, partial).reshape(6, 7, *k.shape)
    return rotated[:, 6], rotated[:, :6]


def _solve_kepler(longitude: Floats, k: Floats, h: Floats) -> tuple[Floats, Floats]:
    """Give the cosine and sine of the eccentric longitude, by Newton's method."""
    cos, sin = np.cos(longitude), np.sin(longitude)
    # This start is within the eccentricity squared of the answer, and Newton's method converges from it at any.
    ahead = (k * sin - h * cos) / np.sqrt(1 - 2 * (k * cos + h * sin) + k**2 + h**2)
    for _ in range(_KEPLER_STEPS):
        cos, sin = np.cos(longitude + ahead), np.sin(longitude + ahead)
        step = (k * sin - h * cos - ahead) / (1 - h * sin - k * cos)
        if not (np.abs(step) > _KEPLER_TOLERANCE_RAD).any():
            break
        ahead = ahead + step
    return cos - sin * step, sin + cos * step
