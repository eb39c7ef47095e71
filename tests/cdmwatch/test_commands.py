import csv
import io
import os
import re
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cdms import CRITICAL, HIGH, LOW, kvn, write
from tests.support.command import cdmwatch, cdmwatch_json
from tests.support.postgres import free_port
from tests.support.real_data import CDMS, ESA_EXTRACT, needs_real_data

AWKWARD_NAME = "=1+1 [red]DEB[/red] \x1b[2J :rocket:"


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@needs_real_data
def test_the_main_job_on_the_esa_extract_and_again(database):
    cdmwatch("ingest", ESA_EXTRACT)
    cdmwatch("assess")
    events, alerts = cdmwatch_json("events", "--all"), cdmwatch_json("alerts")
    assert (len(events), sum(event["cdm_count"] for event in events)) == (11_942, 80_280)
    levels = Counter(event["cutoff_level"] for event in events)
    assert levels["high"] + levels["critical"] == 569
    assert 0.02 < levels["watch"] / (11_942 - 569) < 0.04
    flagged = [(event["event_id"], event["cutoff_level"]) for event in events if event["cutoff_level"] != "low"]
    assert sorted((alert["event_id"], alert["level"]) for alert in alerts) == sorted(flagged)

    watched = next(event_id for event_id, level in flagged if level == "watch")
    votes = [vote["vote"] for vote in cdmwatch_json("show", watched)["votes"]]
    assert sum(votes) > len(votes) / 2
    assert "Most similar past events" in cdmwatch("show", watched).stdout

    cdmwatch("ingest", ESA_EXTRACT)
    cdmwatch("assess")
    assert (cdmwatch_json("events", "--all"), cdmwatch_json("alerts")) == (events, alerts)


def test_a_night_on_call_in_80_columns(home, webhook, monkeypatch):
    monkeypatch.setenv("CDMWATCH_NOTIFY", webhook.url)
    monkeypatch.setenv("COLUMNS", "80")
    tca = datetime.now(UTC) + timedelta(days=1)
    names = {"80001": AWKWARD_NAME}
    cdmwatch("ingest", write(home, kvn(3, HIGH, tca, names=names)))
    cdmwatch("assess")
    cdmwatch("ingest", write(home, kvn(1.1, CRITICAL, tca, names=names)))
    assert "may be out of date" in cdmwatch("events").stderr
    cdmwatch("assess")
    assert "Acknowledge: cdmwatch ack 2" in webhook.text
    assert "alert 2" in cdmwatch("events").stdout
    assert "cdmwatch ack 2" in cdmwatch("ack", 1).stderr
    assert "of event 1: OURSAT" in cdmwatch("ack", "alert-2", "--by", "night shift", "--note", "[b]burn planned").stdout

    for command in (["events"], ["alerts"], ["show", 1]):
        shown = cdmwatch(*command).stdout
        assert all(part in shown for part in ("[red]DEB[/red]", ":rocket:", "1.0e-3 ↑"))
        assert "\x1b" not in shown
        assert "…" not in shown
        assert max(map(len, shown.splitlines())) <= 80
    assert "[b]burn planned" in shown.replace("\n", "")
    for command in ("events", "alerts"):
        assert rows_of(cdmwatch(command, "--csv"))[0]["other_name"].startswith("'=1+1")
    assert [alert["reason"] for alert in cdmwatch_json("alerts", "--level", "critical")] == ["escalation"]
    assert cdmwatch_json("status")["ok"]


def test_acknowledging_by_filter_deciding_and_muting(home, hook):
    tca = datetime.now(UTC) + timedelta(days=1)
    cdmwatch("ingest", write(home, kvn(1.1, CRITICAL, tca), kvn(1.1, HIGH, tca, second="2"), kvn(1.1, HIGH, tca, "7")))
    cdmwatch("assess")
    assert "--all" in cdmwatch("ack", exits=2).stderr
    acknowledged = cdmwatch("ack", "--satellite", "oursat").stdout
    assert re.findall(r"now (\w+) at a Pc of (\S+)\. ", acknowledged) == [("critical", "1.0e-3"), ("high", "1.0e-5")]
    cdmwatch("decide", 1, "planned", "--dv-mm-s", -12.5, "--by", "ana")
    cdmwatch("mute", 7, 80001, "--reason", "Formation")
    assert [event["status"] for event in cdmwatch_json("events")] == ["planned", "acknowledged", "muted"]
    cdmwatch("decide", 1, "cancelled")
    assert hook.titles[-1] == "CRITICAL (burn cancelled)"
    assert "ana: planned, -12.5 mm/s" in cdmwatch("show", 1).stdout


def test_status_shows_what_was_refused_and_exits_non_zero(home):
    path = write(home, kvn(6, LOW), kvn(5, LOW).replace("TCA = 2031", "TCA = SOON"))
    result = cdmwatch("ingest", path, exits=1)
    assert "1 new" in result.stdout
    for text in (result.stderr, cdmwatch("status", exits=1).stdout):
        assert f"{path}, line" in text
        assert "SOON" in text
    cdmwatch("quarantine", "--dismiss", 1)
    cdmwatch("status")


def test_a_future_time_needs_force(home):
    tca = datetime.now(UTC) + timedelta(days=4)
    cdmwatch("ingest", write(home, kvn(4.1, HIGH, tca)))
    at = (tca - timedelta(days=1.9)).isoformat()
    assert "--force" in cdmwatch("assess", "--at", at, exits=1).stderr
    assert cdmwatch_json("alerts") == []
    cdmwatch("assess", "--at", at, "--force")
    assert [alert["reason"] for alert in cdmwatch_json("alerts")] == ["cutoff"]


def test_predict_needs_no_database_and_gives_a_high_risk_exactly_to_flagged_events(home):
    path = home / "events.csv"
    path.write_text("event_id,time_to_tca,risk\n7,2.2,-3\n8,2.2,-6\n9,3,-5\n9,2.2,-30\n9,1,-3\n10,2.2,\n11,1,-3\n")
    critical, high, low, unknown, too_late = rows = rows_of(cdmwatch("predict", path))
    assert list(low) == ["event_id", "level", "probability", "predicted_risk"]
    assert [row["level"] for row in rows] == ["critical", "high", "low", "review", "review"]
    assert min(float(row["predicted_risk"]) for row in (critical, high)) >= -6
    assert (float(low["predicted_risk"]), unknown["predicted_risk"], too_late["predicted_risk"]) == (-30, "", "")
    assert list(home.iterdir()) == [path]


@needs_real_data
def test_inspect_reads_every_real_file_and_takes_a_radius(home):
    assert len(cdmwatch_json("inspect", *(path for path in CDMS.iterdir() if path.is_dir()))) == 147
    (cdm,) = cdmwatch_json("inspect", CDMS / "nasa_samples" / "AlfanoTestCase01.cdm", "--hbr", 15)
    assert cdm["pc_computed"] == pytest.approx(0.146749549, rel=1e-3)  # Alfano 2009, case 1
    assert {"message_id", "tca", "miss_distance_m", "pc_reported"} <= set(cdm)


def test_simulated_files_load_as_that_many_events_marked_as_simulated(home):
    cdmwatch("simulate", "--events", 5, "--seed", 2, "--out", home / "simulated")
    cdmwatch("ingest", home / "simulated")
    assert [event["simulated"] for event in cdmwatch_json("events", "--all")] == [True] * 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ingest", "nowhere.kvn"], "nowhere.kvn: there is no such file"),
        (["predict", "nowhere.csv"], "nowhere.csv"),
        (["show", 5], "no event 5"),
        (["ack", 5], "no alert 5"),
        (["notify", "--test"], "no route is set"),
    ],
)
def test_a_mistake_is_told_in_one_line(home, arguments, cause):
    result = cdmwatch(*arguments, exits=1)
    assert result.stdout == ""
    assert re.fullmatch(rf"(Starting a new database.*\n)?Error: .*{cause}.*\n", result.stderr)


def test_an_unreachable_database_is_told_without_its_password(home):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/cdmwatch"
    result = cdmwatch("status", exits=1, env=os.environ | {"CDMWATCH_DATABASE_URL": url})
    assert "the database can't be used" in result.stderr
    assert "hunter2" not in result.stderr


def test_init_writes_a_private_file_and_never_over_another(home):
    cdmwatch("init")
    assert (home / "settings.toml").stat().st_mode & 0o077 == 0
    assert "already there" in cdmwatch("init", exits=1).stderr


@pytest.mark.parametrize("command", ["--help", "events", "alerts"])
def test_the_quick_commands_import_nothing_heavy(home, command):
    cdmwatch("events")  # the first use migrates
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cdmwatch", command], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "alembic", "prefect", "tensorflow"}


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    path = write(tmp_path, kvn(3, LOW, names={"80001": "DÉBRIS"}))
    assert "D\\xc9BRIS" in cdmwatch("inspect", path, "--csv", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
