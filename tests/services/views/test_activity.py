import csv
from datetime import timedelta

import pytest

from db.activity import Period
from services.views.activity import view_activity
from tests.support.cdms import CRITICAL, HIGH, LOW, before, kvn
from tests.support.command import cdmwatch

HOUR = timedelta(hours=1)


@pytest.fixture
def week(desk):
    """A critical that is answered in an hour and then falls, a high that nobody answers, and 36 hours with no CDM."""
    desk.at(3).take(kvn(3, CRITICAL), kvn(3, LOW, first="90002"))
    desk.wait(hours=1).decide("planned", by="=ana", note="@SUM(A1)", burn_at=before(2), dv_mm_s=-12)
    desk.get(1.5, HIGH, second="2").decide("flown")
    desk.get(1.25, LOW).get(1, LOW)
    return desk.at(0.5)


def test_a_period_has_its_peaks_burns_waits_and_gaps(week):
    report = view_activity(week.engine, week.settings, Period(before(7), before(-1)), week.now)
    assert {each.satellite_id: dict(each.by_peak_level) for each in report.satellites} == {
        "90001": {"critical": 1, "high": 1},
        "90002": {"low": 1},
    }
    assert [each.entry.action for each in report.decisions] == ["planned", "flown"]
    assert [(each.entry.action, each.entry.dv_mm_s) for each in report.burns] == [("flown", -12)]
    waits = {each.level: (each.answered, each.longest) for each in report.waits}
    assert waits == {"critical": (1, HOUR), "high": (0, None)}
    assert [feed.gaps for feed in report.feeds] == [[Period(before(3), before(1.5))]]

    earlier = view_activity(week.engine, week.settings, Period(before(14), before(7)), week.now)
    assert (earlier.satellites, earlier.decisions, earlier.waits, earlier.feeds) == ([], [], [], [])


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_command_gives_a_page_or_a_csv_with_no_formula(week, tmp_path):
    command = "report", "--activity", "--since", before(7).isoformat(), "--until", before(-1).isoformat()
    rows = list(csv.DictReader(cdmwatch(*command, "--csv").stdout.splitlines()))
    planned = next(row for row in rows if row["action"] == "planned")
    assert (planned["made_by"], planned["note"], planned["dv_mm_s"]) == ("'=ana", "'@SUM(A1)", "-12.0")
    cdmwatch(*command, cwd=tmp_path)
    assert "planned, -12 mm/s" in (tmp_path / "activity.html").read_text()
