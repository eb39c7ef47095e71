import os
from datetime import UTC, datetime, timedelta

import pytest

from db.dialect import exclusively
from services.intake import quarantine
from services.intake.inbox import ingest_inbox
from tests.support.cdms import LOW, kvn, write


@pytest.fixture
def inbox(desk):
    desk.settings.inbox.mkdir()
    return desk.settings.inbox


def poll(desk, after_s):
    return ingest_inbox(desk.engine, desk.settings, datetime.now(UTC) + timedelta(seconds=after_s))


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_a_file_is_loaded_once_it_has_settled_and_then_moved_aside(desk, inbox):
    path = write(inbox / "provider", kvn(6, LOW))
    assert poll(desk, after_s=-5).cdms_read == 0
    assert poll(desk, after_s=10).cdms_added == 1
    assert (files_in(inbox), files_in(desk.home / "loaded")) == ([], [path.name])


def test_a_file_still_open_for_writing_or_named_as_unfinished_is_left(desk, inbox):
    (inbox / "download.kvn.part").write_text(kvn(5, LOW))
    with (inbox / "slow.kvn").open("w") as writer:
        print(kvn(6, LOW), file=writer, flush=True)
        assert poll(desk, after_s=600).cdms_read == 0
    assert poll(desk, after_s=600).cdms_added == 1


def test_a_file_caught_between_two_writes_is_read_again_when_whole(desk, inbox):
    text = kvn(6, LOW)
    path = write(inbox, text[:200])
    assert len(poll(desk, after_s=10).refusals) == 1
    with path.open("a") as writer:
        writer.write(text[200:])
    assert poll(desk, after_s=10).cdms_added == 1
    assert quarantine.list_refused(desk.engine) == []


def test_a_bad_file_moves_to_refused_where_it_can_be_mended(desk, inbox):
    write(inbox, "not a CDM")
    poll(desk, after_s=120)
    (path,) = (desk.home / "refused").rglob("*.kvn")
    path.write_text(kvn(6, LOW))
    assert quarantine.retry(desk.engine, desk.settings, desk.now).cdms_added == 1


def test_a_file_name_that_is_not_unicode_stops_nothing(desk, inbox):
    (inbox / os.fsdecode(b"caf\xe9.kvn")).write_text(kvn(6, LOW))
    (inbox / os.fsdecode(b"caf\xe9.txt")).write_text("not a CDM")
    assert poll(desk, after_s=120).cdms_added == 1
    assert files_in(inbox) == []


def test_a_reused_file_name_overwrites_nothing(desk, inbox):
    for days in (6, 5):
        (inbox / "latest.kvn").write_text(kvn(days, LOW))
        poll(desk, after_s=10)
    assert len(files_in(desk.home / "loaded")) == 2


def test_an_inbox_that_another_run_is_loading_is_left_to_it(desk, inbox):
    write(inbox, kvn(6, LOW))
    with exclusively(desk.engine, f"inbox {inbox}"):
        assert poll(desk, after_s=10) is None
    assert poll(desk, after_s=10).cdms_read == 1
