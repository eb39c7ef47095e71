"""Finds files and reads whatever CDMs they hold, going by content. Bad content gives refusals, never errors."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from cdmcore.errors import InputError
from cdmcore.formats.archives import Opener, is_litter, unpack
from cdmcore.formats.decoding import decode
from cdmcore.formats.forms import read_text
from cdmcore.formats.kelvins import read_columns
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.results import KelvinsTable, Message, Refusal
from cdmcore.formats.signs import has_signs
from cdmcore.formats.tables import find_layout

Result = Message | KelvinsTable | Refusal

_NOTES = re.compile(
    r"(?:read_?me|notes?|licen[cs]e|copying|changelog)(?:\.(?:txt|rst|html|pdf))?|.*\.md", re.IGNORECASE
)


def find_files(paths: Iterable[Path]) -> Iterator[Path]:
    """Give the named files, and the files under the named folders but for litter and notes, in sorted order."""
    paths = list(paths)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
    for path in paths:
        yield from _files_under(path, set()) if path.is_dir() else [path]


def is_notes(path: Path) -> bool:
    """Whether a file is a README, licence or the like that holds no CDM."""
    return bool(_NOTES.fullmatch(path.name)) and _holds_nothing(read_file(path))


def read_file(path: Path) -> Iterator[Result]:
    source = str(path).encode(errors="replace").decode()  # a name need not be Unicode, but what is stored must be
    return _read(source, lambda: io.FileIO(path))


def read_bytes(source: str, data: bytes) -> Iterator[Result]:
    return _read(source, lambda: io.BytesIO(data))


def read_kelvins(path: Path) -> tuple[KelvinsTable, list[Refusal]]:
    """Read a file that must hold one Kelvins table, and give it with the refusals of its bad rows."""
    tables, refusals = [], []
    for result in read_file(path):
        if isinstance(result, Message):
            raise InputError(f"{path}: it holds CDMs, not a Kelvins table with event_id, time_to_tca and risk")
        if isinstance(result, Refusal):
            refusals.append(result)
        else:
            tables.append(result)
    if len(tables) > 1:
        raise InputError(f"{path}: it holds several tables ({', '.join(t.source for t in tables)}); unpack one")
    if not tables:
        raise InputError(str(refusals[0]) if refusals else f"{path}: it holds no Kelvins table")
    return tables[0], refusals


def read_true_risks(path: Path) -> pd.Series:
    """Read each event's final risk from a file of labels. All must be good, as a score on part would mislead."""
    contents = list(unpack(str(path), lambda: path.open("rb")))
    if len(contents) != 1 or isinstance(contents[0], Refusal):
        raise InputError(str(contents[0]) if len(contents) == 1 else f"{path}: it should hold one table of labels")
    text = _text_of(contents[0][1])
    if not (layout := find_layout(text)):
        raise InputError(f"{path}: it is not a table with event_id and true_risk")
    try:
        refusal = next(read_columns(str(path), text, layout, ("event_id", "true_risk")))
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
    except StopIteration as finished:
        labels = finished.value[["event_id", "true_risk"]].dropna().drop_duplicates().set_index("event_id")
    else:
        raise InputError(str(refusal))
    if labels.index.has_duplicates:
        raise InputError(f"{path}: event {labels.index[labels.index.duplicated()][0]} has two values of true_risk")
    return labels["true_risk"]


def _files_under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:  # a link back up the tree
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    for entry in entries:
        if is_litter(entry.name):
            continue
        path = folder / entry.name
        if entry.is_dir():
            yield from _files_under(path, visited)
        elif entry.is_file() and not is_notes(path):
            yield path


def _holds_nothing(results: Iterator[Result]) -> bool:
    return all(isinstance(result, Refusal) and not has_signs(result.text or "") for result in results)


def _read(source: str, open_stream: Opener) -> Iterator[Result]:
    is_empty = True
    for content in unpack(source, open_stream):
        is_empty = False
        if isinstance(content, Refusal):
            yield content
            continue
        name, text = content[0], _text_of(content[1])
        has_notes_name = name != source and _NOTES.fullmatch(name.rpartition("/")[2])
        if not (has_notes_name and _holds_nothing(read_text(name, text))):
            yield from read_text(name, text)
    if is_empty:
        yield Refusal(source, None, "the archive holds no files", None)


def _text_of(data: io.BytesIO) -> str:
    with data:  # closing frees the bytes, which the unpacker still refers to
        return decode(data.getvalue())
