"""Holds docs/sql.md to the views, and runs its queries."""

import re

import pytest
from sqlalchemy import inspect
from sqlalchemy.exc import ProgrammingError

from db import tables
from db.views import VIEWS
from services.decisions.mutes import mute
from tests.support.cdms import CRITICAL, HIGH, LOW, before, kvn
from tests.support.command import cdmwatch
from tests.support.real_data import REPOSITORY

MANUAL = (REPOSITORY / "docs" / "sql.md").read_text()
QUERIES = dict(re.findall(r"### (.+)\n\n```sql\n([^`]+)```", MANUAL))


def documented_columns(view):
    sections = re.findall(r"### (.*`.*)\n\n((?:\|.*\n)+)", MANUAL)
    return {
        name
        for heading, table in sections
        if f"`{view}`" in heading
        for row in table.splitlines()
        for name in re.findall(r"`(\w+)`", row.split("|")[1])
    }


@pytest.fixture
def history(desk):
    """Event 1 was forecast high and ended so, event 2 was missed, and event 3 is still to come."""
    real = {"originator": "CSPOC"}
    desk.at(2).take(kvn(2.5, HIGH, **real), kvn(2.5, LOW, second="80002", **real))
    desk.at(1).take(kvn(1.5, HIGH, **real), kvn(1.5, HIGH, second="80002", **real))
    desk.ack(1, "ana")
    mute(desk.engine, desk.settings, ("90001", "5"), "ana", "Formation", desk.now)
    desk.at(-0.1).take(kvn(3.5, CRITICAL, tca=before(-3), second="80003", **real))
    return desk


def test_the_manual_names_exactly_the_columns_of_each_view(engine):
    for view in VIEWS:
        assert documented_columns(view.name) == {column["name"] for column in inspect(engine).get_columns(view.name)}


def test_every_worked_query_gives_the_right_answer(history):
    answers = {title: history.sql(query) for title, query in QUERIES.items()}
    assert [row[:4] for row in answers.pop("What needs me now")] == [(3, "critical", "OURSAT", "OBJECT 80003")]
    assert answers.pop("Alerts by satellite") == [("90001", "critical", 1, 0), ("90001", "high", 2, 1)]
    assert [row[1:] for row in answers.pop("One event's risk over time")] == [(2.5, HIGH, 500), (1.5, HIGH, 500)]
    assert answers.pop("How the forecasts turned out") == [("high", 1, 1), ("low", 1, 1)]
    assert [row[:3] for row in answers.pop("Events that the forecast missed")] == [(2, -25, -5)]
    assert [row[1:3] for row in answers.pop("Who did what")] == [("ana", "acknowledged")]
    assert not answers


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_the_reader_role_reads_the_views_and_can_do_nothing_else(history):
    cdmwatch("grant-reader", "Dash boards")

    def as_reader(statement):
        return history.sql(f'SET LOCAL ROLE "Dash boards"; {statement}')

    assert all(as_reader(f"SELECT * FROM {view.name}") for view in VIEWS)
    assert all(map(as_reader, QUERIES.values()))
    forbidden = [f"{verb} FROM {table}" for table in tables.metadata.tables for verb in ("SELECT *", "DELETE")]
    for statement in (*forbidden, "UPDATE event_timeline SET risk = -30", "DELETE FROM event_timeline"):
        with pytest.raises(ProgrammingError, match="permission denied"):
            as_reader(statement)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_on_sqlite_granting_a_role_says_what_to_do_instead(database):
    assert "sqlite3 -readonly" in cdmwatch("grant-reader", exits=1).stderr
