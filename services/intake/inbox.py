"""Loads the files dropped in the inbox, a round at a time, and moves them aside."""

import logging
import math
import os
import shutil
import time
from collections import Counter
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Engine

from cdmcore.formats.results import Refusal
from db import quarantine
from db.dialect import exclusively
from db.state import read_state, write_state
from services.faults import INBOX_FAULTS, cause_of, is_outage
from services.intake.inbox_files import InboxFile, Size, open_for_writing, printable, walk
from services.intake.ingest import Load, ingest, ingest_files
from services.intake.renames import Renames, Stamp, stamp_of
from services.settings import Settings

logger = logging.getLogger(__name__)

SETTLED_AFTER_S = 4
REFUSED_AFTER_S = 60  # a file that reads as broken may only be unfinished, so it stays for this long
MOVE_AGAIN_AFTER_S = 120
# A round takes about a second, and a file that lands meanwhile is first in the next.
ROUND_FILES, ROUND_BYTES = 2000, 20_000_000
LOOK_EVERY_S, LOOK_AT_LEAST_EVERY_S = 1, 5  # with no word from the system; the second if the inbox is slow to list

renames = Renames()  # the service starts its watch; without one, every file must settle


class _LeftBehind(NamedTuple):
    """A file that was read but is still in the inbox. It is read again when it changes, or at `until_s`."""

    stamp: Stamp
    until_s: float
    fault: str | None = None


class Inbox:
    """The inbox's files of one size."""

    def __init__(self, folder: Path, size: Size) -> None:
        self.folder, self.size = folder, size
        self.has_more = False  # whether the last round left files that were ready
        self._left: dict[str, _LeftBehind] = {}
        self._folder_faults: set[str] = set()
        self._stored_faults: set[str] = set()
        self._looked_at_s = self._look_again_at_s = 0.0

    def has_work(self, now: datetime) -> bool:
        """Say whether a round would do anything. This may be asked many times a second."""
        started_s, cpu_s = time.monotonic(), time.thread_time()
        has_news = self.size == Size.SMALL and renames.heard_at_s >= self._looked_at_s
        if self.has_more or (started_s < self._look_again_at_s and not has_news):
            return self.has_more
        has_work = bool(self._ready(now)) or self._faults != self._stored_faults
        if not has_work:
            pause_s = min(max(200 * (time.thread_time() - cpu_s), LOOK_EVERY_S), LOOK_AT_LEAST_EVERY_S)
            self._looked_at_s, self._look_again_at_s = started_s, started_s + pause_s
        return has_work

    def load(self, engine: Engine, settings: Settings, now: datetime) -> Load | None:
        """Load one round of whole files, or give None if another run is doing so.

        A file moves only after its commit, so a killed run costs only a second reading.
        """
        self.has_more = False
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = f"inbox {self.folder}" if self.size == Size.SMALL else f"{self.size} files of inbox {self.folder}"
        with exclusively(engine, lock) as alone:
            if not alone:
                return None
            ready = self._ready(now)
            chosen = _first_round(ready)
            notes = {file.path: _LeftBehind(file.stamp, math.inf) for file in chosen if file.is_notes}
            self._left |= notes
            files = [file for file in chosen if file.path not in notes]
            load = _ingest_apart(engine, settings, sorted(Path(file.path) for file in files), now) if files else Load()
            for file in files:
                self._move_aside(engine, settings, file, Path(file.path) in load.refused_paths, now)
            self._store_faults(engine)
        self.has_more = len(chosen) < len(ready)
        return load

    @property
    def _faults(self) -> set[str]:
        return self._folder_faults | {left.fault for left in self._left.values() if left.fault}

    def _ready(self, now: datetime) -> list[InboxFile]:
        """List the files that are whole, and not yet read as they now are."""
        faults, now_s = set[str](), now.timestamp()
        files = [file for file in walk(self.folder, faults) if file.size == self.size]
        self._left = {
            file.path: left for file in files if (left := self._left.get(file.path)) and left.stamp == file.stamp
        }
        self._folder_faults = faults if self.size == Size.SMALL else set()  # one size is enough to report them
        quiet = [
            file
            for file in files
            if (now_s - file.stamp.changed_at_s >= SETTLED_AFTER_S or _was_renamed_in(file))
            and (file.path not in self._left or self._left[file.path].until_s <= now_s)
        ]
        if not quiet:
            return []
        # The system names an open file by its real path, and a folder in the inbox may be a link.
        being_written = open_for_writing()
        names = {Path(path).name for path in being_written}
        return [
            file
            for file in quiet
            if file.path.rpartition(os.sep)[2] not in names or os.path.realpath(file.path) not in being_written
        ]

    def _move_aside(self, engine: Engine, settings: Settings, file: InboxFile, refused: bool, now: datetime) -> None:
        path = Path(file.path)
        self._left.pop(file.path, None)
        if stamp_of(file.path) != file.stamp:
            return
        given_up_at_s = file.stamp.changed_at_s + REFUSED_AFTER_S
        if refused and now.timestamp() < given_up_at_s and not _was_renamed_in(file):
            self._left[file.path] = _LeftBehind(file.stamp, given_up_at_s)
            return
        folder = settings.home / ("refused" if refused else "loaded") / f"{now:%Y-%m-%d}"
        try:
            if not os.access(path.parent, os.W_OK):  # shutil would copy it every time, and never get it out
                raise PermissionError(0, "the folder is not writable")
            destination = _unused(folder / path.relative_to(self.folder))
            destination.parent.mkdir(parents=True, exist_ok=True)
            if refused:
                with engine.begin() as connection:
                    quarantine.follow_move(connection, path.as_uri(), destination.as_uri())
            shutil.move(path, destination)
        except OSError as error:
            fault = f"files that were read can't be moved out of {printable(path.parent)} ({error.strerror})"
            self._left[file.path] = _LeftBehind(file.stamp, now.timestamp() + MOVE_AGAIN_AFTER_S, fault)

    def _store_faults(self, engine: Engine) -> None:
        name, faults = f"{INBOX_FAULTS} {self.size}", sorted(self._faults)
        with engine.connect() as connection:
            stored = read_state(connection, name, [])
        if stored != faults:
            with engine.begin() as connection:
                write_state(connection, name, faults or None)
        self._stored_faults = set(faults)


@cache
def inbox_of(folder: Path, size: Size) -> Inbox:
    """Give this process's one view of the folder, which remembers what it has read."""
    return Inbox(folder, size)


def has_backlog(folder: Path, since: datetime) -> bool:
    """Say whether a file that was in the inbox at that time is still there."""
    return any(file.stamp.changed_at_s < since.timestamp() and not file.is_notes for file in walk(folder, set()))


def _was_renamed_in(file: InboxFile) -> bool:
    return renames.whole.get(file.path) == file.stamp


def _first_round(files: list[InboxFile]) -> list[InboxFile]:
    """Take the newest files of each folder in turn, so that a fresh CDM never waits for an archive."""
    taken, turns = Counter[tuple[str, bool]](), []
    for file in sorted(files, key=lambda file: -file.stamp.changed_at_s):
        taken[group := (file.top_folder, _was_renamed_in(file))] += 1
        turns.append((taken[group], file))
    chosen: list[InboxFile] = []
    room_bytes = ROUND_BYTES
    for _, file in sorted(turns, key=lambda turn: turn[0]):
        if len(chosen) == ROUND_FILES or room_bytes <= 0:
            break
        chosen.append(file)
        room_bytes -= file.unpacked_bytes
    return chosen


def _ingest_apart(engine: Engine, settings: Settings, paths: list[Path], now: datetime) -> Load:
    """Load the files. If one makes the loader itself fail, find it by halves and refuse it alone."""
    try:
        return ingest_files(engine, settings, paths, now)
    except Exception as error:
        if is_outage(error):
            raise
        ingest_files(engine, settings, [], now)  # if this fails too, the fault is not in any file
        if len(paths) == 1:
            logger.exception("%s made the loader fail.", printable(paths[0]))
            refusal = Refusal(printable(paths[0]), None, f"cdmwatch failed on it ({cause_of(error)})", None)
            return ingest(engine, settings, [(paths[0], [refusal])], now)
    half = len(paths) // 2
    return sum_of_loads(*(_ingest_apart(engine, settings, part, now) for part in (paths[:half], paths[half:])))


def sum_of_loads(first: Load, second: Load) -> Load:
    return Load(
        **{
            name: value | vars(second)[name] if isinstance(value, set | dict) else value + vars(second)[name]
            for name, value in vars(first).items()
        }
    )


def _unused(path: Path) -> Path:
    candidate, copy = path, 1
    while candidate.exists():
        copy += 1
        candidate = path.with_stem(f"{path.stem}-{copy}")
    return candidate
