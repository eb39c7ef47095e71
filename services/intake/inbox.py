"""Loads the files dropped in the inbox, then moves them aside."""

import os
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import psutil
from sqlalchemy import Engine

from cdmcore.formats.files import find_files
from db import quarantine
from db.dialect import exclusively
from services.intake.ingest import Load, ingest_files
from services.settings import Settings

SETTLED_AFTER_S = 4
REFUSED_AFTER_S = 60  # a file that reads as broken may only be unfinished, so it is read again for this long
UNFINISHED_SUFFIXES = {".part", ".partial", ".filepart", ".crdownload", ".tmp"}


class Stamp(NamedTuple):
    changed_at_s: float  # ctime, which unlike mtime a copy can't set to the past
    size_bytes: int


def ingest_inbox(engine: Engine, settings: Settings, now: datetime) -> Load | None:
    """Load every settled file, or give None if another run is doing so.

    A file moves only after its commit, so a killed run costs only a second reading.
    """
    settings.inbox.mkdir(parents=True, exist_ok=True)
    with exclusively(engine, f"inbox {settings.inbox}") as alone:
        if not alone:
            return None
        stamps = _settled_files(settings.inbox, now)
        load = ingest_files(engine, settings, stamps, now) if stamps else Load()
        failure = None
        for path, stamp in stamps.items():
            refused = path in load.refused_paths
            if _stamp(path) != stamp or (refused and now.timestamp() - stamp.changed_at_s < REFUSED_AFTER_S):
                continue
            try:
                _move_aside(engine, settings, path, refused, now)
            except OSError as error:  # the files after it must still move
                failure = error
        if failure:
            raise failure
        return load


def _move_aside(engine: Engine, settings: Settings, path: Path, refused: bool, now: datetime) -> None:
    if not os.access(path.parent, os.W_OK):  # shutil would copy it on every run, and never get it out
        raise PermissionError(f"loaded files can't be moved out of {path.parent}, as it is not writable")
    folder = settings.home / ("refused" if refused else "loaded") / f"{now:%Y-%m-%d}"
    destination = _unused(folder / path.relative_to(settings.inbox))
    if refused:
        with engine.begin() as connection:
            quarantine.follow_move(connection, path.as_uri(), destination.as_uri())
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, destination)


def _settled_files(inbox: Path, now: datetime) -> dict[Path, Stamp]:
    stamps = {path: _stamp(path) for path in find_files([inbox]) if path.suffix.lower() not in UNFINISHED_SUFFIXES}
    quiet = {
        path: stamp
        for path, stamp in stamps.items()
        if stamp and now.timestamp() - stamp.changed_at_s >= SETTLED_AFTER_S
    }
    being_written = _open_for_writing() if quiet else set()
    return {path: stamp for path, stamp in quiet.items() if str(path) not in being_written}


def _stamp(path: Path) -> Stamp | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return Stamp(status.st_ctime, status.st_size)
    return None


def _open_for_writing() -> set[str]:
    """List the files that this machine's processes, as far as we may see them, are writing."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"  # only Linux tells the mode
    }


def _unused(path: Path) -> Path:
    candidate, copy = path, 1
    while candidate.exists():
        copy += 1
        candidate = path.with_stem(f"{path.stem}-{copy}")
    return candidate
