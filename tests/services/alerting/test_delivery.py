import json
import logging
import re
import threading
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pydantic import SecretStr

from db import outbox, tables
from services.alerting import sender
from services.alerting.deliver import deliver
from services.alerting.destinations import url_fault
from services.alerting.due import due_deliveries
from services.alerting.markup import defuse
from tests.support.cdms import CRITICAL, HIGH, LOW, kvn
from tests.support.mocks import Webhook
from tests.support.real_data import REPOSITORY

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def other_hook():
    with Webhook() as mock:
        yield mock


def ids(mock):
    return re.findall(r"Message id: (.*)", mock.text)


def due(desk):
    return due_deliveries(desk.engine, desk.settings, desk.now)


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@on_sqlite
def test_a_webhook_that_answers_after_six_seconds_gets_the_message_once(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    webhook.delay_s = 6
    desk.get(1, HIGH).wait(minutes=5)
    assert ids(webhook) == ["alert-1"]


@on_sqlite
def test_a_service_that_is_slower_still_is_given_longer_each_time(desk, webhook, monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_S", 0.25)
    desk.configure(f"notify = '{webhook.url}'")
    webhook.delay_s = 0.55
    assert desk.at(1).take(kvn(1, HIGH)).failures == {"(all)": "no answer in time"}
    assert desk.wait(minutes=6).wait(minutes=6).deliver().waiting == 0


def test_a_digest_resumes_at_the_part_that_was_refused(desk, webhook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 1000)
    desk.configure(f"notify = '{webhook.url}'")
    webhook.takes = 3
    assert "429" in desk.at(1).take(*(kvn(1, HIGH, second=str(other)) for other in range(1, 21))).failures["(all)"]
    desk.wait(minutes=1)
    webhook.takes = 100
    desk.wait(hours=3)
    numbers = [re.search(r"\[0*(\d+)/(\d+)\]$", item["title"]).groups() for item in webhook.received]
    assert numbers == [(str(number), str(len(numbers))) for number in range(1, len(numbers) + 1)]
    assert len(numbers) >= 5
    assert sorted(re.findall(r"alert-(\d+)", webhook.text), key=int) == [str(number) for number in range(1, 21)]
    assert ["cdmwatch" in item for item in webhook.received] == [True] + [False] * (len(numbers) - 1)
    assert (desk.deliver().waiting, desk.sql("SELECT * FROM unsent_parts")) == (0, [])


def test_a_failing_url_repeats_nothing_on_the_other_url_of_its_route(desk, webhook, other_hook):
    desk.configure(f"notify = '{webhook.url}, {other_hook.url}'")
    other_hook.status = 500
    desk.get(1, HIGH).wait(minutes=5).wait(minutes=5)
    assert "route (all) fails: URL 2: it answered with status 500" in desk.alarms()["outbox"]
    desk.configure(f"notify = '{other_hook.url} {webhook.url}'")
    other_hook.status = 200
    desk.wait(minutes=5)
    assert ids(webhook) == ids(other_hook) == ["alert-1"]
    assert "outbox" not in desk.alarms()


@on_sqlite
def test_a_bad_url_stops_no_other_and_its_alarm_ends_when_it_is_removed(desk, webhook):
    desk.configure(f"notify = 'nonsense://hunter2 {webhook.url}'")
    assert "URL 1: Apprise does not accept" in desk.at(1).take(kvn(1, HIGH)).failures["(all)"]
    desk.configure(f"notify = '{webhook.url}'")
    assert due(desk)
    assert (desk.deliver().waiting, ids(webhook), desk.alarms(), due(desk)) == (0, ["alert-1"], {}, set())


@on_sqlite
def test_a_refused_recipient_repeats_nothing_for_the_other(desk, mailbox):
    desk.configure(f"notify = '{mailbox.url.replace('to=', 'to=away@example.org,')}'")
    mailbox.unknown = {"away@example.org"}
    desk.get(1, HIGH).wait(minutes=5)
    mailbox.unknown = ()
    assert desk.wait(minutes=5).deliver().waiting == 0
    assert [item["to"] for item in mailbox.received] == [["oncall@example.org"], ["away@example.org"]]


def test_a_hanging_route_holds_back_no_other_route_and_no_later_alert(desk, webhook, other_hook):
    desk.configure(f"routes = {{ a.url = '{other_hook.url}', b.url = '{webhook.url}' }}")
    other_hook.delay_s = 60
    desk.at(1).load(kvn(1, HIGH))
    desk.assess()
    first = threading.Thread(target=desk.deliver)
    first.start()
    wait_for(lambda: webhook.received and other_hook.received)
    desk.take(kvn(1, CRITICAL, second="2"))
    wait_for(lambda: ids(webhook) == ["alert-1", "alert-2"])
    assert first.is_alive()
    other_hook.is_released.set()
    first.join()
    assert ids(other_hook) == ids(webhook) == ["alert-1", "alert-2"]


def test_callers_that_race_send_each_message_once(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    desk.at(1).load(*(kvn(1, HIGH, second=other) for other in "123"))
    desk.assess()
    callers = [threading.Thread(target=deliver, args=(desk.engine, desk.settings, desk.now)) for _ in range(6)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert (sorted(ids(webhook)), due(desk)) == (["alert-1", "alert-2", "alert-3"], set())


@on_sqlite
def test_a_retry_is_due_after_its_pause_or_a_new_message_or_a_clock_put_back(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    webhook.status = 503
    desk.get(1, HIGH)
    assert not due(desk)
    desk.now += timedelta(seconds=10)
    assert due(desk)
    desk.now += timedelta(days=400)
    desk.deliver()
    assert due(desk.at(1))
    desk.deliver()
    webhook.status = 200
    assert not due(desk)
    desk.take(kvn(1, CRITICAL, second="2"))
    assert ids(webhook) == ["alert-2", "alert-1"]


@pytest.fixture
def manager(desk, webhook, other_hook):
    desk.configure(f"notify = '{webhook.url}'\n[routes.manager]\nurl = '{other_hook.url}'\nafter_minutes = 30")
    return other_hook


def test_a_late_route_hears_only_of_a_critical_that_nobody_acknowledged_and_of_its_end(desk, webhook, manager):
    desk.at(1.9).take(kvn(1.9, CRITICAL), kvn(1.9, CRITICAL, second="2"), kvn(1.9, HIGH, second="3"))
    desk.ack(desk.story(1)["alert_id"])
    desk.wait(minutes=29)
    assert (manager.received, due(desk), desk.alarms(), desk.deliver().waiting) == ([], set(), {}, 0)
    desk.now += timedelta(minutes=1)
    assert due(desk)
    assert desk.alarms() == {}
    desk.deliver()
    desk.at(1.2).take(*(kvn(days, LOW, second=other) for days in (1.5, 1.2) for other in ("80001", "2")))
    told = [
        (alert["level"], alert["event"]["event_id"])
        for item in manager.received
        for alert in item["cdmwatch"]["alerts"]
    ]
    assert told == [("critical", 2), ("low", 2)]
    assert (webhook.text.count("ALL CLEAR"), due(desk)) == (2, set())


@on_sqlite
def test_a_late_route_gets_no_health_alarm_and_does_not_stand_in_for_a_mistyped_filter(desk, webhook, manager):
    settings = (desk.home / "settings.toml").read_text()
    desk.configure(settings.replace("notify =", "routes.typo.satellites = ['OURSTA']\nroutes.typo.url ="))
    with desk.engine.begin() as connection:
        outbox.queue(connection, [outbox.Message("alarm-feeds-1", "alarm", text="Quiet")], desk.now)
    desk.get(1, CRITICAL)
    assert (ids(webhook), ids(manager)) == (["alert-1", "alarm-feeds-1"], [])


@on_sqlite
def test_an_alert_dated_by_a_clock_that_ran_ahead_does_not_wait_for_that_date(desk, manager):
    desk.get(3, CRITICAL).at(5).deliver()
    assert ids(manager) == ["alert-1"]


@on_sqlite
def test_a_webhook_gets_the_alert_as_the_fields_that_the_manual_shows(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    desk.get(2.5, CRITICAL, miss_m=120, second="34454", names={"34454": "COSMOS 2251 DEB"}, originator="CSpOC")
    (shown,) = re.findall(r"(?ms)^```json\n(.*?)^```", (REPOSITORY / "docs" / "notifications.md").read_text())
    assert webhook.received[0]["cdmwatch"] == json.loads(shown)


def test_the_time_from_receipt_to_delivery_is_recorded_for_alerts_that_a_cdm_raised(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    desk.at(3).load(kvn(3, CRITICAL), kvn(3, HIGH, second="2"))
    started_at = desk.now
    desk.wait(seconds=40).wait(days=1)
    assert sorted(reason for _, reason in desk.alerts())[0] == "cutoff"
    with desk.engine.connect() as connection:
        ((route, latency_s),) = outbox.delivery_latencies(connection, started_at)
    assert (route, 40 < latency_s < 60) == ("(all)", True)


@on_sqlite
def test_what_an_older_release_delivered_on_a_route_is_not_sent_to_its_urls_again(desk, webhook, other_hook):
    desk.get(1, HIGH)
    desk.sql("INSERT INTO deliveries VALUES ('alert-1', 'old', '', '2031-03-09 12:00:00.000000', NULL)")
    desk.configure(f"routes = {{ old.url = '{webhook.url}', new.url = '{other_hook.url}' }}")
    assert (desk.deliver().waiting, ids(webhook), ids(other_hook)) == (0, [], ["alert-1"])


@on_sqlite
def test_an_event_that_cannot_be_worded_is_still_told_and_keeps_back_no_other(desk, webhook, monkeypatch):
    monkeypatch.setattr("services.views.explanations.miss_text", lambda cdm: str(1 / cdm.miss_distance_m))
    desk.configure(f"notify = '{webhook.url}'")
    desk.at(1).take(kvn(1, CRITICAL, miss_m=0), kvn(1, HIGH, second="2"))
    assert sorted(ids(webhook)) == ["alert-1", "alert-2"]
    assert (webhook.text.count("CRITICAL: event"), webhook.text.count("HIGH: OURSAT")) == (1, 1)


@on_sqlite
def test_a_link_in_a_name_is_no_link_on_teams(desk, webhook, monkeypatch):
    def post_plainly(url, **options):
        return requests.post(url.replace("https://127.0.0.1", "http://127.0.0.1"), **options)

    library = SimpleNamespace(post=post_plainly, codes=requests.codes, RequestException=requests.RequestException)
    monkeypatch.setattr("apprise.plugins.workflows.requests", library)
    desk.configure(f"notify = 'workflows://127.0.0.1:{webhook.port}/flow/signature?image=no'")
    desk.get(1, HIGH, names={"80001": "[ack here](https://example.org/x) DEB"})
    blocks = [block["text"] for block in webhook.received[0]["attachments"][0]["content"]["body"]]
    assert ["ack here" in text for text in blocks] == [True, True]
    assert not re.search("<a|://", MarkdownIt().render("\n\n".join(blocks)))


SIGNS = [*"[]()<>*_`~!|@\\& ax1", "**", "__", "~~", "](", "https://a.org", "www.a.org", "&lt;", "<!here>", "[a](b)"]


@given(st.lists(st.sampled_from(SIGNS), max_size=12).map("".join))
def test_no_name_becomes_markup(name):
    html = MarkdownIt().enable("strikethrough").renderInline(defuse(f"A vs {name} and {name}"))
    assert not re.search(r"<|@|://|\bwww\.", html)


def test_ordinary_names_are_left_alone():
    text = "[SIMULATED] HIGH: CZ-4 DEB (34454) vs R/B(2), SAT_A_special.oem, at 12:00"
    assert defuse(text) == text


def test_apprise_accepts_every_url_in_the_manual():
    shown = re.findall(r"`(\w+://[^`]+)`", (REPOSITORY / "docs" / "notifications.md").read_text())
    assert len(shown) > 5
    assert [url for url in shown if url_fault(SecretStr(url))] == []


@on_sqlite
def test_a_urls_secret_reaches_no_log_or_table_when_it_is_taken_or_refused(desk, webhook, capfd, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    desk.configure(f"notify = 'json://me:hunter2@127.0.0.1:{webhook.port}/hunter2'")
    webhook.takes = 1
    assert desk.at(1).take(kvn(1, HIGH), kvn(1, HIGH, second="2")).failures
    stored = [desk.sql(f"SELECT * FROM {name}") for name in tables.metadata.tables]
    assert "hunter2" not in f"{capfd.readouterr()} {stored}"
