"""What the pollers of all providers share: taking turns, pausing after a fault, cursors, loading and logins."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from sqlalchemy import Engine

from cdmcore.formats.files import Result
from db.dialect import exclusively
from db.providers import Cursor, Progress, last_polled_at, read_progress, write_progress
from services.intake.ingest import ingest
from services.phrases import counted
from services.settings import Settings

POLL_EVERY = timedelta(minutes=5)  # often enough to use Space-Track's hourly allowance, a minute's worth at a time
PAUSE_AFTER_FAULT = timedelta(minutes=15)
LONGEST_PAUSE = timedelta(hours=1)
TIMEOUT_S = 120

Login = TypeVar("Login", bound=BaseModel)

logging.getLogger("httpcore2").setLevel(logging.INFO)  # its debug lines quote cookies


class ProviderError(Exception):
    """A provider gave no CDMs. The message quotes nothing of its reply, which might echo a secret."""

    def __init__(self, problem: str, pause: timedelta = PAUSE_AFTER_FAULT) -> None:
        super().__init__(problem)
        self.pause = min(pause, LONGEST_PAUSE)


@dataclass
class Poll:
    """What a poll brought. A problem stands, and is given again, until a query succeeds."""

    queries: int = 0
    cdms_added: int = 0
    refused: int = 0
    problem: str | None = None

    def __str__(self) -> str:
        queries = "1 query" if self.queries == 1 else f"{self.queries:,} queries"
        return f"Made {queries}: {counted(self.cdms_added, 'new CDM')}, {self.refused:,} refused."


@dataclass
class Run:
    """One poll of one provider."""

    provider: str
    engine: Engine
    settings: Settings
    now: datetime
    progress: Progress
    result: Poll = field(default_factory=Poll)
    started_s: float = field(default_factory=time.monotonic)

    def clock(self) -> datetime:
        return self.now + timedelta(seconds=int(time.monotonic() - self.started_s))

    def is_within(self, period: timedelta, of: datetime) -> bool:
        """A time far in the future was noted by a wrong clock, and must not stall the polling until it comes."""
        return abs(self.clock() - of) < period

    def cursor(self, query: str, download_every: timedelta) -> Cursor:
        """Give the query's cursor, whose `after_id` is set if a download is due or unfinished."""
        cursor = self.progress.cursors.setdefault(query, Cursor())
        if cursor.began_at and cursor.began_at > self.now + LONGEST_PAUSE:
            # A clock that ran ahead asked only for late TCAs, and passed over the ids of the others.
            cursor = self.progress.cursors[query] = Cursor()
        if cursor.after_id is None and not (cursor.began_at and self.is_within(download_every, cursor.began_at)):
            # Ids are not in order of creation, so each download goes over the one before it again.
            cursor.after_id, cursor.overlap_from_id, cursor.page = cursor.overlap_from_id, cursor.highest_id, 0
            cursor.tca_after = ((cursor.began_at or self.now) - timedelta(days=1)).replace(microsecond=0)
        return cursor

    def load(self, results: Iterable[Result]) -> None:
        load = ingest(self.engine, self.settings, [(None, results)], self.clock())
        self.result.cdms_added += load.cdms_added
        self.result.refused += len(load.refusals)

    def save(self) -> None:
        with self.engine.begin() as connection:
            write_progress(connection, self.provider, self.progress)


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    is_on: Callable[[Settings], bool]
    fetch: Callable[[Run], None]

    def is_due(self, engine: Engine, settings: Settings, now: datetime) -> bool:
        return self._is_unpolled_for(POLL_EVERY, engine, settings, now)

    def is_behind(self, engine: Engine, settings: Settings, now: datetime) -> bool:
        """Say whether polls have been missed, as after downtime."""
        return self._is_unpolled_for(3 * POLL_EVERY, engine, settings, now)

    def poll(self, engine: Engine, settings: Settings, now: datetime) -> Poll:
        """Load whatever the provider's limits now allow, however often this is called and on however many workers."""
        if not self.is_on(settings):
            return Poll()
        with exclusively(engine, self.name) as is_ours:
            with engine.connect() as connection:
                progress = read_progress(connection, self.name)
            if not is_ours:
                return Poll(problem=progress.problem)
            run, until = Run(self.name, engine, settings, now, progress), progress.paused_until
            try:
                if not (until and now < until <= now + LONGEST_PAUSE + POLL_EVERY):
                    self.fetch(run)
            except ProviderError as error:
                progress.problem, progress.paused_until = str(error), now + error.pause
            finally:
                progress.polled_at = now
                run.save()
            run.result.problem = progress.problem
            return run.result

    def _is_unpolled_for(self, period: timedelta, engine: Engine, settings: Settings, now: datetime) -> bool:
        if not self.is_on(settings):
            return False
        with engine.connect() as connection:
            polled_at = last_polled_at(connection, self.name)
        return polled_at is None or abs(now - polled_at) >= period


def read_login(path: Path, kind: type[Login]) -> Login | None:
    with suppress(FileNotFoundError, ValidationError):
        return kind.model_validate_json(path.read_bytes())
    return None


def keep_login(path: Path, login: BaseModel) -> None:
    """A cookie or a token is as good as the password, so it stays out of the database, in a private file."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(login.model_dump_json())
