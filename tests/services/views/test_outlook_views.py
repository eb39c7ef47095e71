"""The outlook and the next update, from stored CDMs to everywhere that they are shown."""

import json
from datetime import UTC, datetime, timedelta

import lxml.html
import pytest
from typer.testing import CliRunner

from cdmcore.formats.writing import to_kvn
from cdmwatch.cli.main import app
from services.alerting.news import AlertMessage, News
from services.pages.briefing import write_briefing
from services.views import outlook_wording as wording
from services.views.reading import view_event
from tests.support.cdms import CRITICAL, TCA, before, kvn, write
from tests.support.histories import cdm_with_plane

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def cdm(days, long_miss=0, **more):
    return to_kvn(cdm_with_plane(long_miss=long_miss, short_miss=0, days=days, **more))


def view(desk):
    return view_event(desk.engine, desk.settings, 1, desk.now)


def message(desk):
    event = view(desk)
    return "\n".join(News([AlertMessage("alert-1", "alert", event.alerts[-1], event)], desk.now).in_full())


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_inspect_events_and_show_give_the_same_chances_under_the_satellites_thresholds(desk, tmp_path):
    desk.configure("[policy]\ncritical_pc = 1e-5\n")
    tca = datetime.now(UTC).replace(microsecond=0) + timedelta(days=2.9)
    path = write(tmp_path, cdm(3, tca=tca), kvn(3, CRITICAL, tca + timedelta(hours=1), other_id="77"))
    run("ingest", path)
    run("assess")
    inspected, listed = (json.loads(run(*command, "--json")) for command in (["inspect", path], ["events"]))
    for name in ("chance_high", "chance_critical"):
        assert [row[name] for row in listed] == [pytest.approx(inspected[0][name]), None]
    assert 0.1 < listed[0]["chance_critical"] < listed[0]["chance_high"] < 1
    assert f"Chance of ending high {listed[0]['chance_high']:.0%}, critical" in run("show", listed[0]["event_id"])
    assert wording.NO_OUTLOOK in run("show", listed[1]["event_id"])


def test_it_follows_the_cdm_that_sets_the_level_and_ends_with_the_event(desk):
    desk.at(3).take(cdm(3))
    first = view(desk).outlook
    desk.at(2.7).take(cdm(2.7, long_miss=40_000))  # one lower update lowers nothing
    assert (view(desk).level, view(desk).outlook) == ("critical", first)
    desk.at(2.4).take(cdm(2.4, long_miss=40_000))
    assert view(desk).chance_high < first.chance_high / 20
    past = view(desk.wait(days=5))
    assert (past.outlook, past.chance_high, past.next_update) == (None, None, None)


@pytest.mark.parametrize(("pc", "is_far_above"), [(2e-4, False), (6e-2, True)])
def test_it_says_when_the_providers_pc_is_far_above_ours(desk, pc, is_far_above):
    desk.at(3).take(cdm(3, pc=pc))
    assert "Outlook: Chance of ending high" in message(desk)
    assert ("the provider's Pc of 6.0e-2 is far above our 2D Pc of 1.7e-4" in message(desk)) == is_far_above


def test_the_briefing_draws_the_fan_and_gives_no_models_chance_for_a_high_event(desk, tmp_path):
    desk.at(2.1).take(cdm(3), cdm(2.1))
    desk.wait(hours=4)
    assert desk.sql("SELECT probability FROM worklist") == [(pytest.approx(view(desk).chance_high),)]
    write_briefing(desk.engine, desk.settings, desk.now, tmp_path / "briefing.html")
    page = lxml.html.fromstring((tmp_path / "briefing.html").read_text())
    assert "Nine times in ten" in page.xpath("normalize-space(//p[@class='outlook'])")
    assert page.xpath("//polygon[contains(@class, 'fan')]")
    assert "(model " not in page.text_content()


def test_a_fault_in_it_costs_neither_the_forecast_nor_the_alert(desk, monkeypatch):
    monkeypatch.setattr("cdmcore.risk.outlook.Futures.of", lambda *_: 1 / 0)
    desk.at(1.9).take(cdm(2.1))
    assert (view(desk).forecast.level, view(desk).outlook) == ("critical", None)
    assert desk.events()[0]["chance_high"] is None
    assert "Pc: 1.7e-4" in message(desk)


def test_the_next_update_goes_by_the_leading_series_rhythm(desk):
    desk.at(4).take(cdm(4), cdm(3.99))
    assert view(desk).next_update is None  # a reissue is no second update
    desk.at(3).take(cdm(3.75), cdm(3.5), cdm(3), cdm(3.1, long_miss=40_000, originator="OTHER"))
    deadline_days = (TCA - view(desk).decide_by) / timedelta(days=1)
    count = int((3 - deadline_days) / 0.25)
    update = view(desk).next_update
    assert (update.due_at, update.every_hours, update.before_decide_by) == (before(2.75), 6, count)
    assert f"about every 6 h; {count} can come before the deadline" in message(desk)

    assert view(desk.at(2.72)).next_update == update  # a little late
    assert f"{count - 2} can come before the deadline, if it resumes" in wording.next_update_text(view(desk.at(2.4)))
    assert view(desk.at(deadline_days - 0.01)).next_update.before_decide_by is None
