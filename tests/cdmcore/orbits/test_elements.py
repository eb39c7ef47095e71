import numpy as np
import pytest

from cdmcore.orbits.elements import flat_elements, period_s, state_and_jacobian
from tests.support.orbits import GM, fly

AXES = np.eye(3)[..., None]


@pytest.mark.parametrize("eccentricity", [0, 1e-3, 0.3, 0.74, 0.97])
def test_elements_follow_a_numerical_integration_both_ways(eccentricity):
    speed_m_s = np.sqrt(GM * (1 + eccentricity) / 7e6)
    start = fly(np.array([4.2e6, 5.6e6, 0, -0.8 * speed_m_s, 0.6 * speed_m_s, 0]), 0, 500)(500)
    elements = flat_elements(start[:2, None], start[3:5, None])
    for orbits in (1.3, -1.3):
        times_s = np.linspace(0, orbits * period_s(elements)[0], 400)
        states, _ = state_and_jacobian(elements.repeat(400, axis=1), times_s, AXES)
        np.testing.assert_allclose(states, fly(start, 0, times_s[-1])(times_s), atol=0.2)


def test_the_derivatives_are_those_of_the_state():
    random = np.random.default_rng(0)
    elements = np.array(
        [random.uniform(7e-5, 1e-3, 50), *random.uniform(-0.55, 0.55, (4, 50)), random.uniform(-9, 9, 50)]
    )
    times_s, axes = random.uniform(-9000, 9000, 50), np.linalg.qr(random.normal(size=(3, 3)))[0][..., None]
    _, jacobian = state_and_jacobian(elements, times_s, axes)
    for column, step in enumerate(np.diag([1e-10, *[1e-6] * 5])):
        above, below = (state_and_jacobian(elements + side * step[:, None], times_s, axes)[0] for side in (1, -1))
        np.testing.assert_allclose(jacobian[:, column], (above - below) / (2 * step[column]), rtol=1e-5, atol=0.02)
