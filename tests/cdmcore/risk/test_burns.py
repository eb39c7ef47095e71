"""Burns against a numerical integration of both objects and their covariances."""

import numpy as np
import pytest

from cdmcore.formats.files import read_file
from cdmcore.risk.burn_search import COARSE_MAP, burn_grid, half_orbits, least_burns
from cdmcore.risk.burns import after_burns
from cdmcore.risk.covariance import repaired_covariances
from cdmcore.risk.describe import describe
from cdmcore.risk.estimates import orbit_pairs
from cdmcore.risk.states import States
from tests.support.orbits import burned
from tests.support.real_data import CDMS, needs_real_data
from tests.support.records import crossing, passing

SLOW = passing((0, 0, 3), (10, 0, 0), (15, 300, 12), hbr_m=10)


def pair_of(cdm):
    table = describe([cdm], {})
    states = States.unpacked(table["states"].tolist())
    return orbit_pairs(states, repaired_covariances(states), table["hbr_m"].to_numpy())


def pc_after(cdm, burn_s, dv_m_s, burn_error=0.05):
    burn_s, dv_m_s = (each.astype(float).ravel() for each in np.broadcast_arrays(burn_s, dv_m_s))
    return after_burns(pair_of(cdm)[np.zeros(len(burn_s), int)], burn_s, dv_m_s, burn_error).pc


def assert_agrees(cdm, burn_s, dv_m_s, burn_error):
    ours = after_burns(pair_of(cdm), np.array([burn_s], float), np.array([dv_m_s]), burn_error)
    moved = burned(cdm, burn_s, dv_m_s, burn_error)
    theirs = describe([moved], {}).iloc[0]
    assert ours.miss_distance_m[0] == pytest.approx(theirs["miss_distance_m"], abs=0.01)
    assert ours.tca_s[0] == pytest.approx((moved.tca - cdm.tca).total_seconds(), abs=0.01)
    assert ours.pc_3d[0] == pytest.approx(theirs["pc_3d"], rel=0.01, abs=0)
    assert ours.pc[0] == pytest.approx(10 ** theirs["risk"], rel=0.01, abs=0)
    assert not 0.8 < ours.pc[0] / 10 ** describe([cdm], {})["risk"][0] < 1.25


@pytest.mark.parametrize(
    ("cdm", "burn_s", "dv_m_s", "burn_error"),
    [(crossing(), -9000, 0.02, 0), (crossing(), -11_700, -0.015, 0.3), (SLOW, -8700, 0.02, 0.05)],
)
def test_a_made_up_burn_agrees_with_the_integration(cdm, burn_s, dv_m_s, burn_error):
    assert_agrees(cdm, burn_s, dv_m_s, burn_error)


@needs_real_data
@pytest.mark.parametrize(
    ("name", "burn_s", "dv_m_s"),
    [
        ("000025994_conj_000037558_*", -40_000, 0.007),  # fast and close
        ("000032060_conj_000050346_*", -20_000, -0.01),  # head-on, along a long error
        ("000030580_conj_*", -49_000, -0.007),  # a highly elliptical orbit
        ("000035946_conj_*", -15_000, -0.1),  # at 54 m/s
        ("000048901_conj_000048903_20211219_235030_*", -14_000, -0.008),  # at 9 m/s
        ("CAESAR_TRJ_4.xml", -129_000, 0.02),  # geostationary, in Earth-fixed axes
    ],
)
def test_a_burn_on_a_real_cdm_agrees_with_the_integration(name, burn_s, dv_m_s):
    (message,) = read_file(next(CDMS.rglob(name)))
    assert not describe([message.cdm], {})["listed_second"][0]
    assert_agrees(message.cdm, burn_s, dv_m_s, 0.05)


def test_a_burn_along_the_velocity_raises_the_orbit_half_an_orbit_on():
    pair = pair_of(crossing(height_m=100))
    burn_s = half_orbits(pair, -3000)
    rise_m = 4 * 0.001 / pair.turn_rate_rad_s[0]
    misses = [after_burns(pair, burn_s, np.array([dv]), 0).miss_distance_m[0] for dv in (0.001, -0.001)]
    assert misses == pytest.approx([100 - rise_m, 100 + rise_m], abs=0.3)


@pytest.mark.parametrize("cdm", [crossing(), SLOW])
def test_the_least_burn_reaches_the_target_and_no_smaller_one_does(cdm):
    burn_s = half_orbits(pair_of(cdm), -9000)[[0, -1]]
    least = least_burns(pair_of(cdm)[np.zeros(2, int)], burn_s, 1e-6, 0.05)
    assert (np.sign(least) == [[1], [-1]]).all()
    assert (pc_after(cdm, burn_s, least) < 1e-6).all()
    assert (pc_after(cdm, burn_s, np.multiply.outer([0.3, 0.7, 0.98], least)) > 1e-6).all()


def test_a_burn_in_the_middle_of_a_slow_pass_does_not_undo_what_came_before():
    cdm = passing((0, 0, 0.3), (0, 0, 0), (3, 8, 3), hbr_m=30)  # it enters the sphere about 100 s before TCA
    assert pc_after(cdm, [-1, -600], 0.5) == pytest.approx([1, 0], abs=0.02)


def test_the_map_is_in_step_with_the_orbit_and_coarse_for_a_slow_pass():
    fine = burn_grid(pair_of(crossing()), -20_000, 0.05, 0.05, (30, 41), 1e-10)
    assert fine.pc.shape == (27, 41)
    assert set(half_orbits(pair_of(crossing()), -20_000).round(3)) <= set(fine.burn_s.round(3))
    np.testing.assert_allclose(fine.pc[3], pc_after(crossing(), fine.burn_s[3], fine.dv_m_s), rtol=1e-6, atol=1e-10)
    coarse = burn_grid(pair_of(SLOW), -3000, 0.05, 0.05, (30, 41), 1e-10)
    assert coarse.pc.size <= np.prod(COARSE_MAP)
