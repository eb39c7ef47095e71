import numpy as np
import pandas as pd
import pytest

from cdmcore.fleet import Policy
from cdmcore.risk import outlook as module
from cdmcore.risk.outlook import OUTLOOK_COLUMNS, RANGE, chance_high, outlook
from tests.support.histories import drawn_final_risks, geometries, random_geometries

POLICY = Policy()
CDMS = random_geometries(400)
OUTLOOKS = outlook(CDMS, POLICY)


@pytest.mark.parametrize("row", range(8))
def test_the_nodes_agree_with_random_draws_and_the_exact_pc(row):
    final, said = drawn_final_risks(CDMS.iloc[row]), OUTLOOKS.iloc[row]
    followed = 1 - said["chance_updates_stop"]
    assert said["chance_high"] == pytest.approx(followed * (final >= -6).mean(), rel=0.08, abs=0.003)
    assert said["chance_critical"] == pytest.approx(followed * (final >= -4).mean(), rel=0.08, abs=0.003)
    for name, share in RANGE.items():
        assert (final < said[name] - 0.1).mean() - 0.025 < share < (final <= said[name] + 0.1).mean() + 0.025


def test_an_outlook_is_the_same_in_any_batch_and_order():
    pd.testing.assert_frame_equal(outlook(CDMS[::-7], POLICY), OUTLOOKS[::-7], check_exact=True)
    assert (chance_high(CDMS, POLICY) == OUTLOOKS["chance_high"]).all()


def test_the_three_endings_never_add_up_to_more_than_one_and_the_range_is_in_order():
    rng = np.random.default_rng(1)
    short_m = 10 ** rng.uniform(-3, 6, 3000)
    long_m = short_m * 10 ** rng.uniform(0, 5, 3000)
    misses_m = (sigma_m * 10 ** rng.uniform(-3, 2, 3000) for sigma_m in (long_m, short_m))
    cdms = geometries(long_m, short_m, *misses_m, 10 ** rng.uniform(-1, 4, 3000), rng.uniform(-2, 90, 3000))
    said = outlook(cdms, POLICY)
    assert ((said["chance_critical"] >= 0) & (said["chance_critical"] <= said["chance_high"] + 1e-12)).all()
    assert (said["chance_high"] + said["chance_updates_stop"] <= 1 + 1e-12).all()
    assert (said[list(RANGE)].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    assert said[list(RANGE)].stack().between(-30, 0).all()


def test_each_chance_follows_its_own_threshold():
    stricter = outlook(CDMS, Policy(high_pc=1e-7, critical_pc=1e-6, cutoff_days=5))
    assert (stricter["chance_critical"] == OUTLOOKS["chance_high"]).all()
    assert (stricter["chance_high"] >= OUTLOOKS["chance_high"]).all()
    assert stricter["chance_high"].sum() > 1.1 * OUTLOOKS["chance_high"].sum()


@pytest.mark.parametrize("days", [0, -0.5])
def test_at_tca_the_outlook_is_the_cdm_itself(days):
    cdms = random_geometries(200, days=days)
    said = outlook(cdms, POLICY)
    assert said["chance_high"].to_numpy() == pytest.approx(1.0 * (cdms["risk"] >= -6), abs=0.02)
    assert said["final_risk_median"].to_numpy() == pytest.approx(cdms["risk"], abs=0.01)
    assert (said["chance_updates_stop"] == 0).all()


def test_a_near_certain_hit_with_tight_sigmas_is_likely_to_stay_critical():
    cdm = geometries(100, 15, 20, 5, hbr=15, days=2)
    assert cdm["risk"].item() == pytest.approx(np.log10(6e-2), abs=0.1)
    assert outlook(cdm, POLICY)["chance_critical"].item() > 0.5


def test_the_same_high_pc_is_likelier_to_last_the_later_it_comes():
    chances = outlook(geometries(days=[7, 5, 3, 2, 1.1, 0.9, 0.3, 0.05]), POLICY)["chance_high"]
    assert chances.is_monotonic_increasing
    assert chances.iloc[0] < 0.15 < 0.85 < chances.iloc[-1]


def test_a_providers_higher_pc_raises_the_outlook_and_is_inside_its_range():
    ours = geometries(long_miss=[3000, 20_000, 60_000], days=2)
    before, after = outlook(ours, POLICY), outlook(ours.assign(risk=-3.0), POLICY)
    assert (after["chance_critical"] > before["chance_critical"] + 0.05).all()
    assert (after["final_risk_high"] >= -3).all()


@pytest.mark.parametrize("column", ["plane_sigma_major_m", "plane_miss_minor_m", "hbr_m", "risk"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_cdm_with_no_geometry_has_no_outlook_and_spoils_no_other(column, value):
    cdms = CDMS[:3].copy()
    cdms.loc[1, column] = value
    said = outlook(cdms, POLICY)
    assert said.loc[1].isna().all()
    pd.testing.assert_frame_equal(said.drop(1), OUTLOOKS[:3].drop(1))


def test_tables_with_no_plane_or_no_rows_have_no_outlook():
    assert outlook(CDMS[["risk", "time_to_tca_days"]], POLICY).isna().all(axis=None)
    assert list(outlook(CDMS[:0], POLICY)) == list(OUTLOOK_COLUMNS)


def test_a_fault_on_the_way_to_an_alert_leaves_the_outlook_unknown(monkeypatch):
    monkeypatch.setattr(module, "shipped_parameters", lambda: 1 / 0)
    assert np.isnan(chance_high(CDMS, POLICY)).all()
