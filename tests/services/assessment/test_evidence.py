"""Ways in which a dangerous event could be cleared or missed, from the files to the webhook."""

import re
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from cdmcore.ensemble.forecast import forecast
from cdmcore.formats.files import read_file
from cdmcore.formats.writing import to_kvn
from cdmcore.triage.levels import Level
from services.assessment.assess import assess, is_due
from services.settings import Settings, load_settings
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, kvn
from tests.support.command import wait_until
from tests.support.real_data import CDMS, needs_real_data

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
SECOND = 1 / 86_400


def still_critical(desk, hook):
    return desk.story()["level"] == "critical" and {level for level, _ in desk.alerts()} == {"critical"} and hook.text


def test_a_low_that_is_issued_again_is_one_update(desk, hook):
    desk.get(1.9, CRITICAL).get(1.5, LOW).get(1.5 - SECOND, LOW)
    desk.take(kvn(1.5 - SECOND / 8, LOW), re.sub(r"(CREATION_DATE.*)\.\d+", r"\1", kvn(1.5 - SECOND / 8, LOW)))
    assert desk.story()["cdm_count"] == 5
    assert still_critical(desk, hook)
    assert "a fall needs a second sound one" in hook.received[-1]["message"]


def test_another_provider_clears_nothing_and_the_quiet_one_is_named(desk, hook):
    desk.get(1.9, CRITICAL, originator="ONE").get(0.8, LOW, originator="TWO").get(0.5, LOW, originator="TWO")
    assert still_critical(desk, hook)
    assert "ONE has been quiet on this series for 33 h, while other series went on" in hook.received[-1]["message"]


@pytest.mark.parametrize("pc", [0, None])
def test_zeros_that_cannot_be_checked_and_missing_pcs_clear_nothing_and_stop_no_reminder(desk, hook, pc):
    desk.get(1.9, CRITICAL).get(1.5, pc, miss_m=100).get(1.2, pc, miss_m=10).wait(hours=2)
    assert still_critical(desk, hook)
    assert hook.titles == ["CRITICAL"] + ["CRITICAL (reminder)"] * 3


@needs_real_data
def test_worse_tracking_clears_nothing(desk, hook):
    (path,) = (CDMS / "nasa_real").glob("000025994_conj_000037558*")
    (message,) = read_file(path)
    cdm = message.cdm.model_copy(update={"pc": None, "tca": TCA})
    vague = cdm.object2.model_copy(update={"covariance_m2": tuple(1e6 * term for term in cdm.object2.covariance_m2)})
    for days, debris in ((1.9, cdm.object2), (1.5, vague), (1.2, vague)):
        desk.at(days).take(to_kvn(cdm.model_copy(update={"created_at": desk.now, "object2": debris})))
    assert desk.story()["cdms"][-1]["pc"] < 1e-6
    assert still_critical(desk, hook)


def test_candidate_burns_clear_nothing_and_are_shown_as_options(desk, hook):
    desk.get(1.9, CRITICAL, ephemeris="SAT_oper.oem").get(1.7, CRITICAL, ephemeris="SAT_oper.oem")
    desk.get(1.5, LOW, ephemeris="SAT_A_special.oem").get(1.2, LOW, ephemeris="SAT_B_special.oem")
    assert still_critical(desk, hook)
    assert [series["candidate"] for series in desk.story()["series"]] == [False, True, True]
    assert hook.received[-1]["message"].count("a burn option") == 2


def test_a_candidate_counts_as_review_at_most_unless_the_name_is_the_satellites_own(desk):
    desk.get(1.9, CRITICAL, ephemeris="BurnCandidate2.oem")
    desk.get(1.9, CRITICAL, first="7", names={"7": "SPECIAL SAT"}, ephemeris="MEME_7_SPECIALSAT_oper.txt")
    assert [desk.story(event_id)["level"] for event_id in (1, 2)] == ["review", "critical"]
    desk.configure("candidate_pattern = 'trial'")
    desk.assess()
    assert desk.alerts()[-1] == ("critical", "settings")


def test_simulated_and_real_cdms_never_share_an_event(desk, hook):
    desk.get(1.95, LOW, simulated=True).get(1.9, CRITICAL).get(1.85, LOW, simulated=True).get(1.82, LOW, simulated=True)
    assert [(event["level"], event["simulated"]) for event in desk.events()] == [("critical", False), ("low", True)]
    assert hook.titles == ["CRITICAL"]


def test_a_critical_with_one_low_after_it_is_told_when_first_assessed_after_the_cutoff(desk, hook):
    desk.at(1.5).take(kvn(4, CRITICAL), kvn(3, CRITICAL), kvn(2.5, LOW))
    assert still_critical(desk, hook)
    assert hook.titles == ["CRITICAL"]


def test_lows_dated_ahead_hide_no_critical(desk, hook):
    desk.at(1.5).take(kvn(-20, LOW), kvn(-20.2, LOW))
    desk.at(1.49).take(kvn(1.52, CRITICAL))
    assert still_critical(desk, hook)
    assert [cdm["flags"].count("misdated") for cdm in desk.story()["cdms"]] == [0, 1, 1]


def test_a_critical_with_last_years_date_counts_as_new_and_can_be_cleared(desk, hook):
    desk.get(1.9, LOW).get(1.7, LOW).at(1.5).take(kvn(366.5, CRITICAL))
    assert still_critical(desk, hook)
    assert desk.get(1.2, LOW).get(1, LOW).story()["level"] == "low"


def test_a_clock_that_was_ahead_silences_no_later_cdm(desk, hook):
    desk.get(1.9, LOW).at(-1.1).assess()
    assert still_critical(desk.get(1.8, CRITICAL), hook)
    assert desk.story()["closed_at"] is None


@pytest.mark.parametrize("loaded_days", [1.9, -1.1])
def test_a_clock_that_was_ahead_ends_no_reminders_and_archives_nothing(desk, hook, loaded_days):
    desk.at(loaded_days).take(kvn(1.9, CRITICAL))
    desk.at(-1.1).assess()
    assert is_due(desk.engine, desk.settings, desk.at(1.89).now)
    desk.wait(hours=0).wait(hours=2)
    assert not is_due(desk.engine, desk.settings, desk.now)
    assert hook.titles == ["CRITICAL", "CRITICAL (reminder)"]


def test_a_tenfold_rise_is_told_acknowledged_or_not_and_reminders_give_the_present_figures(desk, hook):
    desk.get(1.9, 1.1e-4).get(1.85, 5e-2).get(1.8, 7e-2).wait(hours=1)
    desk.ack(2)
    desk.get(1.5, 0.3).get(1.4, 0.5)
    assert hook.titles == ["CRITICAL", "CRITICAL", "CRITICAL (reminder)", "CRITICAL"]
    assert re.findall(r"\nPc: (\S+)", hook.text) == ["1.1e-4", "5.0e-2", "7.0e-2", "5.0e-1"]


def test_a_tca_that_drifts_stays_one_event(desk, hook):
    for step, pc in enumerate([CRITICAL, CRITICAL, CRITICAL, LOW, LOW]):
        desk.get(1.9 - step / 5, pc, tca=TCA + timedelta(seconds=100 * step))
    assert [(event["level"], event["cdm_count"]) for event in desk.events()] == [("low", 5)]
    assert hook.titles[-1] == "ALL CLEAR"


def test_a_home_without_the_fleet_changes_nothing(desk, tmp_path):
    desk.configure("[policy]\ncritical_pc = 1e-7\nhigh_pc = 1e-8")
    desk.get(1.9, 5e-7).get(1.7, 5e-7)
    assess(desk.engine, Settings(home=tmp_path), desk.now)
    assert (desk.alerts(), desk.story()["level"]) == ([("critical", "late_sighting")], "critical")


def test_an_older_copy_of_the_settings_changes_nothing_and_says_so(desk, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("policy.critical_pc = 1e-2")
    wait_until(lambda: time.time() > (tmp_path / "settings.toml").stat().st_ctime + 0.05)
    desk.configure("policy.critical_pc = 1e-5")
    desk.get(1.9, 5e-5)
    monkeypatch.setenv("CDMWATCH_HOME", str(tmp_path))
    (tmp_path / "settings.toml").chmod(0o600)  # which is no edit
    assess(desk.engine, load_settings(), desk.now)
    assert desk.story()["level"] == "critical"
    assert "differs from this home's" in desk.alarms()["fleet"]


def test_a_fleet_that_a_variable_once_set_does_not_stay_in_force_unsaid(desk, monkeypatch):
    monkeypatch.setenv("CDMWATCH_POLICY__CRITICAL_PC", "1e-2")
    desk.get(1.9, CRITICAL)
    monkeypatch.delenv("CDMWATCH_POLICY__CRITICAL_PC")
    assert "and variables" in desk.alarms()["fleet"]


def test_a_clock_that_is_slow_puts_no_critical_behind_the_lows_before_it(desk, hook):
    desk.get(1.9, LOW).get(1.7, LOW).at(5).take(kvn(1.5, CRITICAL))
    assert still_critical(desk.at(1.4).wait(hours=0), hook)


def test_a_new_cdm_whose_tca_is_long_past_is_refused_and_not_archived_unseen(desk):
    desk.at(1.9).take(kvn(1.9 - 365, CRITICAL, tca=TCA - timedelta(days=365)), kvn(1.9, HIGH))
    assert [event["level"] for event in desk.events()] == ["high"]
    ((cause,),) = desk.sql("SELECT cause FROM quarantine")
    assert "363 days after its TCA" in cause


def test_a_change_of_settings_is_told_as_one_and_never_as_an_all_clear(desk, hook):
    desk.get(1.9, HIGH).configure("policy.high_pc = 5e-5")
    desk.wait(minutes=1).configure("policy.critical_pc = 5e-6")
    desk.wait(minutes=1)
    assert hook.titles == ["HIGH", "LOW (settings changed)", "CRITICAL (settings changed)"]
    assert desk.sql("SELECT revision FROM fleet_revisions") == [(1,), (2,)]


def test_a_close_miss_is_critical_where_the_satellite_has_a_critical_distance(desk, hook):
    desk.configure("[satellites.90001]\ncritical_miss_m = 5000")
    desk.get(3, LOW, miss_m=4000).get(2.8, LOW, miss_m=6000, second="2")
    assert [event["level"] for event in desk.events()] == ["critical", "low"]
    assert "within the critical distance of 5000 m" in hook.text


def test_a_watch_stands_when_its_event_is_bridged_into_another(desk, monkeypatch):
    def watch_all(cdms, policy, _):
        made = forecast(cdms, policy, None)
        return replace(made, events=made.events.assign(level=made.events["level"].clip(lower=Level.WATCH)))

    monkeypatch.setattr("services.assessment.assess.forecast", watch_all)
    later, between = TCA + timedelta(minutes=20), TCA + timedelta(minutes=10)
    desk.at(2).take(kvn(2.5, LOW))
    desk.get(1.9, HIGH, tca=later).get(1.5, LOW, tca=between).get(1.2, LOW, tca=between)
    assert [(event["event_id"], event["level"]) for event in desk.events()] == [(2, "watch")]


def test_the_trend_and_the_age_are_those_of_the_series_that_sets_the_level(desk):
    desk.get(1.9, 5e-6, originator="A").get(1.5, 5e-4, originator="A").get(1.25, 2e-7, originator="B")
    event = desk.story()
    assert (event["trend"], 10 ** event["previous_risk"]) == ("rising", pytest.approx(5e-6))
    assert (event["data_age_hours"], event["lead_series"][:2]) == (6, "A:")


def test_public_rows_are_cspocs_catalogue_series(desk):
    desk.get(1.9, CRITICAL, originator="cdm_public").get(1.5, LOW, originator="CSpOC").get(1.2, LOW, originator="CSpOC")
    assert desk.story()["level"] == "low"
