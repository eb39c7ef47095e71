"""Fetches CDMs from Space-Track, within the site's limits."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel
from spacetrack import AuthenticationError, SpaceTrackClient
from spacetrack.operators import greater_than, inclusive_range

from cdmcore.formats.files import read_bytes
from cdmcore.triage.levels import Level
from db.events import alerted_events
from services.fleet import adopt_fleet
from services.intake.polling import TIMEOUT_S, Provider, ProviderError, Run, keep_login, read_login
from services.settings import Settings

# The site allows under 30 requests a minute and 300 an hour, all CDMs once in 8 hours, and one event once an hour.
REQUEST_LIMITS = {timedelta(minutes=1): 29, timedelta(hours=1): 299}
DOWNLOAD_EVERY = timedelta(hours=8)
EVENT_EVERY = timedelta(hours=1)
SESSION_LAPSES_AFTER = timedelta(hours=2)
REQUESTS_PER_QUERY = 4  # at worst: a 401, a login, the model definition and the query
PAUSE_AFTER_FAILED_LOGIN = timedelta(hours=1)  # repeated logins have had accounts suspended
PAGE_ROWS = 2000
OBJECTS_PER_QUERY = 200  # they go in the address, whose length is limited

_OBJECT_PREDICATES = {
    "cdm": ("sat1_object_designator", "sat2_object_designator"),
    "cdm_public": ("sat_1_id", "sat_2_id"),
}
_LOGIN_REFUSED = "Space-Track refused the login; check identity and password, and that they may read request_class"


class _Session(BaseModel):
    account: str
    used_at: datetime
    cookies: list[tuple[str, str, str, str]]  # name, value, domain and path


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
        session = read_login(self._session_path, _Session)
        if session and session.account == self._account and now - session.used_at < SESSION_LAPSES_AFTER:
            for cookie in session.cookies:
                self.client.cookies.set(*cookie)
            self._authenticated = True  # the library has no public way to resume; it logs in again on a 401

    def keep_session(self, now: datetime) -> None:
        if not self._authenticated:
            self._session_path.unlink(missing_ok=True)
            return
        cookies = [(cookie.name, cookie.value, cookie.domain, cookie.path) for cookie in self.client.cookies.jar]
        keep_login(self._session_path, _Session(account=self._account, used_at=now, cookies=cookies))

    def logout(self) -> None:
        """Stay logged in on closing, for the next run."""


def _stop_if_throttled(response: httpx2.Response) -> None:
    """The library would sleep and ask again; backing off until a later run is safer for the account."""
    if response.status_code == 429 or (response.status_code == 500 and b"query rate limit" in response.read()):
        raise ProviderError("Space-Track says its rate limit was passed; is another program using this account?")


def _fetch(run: Run) -> None:
    """Load all new CDMs, and the updates of alerted events."""
    is_public = run.settings.spacetrack.request_class == "cdm_public"
    # An operator's own class holds only its objects. The public one holds everybody's.
    fleet_ids = set(adopt_fleet(run.engine, run.settings, run.now).fleet.satellites) if is_public else set()
    if fleet_ids and not any(map(_is_catalogue_number, fleet_ids)):
        raise ProviderError("Space-Track's cdm_public needs the fleet's catalogue numbers, and [satellites] has none")
    with closing(_Client(run.settings, lambda: _count_request(run), run.now)) as client:
        for query, predicates in _downloads(run.settings, fleet_ids):
            _download(run, client, query, predicates)
        _update_alerted_events(run, client, fleet_ids)


def _downloads(settings: Settings, fleet_ids: set[str]) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Name each download, and give its filter. A changed fleet is a new download, which finds earlier CDMs too."""
    account = f"{settings.spacetrack.identity} {settings.spacetrack.request_class}"
    if not fleet_ids:
        yield account, {}
    numbers = sorted(filter(_is_catalogue_number, fleet_ids), key=int)
    for start in range(0, len(numbers), OBJECTS_PER_QUERY):
        some = numbers[start : start + OBJECTS_PER_QUERY]
        digest = hashlib.sha256(",".join(some).encode()).hexdigest()[:12]
        # The site joins predicates with "and", and ours can be either object.
        for predicate in _OBJECT_PREDICATES["cdm_public"]:
            yield f"{account} {predicate} {digest}", {predicate: some}


def _download(run: Run, client: _Client, query: str, predicates: dict[str, list[str]]) -> None:
    cursor = run.cursor(query, DOWNLOAD_EVERY)
    while cursor.after_id is not None and _has_budget(run):
        cursor.began_at = run.clock()
        after = {"cdm_id": greater_than(cursor.after_id), "tca": greater_than(cursor.tca_after)}
        ids = _query(run, client, **predicates, **after, orderby="cdm_id asc")
        cursor.highest_id = max([cursor.highest_id, *ids])
        cursor.after_id = max(ids) if len(ids) >= PAGE_ROWS else None
        run.save()


def _update_alerted_events(run: Run, client: _Client, fleet_ids: set[str]) -> None:
    polled_at = {key: at for key, at in run.progress.events_polled_at.items() if run.is_within(EVENT_EVERY, at)}
    run.progress.events_polled_at = polled_at
    with run.engine.connect() as connection:
        due = [event for event in alerted_events(connection, run.now) if event.event_id not in polled_at]
    margin = timedelta(seconds=run.settings.event_tolerance_s + 1)
    for event in sorted(due, key=lambda event: (-Level.named(event.announced_level), event.tca)):
        pair = [event.satellite_id, event.other_id]
        is_ours = not fleet_ids or not fleet_ids.isdisjoint(pair)
        if is_ours and all(map(_is_catalogue_number, pair)) and _has_budget(run):
            polled_at[event.event_id] = run.clock()
            window = [edge.replace(microsecond=0) for edge in (event.tca - margin, event.tca + margin)]
            either_order = dict.fromkeys(_OBJECT_PREDICATES[run.settings.spacetrack.request_class], pair)
            _query(run, client, **either_order, tca=inclusive_range(*window))
            run.save()


def _query(run: Run, client: _Client, **predicates: object) -> list[int]:
    """Make one query and load its CDMs; give their ids."""
    request_class = run.settings.spacetrack.request_class
    run.result.queries += 1
    try:
        text = client.generic_request(request_class, format="json", limit=PAGE_ROWS, **predicates).strip() or "[]"
        ids = [int(row["CDM_ID"]) for row in json.loads(text)]
    except AuthenticationError:
        raise ProviderError(_LOGIN_REFUSED, PAUSE_AFTER_FAILED_LOGIN) from None
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        if status in (401, 403):
            raise ProviderError(_LOGIN_REFUSED, PAUSE_AFTER_FAILED_LOGIN) from None
        raise ProviderError(f"Space-Track answered with HTTP {status}") from None
    except httpx2.HTTPError as error:
        raise ProviderError(f"Space-Track can't be reached ({type(error).__name__})") from None
    except (ValueError, TypeError, KeyError):
        raise ProviderError("Space-Track's answer is not a list of CDMs") from None
    finally:
        client.keep_session(run.now)
    if ids:
        run.load(read_bytes(f"Space-Track {request_class}, {run.now:%Y-%m-%d %H:%M}", text.encode()))
    run.progress.problem = None
    return ids


def _is_catalogue_number(object_id: str) -> bool:
    """The site knows no other ids, and would read other text as operators."""
    return object_id.isascii() and object_id.isdigit()


def _count_request(run: Run) -> None:
    """Record a request before it is sent, so that a killed run has still spent it."""
    recent = [at for at in run.progress.requests_at if run.is_within(max(REQUEST_LIMITS), at)]
    run.progress.requests_at = [*recent, run.clock()]
    run.save()


def _has_budget(run: Run) -> bool:
    return all(
        sum(run.is_within(period, at) for at in run.progress.requests_at) + REQUESTS_PER_QUERY <= limit
        for period, limit in REQUEST_LIMITS.items()
    )


PROVIDER = Provider("spacetrack", "Space-Track", lambda settings: settings.spacetrack.is_on, _fetch)
