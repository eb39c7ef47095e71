import os
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from cdmcore.formats.files import read_file
from db.dialect import exclusively
from services.intake import inbox as service
from services.intake import quarantine
from services.intake.inbox import has_backlog, inbox_of
from services.intake.inbox_files import Size
from services.intake.renames import Renames
from tests.support.cdms import LOW, kvn, write
from tests.support.command import wait_until
from tests.support.serving import rename_into

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def inbox(desk):
    desk.settings.inbox.mkdir()
    return desk.settings.inbox


@pytest.fixture
def watched(inbox, monkeypatch):
    """Gives a function that returns once the watch has heard of everything so far."""
    renames, stopping = Renames(), threading.Event()
    monkeypatch.setattr(service, "renames", renames)
    watch = threading.Thread(target=renames.watch, args=(inbox, stopping))
    watch.start()

    def catch_up():
        def is_heard():
            marker = rename_into(inbox, "marker")
            time.sleep(0.1)
            marker.unlink()
            return str(marker) in renames.whole

        wait_until(is_heard, 20)

    catch_up()
    yield catch_up
    stopping.set()
    watch.join()


def poll(desk, after_s, size=Size.SMALL):
    now = datetime.now(UTC) + timedelta(seconds=after_s)
    return inbox_of(desk.settings.inbox, size).load(desk.engine, desk.settings, now)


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


@on_sqlite
def test_a_file_renamed_in_is_read_at_once_and_one_written_in_place_is_not(desk, inbox, watched):
    rename_into(inbox, kvn(6, LOW))
    write(inbox, kvn(5, LOW))
    (inbox / "upload.part").write_text(kvn(4, LOW))
    (inbox / "upload.part").rename(inbox / "upload.kvn")
    (inbox / "touched.kvn").touch()
    watched()
    load = poll(desk, after_s=-60)
    assert (load.cdms_added, load.refusals, len(files_in(inbox))) == (2, [], 2)


@on_sqlite
def test_a_renamed_file_that_is_still_being_written_is_not_read(desk, inbox, watched):
    with (desk.home / "open.kvn").open("w") as writer:
        print(kvn(6, LOW), file=writer, flush=True)
        (desk.home / "open.kvn").rename(inbox / "open.kvn")
        grown = rename_into(inbox, kvn(5, LOW))
        watched()
        with grown.open("a") as appender:
            appender.write("CCSDS_CDM_VERS")
        assert poll(desk, after_s=-60).cdms_read == 0


@on_sqlite
def test_a_fresh_file_is_in_the_next_round_however_large_an_archive_waits(desk, inbox, monkeypatch):
    monkeypatch.setattr(service, "ROUND_FILES", 3)
    fresh = write(inbox, kvn(6, LOW))
    for number in range(9):
        write(inbox / "archive" / str(number % 4), kvn(6, LOW, second=f"{number + 1}"))
    assert poll(desk, after_s=10).cdms_read == 3
    assert not fresh.exists()
    time.sleep(0.02)  # longer than a tick of the file system's clock
    fresh = write(inbox / "archive", kvn(5, LOW))
    assert poll(desk, after_s=10).cdms_read == 3
    assert not fresh.exists()
    assert inbox_of(inbox, Size.SMALL).has_work(datetime.now(UTC))


@on_sqlite
def test_a_large_file_is_loaded_apart_from_small_ones(desk, inbox, monkeypatch):
    monkeypatch.setattr("services.intake.inbox_files.SMALL_UP_TO_BYTES", len(kvn(6, LOW)) + 10)
    write(inbox, kvn(6, LOW), kvn(5, LOW))
    write(inbox, kvn(4, LOW))
    with exclusively(desk.engine, f"large files of inbox {inbox}"):
        assert poll(desk, after_s=10).cdms_read == 1
    assert poll(desk, 10, Size.LARGE).cdms_read == 2


@on_sqlite
def test_a_folder_that_cant_be_read_or_emptied_stops_no_other_and_alarms_until_mended(desk, inbox):
    (inbox / "loop").symlink_to("loop")
    (inbox / "up").symlink_to(inbox)
    write(inbox / "stuck", kvn(6, LOW))
    write(inbox / "fine", kvn(5, LOW))
    in_the_way = desk.home / "loaded" / f"{datetime.now(UTC) + timedelta(seconds=10):%Y-%m-%d}" / "stuck"
    in_the_way.parent.mkdir(parents=True)
    in_the_way.touch()

    assert poll(desk, after_s=10).cdms_added == 2
    assert poll(desk, after_s=10).cdms_read == 0
    assert "symbolic links" in desk.alarms()["inbox"]
    assert f"can't be moved out of {inbox / 'stuck'}" in desk.alarms()["inbox"]
    in_the_way.unlink()
    (inbox / "loop").unlink()
    poll(desk, after_s=200)
    assert "inbox" not in desk.alarms()


@on_sqlite
def test_a_file_that_makes_the_loader_itself_fail_is_refused_alone(desk, inbox, monkeypatch):
    def fail_on_666(path):
        assert "OBJECT 666" not in path.read_text(), "a fault of ours"
        return read_file(path)

    monkeypatch.setattr("services.intake.ingest.read_file", fail_on_666)
    paths = [write(inbox, kvn(6, LOW, second=second)) for second in ("1", "2", "666", "3", "4")]
    load = poll(desk, after_s=120)
    assert (load.cdms_added, load.refused_paths, files_in(inbox)) == (4, {paths[2]}, [])
    assert "a fault of ours" in quarantine.list_refused(desk.engine)[0]["cause"]


@on_sqlite
def test_notes_are_left_alone_and_are_no_backlog(desk, inbox):
    (inbox / "README.txt").write_text("Drop CDMs here.")
    later = datetime.now(UTC) + timedelta(seconds=100)
    assert poll(desk, after_s=100).refusals == []
    assert not inbox_of(inbox, Size.SMALL).has_work(later)
    assert not has_backlog(inbox, later)
    write(inbox, kvn(6, LOW))
    assert has_backlog(inbox, later)
    assert not has_backlog(inbox, later - timedelta(hours=1))
