from datetime import UTC, datetime, timedelta

import pytest

from db.copying import count_rows
from services import retention
from services.jobs import record
from services.retention import RETENTION_JOB, Dropped, apply_retention, is_retention_due
from tests.support.cdms import CRITICAL, LOW, TCA, kvn


@pytest.fixture
def history(desk):
    """Files loaded as the inbox does, 40 days ago. Only objects 1 and 2 had uneventful events."""
    files = {
        "low.kvn": kvn(3, LOW, second="1") + kvn(2.5, LOW, second="1"),
        "sub/mixed.kvn": kvn(3, LOW, second="2") + kvn(3, CRITICAL, second="3"),
        "cleared.kvn": kvn(2.6, LOW, second="3") + kvn(2.5, LOW, second="3"),
        "noted.kvn": kvn(3, LOW, second="4"),
        "coming.kvn": kvn(62.5, LOW, TCA + timedelta(days=60), second="5"),
        "kelvins.csv": "event_id,time_to_tca,risk\n7,3,-20\n",
    }
    for name, text in files.items():
        path, moved = desk.home / "inbox" / name, desk.home / "loaded" / "2031-03-08" / name.replace("noted", "noted-2")
        for folder in (path.parent, moved.parent):
            folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        desk.at(2.5).load_file(path)
        desk.assess()
        path.rename(moved)
    desk.decide("note", next(event["event_id"] for event in desk.events() if event["other_id"] == "4"), note="Odd")
    desk.at(-1).assess()
    desk.at(-40)
    return desk


def apply(desk):
    return apply_retention(desk.engine, desk.settings, desk.now)


def counts(desk):
    with desk.engine.connect() as connection:
        return count_rows(connection)


def test_only_the_texts_and_files_of_old_uneventful_events_are_dropped_and_only_when_asked(history, monkeypatch):
    monkeypatch.setattr(retention, "TEXTS_PER_TRANSACTION", 2)
    history.load(kvn(3, LOW, second="6"))  # as old as the others, but only just loaded
    history.assess()
    before = counts(history)
    assert not apply(history)
    history.configure("retention_days = 30")
    assert (apply(history), apply(history)) == (Dropped(texts=3, files=1), Dropped())
    assert counts(history) == before | {"cdm_texts": before["cdm_texts"] - 3}
    assert set(history.sql("SELECT other_id FROM cdms JOIN cdm_texts USING (cdm_id)")) == {(id_,) for id_ in "3456"}
    left = {path.name for path in (history.home / "loaded").rglob("*.*")}
    assert left == {"mixed.kvn", "cleared.kvn", "noted-2.kvn", "coming.kvn", "kelvins.csv"}
    assert (history.story(1)["cdm_count"], history.load(kvn(3, LOW, second="1")).cdms_added) == (2, 0)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_clock_that_jumps_ahead_makes_nothing_old(history):
    history.configure("retention_days = 30")
    assert not apply(history.at(-4000))


def test_retention_is_due_daily_once_it_is_set(desk):
    def is_due(hours):
        return is_retention_due(desk.engine, desk.settings, datetime.now(UTC) + timedelta(hours=hours))

    assert not is_due(0)
    desk.configure("retention_days = 90")
    assert is_due(0)
    record(desk.engine, RETENTION_JOB)
    assert (is_due(23), is_due(25)) == (False, True)
