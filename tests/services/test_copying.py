from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select

from cdmcore.errors import InputError
from cdmcore.formats.writing import to_kvn
from db import copying
from db.tables import metadata
from services.copying import copy_database
from services.home import SQLITE_FILE_NAME, open_database
from tests.support.cdms import CRITICAL, HIGH, TCA, before, kvn
from tests.support.command import cdmwatch
from tests.support.records import sample
from tests.support.service import Desk

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def rows_of(engine):
    with engine.connect() as connection:
        return {name: Counter(map(repr, connection.execute(select(table)))) for name, table in metadata.tables.items()}


def test_everything_is_copied_and_the_copy_carries_on_without_telling_anything_again(
    desk, database, postgres, webhook, monkeypatch
):
    monkeypatch.setattr(copying, "ROWS_PER_BATCH", 2)
    desk.configure(f"notify = '{webhook.url}'\n[satellites.90001]\nradius_m = 6")
    later, between = TCA + timedelta(minutes=20), TCA + timedelta(minutes=10)
    with_states = to_kvn(sample(created_at=before(2.1), tca=TCA))
    desk.at(1.9).take(kvn(2.1, CRITICAL), kvn(2.1, 5e-7, second="2"), kvn(2, HIGH, later), with_states)
    desk.take(kvn(1.9, CRITICAL, between), kvn(5, HIGH).replace("TCA = 2031", "TCA = soon"))
    desk.ack(1, note="Seen")
    desk.decide("accepted", note="They move")
    expected, told = rows_of(desk.engine), len(webhook.received)
    assert desk.sql("SELECT 1 FROM events WHERE merged_into IS NOT NULL")
    assert all(expected[name] for name in ("votes", "quarantine", "decisions", "deliveries", "fleet_revisions"))

    url = postgres.new_database() if database == "sqlite" else f"sqlite:///{desk.home / SQLITE_FILE_NAME}"
    assert "Copied 5 CDMs, 4 events" in cdmwatch("copy-database", url).stdout
    monkeypatch.setenv("CDMWATCH_DATABASE_URL", url if database == "sqlite" else "")
    copy = Desk(open_database(desk.settings), desk.home).at(1.9)
    assert (copy.engine.dialect.name != database, rows_of(copy.engine)) == (True, expected)

    copy.sql("UPDATE events SET due_at = updated_at WHERE merged_into IS NULL")
    copy.take(kvn(1.9, CRITICAL, second="9"), kvn(4, HIGH).replace("TCA = 2031", "TCA = never"))
    assert [item["cdmwatch"]["alerts"][0]["alert_id"] for item in webhook.received[told:]] == [len(desk.alerts()) + 1]
    copy.engine.dispose()


@on_sqlite
def test_a_database_that_changes_meanwhile_is_not_copied_and_one_with_rows_is_not_copied_to(desk, postgres):
    def load_meanwhile(batches, _):
        desk.load(kvn(4, HIGH))
        return batches

    desk.load(kvn(5, HIGH))
    url = postgres.new_database()
    with pytest.raises(InputError, match="stop the service"):
        copy_database(desk.engine, url, load_meanwhile)
    assert copy_database(desk.engine, url)["cdms"] == 2
    for taken in (url, str(desk.engine.url)):
        with pytest.raises(InputError, match="not empty"):
            copy_database(desk.engine, taken)


def test_a_home_with_no_database_has_nothing_to_copy(home):
    assert "there is no database" in cdmwatch("copy-database", f"sqlite:///{home / 'copy.db'}", exits=1).stderr
