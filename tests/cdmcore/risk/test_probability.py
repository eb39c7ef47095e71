import numpy as np
import pytest
from scipy.integrate import dblquad
from scipy.stats import ncx2

from cdmcore.risk.probability import collision_probability, maximum_probability

PC_TOLERANCE = 1e-6


def test_a_round_covariance_gives_the_noncentral_chi_square_at_any_size():
    random = np.random.default_rng(1)
    sigma_m = 10 ** random.uniform(-2, 5, 3000)
    distance_m = np.abs(10 + sigma_m * random.uniform(-9, 9, 3000))
    angle = random.uniform(0, 2 * np.pi, 3000)
    miss_m = distance_m[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])

    pc = collision_probability(miss_m, np.column_stack([sigma_m, sigma_m]), np.full(3000, 10.0))

    np.testing.assert_allclose(pc, ncx2.cdf((10 / sigma_m) ** 2, 2, (distance_m / sigma_m) ** 2), rtol=PC_TOLERANCE)


@pytest.mark.parametrize(
    ("miss_m", "sigma_m"), [((900, 30), (4000, 25)), ((0, 12), (300, 0.8)), ((50, 400), (90, 40)), ((3, 4), (6, 2))]
)
def test_a_long_covariance_agrees_with_adaptive_integration(miss_m, sigma_m):
    def density(x, y):
        return np.exp(-0.5 * np.sum(((np.array([x, y]) - miss_m) / sigma_m) ** 2)) / (2 * np.pi * np.prod(sigma_m))

    expected, _ = dblquad(density, -10, 10, lambda y: -np.sqrt(100 - y**2), lambda y: np.sqrt(100 - y**2), epsabs=0)
    pc = collision_probability(np.array([miss_m], float), np.array([sigma_m], float), np.array([10.0]))
    np.testing.assert_allclose(pc, expected, rtol=PC_TOLERANCE)


def test_no_scaling_beats_the_maximum():
    random = np.random.default_rng(2)
    miss_m, hbr_m = 10 ** random.uniform(0, 4.5, (300, 2)), random.uniform(1, 30, 300)
    sigma_m = np.sort(10 ** random.uniform(0, 5, (300, 2)))[:, ::-1]

    highest, scaling = maximum_probability(miss_m, sigma_m, hbr_m)

    tried = [collision_probability(miss_m, sigma_m * factor, hbr_m) for factor in np.logspace(-5, 5, 200)]
    assert (np.max(tried, axis=0) <= highest * 1.001).all()
    np.testing.assert_allclose(collision_probability(miss_m, sigma_m * np.sqrt(scaling)[:, None], hbr_m), highest)
