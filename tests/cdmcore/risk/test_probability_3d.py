"""The 3D Pc on made-up passes, against a Monte Carlo of integrated orbits and against itself."""

import numpy as np
import pytest

from cdmcore.risk.describe import describe
from cdmcore.simulation.events import simulate_events
from tests.support.orbits import fly, inertial_covariance, state_of
from tests.support.records import passing, sample


def test_a_very_slow_pass_agrees_with_a_monte_carlo_where_the_2d_pc_does_not():
    cdm = passing((0, 0.1, 0), (-95, 0, 0), (10, 60, 12), hbr_m=60)
    random, trials, hits = np.random.default_rng(1), 1500, 0
    states = [
        random.multivariate_normal(state_of(b), inertial_covariance(b), trials).T for b in (cdm.object1, cdm.object2)
    ]
    for end_s in (-2900, 2900):
        path = fly(np.stack(states, axis=1), 0, end_s)(np.linspace(0, end_s, 60))
        hits |= (np.linalg.norm(path[:3, 1] - path[:3, 0], axis=0) < 60).any(axis=1)
    ours = describe([cdm], {}).iloc[0]
    assert ours["pc_3d"] == pytest.approx(hits.mean(), abs=3 * hits.std() / np.sqrt(trials))
    assert ours["pc_computed"] < hits.mean() / 2


def test_the_quick_form_for_brief_passes_agrees_with_the_integral_over_time():
    cdms = [event[0] for event in simulate_events(120, 5, high_share=0.7)]
    quick, whole = (describe(cdms, {}, half_window_s=seconds) for seconds in (None, 1400))
    compared = (whole["pc_3d"] > 1e-12) & (whole["relative_speed_m_s"] > 100)
    assert compared.sum() > 80
    np.testing.assert_allclose(quick["pc_3d"][compared], whole["pc_3d"][compared], rtol=0.02)


def test_a_fast_overtaking_pass_is_integrated_when_its_path_bends():
    cdm = passing((0, 2260, 0), (130, 0, 0), (40, 3500, 25))
    quick, whole = (describe([cdm], {}, half_window_s=seconds).iloc[0] for seconds in (None, 600))
    assert quick["pc_3d"] == pytest.approx(whole["pc_3d"], rel=0.01)
    assert quick["pc_3d"] != pytest.approx(quick["pc_computed"], rel=0.1)


@pytest.mark.parametrize(
    ("relative_m_s", "flags", "needs_review"),
    [((0, 0, 50), "slow_pass", False), ((0, 0, 1), "slow_pass,repeating_pass", True)],
)
def test_a_slow_pass_needs_review_only_if_the_objects_stay_together(relative_m_s, flags, needs_review):
    ours = describe([passing(relative_m_s, (900, 0, 0), (15, 300, 12))], {}).iloc[0]
    assert ours["risk"] < -10
    assert (ours["flags"], ours["needs_review"]) == (flags, needs_review)


def test_the_risk_follows_the_3d_pc_when_that_is_highest():
    ours = describe([passing((0, 0, 20), (40, 9000, 0), (5, 9000, 5), pc=1e-20)], {}).iloc[0]
    assert ours["pc_3d"] > 10 * ours["pc_computed"]
    assert ours["risk"] == np.log10(ours["pc_3d"])


def test_an_unbound_orbit_keeps_its_2d_pc_and_spoils_no_other_row():
    table = describe([sample(other={"velocity_km_s": (0, 0, 12)}), sample()], {})
    assert table["pc_computed"].notna().all()
    assert table["pc_3d"].isna().tolist() == [True, False]


def test_objects_with_no_relative_speed_are_never_low():
    ours = describe([passing((0, 0, 0), (0, 1, 0), (0.01, 0.01, 0.01))], {}).iloc[0]
    assert ours["needs_review"]
