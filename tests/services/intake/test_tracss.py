import logging
import stat
from datetime import timedelta

import pytest

from cdmcore.errors import InputError
from cdmcore.formats.writing import to_kvn
from db import tables
from services.intake import tracss
from services.intake.polling import Poll
from services.intake.providers import is_behind, poll_providers
from tests.support.records import sample
from tests.support.tracss import CLIENT_SECRET, TOKEN, running_tracss

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

START = sample().created_at + timedelta(minutes=5)


def cdms(*counters):
    return {counter: sample(message_id=f"M{counter}", other={"id": str(200 + counter)}) for counter in counters}


@pytest.fixture
def site(monkeypatch):
    with running_tracss() as site:
        for name, value in site.account.items():
            monkeypatch.setenv(f"CDMWATCH_TRACSS__{name.upper()}", value)
        yield site


@pytest.fixture
def poll(desk, site):
    return lambda minutes=0: poll_providers(desk.engine, desk.settings, START + timedelta(minutes=minutes))["tracss"]


def test_it_is_off_until_it_has_both_credentials(desk, site, monkeypatch):
    monkeypatch.delenv("CDMWATCH_TRACSS__CLIENT_SECRET")
    with pytest.raises(InputError, match="needed together"):
        _ = desk.settings
    monkeypatch.delenv("CDMWATCH_TRACSS__CLIENT_ID")
    assert (poll_providers(desk.engine, desk.settings, START), site.tokens) == ({}, [])
    assert not is_behind(desk.engine, desk.settings, START)


def test_new_cdms_are_fetched_page_by_page_and_one_with_a_late_counter_is_found(site, poll, monkeypatch):
    monkeypatch.setattr(tracss, "PAGE_CDMS", 2)
    site.cdms = cdms(10, 20, 40) | {5: sample(tca=START - timedelta(days=2))}
    assert poll() == Poll(queries=3, cdms_added=3)
    site.cdms |= cdms(30, 50)
    assert [poll(minutes).cdms_added for minutes in (5, 10)] == [2, 0]
    assert poll(15) == Poll(queries=1)
    assert site.queries[-1]["counter"] == ">50"


def test_a_poll_is_due_every_five_minutes_and_behind_after_fifteen(desk, poll):
    poll()
    times = [(desk.engine, desk.settings, START + timedelta(minutes=minutes)) for minutes in (4, 5, 15, -60)]
    assert [tracss.PROVIDER.is_due(*time) for time in times] == [False, True, True, True]
    assert [is_behind(*time) for time in times] == [False, False, True, True]


def test_a_throttled_download_waits_as_asked_and_resumes_at_its_page(site, poll, monkeypatch):
    monkeypatch.setattr(tracss, "PAGE_CDMS", 1)
    site.cdms, site.answers = cdms(1, 2, 3), {1: (429, "", {"Retry-After": 1200})}
    assert poll() == Poll(queries=2, cdms_added=1, problem="TraCSS answered with HTTP 429")
    site.answers = {}
    assert poll(19) == Poll(problem="TraCSS answered with HTTP 429")
    assert poll(20) == Poll(queries=3, cdms_added=2)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [((503, TOKEN), "HTTP 503"), ((200, "<html>Down</html>"), "not a list of CDMs"), ((403, ""), "does not let")],
)
def test_a_fault_pauses_the_polling_and_loses_nothing(site, poll, answer, problem):
    site.cdms, site.answers = cdms(1), {0: answer}
    assert problem in poll().problem
    site.answers = {}
    assert (poll(14).queries, poll(15)) == (0, Poll(queries=2, cdms_added=1))


@pytest.mark.parametrize("answer", [(404, "Not found"), (200, ""), (200, '{"tracssCdms": []}')])
def test_nothing_found_is_no_problem(site, poll, answer):
    site.answers = {0: answer}
    assert poll() == Poll(queries=1)


def test_an_unreadable_cdm_is_quarantined_and_blocks_no_later_page(site, poll, monkeypatch):
    monkeypatch.setattr(tracss, "PAGE_CDMS", 1)
    site.cdms, site.answers = cdms(1, 2), {0: (200, to_kvn(sample()).replace("TCA = 2", "TCA = x"), {"counter": 1})}
    assert poll() == Poll(queries=3, cdms_added=1, refused=1)


def test_an_answer_without_a_counter_is_loaded_and_reported(site, poll):
    site.answers = {0: (200, to_kvn(sample()))}
    polled = poll()
    assert (polled.cdms_added, "no counter" in polled.problem) == (1, True)


def test_a_token_is_kept_until_it_lapses_or_is_refused(site, poll, monkeypatch):
    assert (poll().problem, poll(22 * 60).problem, len(site.tokens)) == (None, None, 1)
    assert (poll(24 * 60).problem, len(site.tokens)) == (None, 2)
    site.tokens[1] = "revoked"
    assert (poll(25 * 60).problem, len(site.tokens)) == (None, 3)
    monkeypatch.setenv("CDMWATCH_TRACSS__CLIENT_ID", "another")
    assert "refused the credentials" in poll(26 * 60).problem


def test_the_secret_and_the_token_reach_no_log_or_table(desk, site, poll, caplog):
    site.cdms = cdms(1)
    with caplog.at_level(logging.DEBUG):
        poll()
    stored = str([desk.sql(f"SELECT * FROM {name}") for name in tables.metadata.tables])
    assert "tracssCdm" in caplog.text
    assert not any(secret in caplog.text + stored for secret in (CLIENT_SECRET, TOKEN))
    assert stat.S_IMODE((desk.home / "tracss" / "token.json").stat().st_mode) == 0o600
