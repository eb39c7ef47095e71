from datetime import UTC, datetime, timedelta

import pytest

from services.health.notify import notify
from services.health.watchdog import Watchdog
from services.jobs import expect_jobs, job
from services.settings import load_settings
from tests.support.cdms import HIGH, LOW, kvn
from tests.support.postgres import free_port


def notify_after(desk, **delay):
    desk.now += timedelta(**delay)
    notify(desk.engine, desk.settings, desk.now)


def test_a_quiet_feed_alarms_once_a_day_and_once_on_recovery(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    desk.at(7).take(kvn(7, LOW))
    assert desk.at(6.01).alarms() == {}
    assert list(desk.at(5.9).alarms()) == ["feeds"]
    for minutes, told in ((0, 0), (2, 1), (600, 1), (900, 2)):
        notify_after(desk, minutes=minutes)
        assert len(webhook.received) == told
    desk.at(4).take(kvn(4, LOW))
    notify_after(desk, minutes=1)
    notify_after(desk, minutes=1)
    assert [item["title"].split(":")[0] for item in webhook.received] == ["HEALTH ALARM", "HEALTH ALARM", "RECOVERED"]


def test_one_provider_going_quiet_alarms_when_it_has_a_limit(desk):
    desk.configure("[health]\nfeeds = { cspoc = 12 }")
    desk.at(5).take(kvn(5.6, LOW, originator="CSpOC"), kvn(5, LOW, originator="OTHER"))
    assert list(desk.alarms()) == ["feed CSPOC"]


def test_a_service_that_never_gets_a_cdm_or_never_runs_a_flow_alarms(desk):
    expect_jobs(desk.engine, ["assess"], desk.now)
    assert desk.alarms() == {}
    assert set(desk.at(5).alarms()) == {"feeds", "flow assess"}


def test_a_failing_flow_alarms_until_it_succeeds(desk):
    desk.now = datetime.now(UTC)
    with pytest.raises(OSError, match="disk full"), job("ingest"):
        raise OSError("disk full")
    assert "disk full" in desk.alarms()["flow ingest"]
    with job("ingest"):
        pass
    assert desk.alarms() == {}


def test_events_left_unassessed_and_messages_left_unsent_alarm(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    desk.at(1).load(kvn(1, HIGH))
    assert desk.alarms() == {}
    assert list(desk.at(0.99).alarms()) == ["assessments"]
    desk.assess()
    assert list(desk.at(0.98).alarms()) == ["outbox"]


def test_a_url_that_apprise_refuses_and_a_satellite_listed_by_name_alarm_before_they_matter(desk):
    desk.configure("notify = 'ftp://hunter2'\n[satellites.OurSat]\nradius_m = 30")
    desk.take(kvn(7, LOW))
    detail = desk.alarms()["settings"]
    assert "json://" in detail
    assert "write [satellites.90001]" in detail
    assert "hunter2" not in detail


def test_the_heartbeat_is_pinged_only_while_all_is_well(desk, webhook):
    desk.configure(f"[health]\nheartbeat_url = 'http://127.0.0.1:{webhook.port}/ping'")
    desk.take(kvn(7, LOW))
    notify_after(desk, hours=1)
    notify_after(desk, hours=30)
    assert webhook.pings == 1


def test_the_watchdog_tells_of_stopped_flows_even_with_the_settings_file_broken(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    watchdog = Watchdog(desk.settings)
    expect_jobs(desk.engine, ["notify"], desk.now)
    desk.configure("[oops")
    for minutes in (1, 11, 13):
        watchdog.check(desk.now + timedelta(minutes=minutes))
    (alarm,) = webhook.received
    assert "flow notify: has not run" in alarm["message"]


def test_the_watchdog_tells_of_a_lost_database_once_it_has_lasted(home, webhook, monkeypatch):
    monkeypatch.setenv("CDMWATCH_DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/gone")
    monkeypatch.setenv("CDMWATCH_NOTIFY", webhook.url)
    watchdog, start = Watchdog(load_settings()), datetime.now(UTC)
    for minutes, told in ((0, 0), (2, 0), (4, 1), (60, 1)):
        watchdog.check(start + timedelta(minutes=minutes))
        assert len(webhook.received) == told
