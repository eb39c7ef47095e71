import json

import lxml.html
import pytest

from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.scoring import cross_validation, dense, systems
from services.learning.evaluate import evaluate_model, evaluate_recipe
from services.learning.training_data import TrainingData, data_from_file
from services.pages.training_report import training_report
from tests.support.kelvins import POLICY, QUICK, made_up_data, made_up_table, quick_ensemble, write_table


@pytest.fixture(scope="module")
def evaluation():
    data = TrainingData(made_up_data().events, "<b>made-up</b>.csv", simulated=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense, "MAX_EPOCHS", 8)
        patch.setattr(cross_validation, "OUTER_FOLDS", 2)
        return evaluate_recipe(data, POLICY, QUICK, seeds=1, for_report=True)


def test_the_learning_systems_find_a_signal_that_the_latest_risk_lacks(evaluation):
    figures = json.loads(json.dumps(evaluation.as_json(), allow_nan=False))["figures"]
    for name in (systems.ENSEMBLE, systems.LOGISTIC, systems.DENSE):
        assert figures[name]["roc_auc"]["value"] > 0.9
    assert figures[systems.BAND_RULE]["roc_auc"]["value"] < 0.7
    assert evaluation.comparison.differences[systems.LATEST_RISK]["roc_auc"].low > 0
    assert evaluation.pair_f1 > 0.8


def test_the_report_has_its_charts_marks_simulated_data_and_keeps_a_file_name_as_text(evaluation):
    page = lxml.html.fromstring(training_report(evaluation))
    assert len(page.xpath("//figure/svg")) == 9
    assert "SIMULATED" in page.find_class("warning")[0].text
    assert "<b>made-up</b>.csv" in page.text_content()
    assert systems.PLAIN_DENSE in page.xpath("//figure")[0].text_content()


def test_a_test_file_scores_alike_whichever_way_it_is_labelled(tmp_path):
    table = made_up_table(seed=1)
    known = table[table["time_to_tca"] >= 2]
    labels = table[table["time_to_tca"] < 2].rename(columns={"risk": "true_risk"})[["event_id", "true_risk"]]
    ways = [
        (write_table(tmp_path / "rows.csv", table), None),
        (write_table(tmp_path / "column.csv", known.merge(labels, how="left")), None),
        (write_table(tmp_path / "bare.csv", known), write_table(tmp_path / "labels.csv", labels)),
    ]
    first, *others = (evaluate_model(quick_ensemble(), path, labelled_by, POLICY) for path, labelled_by in ways)
    assert all(other.comparison == first.comparison for other in others)
    assert (first.events, first.anomalies) == (1080, 30)
    assert first.warnings == ["120 events are left out, as they have no label or no risk at the cutoff."]
    with pytest.raises(InputError, match="no event has both a risk at the cutoff and a label"):
        evaluate_model(quick_ensemble(), tmp_path / "bare.csv", None, POLICY)


def test_a_test_on_training_events_says_so_and_one_under_another_cutoff_is_refused(tmp_path):
    path = write_table(tmp_path / "seen.csv", made_up_table())
    assert "trained on 1,080 of these events" in evaluate_model(quick_ensemble(), path, None, POLICY).warnings[-1]
    with pytest.raises(InputError, match="another high_pc or cutoff"):
        evaluate_model(quick_ensemble(), path, None, Policy(cutoff_days=1))


def test_a_bad_row_refuses_a_training_file_by_its_line(tmp_path):
    path = tmp_path / "bad.csv"
    path.write_text("event_id,time_to_tca,risk\n1,2.5,-9\n1,0.2,high\n")
    with pytest.raises(InputError, match=r"bad.csv, line 3: risk.*can change an event's label"):
        data_from_file(path, POLICY)
