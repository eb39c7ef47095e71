"""The alert rules, by example and over random histories. Every clock is in days before TCA."""

import math
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.rules import Reading, State, advance, current_level, for_the_record

LOW, REVIEW, WATCH, HIGH, CRITICAL = Level
CUTOFF_DAYS = 2.0
RISKS = {LOW: -12.0, REVIEW: math.nan, HIGH: -5.5, CRITICAL: -3.5}


def reading(days, level, is_copy=False, risk=None):
    cdm_id = round(days * 1000)
    return Reading(cdm_id, days, is_copy, cdm_id, level, RISKS[level] if risk is None else risk, math.nan)


class Event:
    """Feeds the rules as the service does: it keeps the state, and makes the forecast once."""

    def __init__(self, ensemble_flags_it=False):
        self.ensemble_flags_it = ensemble_flags_it
        self.state, self.readings, self.forecast, self.history = State(), [], None, []

    def receive(self, *new):
        self.readings = sorted([*self.readings, *new], key=lambda item: -item.time_to_tca_days)
        return self

    def assess(self, clock):
        known = [item for item in self.readings if item.time_to_tca_days >= CUTOFF_DAYS]
        if self.forecast is None and known and clock <= CUTOFF_DAYS:
            self.forecast = max(known[-1].level, WATCH) if self.ensemble_flags_it else known[-1].level
        self.state, alerts = advance(self.state, self.readings, self.forecast, clock, CUTOFF_DAYS)
        self.history += alerts
        return [(alert.level, alert.reason) for alert in alerts]

    def get(self, days, level, **details):
        return self.receive(reading(days, level, **details)).assess(days)


@pytest.mark.parametrize("level", [LOW, REVIEW, HIGH])
def test_before_the_cutoff_nothing_under_critical_alerts(level):
    event = Event()
    assert event.get(4, level) == []
    assert current_level(event.state, event.readings) == level


def test_critical_alerts_before_the_cutoff_and_again_only_as_the_forecast():
    event = Event()
    assert event.get(5, CRITICAL) == [(CRITICAL, Reason.EARLY_CRITICAL)]
    assert event.get(4, CRITICAL) == []
    assert event.assess(2) == [(CRITICAL, Reason.CUTOFF)]
    assert event.get(1, CRITICAL) == []


def test_a_critical_first_assessed_after_the_cutoff_alerts_once():
    assert Event().receive(reading(5, CRITICAL), reading(3, CRITICAL)).assess(1.5) == [(CRITICAL, Reason.CUTOFF)]


@pytest.mark.parametrize("level", [REVIEW, HIGH])
def test_the_cutoff_alerts_by_the_clock_with_no_new_cdm(level):
    event = Event()
    event.get(3, level)
    assert event.assess(2.01) == []
    assert event.assess(2) == [(level, Reason.CUTOFF)]


def test_a_high_that_was_never_announced_needs_no_second_low():
    event = Event().receive(reading(4, HIGH), reading(3, LOW))
    assert event.assess(2) == []
    assert current_level(event.state, event.readings) == LOW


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
    assert event.get(1.49, LOW, is_copy=True) == []
    assert event.get(1.2, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_lost_pc_is_no_all_clear():
    event = Event()
    event.get(1.8, HIGH)
    assert event.get(1.5, REVIEW) + event.get(1.2, REVIEW) == [(REVIEW, Reason.DOWNGRADE)]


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
    event = Event().receive(reading(3, LOW))
    event.assess(2)
    assert event.receive(reading(2.2, HIGH)).assess(1.9) == [(HIGH, Reason.ESCALATION)]


def test_a_superseded_cdm_that_arrives_late_changes_nothing():
    event = Event()
    event.get(1, HIGH)
    assert event.receive(reading(1.5, LOW), reading(1.4, LOW)).assess(0.9) == []


@pytest.mark.parametrize(("days", "reason"), [(2.1, Reason.CUTOFF), (1.95, Reason.ESCALATION)])
def test_a_late_critical_that_only_one_lower_cdm_follows_alerts_as_it_would_have_on_time(days, reason):
    event = Event()
    event.get(1.9, LOW)
    assert event.receive(reading(days, CRITICAL)).assess(1.8) == [(CRITICAL, reason)]
    assert event.get(1.5, LOW) == [(LOW, Reason.ALL_CLEAR)]


def test_a_forecast_made_late_can_add_a_watch_but_not_revive_an_old_high():
    flagged, superseded = Event(ensemble_flags_it=True), Event()
    assert flagged.get(1.5, LOW) + superseded.get(1.6, LOW) + superseded.get(1.5, LOW) == []
    assert flagged.receive(reading(3, LOW)).assess(1.4) == [(WATCH, Reason.CUTOFF)]
    assert superseded.receive(reading(3, HIGH)).assess(1.4) == []


def test_an_acknowledged_alert_reopens_when_pc_rises_tenfold():
    event = Event()
    event.get(1.8, CRITICAL, risk=-3.9)
    event.state = replace(event.state, acknowledged_risk=-3.9)
    assert event.get(1.5, CRITICAL, risk=-3.2) == []
    assert event.get(1.2, CRITICAL, risk=-2.8) == [(CRITICAL, Reason.REOPENED)]
    assert event.state.acknowledged_risk is None


def test_an_event_that_is_over_keeps_one_alert_for_the_record():
    for first_days, expected in ((3, (HIGH, Reason.CUTOFF)), (1.9, (CRITICAL, Reason.LATE_SIGHTING))):
        event = Event().receive(reading(first_days, HIGH), reading(1, CRITICAL))
        event.assess(-30)
        (alert,) = for_the_record(State(), event.state, event.history, event.readings)
        assert (alert.level, alert.reason) == expected


@st.composite
def histories(draw):
    tenths = sorted(draw(st.sets(st.integers(1, 50), min_size=1, max_size=14)), reverse=True)
    return [reading(tenth / 10, draw(st.sampled_from(list(RISKS)))) for tenth in tenths]


def called_for(history, flagged):
    """The rules as the manual words them, for a service that sees each CDM and the cutoff as they come."""
    told, watch, previous, alerts = LOW, False, None, []
    moments = sorted([(-item.time_to_tca_days, 0, item.level) for item in history] + [(-CUTOFF_DAYS, 1, None)])
    for clock, is_cutoff, level in moments:
        if is_cutoff:
            watch = flagged and previous is not None and previous < HIGH
            if watch or previous not in (None, LOW):
                told = max(told, WATCH if watch else previous)
                alerts.append(told)
            continue
        watch = watch and level < HIGH
        last_two = max(level, level if previous is None else previous, WATCH if watch else LOW)
        if level > told and (level == CRITICAL or -clock < CUTOFF_DAYS):
            told = level
            alerts.append(told)
        elif last_two < told:
            told = last_two
            alerts.append(told)
        previous = level
    return alerts


@settings(max_examples=1500)
@given(histories(), st.booleans(), st.sets(st.integers(0, 50)))
def test_the_alerts_are_those_the_rules_call_for_however_the_clock_steps(history, flagged, tenths):
    event, coming = Event(flagged), list(history)
    # CDMs come between ticks. The service is up just before and at the cutoff, and at TCA.
    for clock in sorted({tenth / 10 - 0.05 for tenth in tenths if tenth != 20} | {2.001, 1.999, 0}, reverse=True):
        while coming and coming[0].time_to_tca_days >= clock - (0.01 if clock == 2.001 else 0):
            event.receive(coming.pop(0))
        if event.readings:
            event.assess(clock)
            assert event.assess(clock) == []
    assert [alert.level for alert in event.history] == called_for(history, flagged)


@settings(max_examples=1000)
@given(histories().flatmap(st.permutations), st.booleans(), st.data())
def test_in_any_order_and_after_any_downtime_no_alert_is_missing_repeated_or_a_false_all_clear(arrivals, flagged, data):
    event, clock = Event(flagged), 5.0
    for item in arrivals:
        event.receive(item)
        clock = max(min(clock, item.time_to_tca_days) - data.draw(st.sampled_from([0, 0.05, 1])), 0.01)
        if item is not arrivals[-1] and data.draw(st.booleans()):
            continue  # the service is down
        for level, reason in event.assess(clock):
            assert (reason == Reason.ALL_CLEAR) == (level == LOW)
        newest = event.readings[-1].level
        if newest == CRITICAL or clock <= CUTOFF_DAYS:
            assert event.state.announced >= newest
        assert event.assess(clock) == []
    assert event.state.announced == (event.history[-1].level if event.history else LOW)
    assert sum(alert.reason == Reason.CUTOFF for alert in event.history) <= 1
    assert all(alert.reading.level == LOW for alert in event.history if alert.reason == Reason.ALL_CLEAR)
    assert all(one.level != other.level or other.reason == Reason.CUTOFF for one, other in pairwise(event.history))
