import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from cdmcore.errors import InputError
from cdmcore.formats.writing import to_kvn
from cdmcore.risk.describe import describe
from cdmcore.simulation.events import simulate_events
from tests.support.records import read


def table(events):
    cdms = describe([cdm for event in events for cdm in event], {})
    return cdms.assign(event=np.repeat(range(len(events)), [len(event) for event in events]))


def at_cutoff_and_end(cdms):
    latest = (rows.groupby("event").tail(1).set_index("event") for rows in (cdms.query("time_to_tca_days >= 2"), cdms))
    return tuple(latest)


@pytest.fixture(scope="module")
def cdms():
    return table(list(simulate_events(400, seed=1)))


def test_a_seed_repeats_its_events_and_shares_none_with_another():
    first, other = (list(simulate_events(20, seed)) for seed in (1, -1))
    assert first == list(simulate_events(20, 1))
    for column in ("message_id", "other_id"):
        assert not set(table(first)[column]) & set(table(other)[column])


def test_the_text_says_it_is_simulated_and_reads_back_unchanged():
    (event,) = simulate_events(1, seed=3)
    assert "SIMULATED = YES" in to_kvn(event[0])
    assert [message.cdm for message in read("".join(map(to_kvn, event)))] == event
    assert all(cdm.simulated and re.fullmatch(r"[\w-]+", cdm.message_id) for cdm in event)


def test_closest_approaches_fill_the_span():
    start = datetime(2030, 1, 1, tzinfo=UTC)
    days = [(event[-1].tca - start) / timedelta(1) for event in simulate_events(10, 1, start, span_days=10)]
    assert [int(day) for day in days] == list(range(10))


def test_the_states_bear_out_the_stated_miss_and_pc(cdms):
    np.testing.assert_allclose(cdms["pc_computed"], cdms["pc_reported"], rtol=1e-5, atol=1e-30)
    in_plane_m = np.hypot(cdms["plane_miss_major_m"], cdms["plane_miss_minor_m"])
    np.testing.assert_allclose(in_plane_m, cdms["miss_distance_m"], atol=0.1)


def test_updates_come_three_times_a_day_with_a_shrinking_covariance(cdms):
    steps = cdms.groupby(["event", "series"])[["time_to_tca_days", "other_sigma_t_m"]].diff().dropna()
    assert (steps < 0).all(axis=None)
    assert steps["time_to_tca_days"].median() == pytest.approx(-1 / 3, abs=0.03)
    assert cdms["message_id"].is_unique
    assert (cdms.query("relative_speed_m_s > 100").groupby("event")["tca"].agg(np.ptp) < timedelta(seconds=60)).all()


def test_most_events_are_negligible_and_few_end_high(cdms):
    cutoff, end = at_cutoff_and_end(cdms)
    assert 0.35 < (cutoff["risk"] == -30).mean() < 0.6  # 44% of ESA's
    assert 0.02 < (cutoff["risk"] >= -6).mean() < 0.12  # 5% of ESA's
    assert (end["risk"] >= -6).mean() < (cutoff["risk"] >= -6).mean()


def test_the_velocity_covariances_are_physical_so_most_3d_pcs_are_the_2d(cdms):
    likely = cdms.query("risk > -9 and relative_speed_m_s > 100")
    assert (likely["pc_3d"] / likely["pc_computed"]).between(0.9, 1.1).mean() > 0.95
    assert cdms["pc_3d"].notna().all()
    assert not cdms["flags"].str.contains("covariance").any()
    (event,) = simulate_events(1, seed=3)
    along_m2, radial_rate_by_along = event[0].object2.covariance_m2[2], event[0].object2.velocity_covariance[1]
    assert radial_rate_by_along / along_m2 == pytest.approx(-1.07e-3, rel=0.05)  # the orbit's rate, as in real CDMs


def test_some_passes_are_slow_and_some_events_have_a_second_series(cdms):
    events = cdms.groupby("event").agg(speed=("relative_speed_m_s", "max"), series=("series", "nunique"))
    assert 1 <= (events["speed"] < 100).sum() <= 12
    assert 0.05 < (events["series"] == 2).mean() < 0.15
    assert cdms.groupby("event")["created_at"].is_monotonic_increasing.all()


def test_late_surprises_can_be_made_common():
    cutoff, end = at_cutoff_and_end(table(list(simulate_events(100, 1, surprise_share=0.5))))
    assert ((cutoff["risk"] < -6) & (end["risk"] >= -6)).sum() > 30


def test_impossible_shares_are_refused():
    with pytest.raises(InputError, match=r"0\.9 high"):
        next(simulate_events(1, 1, high_share=0.9, surprise_share=0.2))
