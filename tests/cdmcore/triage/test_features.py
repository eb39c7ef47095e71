import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.fleet import Policy
from cdmcore.formats.files import read_bytes, read_kelvins
from cdmcore.risk.describe import describe
from cdmcore.risk.kelvins import describe_table
from cdmcore.simulation.events import simulate_events
from cdmcore.triage.features import FEATURES, features_at_cutoff, outcomes
from cdmcore.triage.levels import Level
from tests.support.cdms import CRITICAL, HIGH, LOW, kvn
from tests.support.real_data import ESA_EXTRACT, needs_real_data

POLICY = Policy()


def one_event(*texts):
    messages = read_bytes("made-up", "".join(texts).encode())
    return describe([message.cdm for message in messages], {}).assign(event_id=1)


def features_of(*texts):
    return features_at_cutoff(one_event(*texts), POLICY).loc[1]


@pytest.fixture(scope="module")
def extract():
    return describe_table(read_kelvins(ESA_EXTRACT)[0])


@needs_real_data
def test_stage_one_reproduces_the_published_table(extract):
    events = features_at_cutoff(extract, POLICY).join(outcomes(extract, POLICY), how="inner")
    table = pd.crosstab(events["stage_one"] >= Level.HIGH, events["final_risk"] >= POLICY.high_risk)
    assert table.to_numpy().tolist() == [[8530, 23], [269, 70]]


@needs_real_data
def test_no_row_after_the_cutoff_can_change_a_forecast(extract):
    late = extract["time_to_tca_days"] < POLICY.cutoff_days
    tampered = extract.copy()
    tampered.loc[late, ["risk", "max_risk_estimate", "miss_distance_m", "mahalanobis_distance"]] = [-1, -1, 5, 0.1]
    ensemble = shipped_ensemble()
    blind = forecast(extract[~late], POLICY, ensemble)
    assert (blind.events["level"] == Level.WATCH).any()
    for cdms in (extract, tampered):
        sighted = forecast(cdms, POLICY, ensemble)
        pd.testing.assert_frame_equal(sighted.events, blind.events)
        pd.testing.assert_frame_equal(sighted.votes, blind.votes)


def test_a_full_cdm_gives_every_feature():
    cdms = describe(next(simulate_events(1, seed=3)), {}).assign(event_id=1)
    assert features_at_cutoff(cdms, POLICY)[list(FEATURES)].notna().all(axis=None)


def test_features_come_from_the_latest_cdm_by_the_cutoff_and_the_history_up_to_it():
    features = features_of(kvn(5, 1e-8), kvn(2, 1e-10, miss_m=700), kvn(1.99, CRITICAL))
    expected = {"risk": -10, "miss_distance_m": 700, "cdm_count": 2, "risk_mean": -9, "risk_std": 1}
    assert features[list(expected)].to_dict() == pytest.approx(expected)


def test_a_missing_pc_is_not_filled_from_an_older_cdm_or_read_as_low():
    features = features_of(kvn(4, LOW), kvn(3, None))
    assert np.isnan(features["risk"])
    assert features["stage_one"] == Level.REVIEW


@pytest.mark.parametrize(("days", "level"), [(3.5, Level.HIGH), (3.6, Level.LOW)])
def test_the_most_pessimistic_series_leads_while_it_is_within_a_day_of_the_newest(days, level):
    assert features_of(kvn(days, HIGH, originator="ONE"), kvn(2.5, LOW, originator="OTHER"))["stage_one"] == level


def test_a_mirrored_copy_counts_once_and_the_worse_of_the_two_speaks():
    features = features_of(kvn(4, LOW), kvn(3, HIGH), kvn(2.997, 9e-7, first="80001", second="90001"))
    assert (features["cdm_count"], features["stage_one"]) == (2, Level.HIGH)


@settings(max_examples=60)
@given(
    st.dictionaries(
        st.tuples(st.integers(1, 4), st.integers(8, 24).map(lambda quarters: quarters / 4), st.sampled_from("ABC")),
        st.integers(-12, -2),
        min_size=1,
        max_size=25,
    ),
    st.integers(),
)
def test_the_lead_agrees_with_a_plain_search_in_any_row_order(risks, seed):
    rows = [(*key, float(risk), digest, False) for digest, (key, risk) in enumerate(risks.items())]
    random.Random(seed).shuffle(rows)
    cdms = pd.DataFrame(rows, columns=["event_id", "time_to_tca_days", "series", "risk", "digest", "needs_review"])
    for event_id, risk in features_at_cutoff(cdms, POLICY)["risk"].items():
        latest = {series: (days, value) for event, days, series, value, *_ in sorted(rows)[::-1] if event == event_id}
        newest_days = min(days for days, _ in latest.values())
        assert risk == max(value for days, value in latest.values() if days - newest_days <= 1)
