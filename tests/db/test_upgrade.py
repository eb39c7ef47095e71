"""Opens the homes that released versions made. Every migration must pass this."""

import gzip
import re
import shlex
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import psycopg2
import pytest
from sqlalchemy import URL, MetaData, make_url, select
from typer.testing import CliRunner

from cdmwatch.cli.main import app
from db.dialect import connect
from db.providers import read_progress
from services.health.notify import notify
from services.home import SQLITE_FILE_NAME, open_database
from services.intake.quarantine import list_refused
from services.learning.models import list_models
from services.settings import load_settings
from tests.support.service import Desk

RELEASED = Path(__file__).parent / "released" / "0.1.0"
# What these held has moved to tables of its own, and is checked through what it does.
RESHAPED = {"alembic_version", "service_state"}


def rows_of(engine, schema):
    """Give every row of these columns. The only change allowed is that a simulated pair is now marked as one."""
    with engine.connect() as connection:
        return {
            name: Counter(repr(row).replace("|simulated", "") for row in connection.execute(select(table)))
            for name, table in schema.tables.items()
            if name not in RESHAPED
        }


@pytest.fixture
def released(database, home, webhook):
    """The home as the release left it, with its routes pointed at the mock. Gives an engine that migrates nothing."""
    settings = (RELEASED / "settings.toml").read_text()
    (home / "settings.toml").write_text(re.sub(r'json://[^"]+', webhook.url, settings))
    dump, url = gzip.decompress((RELEASED / f"{database}.sql.gz").read_bytes()).decode(), load_settings().database_url
    if url:
        with closing(psycopg2.connect(url.get_secret_value())) as connection, connection:
            connection.cursor().execute(dump)
    else:
        with closing(sqlite3.connect(home / SQLITE_FILE_NAME)) as connection:
            connection.executescript(dump)
    file = URL.create("sqlite", database=str(home / SQLITE_FILE_NAME))
    engine = connect(make_url(url.get_secret_value()) if url else file)
    yield engine
    engine.dispose()


@pytest.fixture
def upgraded(released, home):
    """A desk on the upgraded home, ten minutes after the release was last used."""
    desk = Desk(open_database(load_settings()), home)
    desk.now = max(alert["raised_at"] for alert in desk.story(event_of(desk, "12"))["alerts"]) + timedelta(minutes=10)
    yield desk
    desk.engine.dispose()


def event_of(desk, other_id):
    return next(event["event_id"] for event in desk.events() if event["other_id"] == other_id)


def test_every_stored_row_is_there(released):
    schema = MetaData()
    schema.reflect(released)
    before = rows_of(released, schema)
    assert [name for name, rows in before.items() if not rows] == ["kelvins_columns"]
    open_database(load_settings()).dispose()
    assert rows_of(released, schema) == before


def test_only_the_waiting_message_is_sent_and_nobody_is_told_anything_again(upgraded, webhook):
    alerts, levels = upgraded.alerts(), {event["event_id"]: event["level"] for event in upgraded.events()}
    upgraded.sql("UPDATE events SET due_at = updated_at")
    assert upgraded.assess().events == len(levels)
    notify(upgraded.engine, upgraded.settings, upgraded.now)
    assert upgraded.alerts() == alerts
    assert {event["event_id"]: event["level"] for event in upgraded.events()} == levels
    assert [item["title"].split(",")[0] for item in webhook.received] == ["CRITICAL: OURSAT vs OBJECT 12"] * 2


def test_acknowledgements_still_stop_reminders(upgraded, webhook):
    upgraded.now += timedelta(hours=2)
    upgraded.assess()
    upgraded.deliver()
    assert set(re.findall(r"CRITICAL.* vs OBJECT (\d+)", webhook.text)) == {"1", "5", "11", "12"}


def test_the_model_the_quarantine_and_the_services_memory_carry_over(upgraded):
    assert [listing.shipped for listing in list_models(upgraded.engine) if listing.live and listing.card] == [False]
    assert ["SOON" in entry["cause"] for entry in list_refused(upgraded.engine)] == [True]
    alarms = upgraded.alarms()
    assert "route pager fails: it answered with status 503" in alarms["outbox"]
    assert "has not run" in alarms["flow assess"]
    assert "feed CSPOC" not in alarms


def test_space_tracks_limits_are_still_kept(upgraded):
    with upgraded.engine.connect() as connection:
        progress = read_progress(connection, "spacetrack")
    began_at = progress.cursors["operator@example.org cdm"].began_at
    assert timedelta(0) < upgraded.now - began_at < timedelta(hours=1)
    assert len(progress.requests_at) > len(progress.events_polled_at) > 5


def test_a_settings_file_with_every_key_that_the_release_documented_loads(released):
    settings = load_settings()
    assert (settings.satellites["90002"].cutoff_days, settings.routes["pager"].health) == (3, False)
    assert (settings.schedules.assess_seconds, settings.training.networks[0].units) == (10, 4)


def test_the_releases_manual_still_works(upgraded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in (RELEASED / "manual.sh").read_text().splitlines()[1:]:
        command, _, status = line.partition("#")
        result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == int(status or 0), (line, result.output)
    queries = (RELEASED / "manual.sql").read_text().split("\n\n")
    assert sum(len(upgraded.sql(query)) for query in queries) > len(queries)
