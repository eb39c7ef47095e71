import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, fbeta_score, roc_auc_score

from cdmcore.ensemble.examples import ends_high, is_low, labelled, training_events
from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.metrics import Scorer
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.risk.kelvins import describe_table
from cdmcore.scoring import cross_validation, systems
from cdmcore.scoring.comparison import Estimate, compare
from services.learning.training_data import read_whole_table
from tests.support.kelvins import POLICY, QUICK, made_up_data
from tests.support.real_data import ESA_EXTRACT, needs_real_data

EVENTS = labelled(made_up_data().events)


@needs_real_data
def test_the_controls_have_their_known_scores_on_the_extract():
    events = labelled(training_events(describe_table(read_whole_table(ESA_EXTRACT)), POLICY))
    latest, band = (
        Scorer(events, forecasts, POLICY, 0.03)()
        for forecasts in (systems.latest_risk(events), systems.band_rule(events, POLICY))
    )
    assert [latest["l"], latest["weighted_l"]] == pytest.approx([0.804, 0.477], abs=5e-4)
    assert [band["l"], band["weighted_l"]] == pytest.approx([0.975, 0.387], abs=5e-4)
    assert (latest["caught_at_budget"], latest["recall"]) == (9, 70 / 93)


@needs_real_data
def test_what_is_scored_is_what_predict_says():
    cdms = describe_table(read_whole_table(ESA_EXTRACT))[:8000]
    scored = systems.ensemble_forecasts(training_events(cdms, POLICY), shipped_ensemble())["predicted_risk"]
    pd.testing.assert_series_equal(scored, forecast(cdms, POLICY, shipped_ensemble()).events["predicted_risk"])


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_scikit_learn_on_resamples_with_ties(seed):
    rng = np.random.default_rng(seed)
    score, counts = rng.integers(0, 20, len(EVENTS)), rng.integers(0, 3, len(EVENTS))
    forecasts = pd.DataFrame({"score": score, "predicted_risk": rng.uniform(-9, -5, len(EVENTS))})
    figures = Scorer(EVENTS, forecasts, POLICY, 0.03)(counts.astype(float))
    high, low = ends_high(EVENTS, POLICY), is_low(EVENTS, POLICY).to_numpy()
    ranking = {"y_true": high[low], "y_score": score[low], "sample_weight": counts[low]}
    assert figures["roc_auc"] == pytest.approx(roc_auc_score(**ranking))
    assert figures["pr_auc"] == pytest.approx(average_precision_score(**ranking))
    alerted = forecasts["predicted_risk"] >= -6
    assert figures["f2"] == pytest.approx(fbeta_score(high, alerted, beta=2, sample_weight=counts))


def test_intervals_are_paired_so_a_system_never_differs_from_itself():
    runs = [systems.latest_risk(EVENTS)]
    comparison = compare(EVENTS, {"one": runs, "same": runs}, POLICY, 0.03)
    recall = comparison.figures["one"]["recall"]
    assert recall.low < recall.value == 0.5 < recall.high
    assert comparison.differences["same"]["recall"] == Estimate(0, 0, 0)


@pytest.mark.parametrize("events", [EVENTS[~ends_high(EVENTS, POLICY)], EVENTS[~is_low(EVENTS, POLICY)]])
def test_a_figure_that_the_events_cannot_give_is_none(events):
    comparison = compare(events, {"one": [systems.latest_risk(events)]}, POLICY, 0.03)
    assert comparison.figures["one"]["roc_auc"] == Estimate(None, None, None)


def test_no_event_is_scored_by_an_ensemble_that_saw_it_or_its_twin(monkeypatch):
    seen = []

    def watched(events, ensemble, forecasts=systems.ensemble_forecasts):
        seen.extend(ensemble.has_seen(events))
        return forecasts(events, ensemble)

    monkeypatch.setattr(systems, "ensemble_forecasts", watched)
    monkeypatch.setattr(cross_validation, "dense_scores", lambda low, both, *_, **__: (both["risk"].to_numpy(), None))
    twice = pd.concat([EVENTS, EVENTS], ignore_index=True)
    result = cross_validation.cross_validate(twice, POLICY, QUICK, seeds=1)
    assert seen == [False] * len(twice)
    assert sum(ensemble.has_seen(twice) for ensemble in result.ensembles).tolist() == [4] * len(twice)
