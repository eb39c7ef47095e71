import threading
from datetime import UTC, datetime, timedelta

import pytest

from services.assessment.assess import triage_due
from services.health.notify import notify
from services.health.watchdog import Watchdog
from services.intake import quarantine
from services.jobs import PREFECT, PROCESSES, expect_jobs, job, record
from services.settings import load_settings
from services.settings.last_good import COPY_NAME, working_settings
from tests.support.cdms import HIGH, LOW, kvn, write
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


def test_a_stopped_process_alarms_and_a_lost_prefect_is_one_alarm(desk):
    expect_jobs(desk.engine, ["ingest", "assess", "notify", PROCESSES["alerts"]], desk.now)
    desk.now += timedelta(minutes=11)
    assert list(desk.alarms()) == ["process alerts"]
    desk.now += timedelta(hours=1)
    assert len(desk.alarms()) == 4
    record(desk.engine, PREFECT, "Prefect at example answers with HTTP 503")
    assert list(desk.alarms()) == ["prefect", "process alerts"]


def test_broken_settings_alarm_at_once_with_the_cause_on_the_last_good_routes(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    working_settings()
    for text, cause in (
        ("[policy]\nhihg_pc = 1", "policy.hihg_pc: no such setting"),
        ("\n\n[oops", "at end of document"),
    ):
        desk.configure(text)
        desk.now += timedelta(seconds=10)
        notify(desk.engine, working_settings(), desk.now)
        assert cause in webhook.received[-1]["message"]
    assert (desk.home / COPY_NAME).stat().st_mode & 0o077 == 0
    desk.configure(f"notify = '{webhook.url}'")
    notify_after(desk, seconds=10)
    assert [item["title"].split(":")[0] for item in webhook.received] == ["HEALTH ALARM", "HEALTH ALARM", "RECOVERED"]


def test_settings_caught_while_an_editor_saves_them_are_not_taken_for_empty(home):
    (home / "settings.toml").write_text("event_tolerance_s = 7")
    working_settings()
    with (home / "settings.toml").open("w") as editor:
        threading.Timer(0.05, lambda: print("event_tolerance_s = 8", file=editor, flush=True)).start()
        assert working_settings().event_tolerance_s == 8


def test_each_new_refusal_is_told_once_though_the_alarm_stands(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    first = write(desk.home / "files", "not a CDM")
    desk.load_file(first)
    notify_after(desk, seconds=1)
    desk.load_file(first)
    notify_after(desk, minutes=5)
    assert len(webhook.received) == 1

    desk.load(kvn(1, HIGH).replace("OBJECT_DESIGNATOR", "OBJECT_DESIG"))
    notify_after(desk, seconds=1)
    assert "its TCA is 2031-03-10T12:00" in webhook.received[1]["message"]
    assert first.name not in webhook.received[1]["message"]

    quarantine.dismiss(desk.engine, [1], desk.now)
    desk.now += timedelta(minutes=1)
    desk.load_file(first)
    notify_after(desk, seconds=1)
    assert first.name in webhook.received[2]["message"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_stream_of_refusals_is_told_in_few_messages(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    for _ in range(20):
        desk.load("not a CDM")
        notify_after(desk, seconds=10)
    notify_after(desk, minutes=15)
    assert len(webhook.received) <= 7
    assert webhook.text.count("New: ") == 20


def test_a_refused_file_that_may_only_be_unfinished_wakes_nobody_yet(desk, webhook):
    desk.configure(f"notify = '{webhook.url}'")
    desk.load_file(write(desk.settings.inbox, "CCSDS_CDM_VERS"))
    notify_after(desk, seconds=30)
    assert webhook.received == []
    notify_after(desk, seconds=70)
    assert "New: " in webhook.text


def test_the_watchdog_keeps_the_heartbeat_about_once_a_minute(desk, webhook):
    desk.configure(f"[health]\nheartbeat_url = 'http://127.0.0.1:{webhook.port}/ping'")
    watchdog = Watchdog()
    for seconds in range(0, 125, 25):
        watchdog.check(desk.settings, desk.now + timedelta(seconds=seconds))
    assert webhook.pings == 2


def test_the_watchdog_tells_of_a_lost_database_once_it_has_lasted(home, webhook, monkeypatch):
    monkeypatch.setenv("CDMWATCH_DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/gone")
    monkeypatch.setenv("CDMWATCH_NOTIFY", webhook.url)
    watchdog, start = Watchdog(), datetime.now(UTC)
    for minutes, told in ((0, 0), (2, 0), (4, 1), (60, 1)):
        watchdog.check(load_settings(), start + timedelta(minutes=minutes))
        assert len(webhook.received) == told
    monkeypatch.delenv("CDMWATCH_DATABASE_URL")
    assert watchdog.check(load_settings(), start + timedelta(minutes=61))
    assert webhook.received[-1]["title"].startswith("RECOVERED")


def test_an_event_that_is_set_aside_alarms_at_once_with_the_cause(desk, webhook, monkeypatch):
    desk.configure(f"notify = '{webhook.url}'")
    monkeypatch.setattr("services.assessment.assess.triage", lambda *_: 1 / 0)
    desk.take(kvn(7, LOW))
    notify_after(desk, seconds=1)
    assert "event 1: ZeroDivisionError" in webhook.text


def test_a_forecast_that_never_comes_alarms(desk):
    desk.at(1.9).load(kvn(2.5, LOW))
    triage_due(desk.engine, desk.settings, desk.now)
    assert desk.alarms() == {}
    assert list(desk.at(1.89).alarms()) == ["forecasts"]
