"""What holds of the rules over the mess of real feeds: several series, candidates, copies, unsound and misdated
CDMs, decisions and mutes, any order of arrival and any schedule of assessments."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from cdmcore.triage.course import Course
from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.status import Mute
from tests.support.cdms import TCA
from tests.support.rules import POLICY, Watched, readings, row

LOW, REVIEW, WATCH, HIGH, CRITICAL = Level
HOUR = 1 / 24
EVENTS = 1500
CANDIDATE = "A: 1 candidate try"
SERIES = ["A", "A", "A", "B", "oper", CANDIDATE]
END = 0.01


def unsound(chance, days):
    return chance.choice(
        [
            {"needs_review": True},
            {"risk": float("nan")},
            {"max_risk_estimate": -3, "max_risk_scaling": 0.1, "risk": chance.choice([-12, -5])},
            {"dated_days": days - 20},
            {"dated_days": days + 365},
        ]
    )


def messy_cdm(chance, days, series):
    level = chance.choice([LOW, LOW, LOW, LOW, HIGH, CRITICAL])
    details = {"risk": row(days, level)["risk"] + chance.choice([0, 0.4, 1.4])}
    if chance.random() < 0.25:
        details |= unsound(chance, days)
    elif chance.random() < 0.1:
        details |= {"max_risk_estimate": max(details["risk"], -5), "max_risk_scaling": 0.1}
    return row(days, level, series, **details)


def messy_event(chance):
    rows, names = [], SERIES[: chance.choice([1, 4, 6])]
    for _ in range(chance.randint(1, 12)):
        days, series = chance.uniform(0.6, 5), chance.choice(names)
        for delay in chance.choice([[0], [0], [0], [0, 1e-5], [0, 0.4 * HOUR, 1.2 * HOUR]]):
            rows.append(messy_cdm(chance, days - delay, series))
    return rows


def as_readings(events):
    found = readings([cdm | {"event_id": number} for number, rows in enumerate(events) for cdm in rows])
    return [found[number] for number in range(len(events))]


@pytest.fixture(scope="module")
def rows():
    chance = random.Random(1)
    return [messy_event(chance) for _ in range(EVENTS)]


@pytest.fixture(scope="module")
def events(rows):
    return as_readings(rows)


def final_level(cdms):
    course = Course(POLICY.cutoff_days).follow(cdms)
    course.pass_cutoff()
    return course.level


def live(chance, cdms, in_order=False, with_people=False):
    """Deliver the CDMs with any delay, and assess on any schedule. Yield after each assessment."""
    delays = [0] if in_order else [0, 0, 0.1, 1, 3]
    arrival = {cdm.cdm_id: max(cdm.days_to_tca - chance.choice(delays), 0.1) for cdm in cdms}
    share = chance.choice([0.1, 0.5, 1])
    clocks = {days for days in (*arrival.values(), 2, chance.uniform(0.1, 5)) if chance.random() < share}
    event = Watched(ensemble_flags_it=with_people and chance.random() < 0.2)
    for days in sorted(clocks | {END}, reverse=True):
        if known := [cdm for cdm in cdms if arrival[cdm.cdm_id] >= days]:
            if with_people and chance.random() < 0.4:
                action = chance.choice(["acknowledged", "planned", "flown", "cancelled", "accepted", "note"])
                event.enter(days + 1e-6, action, chance.choice([None, None, "oper"]))
            if with_people and chance.random() < 0.2:
                event.event = replace(event.event, mute=chance.choice([None, Mute(TCA, False), Mute(TCA, True)]))
            yield event, days, known, event.assess(days, known)


def has_two_sound_lower_updates(cdms, raised):
    """The rule as the manual words it, for the CDM that raised a level."""
    lower = [
        cdm.created_s
        for cdm in cdms
        if cdm.series == raised.series and cdm.bears_out < raised.level and cdm.created_s > raised.created_s + 3600
    ]
    return bool(lower) and max(lower) - min(lower) > 3600


def test_an_announced_level_never_falls_without_two_sound_lower_updates_of_the_series_that_raised_it(events):
    chance, falls = random.Random(2), 0
    for cdms in events:
        by_id = {cdm.cdm_id: cdm for cdm in cdms}
        for event, _, known, _ in live(chance, cdms, with_people=True):
            level = event.verdict.course.level
            for alert in event.history:
                raised = by_id[alert.cdm_id]
                # A higher alert takes the place of the one before, and a watch is the forecast's, not a CDM's.
                is_replaced = (
                    any(later.level > alert.level for later in event.history[alert.sequence :]) or alert.level == WATCH
                )
                if level < alert.level <= raised.level and not is_replaced and not alert.is_about_our_ephemeris:
                    assert has_two_sound_lower_updates(known, raised._replace(level=alert.level))
                    falls += 1
    assert falls > 300


@pytest.mark.parametrize("kind", ["unsound", "candidate", "another provider's"])
def test_adding_a_cdm_that_is_no_evidence_never_lowers_a_level(rows, events, kind):
    chance = random.Random(3)

    def extra():
        days = chance.uniform(0.5, 5)
        if kind == "unsound":
            details = {"risk": chance.choice([-12, -5, -3])} | unsound(chance, days)
            return row(days, LOW, chance.choice(SERIES), **details)
        return messy_cdm(chance, days, "A: 1 candidate new" if kind == "candidate" else "C")

    for cdms, with_more in zip(events, as_readings([[*event, extra()] for event in rows]), strict=True):
        if final_level(with_more) < final_level(cdms):
            # The one way: before the cutoff, another provider supersedes a day-old series that was never announced.
            (added,) = (cdm for cdm in with_more if cdm.series == "C")
            assert (added.is_sound, added.days_to_tca >= POLICY.cutoff_days) == (True, True)
            assert final_level(cdms) < CRITICAL
            assert any(cdm.level > LOW and cdm.days_to_tca > added.days_to_tca + 1 for cdm in cdms)


def test_the_level_does_not_depend_on_when_assessments_ran(events):
    chance = random.Random(4)
    for cdms in events:
        *_, (event, _, _, _) = live(chance, cdms, in_order=True)
        assert event.verdict.level == final_level(cdms)


def test_the_order_of_arrival_changes_the_final_level_only_to_keep_what_was_told(events):
    chance, differences = random.Random(5), 0
    for cdms in events:
        *_, (event, _, _, _) = live(chance, cdms)
        if (level := event.verdict.level) != final_level(cdms):
            # A high or a review was told at the cutoff, before the CDM came that would have superseded it.
            assert final_level(cdms) < level < CRITICAL
            assert any(level <= alert.level for alert in event.history)
            differences += 1
    assert differences < EVENTS / 50


def test_what_stands_has_been_told_once_unless_it_is_muted(events):
    chance, reasons = random.Random(6), set()
    for cdms in events:
        for event, days, known, _ in live(chance, cdms, with_people=True):
            level, mute = event.verdict.level, event.event.mute
            if level == CRITICAL or (days <= POLICY.cutoff_days and level > LOW):
                assert event.history[-1].level == level
                assert not event.history[-1].is_muted or (mute and mute.covers(level))
            assert len(event.assess(days, known)) <= event.verdict.has_burn  # a burn can have news of its own
            assert event.assess(days, known) == []
        assert all(earlier.level == later.previous_level for earlier, later in pairwise(event.history))
        assert all((alert.level == LOW) == (alert.reason == Reason.ALL_CLEAR) for alert in event.history)
        reasons |= {alert.reason for alert in event.history}
    assert reasons == set(Reason) - {Reason.SETTINGS}


def test_a_true_all_clear_does_come(rows):
    chance = random.Random(7)
    cleared = [[*event, *(row(days, LOW, name) for name in set(SERIES) for days in (0.4, 0.2))] for event in rows]
    for cdms in as_readings(cleared):
        *_, (event, _, _, _) = live(chance, cdms)
        assert event.verdict.level == LOW
        assert not event.history or event.history[-1].reason == Reason.ALL_CLEAR
