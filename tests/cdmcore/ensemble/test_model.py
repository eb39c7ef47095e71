import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cdmcore.ensemble import model
from cdmcore.ensemble.examples import fingerprint, is_low
from cdmcore.ensemble.model import Ensemble, shipped_ensemble
from cdmcore.ensemble.recipe import Recipe
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.triage.features import FEATURES, HISTORY_FEATURES
from services.learning.training_data import data_from_file
from tests.support.kelvins import POLICY, made_up_data, quick_ensemble
from tests.support.real_data import ESA_EXTRACT, needs_real_data

EVENTS = made_up_data().events
HIGH = EVENTS[~is_low(EVENTS, POLICY)]
LOW = EVENTS[:300].assign(risk=np.linspace(-9, -6.01, 300))


def test_watch_is_the_majority_of_nine_votes():
    verdicts = shipped_ensemble().vote(LOW)
    ayes = verdicts.votes.groupby("event_id")["vote"].agg(["sum", "size"]).loc[LOW.index]
    assert (ayes["size"] == 9).all()
    assert ayes["sum"].between(1, 8).any()
    assert (verdicts.events["watch"] == (ayes["sum"] >= 5)).all()
    assert (verdicts.events["watch"] == (verdicts.events["probability"] > verdicts.votes["threshold"][0])).all()


def test_a_verdict_does_not_depend_on_the_rest_of_the_batch(monkeypatch):
    together = shipped_ensemble().vote(LOW).events.drop(columns="similar")
    monkeypatch.setattr(model, "BATCH_EVENTS", 2)
    apart = shipped_ensemble().vote(LOW[::-60]).events.drop(columns="similar")
    pd.testing.assert_frame_equal(apart, together[::-60], rtol=1e-3)


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, -1.0, 1e300])
def test_unknown_and_absurd_features_still_get_an_answer(value):
    others = dict.fromkeys(set(FEATURES) - {"risk"}, value)
    ensemble = shipped_ensemble()
    high = HIGH.assign(**others)
    of_high = {"probability": ensemble.chance_of_staying_high(high), "risk_if_high": ensemble.risk_if_high(high)}
    for answers in (ensemble.vote(LOW.assign(**others)).events, pd.DataFrame(of_high)):
        assert answers["probability"].between(0, 1).all()
        assert answers["risk_if_high"].between(POLICY.high_risk, 0).all()


def test_the_chance_of_rising_is_the_vote_without_its_explanations():
    assert (shipped_ensemble().chance_of_rising(LOW) == shipped_ensemble().vote(LOW).events["probability"]).all()


def test_a_new_model_is_stored_under_the_released_names():
    stored, released = (json.loads(gzip.decompress(each.to_bytes())) for each in (quick_ensemble(), shipped_ensemble()))
    assert (list(stored), list(stored["outlook"])) == (list(released), list(released["outlook"]))


def test_no_events_get_no_verdicts():
    verdicts = shipped_ensemble().vote(LOW[:0])
    assert verdicts.events.empty
    assert verdicts.votes.empty


def test_a_past_anomaly_is_explained_by_itself_first():
    similar = quick_ensemble().vote(EVENTS.loc[["41"]]).events["similar"].item()
    assert [past["similarity"] for past in similar] == sorted((past["similarity"] for past in similar), reverse=True)
    risks = EVENTS.loc["41", ["risk", "final_risk"]].to_dict()
    assert similar[0] == {"label": "Kelvins 41", "ended_high": True, "similarity": 1.0, **risks}


def test_a_stored_model_votes_as_the_trained_one_did():
    loaded = Ensemble.from_bytes(quick_ensemble().to_bytes())
    assert loaded.version == quick_ensemble().version
    pd.testing.assert_frame_equal(loaded.vote(LOW).votes, quick_ensemble().vote(LOW).votes, check_exact=True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "damaged"),
        (b"event_id,risk", "damaged"),
        (shipped_ensemble().to_bytes()[:-100], "damaged"),
        (gzip.compress(b'{"format": 1}'), "damaged"),
        (gzip.compress(b'{"format": 2}'), "format 2, which needs a newer cdmwatch"),
    ],
    ids=["empty", "other file", "cut off", "incomplete", "newer"],
)
def test_what_is_not_a_model_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        Ensemble.from_bytes(data)


def test_a_model_is_for_one_high_threshold_and_cutoff():
    assert shipped_ensemble().trained_for(Policy(critical_pc=1e-3))
    assert not shipped_ensemble().trained_for(Policy(high_pc=1e-5))
    assert not shipped_ensemble().trained_for(Policy(cutoff_days=3))


def test_loading_a_model_and_the_forecast_for_high_events_need_no_tensorflow():
    script = """
import sys, pandas, services.learning.retrain, cdmcore.ensemble.model as model, cdmcore.triage.features as features
model.shipped_ensemble().risk_if_high(pandas.DataFrame(-5.0, [1], features.FEATURES))
sys.exit("tensorflow" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@needs_real_data
def test_the_shipped_model_is_the_default_recipe_on_the_extract_and_keeps_its_budget():
    events, card = data_from_file(ESA_EXTRACT, POLICY).events, shipped_ensemble().card
    assert (card.events, card.anomalies, card.data_fingerprint) == (8892, 23, fingerprint(events))
    assert Recipe(**card.recipe) == Recipe()
    assert not set(card.features) & set(HISTORY_FEATURES)
    watch = shipped_ensemble().vote(events[is_low(events, POLICY)]).events["watch"]
    assert watch.mean() == pytest.approx(0.03, abs=0.0005)
