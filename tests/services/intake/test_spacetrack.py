import logging
import stat
from dataclasses import dataclass
from datetime import timedelta

import pytest
from pydantic import ValidationError
from sqlalchemy import Engine, select

from db import tables
from db.dialect import exclusively
from services.assessment.assess import assess
from services.intake import spacetrack
from services.intake.polling import Poll
from services.settings import Settings, load_settings
from services.settings.providers import SpaceTrack
from tests.support.records import mirrored, sample, to_flat
from tests.support.spacetrack import COOKIE, IDENTITY, PASSWORD, Site, running_site

START = sample().created_at + timedelta(minutes=5)


def row(cdm_id, other_id="202"):
    return to_flat(sample(other={"id": other_id}, message_id=f"M{cdm_id}"), cdm_id)


@dataclass
class Service:
    """Each poll starts from the database and the home folder alone, as one after a restart does."""

    engine: Engine
    settings: Settings
    site: Site

    def poll(self, minutes=0, **account):
        given = {"identity": IDENTITY, "password": PASSWORD, "base_url": self.site.url} | account
        settings = self.settings.model_copy(update={"spacetrack": SpaceTrack(**given)})
        return spacetrack.PROVIDER.poll(self.engine, settings, START + timedelta(minutes=minutes))

    def raise_alerts(self):
        assess(self.engine, self.settings, START)


@pytest.fixture
def site():
    with running_site() as site:
        yield site


@pytest.fixture
def service(engine, settings, site):
    return Service(engine, settings, site)


def test_nothing_is_asked_until_credentials_are_set(service, site):
    assert service.poll(identity=None, password=None) == Poll()
    assert site.request_count == 0


@pytest.mark.parametrize("fields", [{"identity": IDENTITY}, {"base_url": "http://example.invalid/"}])
def test_half_a_login_or_a_password_in_the_clear_is_refused(fields):
    with pytest.raises(ValidationError):
        SpaceTrack(**fields)


def test_all_cdms_are_downloaded_page_by_page_once_in_eight_hours(service, site, monkeypatch):
    monkeypatch.setattr(spacetrack, "PAGE_ROWS", 2)
    site.rows = [row(cdm_id) for cdm_id in (30, 10, 20)]
    assert service.poll() == Poll(queries=2, cdms_added=3)
    site.rows.append(row(40))
    assert service.poll(minutes=479).queries == 0
    assert service.poll(minutes=481).cdms_added == 1


def test_a_cdm_that_comes_late_with_a_lower_id_is_still_found(service, site):
    added = []
    for download, cdm_id in enumerate((10, 30, 20, 40)):
        site.rows.append(row(cdm_id))
        added.append(service.poll(minutes=481 * download).cdms_added)
    assert added == [1, 1, 1, 1]
    assert site.queries[-1]["cdm_id"] == ">30"


def test_a_long_download_keeps_under_the_rate_limit_and_resumes(service, site, monkeypatch):
    monkeypatch.setattr(spacetrack, "PAGE_ROWS", 1)
    site.rows = [row(cdm_id) for cdm_id in range(1, 31)]
    first = service.poll()
    assert service.poll(minutes=0.5).queries == 0
    assert site.request_count < 30
    assert service.poll(minutes=5).cdms_added == 30 - first.cdms_added > 0
    assert len(site.queries) == 31


def test_the_hourly_limit_holds_across_runs(service, site, monkeypatch):
    monkeypatch.setattr(spacetrack, "PAGE_ROWS", 1)
    monkeypatch.setitem(spacetrack.REQUEST_LIMITS, timedelta(hours=1), 8)
    site.rows = [row(cdm_id) for cdm_id in range(1, 31)]
    assert [service.poll(minutes).queries > 0 for minutes in (0, 30, 61)] == [True, False, True]


def test_an_alerted_event_is_polled_hourly_with_its_objects_in_either_order(service, site):
    quiet = sample(other={"id": "303", "position_km": (7009, 0, 0)}, miss_distance_m=9000, pc=0)
    site.rows = [row(1), to_flat(quiet, 2)]
    service.poll()
    service.raise_alerts()
    site.rows += [to_flat(mirrored(sample(message_id="M3")), 3), row(4, other_id="303")]

    assert service.poll(minutes=5) == Poll(queries=1, cdms_added=1)
    assert [service.poll(minutes).queries for minutes in (64, 66)] == [0, 1]


def test_the_public_class_is_queried_by_its_own_names(service, site):
    times = {"CREATED": "2024-03-14 06:00:01", "TCA": "2024-03-17T18:30:15"}
    site.rows = [{"CDM_ID": "1", "PC": "0.001", "SAT_1_ID": "101", "SAT_2_ID": "202"} | times]
    assert service.poll(request_class="cdm_public").cdms_added == 1
    service.raise_alerts()
    assert service.poll(minutes=5, request_class="cdm_public") == Poll(queries=1)
    assert site.queries[-1]["sat_1_id"] == "101,202"


def test_the_public_class_is_asked_only_for_the_fleets_objects_and_anew_when_the_fleet_grows(service, site):
    def list_fleet(*object_ids):
        (service.settings.home / "settings.toml").write_text("".join(f"[satellites.{id_}]\n" for id_ in object_ids))
        service.settings = load_settings()

    times = {"CREATED": "2024-03-14 06:00:01", "TCA": "2024-03-17T18:30:15", "PC": "0.001"}
    pairs = [("7", "8"), ("101", "202"), ("303", "101"), ("5", "6")]
    site.rows = [{"CDM_ID": str(n), "SAT_1_ID": a, "SAT_2_ID": b} | times for n, (a, b) in enumerate(pairs, 1)]
    list_fleet("OURSAT")
    assert "catalogue numbers" in service.poll(request_class="cdm_public").problem
    list_fleet("OURSAT", "00101")
    assert service.poll(minutes=16, request_class="cdm_public") == Poll(queries=2, cdms_added=2)
    list_fleet("101", "8")
    assert service.poll(minutes=21, request_class="cdm_public") == Poll(queries=2, cdms_added=1)


def test_a_clock_that_ran_ahead_stalls_no_poll_and_hides_no_cdm(service, site):
    site.rows = [row(1), to_flat(sample(tca=START + timedelta(days=60)), 2)]
    assert [service.poll(minutes=days * 1440).cdms_added for days in (30, 31)] == [1, 0]
    assert "refused the login" in service.poll(minutes=32 * 1440, password="wrong").problem
    assert service.poll() == Poll(queries=1, cdms_added=1)


def test_the_login_is_kept_until_the_site_ends_it(service, site):
    site.rows = [row(1)]
    service.poll()
    service.raise_alerts()
    assert (service.poll(minutes=5).queries, site.login_count) == (1, 1)
    site.sessions.clear()
    assert (service.poll(minutes=70).problem, site.login_count) == (None, 2)


def test_a_failed_login_is_reported_and_not_tried_again_for_an_hour(service, site):
    site.rows = [row(1)]
    assert "refused the login" in service.poll(password="wrong").problem
    assert "refused the login" in service.poll(minutes=59, password="wrong").problem
    assert site.login_count == 1
    assert service.poll(minutes=61) == Poll(queries=1, cdms_added=1)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ((500, '[{"error":"You\'ve violated your query rate limit."}]'), "rate limit"),
        ((503, f"Down for maintenance, {COOKIE}"), "HTTP 503"),
        ((200, "<html>Down for maintenance</html>"), "not a list of CDMs"),
        ((200, '[{"error":"QUERY RANGE TOO LARGE"}]'), "not a list of CDMs"),
    ],
)
def test_throttling_or_a_fault_pauses_the_polling_and_loses_nothing(service, site, answer, problem):
    site.rows, site.answer = [row(1)], answer
    assert problem in service.poll().problem
    site.answer = None
    assert COOKIE not in service.poll(minutes=14).problem
    assert len(site.queries) == 1
    assert service.poll(minutes=16) == Poll(queries=1, cdms_added=1)


def test_a_site_that_is_down_is_a_problem_and_not_a_crash(service):
    with running_site() as gone:
        pass
    assert "can't be reached" in service.poll(base_url=gone.url).problem


@pytest.mark.parametrize("answer", [(200, "[]"), (200, ""), (204, "")])
def test_an_empty_answer_is_no_problem(service, site, answer):
    site.answer = answer
    assert service.poll() == Poll(queries=1)


def test_a_bad_row_is_quarantined_and_stops_no_other(service, site):
    site.rows = [row(1) | {"SAT1_X": "?"}, row(2)]
    assert service.poll() == Poll(queries=1, cdms_added=1, refused=1)


def test_only_one_worker_polls_at_a_time(service, site):
    with exclusively(service.engine, "spacetrack"):
        service.poll()
    assert site.request_count == 0


def test_the_password_and_the_cookie_reach_no_log_or_table(service, site, caplog):
    site.rows = [row(1)]
    with caplog.at_level(logging.DEBUG):
        service.poll()
    with service.engine.connect() as connection:
        stored = str([list(map(tuple, connection.execute(select(table)))) for table in tables.metadata.sorted_tables])
    assert "ajaxauth/login" in caplog.text
    assert IDENTITY in stored
    assert not any(secret in caplog.text + stored for secret in (PASSWORD, "crumb"))
    assert stat.S_IMODE((service.settings.home / "spacetrack" / "session.json").stat().st_mode) == 0o600
