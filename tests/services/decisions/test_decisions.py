from datetime import timedelta

import pytest
from sqlalchemy.exc import DBAPIError

from cdmcore.errors import InputError
from services.decisions.mutes import mute, unmute
from services.views.events import by_pair
from services.views.reading import list_events
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, before, kvn

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
PAIR = ("080001", "90001")
OURS = {"ephemeris": "SAT_oper.oem"}


def status(desk):
    return desk.story()["status"]


def test_a_burn_is_borne_out_by_our_ephemeris_and_its_failure_alerts(desk, hook):
    desk.get(1.9, CRITICAL).ack(1, manoeuvred=True)
    assert status(desk) == "flown"
    desk.get(1.8, LOW, **OURS).get(1.6, LOW, **OURS)
    assert (status(desk), desk.story()["level"]) == ("mitigated", "critical")
    desk.get(1, CRITICAL, **OURS).wait(hours=2)
    assert hook.titles == ["CRITICAL", "MITIGATED", "CRITICAL (burn does not clear it)", "CRITICAL (reminder)"]
    assert desk.sql("SELECT status, acknowledged FROM worklist") == [("open", False)]


@on_sqlite
def test_a_low_from_before_the_decision_bears_nothing_out_unless_it_is_named(desk, hook):
    desk.get(1.9, CRITICAL).get(1.89, LOW, **OURS).get(1.88, LOW, ephemeris="SAT_A_special.oem")
    desk.at(1.87).decide("planned")
    assert status(desk) == "planned"
    desk.decide("planned", ephemeris="sat_a_special.oem")
    assert status(desk) == "mitigated"
    desk.decide("flown")
    assert status(desk) == "mitigated"
    desk.decide("cancelled")
    assert (status(desk), hook.titles) == ("open", ["CRITICAL", "MITIGATED", "CRITICAL (burn cancelled)"])


FAILED = "CRITICAL (burn does not clear it)"


@on_sqlite
@pytest.mark.parametrize(("action", "told", "after"), [("flown", [FAILED], "open"), ("planned", [], "planned")])
def test_a_critical_on_our_ephemeris_alerts_once_the_burn_is_surely_in_it(desk, hook, action, told, after):
    desk.get(1.9, CRITICAL).decide(action)
    desk.get(1.85, CRITICAL, **OURS)
    assert (hook.titles[1:], status(desk)) == (told, after)


@on_sqlite
def test_a_burn_that_was_flown_otherwise_than_screened_is_judged_anew(desk, hook):
    desk.get(1.9, CRITICAL).get(1.89, LOW, ephemeris="A_special").get(1.88, CRITICAL, ephemeris="B_special")
    desk.decide("planned", ephemeris="A_special")
    desk.decide("flown", ephemeris="B_special")
    assert (hook.titles, status(desk)) == (["CRITICAL", "MITIGATED", FAILED], "open")


@on_sqlite
def test_a_failed_burn_alerts_again_when_it_gets_worse_but_not_while_it_hovers(desk, hook):
    desk.get(1.9, CRITICAL).decide("flown")
    desk.get(1.89, 5e-7, **OURS).get(1.8, 2e-6, **OURS).decide("flown")
    for days, pc in [(1.7, 5e-7), (1.6, 2e-6), (1.5, 5e-7), (1.4, 3e-6)]:
        desk.get(days, pc, **OURS)
    assert [title for title in hook.titles if "reminder" not in title] == ["CRITICAL", "MITIGATED", FAILED]
    assert desk.get(1.3, 5e-4, **OURS).alerts()[-2:] == [("critical", "burn_failed")] * 2
    assert status(desk.get(1.2, LOW, **OURS).get(1.1, LOW, **OURS)) == "mitigated"


@on_sqlite
def test_a_low_that_is_older_than_a_new_rise_mitigates_nothing(desk, hook):
    desk.get(1.9, HIGH).decide("flown")
    desk.at(1.5).take(kvn(1.8, LOW, **OURS), kvn(1.5, CRITICAL))
    assert (hook.titles, status(desk)) == (["HIGH", "CRITICAL"], "flown")
    assert status(desk.get(1.49, LOW, **OURS)) == "mitigated"


@on_sqlite
def test_a_low_that_is_older_than_what_was_decided_on_mitigates_nothing_by_coming_late(desk):
    desk.get(1.5, CRITICAL).decide("planned")
    desk.at(1.4).take(kvn(1.9, LOW, **OURS))
    assert status(desk) == "planned"


@on_sqlite
@pytest.mark.parametrize("action", ["planned", "cancelled", "accepted"])
def test_no_decision_lowers_a_level(desk, action):
    desk.get(1.9, HIGH).get(1.8, CRITICAL, ephemeris="A_special").decide("flown", ephemeris="A_special")
    desk.decide(action)
    assert desk.story()["level"] == "critical"


@on_sqlite
def test_an_open_critical_stays_open_when_it_is_bridged_with_an_accepted_one(desk):
    desk.get(1.9, CRITICAL).decide("accepted")
    desk.get(1.8, CRITICAL, tca=TCA + timedelta(minutes=20)).get(1.7, CRITICAL, tca=TCA + timedelta(minutes=10))
    assert [event["status"] for event in desk.events()] == ["open"]


@on_sqlite
def test_a_burn_that_no_cdm_bears_out_is_reminded_of_once(desk, hook):
    desk.get(1.9, CRITICAL).decide("planned")
    desk.wait(hours=11.9)
    assert hook.titles == ["CRITICAL"]
    desk.wait(hours=0.2).wait(hours=6).wait(hours=20)
    assert hook.titles == ["CRITICAL", "CRITICAL (reminder)"]
    assert "no CDM on our ephemeris bears it out" in hook.text


@on_sqlite
@pytest.mark.parametrize(("setting", "reminders"), [("lead_hours = 20", 1), ("manoeuvrable = false", 0)])
def test_an_acknowledged_critical_is_reminded_of_once_before_its_deadline(desk, hook, setting, reminders):
    desk.configure(f"[satellites.90001]\n{setting}")
    desk.get(1.5, CRITICAL).ack(1)
    assert desk.story()["decide_by"] == (TCA - timedelta(hours=20) if reminders else None)
    desk.wait(hours=13.9)
    assert len(hook.received) == 1
    desk.wait(hours=0.2).wait(hours=4)
    assert len(hook.received) == 1 + reminders


@on_sqlite
@pytest.mark.parametrize(("action", "after"), [("accepted", "open"), ("planned", "planned")])
def test_a_rise_alerts_whatever_was_decided(desk, hook, action, after):
    desk.get(1.9, HIGH).decide(action, note="Their move")
    assert status(desk) == action
    desk.get(1.8, CRITICAL)
    assert (status(desk), hook.titles) == (after, ["HIGH", "CRITICAL"])


@on_sqlite
def test_a_decided_event_is_not_told_again_at_the_cutoff(desk, hook):
    desk.get(2.1, CRITICAL).decide("accepted")
    assert desk.wait(hours=30).alerts() == [("critical", "early_critical")]


def test_the_log_is_whole_in_order_and_only_added_to(desk):
    desk.get(1.9, CRITICAL).ack(1, "ana", note="Burn at 06:10", manoeuvred=True)
    desk.decide("note", by="cy", note="Uplinked")
    desk.ack(1, "ben")
    desk.decide("flown", by="di", dv_mm_s=-12.5, burn_at=before(1))
    expected = [("ana", "flown"), ("cy", "note"), ("ben", "acknowledged"), ("di", "flown")]
    assert [(entry["made_by"], entry["action"]) for entry in desk.story()["log"]] == expected
    assert desk.sql("SELECT dv_mm_s FROM event_log WHERE made_by = 'di'") == [(-12.5,)]
    with pytest.raises(DBAPIError, match="only ever added to"):
        desk.sql("DELETE FROM decisions")


@on_sqlite
def test_a_merged_events_log_and_burn_go_with_it(desk):
    desk.get(1.9, CRITICAL).get(1.9, HIGH, tca=TCA + timedelta(minutes=20)).decide("planned", event_id=2)
    desk.get(1.8, CRITICAL, tca=TCA + timedelta(minutes=10)).decide("note", event_id=2, note="One event")
    assert [entry["event_id"] for entry in desk.story(1)["log"]] == [2, 1]
    assert status(desk) == "planned"


@on_sqlite
@pytest.mark.parametrize(
    ("action", "details", "cause"),
    [
        ("cancelled", {}, "no burn to cancel"),
        ("accepted", {"dv_mm_s": 1}, "go with planned or flown"),
        ("planned", {"dv_mm_s": float("nan")}, "at most"),
        ("planned", {"burn_at": before(-1)}, "not before TCA"),
        ("planned", {"event_id": 9}, "no event 9"),
        ("note", {"note": " "}, "the note is empty"),
        ("note", {"note": "x" * 10_001}, "may have 10,000"),
    ],
)
def test_an_impossible_entry_is_refused(desk, action, details, cause):
    with pytest.raises(InputError, match=cause):
        desk.get(1.9, HIGH).decide(action, **details)
    assert desk.story()["log"] == []


def test_a_formation_pair_is_one_row_and_one_message_and_can_be_muted(desk, hook):
    def passes(first, count):
        times = [TCA + timedelta(minutes=95 * number) for number in range(first, first + count)]
        return [kvn((tca - desk.now) / timedelta(days=1), HIGH, tca) for tca in times]

    desk.at(0.5).take(*passes(0, 15))
    (row,) = by_pair(list_events(desk.engine, desk.settings, desk.now))
    assert (len(row), row[0].passes, row[0].summed_pc) == (15, 15, pytest.approx(15 * HIGH))
    assert ["15 passes, summed Pc 1.5e-4" in item["message"] for item in hook.received] == [True]

    mute(desk.engine, desk.settings, PAIR, "ana", "Formation", desk.now)
    desk.take(*passes(15, 3))
    assert len(hook.received) == 1
    assert desk.sql("SELECT COUNT(*) FROM alert_history WHERE muted") == [(3,)]
    assert {event["status"] for event in desk.events()} == {"muted"}


@on_sqlite
@pytest.mark.parametrize(("includes_critical", "titles"), [(False, ["CRITICAL", "CRITICAL (reminder)"]), (True, [])])
def test_a_mute_lets_a_critical_through_unless_told_otherwise(desk, hook, includes_critical, titles):
    mute(desk.engine, desk.settings, PAIR, "ana", "Formation", desk.now, includes_critical=includes_critical)
    desk.get(1.9, CRITICAL).wait(hours=2)
    assert hook.titles == titles


@on_sqlite
@pytest.mark.parametrize("is_ended_by_hand", [False, True])
def test_what_a_mute_silenced_is_told_when_it_ends(desk, hook, is_ended_by_hand):
    mute(desk.engine, desk.settings, PAIR, "ana", "Docking", desk.at(2).now, days=9 if is_ended_by_hand else 1)
    desk.get(1.9, HIGH)
    if is_ended_by_hand:
        unmute(desk.engine, desk.settings, PAIR, "ana", desk.now)
    desk.wait(hours=23)
    assert (hook.titles, desk.alerts()[-1], status(desk)) == (["HIGH"], ("high", "unmuted"), "open")
