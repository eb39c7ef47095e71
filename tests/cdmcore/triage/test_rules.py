"""The alert rules, by example. Every clock is in days before TCA."""

import pytest

from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.rules import Event as Stored
from cdmcore.triage.rules import alert_of_past_event, assess_event
from tests.support.rules import POLICY, readings, row
from tests.support.rules import Watched as Event

LOW, REVIEW, WATCH, HIGH, CRITICAL = Level


def diluted(max_risk):
    return {"max_risk_estimate": max_risk, "max_risk_scaling": 0.01}


@pytest.mark.parametrize("level", [LOW, REVIEW, HIGH])
def test_before_the_cutoff_nothing_under_critical_alerts(level):
    event = Event()
    assert event.get(4, level) == []
    assert event.verdict.level == level


def test_critical_alerts_before_the_cutoff_and_again_only_as_the_forecast():
    event = Event()
    assert event.get(5, CRITICAL) == [(CRITICAL, Reason.EARLY_CRITICAL)]
    assert event.get(4, CRITICAL) == []
    assert event.assess(2) == [(CRITICAL, Reason.CUTOFF)]
    assert event.get(1, CRITICAL) == []


def test_a_critical_first_assessed_after_the_cutoff_alerts_once():
    assert Event().receive(row(5, CRITICAL), row(3, CRITICAL)).assess(1.5) == [(CRITICAL, Reason.CUTOFF)]


@pytest.mark.parametrize("level", [REVIEW, HIGH])
def test_the_cutoff_alerts_by_the_clock_with_no_new_cdm(level):
    event = Event()
    event.get(3, level)
    assert event.assess(2.01) == []
    assert event.assess(2) == [(level, Reason.CUTOFF)]


def test_a_high_that_was_never_announced_needs_no_second_low():
    event = Event().receive(row(4, HIGH), row(3, LOW))
    assert event.assess(2) == []
    assert event.verdict.level == LOW


def test_an_event_first_seen_inside_the_cutoff_is_triaged_at_once():
    assert Event().get(0.8, HIGH) == [(HIGH, Reason.LATE_SIGHTING)]


def test_a_fall_takes_two_cdms_and_only_low_is_an_all_clear():
    event = Event()
    event.get(6, CRITICAL)
    assert event.get(5.5, LOW) == []
    assert event.get(5, HIGH) == [(HIGH, Reason.DOWNGRADE)]
    assert event.get(4.5, LOW) == []
    assert event.get(4, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_mirrored_copy_does_not_confirm_a_fall():
    event = Event()
    event.get(1.8, HIGH)
    assert event.get(1.5, LOW) == []
    assert event.get(1.49, LOW) == []
    assert event.get(1.2, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_lost_pc_lowers_nothing_and_does_not_part_two_lower_updates():
    event = Event()
    event.get(1.8, HIGH)
    assert event.get(1.5, REVIEW) + event.get(1.2, REVIEW) + event.get(1, LOW) + event.get(0.8, REVIEW) == []
    assert event.get(0.6, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_diluted_pc_rules_out_only_what_its_maximum_rules_out():
    event = Event()
    event.get(1.9, CRITICAL)
    assert event.get(1.8, LOW, **diluted(-3.9)) + event.get(1.7, LOW, **diluted(-3.9)) == []
    assert event.get(1.6, LOW, **diluted(-5)) + event.get(1.5, LOW, **diluted(-5)) == [(HIGH, Reason.DOWNGRADE)]
    assert event.history[-1].risk == -12
    assert event.get(1.4, LOW, **diluted(-7)) + event.get(1.3, LOW, **diluted(-7)) == [(LOW, Reason.ALL_CLEAR)]


@pytest.mark.parametrize(("other_days", "alerts"), [(3.1, [(HIGH, Reason.CUTOFF)]), (2.9, [])])
def test_a_series_that_was_never_announced_stops_counting_a_day_behind_another(other_days, alerts):
    assert Event().receive(row(4, HIGH), row(other_days, LOW, "B")).assess(2) == alerts


def test_an_update_is_as_bad_as_its_worst_cdm():
    event = Event()
    event.get(3, HIGH)
    event.get(2.98, LOW)
    assert event.assess(2) == [(HIGH, Reason.CUTOFF)]


def test_a_high_that_was_told_is_not_undone_by_one_low_that_came_late():
    event = Event().receive(row(3, HIGH))
    event.assess(2)
    assert event.receive(row(1.9, LOW, dated_days=2.1)).assess(1.9) == []
    assert event.get(1.5, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_after_downtime_only_what_still_stands_is_told():
    assert Event().receive(row(5, CRITICAL), row(4, LOW), row(3, LOW)).assess(2.5) == []
    assert Event().receive(row(2.5, HIGH), row(1.5, CRITICAL)).assess(1) == [(CRITICAL, Reason.ESCALATION)]


def test_a_risk_that_hovers_at_a_threshold_alerts_once():
    event = Event()
    for step in range(20):
        event.get(1.9 - step / 20, LOW if step % 2 else HIGH)
    assert len(event.history) == 1


def test_a_watch_stands_through_low_cdms_until_the_level_rises():
    event = Event(ensemble_flags_it=True)
    event.get(3, LOW)
    assert event.assess(2) == [(WATCH, Reason.CUTOFF)]
    assert event.get(1.8, LOW) + event.get(1.6, LOW) + event.get(1.4, REVIEW) == []
    assert event.get(1.2, HIGH) == [(HIGH, Reason.ESCALATION)]
    assert event.get(1, LOW) + event.get(0.8, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_cdm_created_before_the_cutoff_but_received_late_is_triaged():
    event = Event().receive(row(3, LOW))
    event.assess(2)
    assert event.receive(row(2.2, HIGH)).assess(1.9) == [(HIGH, Reason.ESCALATION)]


def test_a_superseded_cdm_that_arrives_late_changes_nothing():
    event = Event()
    event.get(1, HIGH)
    assert event.receive(row(1.5, LOW), row(1.4, LOW)).assess(0.9) == []


@pytest.mark.parametrize(("days", "reason"), [(2.1, Reason.ESCALATION), (1.95, Reason.ESCALATION)])
def test_a_late_critical_that_only_one_lower_cdm_follows_alerts_as_it_would_have_on_time(days, reason):
    event = Event()
    event.get(1.9, LOW)
    assert event.receive(row(days, CRITICAL)).assess(1.8) == [(CRITICAL, reason)]
    assert event.get(1.5, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_forecast_made_late_can_add_a_watch_but_not_revive_an_old_high():
    flagged, superseded = Event(ensemble_flags_it=True), Event()
    assert flagged.get(1.5, LOW) + superseded.get(1.6, LOW) + superseded.get(1.5, LOW) == []
    assert flagged.receive(row(3, LOW)).assess(1.4) == [(WATCH, Reason.CUTOFF)]
    assert superseded.receive(row(3, HIGH)).assess(1.4) == []


def test_an_acknowledged_alert_reopens_when_pc_rises_tenfold():
    event = Event()
    event.get(1.8, CRITICAL, risk=-3.9)
    event.enter(1.7, "acknowledged")
    assert event.get(1.5, CRITICAL, risk=-3.2) == []
    assert event.get(1.2, CRITICAL, risk=-2.8) == [(CRITICAL, Reason.REOPENED)]
    assert event.verdict.status == "open"


@pytest.mark.parametrize(("action", "alerts"), [("note", []), ("acknowledged", [(HIGH, Reason.REOPENED)])])
def test_a_high_reopens_only_once_someone_has_it_in_hand(action, alerts):
    event = Event()
    event.get(1.8, HIGH, risk=-5.9)
    event.enter(1.7, action)
    assert event.get(1.5, HIGH, risk=-4.5) == alerts


def test_an_event_that_is_over_keeps_one_alert_as_history():
    for days, forecast, expected in ((3, HIGH, (HIGH, Reason.CUTOFF)), (1.9, None, (CRITICAL, Reason.LATE_SIGHTING))):
        event = Stored(-30, forecast=forecast)
        verdict = assess_event(readings([row(days, HIGH), row(1, CRITICAL)])[1], event, POLICY)
        alert = alert_of_past_event(verdict, event)
        assert (alert.level, alert.reason) == expected
