"""PostgreSQL as other people's administrators set it up."""

import time
from contextlib import closing

import psycopg2
import pytest

from cdmcore.errors import InputError
from db import schema
from db.dialect import exclusively
from services.home import open_database
from services.settings import load_settings
from tests.support.cdms import CRITICAL
from tests.support.command import cdmwatch
from tests.support.service import Desk

LATIN1 = "ENCODING 'LATIN1' TEMPLATE template0"
THEIR_VERSION = "CREATE TABLE public.alembic_version AS SELECT 'ae1027a6acf' AS version_num"


def run(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def set_up(postgres, home, monkeypatch):
    """Makes a database, in whose statements {name} is its name, and gives its URL."""

    def make(*statements, options=""):
        url = postgres.new_database(options)
        for statement in statements:
            run(url, statement.format(name=url.rpartition("/")[2]))
        monkeypatch.setenv("CDMWATCH_DATABASE_URL", url)
        return url

    return make


def test_a_lock_outlasts_the_servers_limit_on_idle_sessions(set_up):
    url = set_up()
    engine = open_database(load_settings())
    run(url, f"ALTER DATABASE {engine.url.database} SET idle_session_timeout = '500ms'")
    engine.dispose()
    with exclusively(engine, "job") as first:
        time.sleep(1)
        with exclusively(engine, "job") as second:
            assert (first, second) == (True, False)


def test_in_a_schema_of_its_own_it_leaves_another_application_alone_and_its_reader_can_read(set_up, postgres, home):
    url = set_up(THEIR_VERSION, 'CREATE SCHEMA "Ours"', 'ALTER DATABASE {name} SET search_path = "Ours", public')
    Desk(open_database(load_settings()), home).get(1, CRITICAL)
    assert "in the schema Ours" in cdmwatch("grant-reader", "viewer").stdout
    run(url, "ALTER ROLE viewer LOGIN")
    assert run(url.replace("postgres@", "viewer@"), "SELECT level FROM worklist") == [("critical",)]
    assert run(url, "SELECT * FROM public.alembic_version") == [("ae1027a6acf",)]


@pytest.mark.parametrize(
    ("statements", "options", "cause"), [([THEIR_VERSION], "", "another application's"), ([], LATIN1, "is LATIN1")]
)
def test_a_new_database_that_is_unfit_is_refused_untouched(set_up, statements, options, cause):
    url = set_up(*statements, options=options)
    with pytest.raises(InputError, match=cause):
        open_database(load_settings())
    assert run(url, "SELECT to_regclass('events')") == [(None,)]


def test_a_latin1_database_that_is_in_use_takes_any_name(set_up, home, monkeypatch):
    set_up(options=LATIN1)
    with monkeypatch.context() as older_release:
        older_release.setattr(schema, "narrow_encoding", lambda _: None)
        open_database(load_settings()).dispose()
    desk = Desk(open_database(load_settings()), home).get(1, CRITICAL, names={"80001": "DÉBRIS 风云"})
    desk.ack(1, by="Łucja")
    assert (desk.story()["other_name"], desk.story()["alerts"][0]["acknowledged_by"]) == (
        r"DÉBRIS \u98ce\u4e91",
        r"\u0141ucja",
    )
