import logging
import re
from datetime import timedelta

import pytest

from db import outbox
from services.alerting.deliver import deliver, remember_routes
from tests.support.cdms import CRITICAL, HIGH, LOW, kvn
from tests.support.mocks import Webhook


def titles(mock):
    return [re.sub(r"^\[SIMULATED\] |:.*", "", item["title"]) for item in mock.received]


def test_a_notification_says_who_when_how_likely_how_close_and_why(desk, hook):
    desk.at(2.5).take(kvn(3, HIGH), kvn(2.5, CRITICAL, miss_m=120))
    desk.deliver()
    assert titles(hook) == ["CRITICAL"]
    for fact in (
        "OURSAT (90001) vs OBJECT 80001 (80001)",
        "2031-03-10 12:00 UTC, 60 h left",
        "1.0e-3 (rising, was 1.0e-5)",
        "120 m",
        "critical before the cutoff",
        "Message id: alert-1",
    ):
        assert fact in hook.text
    assert desk.story()["alerts"][0]["sent_at"] == desk.now


def test_routes_take_their_satellites_and_levels_and_the_falls_from_them(desk, hook, mailbox):
    desk.configure(f"[routes.pager]\nurl = '{mailbox.url}'\nsatellites = [90001]\nmin_level = 'critical'")
    desk.at(1.8).take(kvn(1.8, CRITICAL), kvn(1.8, CRITICAL, first="5"), kvn(1.8, HIGH, second="6"))
    desk.at(1).take(kvn(1.5, LOW), kvn(1, LOW))
    assert titles(mailbox) == ["CRITICAL", "ALL CLEAR"]
    assert titles(hook) == ["CRITICAL", "CRITICAL", "HIGH", "CRITICAL (reminder)", "ALL CLEAR"]


def test_a_burst_becomes_one_digest_that_names_every_alert_most_urgent_first(desk, hook):
    desk.at(1).take(*(kvn(1, HIGH, second=str(other)) for other in range(1, 40)), kvn(1, CRITICAL))
    (digest,) = hook.received
    assert digest["title"].startswith("40 conjunctions")
    assert "CRITICAL" in digest["message"].splitlines()[0]
    assert set(re.findall(r"alert-\d+", digest["message"])) == {f"alert-{number}" for number in range(1, 41)}


def test_alerts_of_one_event_that_waited_together_lead_with_the_newest(desk, hook):
    desk.at(5).load(kvn(5, CRITICAL))
    desk.assess()
    desk.at(3).take(kvn(4, LOW), kvn(3, LOW))
    assert titles(hook) == ["ALL CLEAR"]
    assert "alert-1, alert-2" in hook.text


def test_a_failing_route_backs_off_holds_up_no_other_and_catches_up(desk, hook):
    with Webhook() as flaky:
        desk.configure(f"[routes.flaky]\nurl = '{flaky.url}'")
        flaky.status = 503
        assert desk.at(1).take(kvn(1, HIGH)).waiting == 1
        assert "route flaky fails: it answered with status 503" in desk.alarms()["outbox"]
        desk.now += timedelta(seconds=10)
        assert desk.deliver().failures
        flaky.status = 200
        desk.now += timedelta(seconds=19)
        assert (desk.deliver().waiting, flaky.received) == (1, [])
        desk.now += timedelta(seconds=1)
        assert desk.deliver().waiting == 0
        assert titles(flaky) == titles(hook) == ["HIGH"]
        assert desk.alarms() == {}


def test_a_crash_between_sending_and_marking_sends_again_under_the_same_id(desk, hook, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(outbox, "mark_sent", lambda *_: 1 / 0)
        desk.at(1).take(kvn(1, HIGH))
    desk.deliver()
    assert hook.text.count("Message id: alert-1") == 2


def test_an_alert_raised_where_no_route_is_set_waits_for_a_process_that_has_one(desk, webhook):
    desk.at(1).take(kvn(1, HIGH))
    desk.configure(f"notify = '{webhook.url}'")
    desk.deliver()
    assert titles(webhook) == ["HIGH"]


def test_a_command_that_lacks_one_of_the_services_routes_leaves_its_messages(desk, webhook, mailbox, monkeypatch):
    desk.configure(f"[routes.mail]\nurl = '{mailbox.url}'")
    with monkeypatch.context() as service:
        service.setenv("CDMWATCH_NOTIFY", webhook.url)
        services_settings = desk.settings
    remember_routes(desk.engine, services_settings)
    desk.at(1).take(kvn(1, HIGH))
    deliver(desk.engine, services_settings, desk.now)
    assert titles(webhook) == titles(mailbox) == ["HIGH"]


def test_a_critical_that_no_route_asks_for_goes_to_them_all(desk, webhook):
    desk.configure(f"[routes.typo]\nurl = '{webhook.url}'\nsatellites = ['OURSTA']")
    desk.at(1).take(kvn(1, CRITICAL), kvn(1, HIGH, second="2"))
    assert titles(webhook) == ["CRITICAL"]


def test_a_digest_over_a_services_limit_is_split(desk, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 2000)  # Discord's
    desk.at(1).take(*(kvn(1, HIGH, second=str(other)) for other in range(1, 21)))
    assert max(len(item["message"]) for item in hook.received) <= 2000
    assert len(set(re.findall(r"alert-\d+", hook.text))) == 20


def test_a_critical_is_repeated_until_it_is_acknowledged(desk, hook):
    desk.at(5).take(kvn(5, CRITICAL), kvn(5, HIGH, second="2"))
    for hours in (1, 1, 0.5, 9):
        desk.now += timedelta(hours=hours)
        desk.assess()
        desk.deliver()
    assert titles(hook) == ["CRITICAL", "CRITICAL (reminder)", "CRITICAL (reminder)"]
    assert desk.at(4).assess().reminders == 1
    desk.ack(1, "on call")
    assert desk.deliver().notifications == desk.at(3).assess().reminders == 0
    assert len(desk.alerts()) == 1


def test_markup_in_a_name_stays_text(desk, hook, mailbox):
    desk.configure(f"[routes.mail]\nurl = '{mailbox.url}'")
    desk.at(1).take(kvn(1, HIGH, names={"80001": "<!channel> <b>DEB</b> @everyone"}))
    for mock in (hook, mailbox):
        assert "DEB" in mock.text
        assert not re.search("<!channel|<b>|@everyone", mock.text)


@pytest.mark.parametrize("url", ["json://me:hunter2@127.0.0.1:{port}/hunter2", "nonsense://hunter2"])
def test_a_routes_secret_reaches_no_log_or_table(desk, webhook, url, caplog, capfd, monkeypatch):
    webhook.down()
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])  # what any log would get
    desk.configure(f"notify = '{url.format(port=webhook.port)}'")
    assert desk.at(1).take(kvn(1, HIGH)).failures
    assert "hunter2" not in f"{capfd.readouterr()} {desk.sql('SELECT * FROM routes')}"
