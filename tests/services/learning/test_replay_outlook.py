import json

import lxml.html
import pytest
from typer.testing import CliRunner

from cdmcore.formats.writing import to_kvn
from cdmcore.scoring import comparison
from cdmwatch.cli.main import app
from services.learning.replay import replay_database
from tests.support.cdms import HIGH, TCA, before, kvn, write
from tests.support.histories import cdm_with_plane

PAST = TCA.replace(year=2020)
CRITICAL_MISS, HIGH_MISS, LOW_MISS = 0, 15_000, 30_000


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(comparison, "RESAMPLES", 20)


def history(other_id, *steps, tca=PAST, **more):
    cdms = (
        cdm_with_plane(long_miss=miss, short_miss=0, days=days, tca=tca, other_id=other_id, **more)
        for days, miss in steps
    )
    return list(map(to_kvn, cdms))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_replay_scores_each_update_once_against_the_last_cdm_before_tca_and_draws_it(home, tmp_path):
    path = write(
        tmp_path,
        # Six days out is too early to score, and the second of these is a reissue.
        *history("1", (6, HIGH_MISS), (3, CRITICAL_MISS), (2.99, CRITICAL_MISS), (0.5, CRITICAL_MISS), simulated=True),
        *history("2", (4, HIGH_MISS), (3, HIGH_MISS), (0.5, HIGH_MISS), (-0.1, LOW_MISS), simulated=True),
        *history("3", (3, HIGH_MISS), (0.5, LOW_MISS), simulated=True),
        *history("4", (3, HIGH_MISS), simulated=True),
        kvn(3, HIGH, PAST, simulated=True),
    )
    score = json.loads(run("replay", path, "--json"))["outlook"]
    assert (score["updates"], score["events"], score["share_stopped"]) == (5, 4, pytest.approx(0.2))
    high, critical = score["levels"].values()
    assert (high["events"], high["figures"]["share_happened"]["value"]) == (2, 0.6)
    assert (critical["events"], critical["figures"]["average_precision"]["value"]) == (1, 1)
    never = critical["reliability"][0]["share_happened"]
    assert never["value"] == 0 < 0.3 < never["high"]

    assert "The outlook: 5 updates of 4 events" in run("replay", path, "--report", tmp_path / "outlook.html")
    page = lxml.html.fromstring((tmp_path / "outlook.html").read_text())
    assert len(page.xpath("//figure/svg")) == 2
    assert "SIMULATED" in page.find_class("warning")[0].text


def test_with_no_covariance_it_says_that_there_is_nothing_to_score(home, tmp_path):
    printed = run("replay", write(tmp_path, kvn(3, HIGH, PAST)), "--report", tmp_path / "outlook.html")
    assert "The outlook is not scored" in printed
    assert "The outlook is not scored" in (tmp_path / "outlook.html").read_text()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_an_event_with_a_burn_is_not_scored(desk):
    desk.at(3).take(*history("1", (3, CRITICAL_MISS), tca=TCA))
    assert replay_database(desk.settings, before(-1)).outlook.updates == 1
    desk.decide("flown")
    assert replay_database(desk.settings, before(-1)).outlook is None
