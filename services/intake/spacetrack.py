"""Fetches CDMs from Space-Track, within the site's limits however often it is called and on however many workers."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, ValidationError
from spacetrack import AuthenticationError, SpaceTrackClient
from spacetrack.operators import greater_than, inclusive_range
from sqlalchemy import Engine

from cdmcore.formats.files import read_bytes
from cdmcore.triage.levels import Level
from db.dialect import exclusively
from db.events import alerted_events
from db.state import read_state, write_state
from services.intake.ingest import ingest
from services.jobs import last_ended_at
from services.settings import Settings

# The site allows under 30 requests a minute and 300 an hour, all CDMs once in 8 hours, and one event once an hour.
REQUEST_LIMITS = {timedelta(minutes=1): 29, timedelta(hours=1): 299}
DOWNLOAD_EVERY = timedelta(hours=8)
EVENT_EVERY = timedelta(hours=1)
SESSION_LAPSES_AFTER = timedelta(hours=2)
REQUESTS_PER_QUERY = 4  # at worst: a 401, a login, the model definition and the query
PAUSE_AFTER_FAULT = timedelta(minutes=15)
PAUSE_AFTER_FAILED_LOGIN = timedelta(hours=1)  # repeated logins have had accounts suspended
POLL_EVERY = timedelta(minutes=5)  # often enough to use the hourly allowance, a minute's worth at a time
PAGE_ROWS = 2000
TIMEOUT_S = 120

_OBJECT_PREDICATES = {
    "cdm": ("sat1_object_designator", "sat2_object_designator"),
    "cdm_public": ("sat_1_id", "sat_2_id"),
}
_LOGIN_REFUSED = "Space-Track refused the login; check identity and password, and that they may read request_class"

logging.getLogger("httpcore2").setLevel(logging.INFO)  # its debug lines quote the session cookie


@dataclass
class Poll:
    """What a poll brought. A problem stands, and is given again, until a query succeeds."""

    queries: int = 0
    cdms_added: int = 0
    refused: int = 0
    problem: str | None = None

    def __str__(self) -> str:
        return f"Made {self.queries} queries of Space-Track: {self.cdms_added:,} new CDMs, {self.refused:,} refused."


class _Cursor(BaseModel):
    """How far the downloads of all CDMs have come."""

    began_at: datetime | None = None
    tca_after: datetime | None = None
    next_page_after: int | None = None  # set while a download is unfinished
    highest_id: int = 0
    overlap_from_id: int = 0


class _Progress(BaseModel):
    """What every worker must know, kept in the database."""

    version: Literal[1] = 1
    places: dict[str, _Cursor] = {}  # by account and class, as each sees other CDMs
    events_polled_at: dict[int, datetime] = {}
    requests_at: list[datetime] = []
    paused_until: datetime | None = None
    problem: str | None = None


class _Session(BaseModel):
    """The login's cookies. They are as good as the password, so they stay in a private file."""

    account: str
    used_at: datetime
    cookies: list[tuple[str, str, str, str]]  # name, value, domain and path


class SpaceTrackError(Exception):
    """The site gave no CDMs. The message quotes nothing of its reply, which might echo a secret."""


class _Client(SpaceTrackClient):  # type: ignore[misc]
    """A client whose login outlasts the process."""

    def __init__(self, settings: Settings, on_request: Callable[[], None], now: datetime) -> None:
        account = settings.spacetrack
        hooks: dict[str, Any] = {"request": [lambda _: on_request()], "response": [_stop_if_throttled]}
        super().__init__(
            account.identity,
            account.password and account.password.get_secret_value(),
            base_url=account.base_url,
            httpx_client=httpx2.Client(timeout=TIMEOUT_S, event_hooks=hooks),
            cache_path=settings.home / "spacetrack",
        )
        self._session_path: Path = settings.home / "spacetrack" / "session.json"
        self._account = f"{account.identity} at {account.base_url}"
        with suppress(FileNotFoundError, ValidationError):
            session = _Session.model_validate_json(self._session_path.read_bytes())
            if session.account == self._account and now - session.used_at < SESSION_LAPSES_AFTER:
                for cookie in session.cookies:
                    self.client.cookies.set(*cookie)
                self._authenticated = True  # the library has no public way to resume; it logs in again on a 401

    def keep_session(self, now: datetime) -> None:
        if not self._authenticated:
            self._session_path.unlink(missing_ok=True)
            return
        cookies = [(cookie.name, cookie.value, cookie.domain, cookie.path) for cookie in self.client.cookies.jar]
        self._session_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._session_path, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(_Session(account=self._account, used_at=now, cookies=cookies).model_dump_json())

    def logout(self) -> None:
        """Stay logged in on closing, for the next run."""


def _stop_if_throttled(response: httpx2.Response) -> None:
    """The library would sleep and ask again; backing off until a later run is safer for the account."""
    if response.status_code == 429 or (response.status_code == 500 and b"query rate limit" in response.read()):
        raise SpaceTrackError("Space-Track says its rate limit was passed; is another program using this account?")


def is_behind(engine: Engine, settings: Settings, now: datetime) -> bool:
    """Say whether polls have been missed, as after downtime."""
    if not settings.spacetrack.is_on:
        return False
    with engine.connect() as connection:
        polled_at = last_ended_at(connection, "spacetrack")
    return polled_at is None or now - polled_at > 3 * POLL_EVERY


def poll(engine: Engine, settings: Settings, now: datetime) -> Poll:
    """Load whatever the site's limits now allow: all new CDMs, and the updates of alerted events."""
    if not settings.spacetrack.is_on:
        return Poll()
    with exclusively(engine, "spacetrack") as is_ours:
        with engine.connect() as connection:
            progress = _Progress.model_validate(read_state(connection, "spacetrack", {}))
        if not is_ours or (progress.paused_until and now < progress.paused_until):
            return Poll(problem=progress.problem)
        run = _Run(engine, settings, now, progress)
        with closing(_Client(settings, run.count_request, now)) as client:
            try:
                run.download_all(client)
                run.update_alerted_events(client)
            except AuthenticationError:
                run.pause(_LOGIN_REFUSED, PAUSE_AFTER_FAILED_LOGIN)
            except SpaceTrackError as error:
                run.pause(str(error), PAUSE_AFTER_FAULT)
        run.result.problem = progress.problem
        return run.result


@dataclass
class _Run:
    engine: Engine
    settings: Settings
    now: datetime
    progress: _Progress
    result: Poll = field(default_factory=Poll)
    started_s: float = field(default_factory=time.monotonic)

    def download_all(self, client: _Client) -> None:
        account = self.settings.spacetrack
        cursor = self.progress.places.setdefault(f"{account.identity} {account.request_class}", _Cursor())
        if cursor.next_page_after is None and (not cursor.began_at or self.now - cursor.began_at >= DOWNLOAD_EVERY):
            # Ids are not in order of creation, so each download goes over the one before it again.
            cursor.next_page_after, cursor.overlap_from_id = cursor.overlap_from_id, cursor.highest_id
            cursor.tca_after = (cursor.began_at or self.now) - timedelta(days=1)
        while cursor.next_page_after is not None and self._has_budget():
            cursor.began_at = self._clock()
            ids = self._fetch(
                client,
                cdm_id=greater_than(cursor.next_page_after),
                tca=greater_than(cursor.tca_after and cursor.tca_after.replace(microsecond=0)),
                orderby="cdm_id asc",
                limit=PAGE_ROWS,
            )
            cursor.highest_id = max([cursor.highest_id, *ids])
            cursor.next_page_after = max(ids) if len(ids) >= PAGE_ROWS else None
            self._save()

    def update_alerted_events(self, client: _Client) -> None:
        polled_at = {key: at for key, at in self.progress.events_polled_at.items() if self.now - at < EVENT_EVERY}
        self.progress.events_polled_at = polled_at
        with self.engine.connect() as connection:
            due = [event for event in alerted_events(connection, self.now) if event.event_id not in polled_at]
        margin = timedelta(seconds=self.settings.event_tolerance_s + 1)
        for event in sorted(due, key=lambda event: (-Level.named(event.announced_level), event.tca)):
            pair = [event.satellite_id, event.other_id]
            # The site knows only catalogue numbers, and would read other text as operators.
            if all(object_id.isascii() and object_id.isdigit() for object_id in pair) and self._has_budget():
                polled_at[event.event_id] = self._clock()
                window = [edge.replace(microsecond=0) for edge in (event.tca - margin, event.tca + margin)]
                either_order = dict.fromkeys(_OBJECT_PREDICATES[self.settings.spacetrack.request_class], pair)
                self._fetch(client, **either_order, tca=inclusive_range(*window), limit=PAGE_ROWS)
                self._save()

    def count_request(self) -> None:
        """Record a request before it is sent, so that a killed run has still spent it."""
        recent = [at for at in self.progress.requests_at if self.now - at < max(REQUEST_LIMITS)]
        self.progress.requests_at = [*recent, self._clock()]
        self._save()

    def pause(self, problem: str, duration: timedelta) -> None:
        self.progress.problem, self.progress.paused_until = problem, self.now + duration
        self._save()

    def _fetch(self, client: _Client, **predicates: object) -> list[int]:
        """Make one query and load its CDMs; give their ids."""
        request_class = self.settings.spacetrack.request_class
        self.result.queries += 1
        try:
            text = client.generic_request(request_class, format="json", **predicates).strip() or "[]"
            ids = [int(row["CDM_ID"]) for row in json.loads(text)]
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            if status in (401, 403):
                raise AuthenticationError from None
            raise SpaceTrackError(f"Space-Track answered with HTTP {status}") from None
        except httpx2.HTTPError as error:
            raise SpaceTrackError(f"Space-Track can't be reached ({type(error).__name__})") from None
        except (ValueError, TypeError, KeyError):
            raise SpaceTrackError("Space-Track's answer is not a list of CDMs") from None
        finally:
            client.keep_session(self.now)
        if ids:
            items = read_bytes(f"Space-Track {request_class}, {self.now:%Y-%m-%d %H:%M}", text.encode())
            load = ingest(self.engine, self.settings, [(None, items)], self.now)
            self.result.cdms_added += load.cdms_added
            self.result.refused += len(load.refusals)
        self.progress.problem = None
        return ids

    def _has_budget(self) -> bool:
        now = self._clock()
        return all(
            sum(now - at < period for at in self.progress.requests_at) + REQUESTS_PER_QUERY <= limit
            for period, limit in REQUEST_LIMITS.items()
        )

    def _clock(self) -> datetime:
        return self.now + timedelta(seconds=int(time.monotonic() - self.started_s))

    def _save(self) -> None:
        with self.engine.begin() as connection:
            write_state(connection, "spacetrack", self.progress.model_dump(mode="json"))
