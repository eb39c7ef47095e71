from pathlib import Path

import pytest
from lxml import html

from cdmcore.formats.writing import to_kvn
from cdmcore.triage.levels import Level
from db.worklist import Filters
from services.pages import briefing
from tests.support.cdms import CRITICAL, HIGH, LOW, before, kvn
from tests.support.command import cdmwatch
from tests.support.real_data import CDMS, needs_real_data
from tests.support.records import conjunction

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def briefed(desk, **options):
    path = desk.home / "briefing.html"
    briefing.write_briefing(desk.engine, desk.settings, desk.now, path, **options)
    return html.fromstring(path.read_text())


def texts(page, path):
    return [" ".join(element.text_content().split()) for element in page.xpath(path)]


def test_it_leads_with_the_worklist_and_says_why_each_event_is_on_it(desk):
    desk.at(1.9).take(
        kvn(2.1, HIGH), kvn(2.1, CRITICAL, second="2"), kvn(2.1, None, second="3"), kvn(3, LOW, second="4")
    )
    desk.ack(desk.story(1)["alert_id"], "ana", note="<i>planning</i>")
    page = briefed(desk)

    assert texts(page, "//h1") == ["3 events need attention: 1 critical, 1 high, 1 review"]
    critical, high, review = texts(page, "//article")
    assert "Pc 1.0e-3 is at or over the manoeuvre threshold of 1.0e-4." in critical
    assert f"Not acknowledged: cdmwatch ack {desk.story(2)['alert_id']}" in critical
    assert "ana: acknowledged alert" in high
    assert "<i>planning</i>" in high
    assert "Its Pc is unknown" in review


@on_sqlite
def test_a_level_held_after_one_low_cdm_is_explained_and_then_shown_as_cleared(desk):
    desk.at(1.5).take(kvn(2.1, HIGH), kvn(1.6, LOW))
    assert "a fall needs a second sound one in a row" in texts(briefed(desk), "//article")[0]
    desk.at(1).take(kvn(1.1, LOW))
    page = briefed(desk)
    assert texts(page, "//h1") == ["Nothing needs attention"]
    assert "was high, cleared at a Pc of 1.0e-25" in texts(page, "//li")[0]


@on_sqlite
def test_stale_data_and_health_alarms_are_told_at_the_top(desk):
    desk.at(4).take(kvn(4, HIGH))
    page = briefed(desk.at(2.5))
    assert "Health alarm, feeds: quiet for over 24 h" in texts(page, "//header")[0]
    assert "The cutoff is in 12 h" in texts(page, "//article")[0]
    assert "The data is stale" in texts(page, "//article")[0]


@on_sqlite
def test_a_risk_is_drawn_on_the_right_side_of_each_threshold(desk):
    desk.at(1).take(kvn(4, LOW), kvn(3, HIGH), kvn(1.5, CRITICAL))
    (chart,) = briefed(desk).xpath("//svg[starts-with(@aria-label, 'Pc and')]")

    def first_point(style):
        return [float(part) for part in chart.xpath(f"polyline[@class='{style}']/@points")[0].split()[0].split(",")]

    low, high, critical = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in chart.xpath("circle")]
    assert critical[1] < first_point("threshold critical")[1] < high[1] < first_point("threshold high")[1] < low[1]
    assert low[0] < high[0] < first_point("cutoff")[0] < critical[0] < first_point("now")[0]


@on_sqlite
def test_a_huge_worklist_is_cut_short_and_says_so(desk):
    desk.at(1).take(*(kvn(1.1, HIGH, second=str(number)) for number in range(1, 250)), kvn(1.1, CRITICAL))
    page = briefed(desk)
    assert len(page.xpath("//table[@class='worklist']/tbody/tr")) == briefing.MOST_LISTED
    assert len(page.xpath("//article")) == briefing.MOST_DETAILED
    assert texts(page, "//article/h2")[0].startswith("critical #250")
    assert "Of 250 events, the first 200 are listed" in texts(page, "//body")[0]


@on_sqlite
def test_a_filtered_page_never_passes_for_the_whole_worklist(desk):
    desk.at(1).take(kvn(1.1, HIGH))
    (header,) = texts(briefed(desk, filters=Filters(min_level=Level.CRITICAL)), "//header")
    assert "Nothing in this selection needs attention" in header
    assert "only critical and above" in header


@on_sqlite
def test_events_that_are_not_assessed_or_have_only_a_risk_are_drawn(desk, tmp_path):
    (tmp_path / "events.csv").write_text("event_id,time_to_tca,risk\n7,3,-30\n7,1,0\n")
    desk.load_file(tmp_path / "events.csv")
    desk.load(kvn(8, 0, miss_m=0))
    page = briefed(desk, everything=True)
    assert texts(page, "//h1") == ["1 event needs attention: 1 not assessed"]
    assert len(page.xpath("//article//svg")) == 3


@on_sqlite
def test_a_write_that_fails_leaves_the_last_briefing_whole(desk, monkeypatch):
    briefed(desk)
    before = {path: path.read_bytes() for path in desk.home.glob("*briefing*")}

    def fill_the_disk(path, text, _encoding):
        path.write_bytes(text[:100].encode())
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        briefed(desk)
    assert {path: path.read_bytes() for path in desk.home.glob("*briefing*")} == before


@needs_real_data
@on_sqlite
def test_the_command_shows_a_past_event_with_each_of_its_series(desk, tmp_path):
    desk.load_file(*(CDMS / "geo_event").iterdir())
    desk.assess()
    cdmwatch("report", "--event", 1, cwd=tmp_path)
    page = html.fromstring((tmp_path / "briefing.html").read_text())
    assert "This event is past" in texts(page, "//article")[0]
    assert len(page.xpath("//span[contains(@class, 'series')]")) == len({c["series"] for c in desk.story()["cdms"]}) > 1
    assert len(page.xpath("//svg")) == 5
    assert "there is no event 2" in cdmwatch("report", "--event", 2, cwd=tmp_path, exits=1).stderr


@needs_real_data
@on_sqlite
def test_the_briefing_and_the_terminal_give_the_radius_of_the_same_cdm(desk):
    desk.load_file(*(CDMS / "geo_event").iterdir())
    desk.assess()
    event = desk.story()
    (lead,) = (cdm for cdm in event["cdms"] if cdm["cdm_id"] == event["lead_cdm_id"])
    assert len({cdm["hbr_m"] for cdm in event["cdms"]}) > 1
    for text in (texts(briefed(desk, event_ids=[1]), "//article")[0], cdmwatch("show", 1).stdout):
        assert f"Hard-body radius: {lead['hbr_m']:.3g} m" in text


@on_sqlite
def test_burns_are_mapped_for_the_most_urgent_and_the_rest_say_why_not(desk, monkeypatch):
    monkeypatch.setattr(briefing, "MOST_PLANNED", 2)
    later = [kvn(1, HIGH, before(-days), second=str(days)) for days in (1, 2)]
    desk.at(0.8).take(to_kvn(conjunction(other={"operator": "<b>ACME</b>"})), *later)
    page = briefed(desk)
    planned, stateless, unplanned = texts(page, "//section[@class='burns']")
    assert all(part in planned for part in ("The least burn that brings", "Deadline", "Have the provider screen"))
    assert "no CDM of event 2 has sound state vectors" in stateless
    assert "See cdmwatch plan 3" in unplanned
    assert set(page.xpath("//path[starts-with(@class, 'cells')]/@class")) == {
        "cells critical",
        "cells high",
        "cells low",
    }
    assert "<b>ACME</b>" in texts(page, "//section[contains(@class, 'bodies')]")[0]


@on_sqlite
def test_nothing_is_drawn_from_states_that_are_known_to_be_wrong(desk):
    desk.at(1).take(to_kvn(conjunction(5000, miss_distance_m=100, pc=HIGH)))
    page = briefed(desk)
    assert page.xpath("//svg/@aria-label") == ["Pc and maximum Pc over time", "Miss distance over time"]
    assert not page.xpath("//circle[starts-with(@class, 'hollow')]")
    assert "far lower" not in texts(page, "//article")[0]
    assert "Nothing is drawn from states that disagree" in texts(page, "//article")[0]


@on_sqlite
def test_a_band_that_runs_off_its_chart_is_left_open_and_marked(desk):
    wide = conjunction(900, created_at=before(6), other={"covariance_m2": (1e8, 0, 1e4, 0, 0, 400)})
    desk.at(1).take(*map(to_kvn, [wide, *(conjunction(900, created_at=before(days)) for days in (4, 3, 2))]))
    page = briefed(desk, everything=True)
    radial, along = (page.xpath(f"//svg[@aria-label='{name} over time']")[0] for name in ("Radial", "Along-track"))
    edges = [
        [point.split(",") for point in line.split()]
        for line in radial.xpath("polyline[contains(@class, 'edge')]/@points")
    ]
    assert [[y in ("22", "67") for _, y in edge] for edge in edges] == [[False, False, False, True]] * 2
    assert (len(radial.xpath("path")), len(along.xpath("path"))) == (2, 0)


@on_sqlite
@pytest.mark.parametrize("days_left", [0.01, 0.3, 1.9, 2.1, 5.5])
def test_no_label_is_cut_by_an_upright_line_or_another_label(desk, days_left):
    desk.at(days_left).take(kvn(6, HIGH))
    (chart,) = briefed(desk).xpath("//svg[starts-with(@aria-label, 'Pc and')]")
    lines = [float(chart.xpath(f"polyline[@class='{name}']/@points")[0].split(",")[0]) for name in ("now", "cutoff")]
    x = {label.text: float(label.get("x")) for label in chart.xpath("text")}
    assert not any(x[name] <= line <= x[name] + 45 for name in ("high", "critical") for line in lines)
    assert abs(x["now"] - x["cutoff"]) > 27


@on_sqlite
def test_with_everything_a_past_critical_is_drawn_before_low_events(desk):
    desk.at(1).take(kvn(1.1, CRITICAL))
    desk.at(-1).take(*(kvn(1, LOW, before(-2), second=str(n)) for n in range(30)), kvn(1, HIGH, before(-2), second="X"))
    levels = texts(briefed(desk, everything=True), "//article/h2/span")
    assert levels[:3] == ["high", "critical", "low"]
