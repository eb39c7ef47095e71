import random
from dataclasses import asdict

import pytest

from cdmcore.errors import InputError
from db import tables
from services.learning.replay import replay_database, replay_files
from services.settings import load_settings
from services.views.reading import list_alerts
from tests.support.cdms import CRITICAL, HIGH, LOW, before, kvn, write
from tests.support.command import cdmwatch, cdmwatch_json
from tests.support.real_data import ESA_EXTRACT, needs_real_data

AFTERWARDS = before(-1)
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def history(other, *steps, **options):
    return [kvn(days, pc, second=other, **options) for days, pc in steps]


def replayed(home, *texts):
    result, refusals = replay_files(load_settings(), [write(home.parent / "archive", *texts)], AFTERWARDS)
    assert not refusals
    return result


def told(event):
    return [(alert["hours_to_tca"], alert["level"], alert["reason"]) for alert in event["alerts"]]


def test_the_scorecard_counts_catches_misses_false_alarms_and_lead_time(home):
    result = replayed(
        home,
        *history("1", (7, CRITICAL), (3, CRITICAL), (1, CRITICAL)),  # caught a week ahead
        *history("2", (3, LOW), (1, HIGH)),  # missed at the cutoff
        *history("3", (3, HIGH), (1.5, LOW), (1, LOW)),  # a false alarm
        *history("4", (3, LOW), (-0.1, HIGH)),  # known only after TCA
        *history("5", (0.5, HIGH)),  # first seen late
        *history("6", (3, HIGH)),  # no ending
        *history("7", (3, LOW), (1, LOW), first="90002"),
    )
    assert result.satellite_weeks == 2
    assert asdict(result.scorecards["latest_risk"]) == {
        "caught_at_cutoff": 1,
        "missed_at_cutoff": 2,
        "false_alarms_at_cutoff": 1,
        "caught_by_tca": 3,
        "missed_by_tca": 1,
        "false_alarms_by_tca": 1,
        "median_lead_hours": 24,
        "mean_lead_hours": (168 + 24 + 12) / 3,
        "alerts": 7,
        "alerts_per_satellite_week": 3.5,
        "alerts_by_reason": {"early_critical": 1, "cutoff": 3, "late_sighting": 1, "escalation": 1, "all_clear": 1},
        "all_clears_reversed": 0,
        "criticals_standing_at_tca": 1,
    }
    assert list(home.iterdir()) == []


def test_an_all_clear_starts_the_lead_time_again(home):
    result = replayed(home, *history("1", (3, HIGH), (1.75, LOW), (1.5, LOW), (0.5, HIGH)))
    (event,) = result.events
    assert result.scorecards["cdmwatch"].all_clears_reversed == 1
    assert told(event) == [(48, "high", "cutoff"), (36, "low", "all_clear"), (12, "high", "escalation")]
    assert event["lead_hours"] == 12


def test_a_satellites_own_cutoff_applies_and_the_models_silence_is_told(home):
    (home / "settings.toml").write_text("[satellites.90001]\ncutoff_days = 3")
    result = replayed(home, *history("1", (4, HIGH), (1, HIGH)))
    assert told(result.events[0]) == [(72, "high", "cutoff")]
    assert "another threshold or cutoff" in next(iter(result.notes))


def test_events_still_to_come_are_left_out(home):
    result = replayed(home, kvn(9, HIGH, tca=before(-5)))
    assert (result.events, result.events_still_to_come) == ([], 1)


def test_with_no_path_and_no_database_it_says_what_is_missing(home):
    with pytest.raises(InputError, match="name the files"):
        replay_database(load_settings(), AFTERWARDS)


@on_sqlite
def test_replaying_the_database_repeats_the_live_alerts_whatever_order_cdms_came_in(desk):
    chance = random.Random(0)
    arrivals = {days: [] for days in (4, 3, 2, 1.5, 1, 0.5)}
    for other in map(str, range(1, 61)):
        for created in chance.sample([5, 4.1, 3.4, 2.6, 2.1, 1.8, 1.3, 1.1, 0.7], chance.randint(1, 8)):
            pc, originator = chance.choice([LOW, LOW, 8e-7, HIGH, CRITICAL, None]), chance.choice("AAB")
            arrives = chance.choice([days for days in arrivals if days < created][:3])
            arrivals[arrives].append(kvn(created, pc, second=other, originator=originator))
    for days, texts in arrivals.items():
        desk.at(days).take(*texts)

    live = {event["event_id"]: (event["cutoff_level"], []) for event in desk.events()}
    for alert in list_alerts(desk.engine):
        hours = (alert.tca - alert.raised_at).total_seconds() / 3600
        live[alert.event_id][1].append((hours, alert.level, alert.reason))
    events = replay_database(desk.settings, AFTERWARDS).events
    assert {event["event_id"]: (event["cutoff_level"], told(event)) for event in events} == live
    assert len({reason for _, alerts in live.values() for *_, reason in alerts}) == 6


def test_a_replay_changes_no_table_and_scores_no_manoeuvred_event(desk):
    desk.at(2).take(kvn(3, HIGH))
    desk.ack(1, "ana", manoeuvred=True)
    desk.at(1).take(kvn(1.2, LOW))

    def contents():
        return {name: desk.sql(f"SELECT * FROM {name}") for name in tables.metadata.tables}

    stored = contents()
    (event,) = replay_database(desk.settings, AFTERWARDS).events
    replayed(desk.home, *history("2", (3, CRITICAL), (1, CRITICAL)))
    assert (event["cutoff_level"], event["ended_high"]) == ("high", None)
    assert contents() == stored


def test_the_command_scores_what_it_can_read_and_fails_for_the_rest(home, tmp_path):
    (tmp_path / "events.csv").write_text("event_id,time_to_tca,risk\n7,3,-5\n7,1,-5\n8,soon,-5\n")
    result = cdmwatch("replay", tmp_path / "events.csv", exits=1)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert {"Caught at the cutoff 1 1", "Alerts per satellite-week unknown unknown"} <= set(lines)
    assert "trained on" not in result.stdout
    assert "line 4" in result.stderr


@needs_real_data
@on_sqlite
def test_replay_of_the_esa_extract_agrees_with_assess_event_for_event(desk):
    result = cdmwatch_json("replay", ESA_EXTRACT)
    desk.load_file(ESA_EXTRACT)
    desk.assess()

    assessed = {event["source_event_id"]: event["cutoff_level"] for event in desk.events()}
    assert {event["source_event_id"]: event["cutoff_level"] for event in result["events"]} == assessed
    assert len(assessed) == 11_942
    assert "watch" in assessed.values()
    control = result["scorecards"]["latest_risk"]
    assert [control[f"{count}_at_cutoff"] for count in ("caught", "missed", "false_alarms")] == [70, 23, 269]
    assert result["events_trained_on"] >= 8892
