"""Frees the room that old, uneventful events take: their CDMs' texts, and their files in `loaded/`."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path, PurePath

from sqlalchemy import Engine

from db import retention
from services.jobs import last_ended_at
from services.phrases import counted
from services.settings import Settings

TEXTS_PER_TRANSACTION = 5000  # on SQLite, a load waits for each
DAY = timedelta(days=1)
RETENTION_JOB = "retention"


@dataclass
class Dropped:
    texts: int = 0
    files: int = 0

    def __bool__(self) -> bool:
        return bool(self.texts or self.files)

    def __str__(self) -> str:
        return f"Dropped {counted(self.texts, 'CDM text')} and {counted(self.files, 'loaded file')}."


def is_retention_due(engine: Engine, settings: Settings, now: datetime) -> bool:
    if settings.retention_days is None:
        return False
    with engine.connect() as connection:
        last_at = last_ended_at(connection, RETENTION_JOB)
    return last_at is None or abs(now - last_at) >= DAY


def apply_retention(engine: Engine, settings: Settings, now: datetime) -> Dropped:
    """Do nothing unless `retention_days` is set."""
    with engine.connect() as connection:
        last_received_at = retention.last_received_at(connection)
    if settings.retention_days is None or last_received_at is None:
        return Dropped()
    # Age is also counted from the last load, so that a clock that jumps ahead does not make everything old.
    before = min(now, last_received_at) - timedelta(days=settings.retention_days)
    return Dropped(_drop_texts(engine, before), _drop_files(engine, settings.home / "loaded", before))


def _drop_texts(engine: Engine, before: datetime) -> int:
    dropped = after_id = 0
    while True:
        with engine.connect() as connection:
            cdm_ids = retention.texts_of_uneventful_events(connection, before, after_id, TEXTS_PER_TRANSACTION)
        if not cdm_ids:
            return dropped
        with engine.begin() as connection:
            retention.drop_texts(connection, cdm_ids)
        dropped, after_id = dropped + len(cdm_ids), cdm_ids[-1]


def _drop_files(engine: Engine, loaded: Path, before: datetime) -> int:
    """Keep a file if any text that is kept was read, about that day, from a file or archive of its name.

    Going by the name alone keeps too much at worst, and still works after the home folder has moved.
    """
    folders = {day: folder for folder in loaded.glob("*") if (day := _day_of(folder)) and day < before.date()}
    kept_names: defaultdict[date, set[str]] = defaultdict(set)
    if folders:
        with engine.connect() as connection:
            for source, received_at in retention.kept_sources(connection, before + DAY):
                kept_names[received_at.date()].update(PurePath(source).parts)
    return sum(
        _clear_folder(folder, kept_names[day - DAY] | kept_names[day] | kept_names[day + DAY])
        for day, folder in folders.items()
    )


def _day_of(folder: Path) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(folder.name) if folder.is_dir() and not folder.is_symlink() else None
    return None


def _clear_folder(day_folder: Path, kept_names: set[str]) -> int:
    dropped = 0
    for folder, _, names in os.walk(day_folder, topdown=False):
        for path in (Path(folder, name) for name in names):
            stored = PurePath(path.name.encode(errors="replace").decode())  # as the reader names its source
            # The inbox numbers a file whose name is taken.
            if kept_names.isdisjoint([stored.name, re.sub(r"-\d+$", "", stored.stem) + stored.suffix]):
                path.unlink(missing_ok=True)
                dropped += 1
        with suppress(OSError):  # it is not empty
            Path(folder).rmdir()
    return dropped
