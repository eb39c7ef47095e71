import gzip
import tarfile
from collections import Counter

import pytest

from cdmcore.cdm.identity import digest
from cdmcore.errors import InputError
from cdmcore.formats import archives, forms
from cdmcore.formats.files import find_files, read_file
from cdmcore.formats.results import Message
from cdmcore.formats.writing import to_kvn
from tests.support.real_data import CDMS, needs_real_data
from tests.support.records import read, sample, zipped

KVN = to_kvn(sample()).encode()


def test_a_folder_is_walked_in_order_without_its_litter_and_notes(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    for name in ("b.kvn", "a/z", ".DS_Store", "Thumbs.db", "README.md"):
        (tmp_path / name).write_text("words")
    (tmp_path / "notes.txt").write_bytes(KVN)
    assert list(find_files([tmp_path])) == [tmp_path / name for name in ("a/z", "b.kvn", "notes.txt")]
    assert list(find_files([tmp_path / "README.md"])) == [tmp_path / "README.md"]


def test_notes_that_hold_a_damaged_cdm_are_not_skipped(tmp_path):
    (tmp_path / "notes.txt").write_bytes(KVN[:-40])
    assert list(find_files([tmp_path])) == [tmp_path / "notes.txt"]


def test_a_missing_path_is_named_before_anything_is_read(tmp_path):
    (tmp_path / "here").write_bytes(KVN)
    with pytest.raises(InputError, match="gone"):
        next(find_files([tmp_path / "here", tmp_path / "gone"]))


def test_a_file_that_vanishes_is_refused(tmp_path):
    (refusal,) = read_file(tmp_path / "gone")
    assert "No such file" in refusal.cause


def test_archives_are_read_through_and_name_their_members():
    inner = zipped({"b.kvn": KVN, "__MACOSX/._b.kvn": b"\0", "README.txt": "words"})
    results = read(zipped({"a.zip": inner, "c.gz": gzip.compress(KVN), "d.txt": "words"}))
    assert [(result.source, isinstance(result, Message)) for result in results] == [
        ("file/a.zip/b.kvn", True),
        ("file/c.gz", True),
        ("file/d.txt", False),
    ]


def test_a_compressed_tar_is_read(tmp_path):
    (tmp_path / "a.kvn").write_bytes(KVN)
    with tarfile.open(tmp_path / "cdms.tgz", "w:gz") as archive:
        archive.add(tmp_path / "a.kvn", "./a.kvn")
    assert [message.cdm for message in read_file(tmp_path / "cdms.tgz")] == [sample()]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a": KVN})[:-30], "damaged"),
        (gzip.compress(KVN)[:-10], "damaged"),
        (zipped({}), "no files"),
        (zipped({"[Content_Types].xml": "<Types/>"}), "save the table as CSV"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": KVN})})})}), "nested more than 3"),
    ],
    ids=["cut zip", "cut gzip", "empty", "workbook", "deep"],
)
def test_an_unusable_archive_is_refused_whole(content, cause):
    (refusal,) = read(content)
    assert cause in refusal.cause
    assert (refusal.line, refusal.text) == (None, None)


def test_a_member_over_the_size_limit_stops_no_other(monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILE_BYTES", 1_000_000)
    refusal, message = read(zipped({"a": b" " * 1_100_000, "b": KVN}))
    assert "limit of 1 MB" in refusal.cause
    assert message.cdm == sample()


def test_unpacking_stops_at_the_limit_whatever_the_archive_declares(monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1_000_000)
    (refusal,) = read(gzip.compress(b" " * 2_000_000))
    assert "unpacks to over" in refusal.cause


def test_a_file_of_nothing_but_faults_is_given_up_on(monkeypatch):
    monkeypatch.setattr(forms, "MAX_REFUSALS", 3)
    *refusals, last = read("{}" * 10)
    assert len(refusals) == 3
    assert "the rest was not read" in last.cause


@needs_real_data
def test_every_real_file_is_read():
    paths = [path for path in find_files([CDMS]) if path.name != "reference_pc.csv"]
    assert len(paths) == 141
    assert Counter(type(result) for path in paths for result in read_file(path)) == {Message: 147}


@needs_real_data
@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("spacetrack/cdm.kvn", -7564686065588157928),
        ("spacetrack/cdm.json", 6077042086402390275),
        ("spacetrack/cdm_public.json", 2047938355176980244),
        ("cspoc/ION_SCV8_vs_STARLINK_1233.txt", 4842320755791202145),
        ("cspoc/CDMExample_issue1458.xml", 4623401140600618659),
        ("nasa_samples/SingleCovTestCase1-15.cdm", -1509188418095374444),
    ],
)
def test_real_files_keep_the_digests_that_the_first_release_stored(name, stored):
    assert digest(next(read_file(CDMS / name)).cdm) == stored


@needs_real_data
@pytest.mark.parametrize(
    ("name", "tca", "miss_distance_m", "pc", "other_id"),
    [
        ("spacetrack/cdm.kvn", "2022-12-27T13:28:59.451", 912, 7.480082e-19, "15331"),
        ("spacetrack/cdm.json", "2022-12-27T13:28:59.516", 974, 5.162516e-16, "15331"),
        ("nasa_samples/SingleCovTestCase1-15.cdm", "2011-02-07T10:00:08.878", 26390, 3.776591e-08, "37117"),
        ("cspoc/CDMExample_issue1458.xml", "2021-09-09T21:05:08.167", 20764, None, "31589"),
        ("standard_v2/CDMExample_issue_940.xml", "2010-03-13T22:37:52.618", 715, 4.835e-05, "30337"),
    ],
)
def test_real_files_give_what_they_say(name, tca, miss_distance_m, pc, other_id):
    cdm = next(read_file(CDMS / name)).cdm
    assert cdm.tca.isoformat(timespec="milliseconds") == tca + "+00:00"
    assert (cdm.miss_distance_m, cdm.pc, cdm.object2.id) == (miss_distance_m, pc, other_id)


def test_a_zip_member_with_no_name_is_read():
    (message,) = read(zipped({"nameless": KVN}).replace(b"nameless", b"\0ameless"))
    assert message.cdm == sample()
