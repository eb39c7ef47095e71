import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner

from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.formats.writing import to_kvn
from cdmcore.risk.outlook import GEOMETRY_COLUMNS, Parameters, outlook
from cdmcore.scoring import comparison, outlook_fit
from cdmcore.scoring.outlook_scores import SCORED_DAYS, score_outlooks, with_endings
from cdmwatch.cli.main import app
from services.learning.outlook import read_histories, worth_an_outlook
from tests.support.cdms import write
from tests.support.histories import cdm_with_plane, random_geometries
from tests.support.real_data import NASA_HISTORIES, needs_real_data

POLICY = Policy()
HEADER = f"event_id,satellite_id,other_id,created_at,tca,pc_10m,pc_32m,{','.join(GEOMETRY_COLUMNS[:4])}\n"


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(comparison, "RESAMPLES", 50)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def update(event, day, pc, plane="5000,60,3000,80", satellite=1):
    """TCA is at the start of day 9."""
    return f"{event},{satellite},{event // 2},2020-01-0{day}:00:00,2020-01-09T00:00:00,{pc},{pc * 10},{plane}\n"


def scored_nasa_updates():
    updates = with_endings(worth_an_outlook(read_histories(NASA_HISTORIES)), POLICY)
    return updates[updates["time_to_tca_days"].between(*SCORED_DAYS)]


def test_an_event_ends_as_its_last_update_before_tca_if_that_is_in_the_last_day(tmp_path):
    rows = [update(1, "8T12", 1e-5, ",,,"), update(1, "5T00", 1e-7), update(1, "9T01", 0)]
    (tmp_path / "h.csv").write_text(HEADER + "".join([*rows, update(2, "5T00", 1e-3), update(2, "7T12", 1e-3)]))
    updates = with_endings(worth_an_outlook(read_histories(tmp_path / "h.csv")), POLICY)
    assert updates["event_id"].tolist() == ["1", "2", "2"] * 2
    assert updates["final_risk"].tolist() == pytest.approx([-5, np.nan, np.nan, -4, np.nan, np.nan], nan_ok=True)
    assert updates["ended_critical"].tolist() == [False, False, False, True, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a table of histories"),
        ("event_id,risk\n1,-5\n", "not a table of histories.*pc_10m"),
        (HEADER + update(1, "5T00", 1e-7, "wide,60,0,0"), "not a table of histories.*wide"),
        (HEADER + update(1, "5T99", 1e-7), "not a table of histories"),
        (HEADER + update(1, "5T00", 1e-7) + update(1, "6T00", -6), "line 3: .*Pcs from 0 to 1"),
        (HEADER + update(1, "5T00", 1e-7, "0,0,0,0"), "line 2: .*sigmas over 0"),
        (HEADER + update(1, "5T00", 1e-7), "needs usable updates on 50 other objects, and has 1"),
        (HEADER, "and has 0"),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused_with_its_cause(home, tmp_path, text, cause):
    (tmp_path / "h.csv").write_text(text)
    with pytest.raises(InputError, match=f"h.csv.*{cause}"):
        run("fit-outlook", tmp_path / "h.csv")


def test_a_fit_follows_the_histories(monkeypatch):
    monkeypatch.setattr(outlook_fit, "PRIOR_WEIGHT", 30)  # in proportion to so few updates
    updates = random_geometries(250)
    # Updates mostly stop, and where they go on the Pc never moves.
    fitted = outlook_fit.fit_parameters(updates.assign(final_risk=updates["risk"].where(updates.index % 4 == 0)))
    said, at_start = (outlook(updates, POLICY, parameters) for parameters in (fitted, Parameters()))
    assert at_start["chance_updates_stop"].mean() < 0.4
    assert said["chance_updates_stop"].mean() == pytest.approx(0.75, abs=0.15)
    assert fitted.trackings < Parameters().trackings / 2


def test_the_command_scores_each_object_and_satellite_by_a_fit_that_never_saw_it(home, tmp_path, monkeypatch):
    rows = (
        update(event, day, pc, satellite=event % 2)
        for event in range(120)
        for day, pc in (("5T00", 1e-5), ("8T12", 1e-4 if event % 3 else 0))
    )
    (tmp_path / "h.csv").write_text(HEADER + "".join(rows))
    taught, pairs = [], []

    def watched_outlook(updates, policy, parameters):
        pairs.append((taught[-1], updates))
        return outlook(updates, policy, parameters)

    for module in ("cdmcore.scoring.outlook_fit", "services.learning.outlook"):
        monkeypatch.setattr(f"{module}.fit_parameters", lambda updates: taught.append(updates) or Parameters())
    monkeypatch.setattr(outlook_fit, "outlook", watched_outlook)
    printed = run("fit-outlook", tmp_path / "h.csv", "--out", tmp_path / "out.json")

    shared = [[set(a[name]) & set(b[name]) for a, b in pairs] for name in ("other_id", "satellite_id")]
    assert (shared[0][:5], shared[1][5:]) == ([set()] * 5, [set()] * 2)
    assert "Out of fold: 240 updates of 120 events; 80 ended high" in printed
    assert "Satellite 1, fitted without it: 120 updates" in printed
    assert Parameters.model_validate_json((tmp_path / "out.json").read_text()) == Parameters()


@needs_real_data
def test_the_shipped_parameters_rank_and_calibrate_the_histories_they_were_fitted_on():
    updates = scored_nasa_updates()
    updates = updates.join(outlook(updates, POLICY))
    score = score_outlooks(updates)
    for (name, level), events, latest in zip(score.levels.items(), (37, 10), (0.194, 0.140), strict=True):
        figures = {figure: estimate.value for figure, estimate in level.figures.items()}
        assert (level.events, figures["latest_pc_average_precision"]) == (events, pytest.approx(latest, abs=5e-4))
        expected = average_precision_score(updates[f"ended_{name}"], updates[f"chance_{name}"])
        assert figures["average_precision"] == pytest.approx(expected)
        assert figures["precision_ratio"] > 1.5
        assert 0.8 < figures["chance_ratio"] < 1.25
        happened = sum(group.updates * group.share_happened.value for group in level.reliability)
        assert happened == pytest.approx(updates[f"ended_{name}"].sum())
    assert 0.02 < score.share_over_range < 0.05


@needs_real_data
def test_inspect_gives_the_same_chances_for_cdms_rebuilt_from_those_histories(home, tmp_path):
    updates = scored_nasa_updates().query("plane_sigma_major_m < 20_000 and risk > -7")[::10]
    planes = updates[[*GEOMETRY_COLUMNS, "time_to_tca_days"]].to_numpy()
    path = write(tmp_path, *(to_kvn(cdm_with_plane(*plane)) for plane in planes))
    inspected, expected = pd.DataFrame(json.loads(run("inspect", path, "--json"))), outlook(updates, POLICY)
    for name in ("chance_high", "chance_critical"):
        assert inspected[name].to_numpy() == pytest.approx(expected[name].to_numpy(), abs=0.005)
