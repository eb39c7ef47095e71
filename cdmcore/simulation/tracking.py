"""One conjunction as tracking sees it: when updates come, how the uncertainty shrinks, and how the miss wanders.

The spreads are chosen to resemble ESA's events of 2015 to 2019. They say nothing of how often real ones surprise.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cdmcore.arrays import Floats
from cdmcore.orbits.elements import EARTH_GM_M3_S2

UPDATE_EVERY_DAYS = 1 / 3  # screening runs three times a day, for a week ahead
SCREENING_DAYS = 7.0
FORECAST_DAYS = 2.0
RADIAL_ALONG_CORRELATION = -0.3  # an object that is lower than we think is also ahead
SLOW_CROSSING_SHARE = 0.004  # narrows the angle between the two orbits, for a pass at under 95 m/s
_FIT_AGE_DAYS = 0.7
_ENERGY_ERROR_SHARE = 0.02  # tracking fixes an orbit's period far better than its shape


class Fate(Enum):
    ORDINARY = auto()  # a miss drawn from the screening volume, which is seldom close
    HIGH = auto()  # a close miss, seen as such throughout
    SURPRISE = auto()  # a close miss, which a biased orbit hides until the last two days


@dataclass(frozen=True)
class Track:
    """A row for each update. Vectors are in our satellite's RTN frame, and the covariance in the other object's."""

    days_to_tca: Floats
    tca_shift_s: Floats
    miss_m: Floats
    other_velocity_m_s: Floats
    other_covariance_m2: Floats


def simulate_track(random: np.random.Generator, fate: Fate, orbital_speed_m_s: float, is_slow: bool) -> Track:
    days_to_tca = _update_times(random, fate)
    narrowing = SLOW_CROSSING_SHARE if is_slow else 1
    crossing_rad = narrowing * random.choice([-1, 1]) * (0.02 + (np.pi - 0.03) * random.beta(1.3, 0.9))
    cos, sin = np.cos(crossing_rad), np.sin(crossing_rad)
    other_axes = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    other_velocity_m_s = orbital_speed_m_s * random.normal(1, 0.003 * narrowing) * other_axes[1]
    relative_m_s = other_velocity_m_s - [0, orbital_speed_m_s, 0]
    along = relative_m_s / np.linalg.norm(relative_m_s)

    sigma_m = _sigmas(random, fate, days_to_tca)
    errors_m = _errors(random, sigma_m)
    if fate is Fate.ORDINARY:
        radial_m = random.choice([-1, 1]) * (2 * sigma_m[-1, 0] + random.gamma(1.6, 240))
        sideways_m = random.normal(0, 24_000) * random.choice([0.15, 1], p=[0.2, 0.8])
    else:
        radial_m, sideways_m = random.normal(0, 0.7, 2) * sigma_m[-1, [0, 2]]
        errors_m *= 0.5
    if fate is Fate.SURPRISE:
        is_hidden = days_to_tca > random.uniform(0.7, FORECAST_DAYS)
        errors_m[is_hidden, 0] = random.choice([-1, 1]) * random.uniform(2.9, 4) * sigma_m[is_hidden, 0]

    offset_m = np.array([radial_m, -sideways_m * along[2], sideways_m * along[1]]) + errors_m @ other_axes
    ahead_m = offset_m @ along
    correlation = np.eye(3)
    correlation[0, 1] = correlation[1, 0] = RADIAL_ALONG_CORRELATION
    return Track(
        days_to_tca=days_to_tca,
        tca_shift_s=-ahead_m / np.linalg.norm(relative_m_s),
        miss_m=offset_m - ahead_m[:, None] * along,
        other_velocity_m_s=other_velocity_m_s,
        other_covariance_m2=sigma_m[:, :, None] * correlation * sigma_m[:, None, :],
    )


def whole_covariance(position_m2: Floats, radius_m: float, speed_m_s: float, days_to_tca: Floats) -> Floats:
    """Add the velocity errors that go with these position errors on a nearly round orbit, giving 6x6 matrices."""
    rate = EARTH_GM_M3_S2 / (radius_m**2 * speed_m_s)
    gain = np.zeros_like(position_m2)
    gain[:, 0, 1] = -rate  # an object that is ahead has turned further
    gain[:, 1, 0] = -rate  # one that is higher is slower
    gain[:, 1, 1] = -1 / (3 * 86_400 * (days_to_tca + _FIT_AGE_DAYS))  # it got ahead by drifting since it was tracked
    # Radial and cross-track errors swing once an orbit, so each has a rate of its own.
    swing = rate**2 * position_m2 * np.eye(3) * [1, 0, 1]
    swing[:, 1, 1] = (_ENERGY_ERROR_SHARE * rate) ** 2 * position_m2[:, 0, 0]
    cross = gain @ position_m2
    return np.block([[position_m2, cross.mT], [cross, cross @ gain.mT + swing]])


def _update_times(random: np.random.Generator, fate: Fate) -> Floats:
    """Some objects enter the screening volume late, and some distant ones leave it early."""
    first = random.uniform(6.5, SCREENING_DAYS) if random.random() < 0.65 else random.uniform(2.4, 6.5)
    leaves_early = fate is Fate.ORDINARY and random.random() < 0.25
    last = random.uniform(1, first) if leaves_early else 0.02
    gaps = UPDATE_EVERY_DAYS * random.uniform(0.7, 1.2, 32) * random.choice([1, 2], 32, p=[0.92, 0.08])
    gaps[0] = 0
    days = first - np.cumsum(gaps)
    return days[days >= last]


def _sigmas(random: np.random.Generator, fate: Fate, days_to_tca: Floats) -> Floats:
    """Drag makes the along-track error grow fastest with the time left to predict over."""
    poorness = np.exp(np.clip(random.normal(0.4, 1), -2.5, 2.4) if fate is Fate.ORDINARY else random.normal(0.9, 0.4))
    at_forecast_m = np.array([75, 1500, 45]) * poorness ** np.array([1, 1.2, 0.8]) * random.lognormal(0, 0.25, 3)
    growth = (days_to_tca[:, None] + _FIT_AGE_DAYS) / (FORECAST_DAYS + _FIT_AGE_DAYS)
    return at_forecast_m * growth ** np.array([0.6, 1.3, 0.3])


def _errors(random: np.random.Generator, sigma_m: Floats) -> Floats:
    """Each update removes an independent part of the error, so what is left has just the stated covariance."""
    removed_m = np.sqrt(-np.diff(sigma_m**2, axis=0, append=0))
    draws = random.normal(size=sigma_m.shape)
    draws[:, 0] = RADIAL_ALONG_CORRELATION * draws[:, 1] + np.sqrt(1 - RADIAL_ALONG_CORRELATION**2) * draws[:, 0]
    return np.cumsum((removed_m * draws)[::-1], axis=0)[::-1]
