import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest
from sqlalchemy import insert
from sqlalchemy.exc import DBAPIError

from cdmcore.ensemble.model import Ensemble
from cdmcore.formats.writing import to_kvn
from cdmcore.simulation.events import simulate_events
from cdmcore.triage.levels import Level
from db import outbox, tables
from db.worklist import Filters
from services.assessment.assess import is_due, is_forecast_due
from services.assessment.checks import set_aside_fault
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, before, kvn
from tests.support.real_data import CDMS, needs_real_data


def test_the_forecast_is_due_by_the_clock_and_is_stored_with_its_votes(desk):
    desk.at(3).take(kvn(3, LOW))
    assert desk.at(2.001).assess().events == 0
    assert desk.at(2).assess().forecasts == 1
    story = desk.story()
    assert story["forecast"]["features"]["risk"] == pytest.approx(-25)
    assert (story["forecast"]["cutoff_days"], story["forecast"]["stage_one_level"]) == (2, "low")
    assert story["forecast"]["model_version"]
    assert len(story["votes"]) >= 3
    assert desk.at(1).assess().events == 0


def test_after_downtime_the_forecast_uses_only_the_cdms_created_by_its_cutoff(desk):
    desk.at(4).take(kvn(4, LOW))
    desk.at(0.5).take(kvn(2.5, HIGH), kvn(1.5, CRITICAL))
    assert desk.story()["cutoff_level"] == "high"
    assert desk.alerts() == [("critical", "escalation")]


def test_a_late_cdm_changes_the_level_but_never_the_stored_forecast(desk):
    desk.at(2).take(kvn(3, HIGH))
    stored = desk.story()["forecast"]
    desk.at(1.9).take(kvn(2.1, CRITICAL))
    assert (desk.story()["level"], desk.story()["forecast"]) == ("critical", stored)


def test_an_event_closes_at_tca_with_its_outcome_and_alerts_no_more(desk):
    desk.at(1).take(kvn(3, HIGH), kvn(1, 2e-5))
    assert len(desk.events(everything=False)) == 1
    desk.at(0).assess()
    assert desk.events(everything=False) == []
    desk.at(-0.1).take(kvn(-0.05, CRITICAL))
    assert desk.alerts() == [("high", "cutoff")]
    assert desk.sql("SELECT cutoff_level, final_risk, ended_high FROM forecast_outcome") == [("high", -3, True)]


def test_an_archive_gets_its_forecast_and_alert_and_notifies_nobody(desk):
    desk.at(-30).take(kvn(5, CRITICAL), kvn(3, HIGH), kvn(1, CRITICAL))
    assert desk.alerts() == [("high", "cutoff")]
    assert desk.sql("SELECT * FROM outbox") == []


def test_assessing_as_of_a_time_sees_only_the_cdms_created_by_then_and_never_winds_back(desk):
    desk.at(-30).load(kvn(5, LOW), kvn(4, CRITICAL), kvn(3, CRITICAL))
    desk.at(4.5).assess(as_of=True)
    assert desk.story()["level"] == "low"
    desk.at(3).assess(as_of=True)
    desk.load(kvn(4.8, CRITICAL))
    desk.at(4.5).assess(as_of=True)
    assert desk.alerts() == [("critical", "early_critical")]


def test_a_providers_fast_clock_holds_back_no_alert(desk):
    desk.at(5).take(kvn(4.9, CRITICAL))
    assert desk.alerts() == [("critical", "early_critical")]


def test_a_cdm_dated_far_ahead_does_not_outrank_those_that_follow_it(desk):
    desk.at(1.8).take(kvn(-30, LOW))
    desk.at(1.5).take(kvn(1.5, CRITICAL))
    assert desk.alerts() == [("critical", "escalation")]
    assert desk.at(0.2).story()["stale"]


def test_another_series_low_does_not_confirm_a_fall(desk):
    for step, pc in enumerate([2e-6, 5e-7, 2e-6, 5e-7, 2e-6, 5e-7]):
        days = 1.9 - step / 5
        desk.at(days - 0.1).take(kvn(days, pc), kvn(days - 0.1, LOW, originator="OTHER"))
    assert desk.alerts() == [("high", "late_sighting")]
    desk.at(0.5).take(kvn(0.5, 5e-7))
    assert desk.alerts()[1:] == [("low", "all_clear")]


def test_between_two_of_our_satellites_both_sizes_count(desk):
    desk.configure("satellites = { 90001.radius_m = 2, 80001.radius_m = 30 }")
    desk.load(kvn(5, LOW))
    assert desk.story()["cdms"][0]["hbr_m"] == 32


def test_a_failure_part_way_stores_nothing_and_the_next_run_does_it_all(desk, monkeypatch):
    desk.at(2).load(kvn(3, HIGH), kvn(3, LOW, second="2"))
    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):  # noqa: PT012
        patch.setattr(outbox, "queue", Mock(side_effect=sqlite3.OperationalError("the disk is full")))
        desk.assess()
    assert [desk.sql(f"SELECT * FROM {table}") for table in ("assessments", "votes", "alerts")] == [[], [], []]
    assert desk.assess().forecasts == 2


def test_an_event_that_cannot_be_assessed_is_set_aside_and_stops_no_other(desk):
    desk.at(1).load(*(kvn(1, CRITICAL, second=str(other)) for other in range(1, 6)))
    desk.sql("UPDATE events SET level = 'poison', fleet_revision = 99 WHERE event_id = 3")
    assert list(desk.assess().set_aside) == [3]
    assert len(desk.alerts()) == 4
    assert not is_due(desk.engine, desk.settings, desk.now)
    with desk.engine.connect() as connection:
        assert "event 3: KeyError" in set_aside_fault(connection)
    desk.sql("UPDATE events SET level = NULL WHERE event_id = 3")
    assert len(desk.wait(minutes=5).alerts()) == 5
    assert desk.sql("SELECT event_id FROM events WHERE fault IS NOT NULL") == []


def test_stage_ones_alerts_are_stored_before_the_ensemble_is_touched(desk, monkeypatch):
    monkeypatch.setattr("services.assessment.assess.live_ensemble", Mock(side_effect=SystemExit))
    with pytest.raises(SystemExit):
        desk.at(2).take(kvn(3, HIGH), kvn(3, LOW, second="2"))
    assert desk.alerts() == [("high", "cutoff")]
    assert is_forecast_due(desk.engine, desk.now)


def test_workers_side_by_side_raise_each_alert_once(desk, monkeypatch):
    monkeypatch.setattr("services.assessment.assess.EVENTS_PER_TRANSACTION", 7)
    desk.at(2).load(*(kvn(3, HIGH, second=str(other)) for other in range(1, 41)))
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: desk.assess().forecasts, range(3))) == 40
    assert len(desk.alerts()) == len(desk.sql("SELECT * FROM outbox")) == 40


@pytest.mark.parametrize("change", ["UPDATE alerts SET level = 'low'", "DELETE FROM assessments"])
def test_history_can_only_be_added_to(desk, change):
    desk.at(2).take(kvn(3, HIGH))
    with pytest.raises(DBAPIError, match="only ever added to"):
        desk.sql(change)


def test_with_a_damaged_model_stage_one_runs_alone_and_says_so(desk):
    model = {"version": "bad", "trained_at": TCA, "data_fingerprint": "", "seed": 0, "scores": {}, "content": b"junk"}
    with desk.engine.begin() as connection:
        connection.execute(insert(tables.learning.models).values(model))
        connection.execute(insert(tables.learning.promotions).values(version="bad", promoted_at=TCA, reason="test"))
    desk.at(2).take(kvn(2, HIGH), kvn(2, LOW, second="2"))
    assert desk.alerts() == [("high", "cutoff")]
    assert "stage one alone" in desk.story(2)["forecast"]["note"]
    assert "model" in desk.alarms()


def test_a_model_that_fails_to_vote_costs_no_alert_and_its_alarm_lasts_until_it_votes(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Ensemble, "vote", lambda *_: 1 / 0)
        desk.at(2).take(kvn(2, HIGH), kvn(2, LOW, second="2"))
        desk.take(kvn(2, HIGH, second="3"))
    assert desk.alerts() == [("high", "cutoff")] * 2
    assert "ZeroDivisionError" in desk.alarms()["model"]
    desk.take(kvn(2, LOW, second="4"))
    assert "model" not in desk.alarms()


def test_a_satellites_own_thresholds_and_cutoff_apply_and_keep_the_model_from_voting(desk):
    desk.configure("[satellites.090001]\nname = 'Ours'\nhigh_pc = 1e-8\ncutoff_days = 3")
    desk.at(3).take(kvn(4, 1e-7, first="7", second="90001"), kvn(4, LOW), kvn(4, 1e-7, first="5"))
    high, *_ = desk.events()
    assert (high["level"], high["satellite_name"], high["other_id"]) == ("high", "Ours", "7")
    assert desk.alerts() == [("high", "cutoff")]
    assert (desk.story(2)["votes"], desk.story(3)["forecast"]) == ([], None)
    assert "another threshold or cutoff" in desk.story(2)["forecast"]["note"]


def test_a_size_set_later_recomputes_the_open_events(desk):
    history = next(simulate_events(1, 1, TCA, span_days=0, high_share=1, surprise_share=0))
    desk.at(4).take(*(to_kvn(cdm) for cdm in history if cdm.created_at <= before(2)))
    event = desk.story()
    desk.configure(f"[satellites.{event['satellite_id']}]\nradius_m = 300")
    desk.assess()
    assert desk.story()["cdms"][-1]["hbr_m"] > 300
    assert desk.story()["risk"] > event["risk"] + 1
    assert desk.story()["cdm_count"] == event["cdm_count"]


def test_an_acknowledgement_is_kept_and_a_tenfold_rise_reopens_the_alert(desk):
    desk.at(5).take(kvn(5, 2e-4))
    desk.ack(1, "on call", note="planning a burn")
    assert desk.story()["acknowledged"]
    desk.at(4).take(kvn(4, 3e-3))
    first, second = desk.story()["alerts"]
    assert (first["acknowledged_by"], first["note"], first["manoeuvred"]) == ("on call", "planning a burn", False)
    assert (second["reason"], desk.story()["acknowledged"]) == ("reopened", False)
    desk.ack(1, "on call")
    assert not desk.story()["acknowledged"]


def test_the_worklist_is_by_urgency_then_time_left_marks_old_data_and_filters(desk):
    later = TCA + timedelta(hours=5)
    desk.at(3).load(kvn(3.5, HIGH, later, second="1"), kvn(4.5, HIGH, second="2"), kvn(3, LOW, second="3"))
    assert len(desk.events(everything=False)) == 3  # what is not assessed yet is never hidden
    desk.take(kvn(3.5, CRITICAL, later, first="4"))
    assert [(event["event_id"], event["stale"]) for event in desk.events(False)] == [(4, False), (2, True), (1, False)]
    for filters, expected in [
        (Filters(satellite="oursat"), [2, 1, 3]),
        (Filters(satellite="004"), [4]),
        (Filters(min_level=Level.HIGH, until=TCA), [2]),
        (Filters(since=later), [4, 1]),
    ]:
        assert [event["event_id"] for event in desk.events(filters=filters)] == expected


@needs_real_data
def test_no_slow_nasa_case_shows_as_low(desk):
    desk.load_file(*(CDMS / "nasa_real").iterdir())
    desk.assess()
    slow = "SELECT level, cutoff_level FROM event_summary JOIN cdms USING (event_id) WHERE relative_speed_m_s < 100"
    assert len(desk.sql(slow)) >= 3
    assert not any("low" in levels for levels in desk.sql(slow))
