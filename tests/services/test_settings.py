import re
from importlib.resources import files

import pytest

from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from services.settings import load_settings


def settings_from(home, text):
    (home / "settings.toml").write_text(text)
    return load_settings()


def test_a_variable_wins_over_the_file(home, monkeypatch):
    monkeypatch.setenv("CDMWATCH_POLICY__HIGH_PC", "1e-7")
    policy = settings_from(home, "\ufeff[policy]\r\nhigh_pc = 1e-5\r\ncutoff_days = 3").policy
    assert policy == Policy(high_pc=1e-7, cutoff_days=3)


def test_a_variable_with_one_underscore_too_few_is_refused(home, monkeypatch):
    monkeypatch.setenv("CDMWATCH_POLICY_HIGH_PC", "1e-7")
    with pytest.raises(InputError, match="write CDMWATCH_POLICY__HIGH_PC"):
        load_settings()


def test_every_line_of_the_template_works_and_shows_the_true_defaults(home):
    template = files("services.settings").joinpath("template.toml").read_text()
    defaults = load_settings()
    assert settings_from(home, template) == defaults
    uncommented = settings_from(home, re.sub(r"(?m)^# ", "", template))
    assert uncommented.satellites["43613"].radius_m == 6
    for section in ("event_tolerance_s", "policy", "alerts", "schedules", "training"):
        assert getattr(uncommented, section) == getattr(defaults, section)


def test_between_two_of_our_satellites_the_more_cautious_values_hold(home):
    settings = settings_from(home, "[satellites.1]\ncritical_pc = 1e-5\n[satellites.2]\ncutoff_days = 3")
    assert settings.policy_for("1", "2") == Policy(critical_pc=1e-5, cutoff_days=3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[policy]\nhigh_pk = 1", "policy.high_pk: no such setting"),
        ("[satellites.7]\nhigh_pc = 0.01", r"satellites.7: high_pc \(0.01\) is over critical_pc"),
        ("[satellites.7]\n[satellites.007]", "listed twice"),
        ("schedules.retrain_cron = 'sunday'", "'sunday' is not a cron line"),
        ("notify = hunter2", "line 1"),
        ("[routes.a]\nuri = 'json://hunter2'", "routes.a.uri: no such setting"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_cause_but_no_secret(home, text, cause):
    with pytest.raises(InputError, match=rf"settings\.toml.*{cause}") as refusal:
        settings_from(home, text)
    assert "hunter2" not in str(refusal.value)
