import subprocess
from contextlib import suppress
from urllib.parse import quote

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import inspect
from sqlalchemy.exc import IntegrityError

from cdmcore.errors import InputError
from db.dialect import exclusively
from db.schema import postgresql_url
from db.tables import metadata
from db.views import VIEWS
from services.home import open_database
from tests.support.cdms import HIGH, kvn
from tests.support.command import CDMWATCH


def test_the_migrations_build_the_tables_and_views_that_the_code_expects(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for view in VIEWS:
            assert [column["name"] for column in inspect(connection).get_columns(view.name)] == view.c.keys()


def test_commands_that_meet_a_new_database_together_all_succeed(database):
    commands = [subprocess.Popen([*CDMWATCH, "events"], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [command.wait() for command in commands] == [0] * 4


def test_a_jobs_lock_keeps_others_out_and_is_free_the_moment_it_ends(engine):
    for _ in range(30):
        with exclusively(engine, "job") as first, exclusively(engine, "job") as second:
            assert (first, second) == (True, False)


def test_a_database_from_a_newer_release_is_refused(desk):
    desk.sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer cdmwatch"):
        open_database(desk.settings)


@pytest.mark.parametrize(
    ("table", "id_column"), [("events", "event_id"), ("cdms", "cdm_id"), ("alerts", "alert_id"), ("assessments", None)]
)
def test_the_database_itself_refuses_a_repeat_under_a_new_id(desk, table, id_column):
    desk.at(2).take(kvn(3, HIGH))
    names = metadata.tables[table].c.keys()
    values = ", ".join("99" if name == id_column else name for name in names)
    with pytest.raises(IntegrityError, match=r"(?i)unique"):
        desk.sql(f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {table}")


def test_the_ids_of_rows_that_were_deleted_by_hand_are_not_given_again(desk):
    desk.load(kvn(3, HIGH))
    for table in ("cdm_texts", "cdms", "events"):
        desk.sql(f"DELETE FROM {table}")
    desk.load(kvn(3, HIGH, second="2"))
    assert desk.sql("SELECT event_id, cdm_id FROM cdms") == [(2, 2)]


@pytest.mark.parametrize("url", ["hunter2", "mysql://me:hunter2@db/x", "postgresql://me:p@hunter2@db/x"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="must look like") as refusal:
        postgresql_url(url)
    assert "hunter2" not in str(refusal.value)


@given(st.text("ab1@/:?#&=[]", min_size=1, max_size=10), st.sampled_from(["", "?application_name=a@b"]))
@example("p@ss/word", "")
def test_a_password_is_read_whole_or_refused_and_is_always_read_when_escaped(password, options):
    def parts(written):
        url = postgresql_url(f"postgresql://me@team:{written}@db:5432/x{options}")
        return url.username, url.password, url.host, url.database

    with suppress(InputError):
        assert parts(password) == ("me@team", password, "db", "x")
    assert parts(quote(password, safe="")) == ("me@team", password, "db", "x")
