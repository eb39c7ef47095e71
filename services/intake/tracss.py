"""Fetches CDMs from TraCSS, the Traffic Coordination System for Space."""

from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

import httpx2
from pydantic import BaseModel

from cdmcore.formats.files import read_bytes
from cdmcore.formats.results import Refusal
from services.intake.polling import TIMEOUT_S, Provider, ProviderError, Run, keep_login, read_login

CDM_PATH = "/metadata/v2/tracssCdm"
PAGE_CDMS = 1000  # of at most 5,000
MOST_PAGES_A_POLL = 30
TOKEN_KEPT_FOR = timedelta(hours=23)  # it lasts 24
NOTHING_FOUND = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_FOUND)
NOT_ALLOWED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class _Token(BaseModel):
    account: str
    issued_at: datetime
    text: str


def _fetch(run: Run) -> None:
    """Page through one fixed filter until a page is empty, so that nothing rests on how a reply's counter is meant."""
    account = run.settings.tracss
    cursor = run.cursor(f"{account.client_id} {account.message_for or ''}", download_every=timedelta(0))
    query = {
        "counter": f">{cursor.after_id}",
        "tca": f">{cursor.tca_after:%Y-%m-%dT%H:%M:%S}",
        "sort": "counter,ASC",
        "size": PAGE_CDMS,
    } | ({"messageFor": account.message_for} if account.message_for else {})
    with httpx2.Client(timeout=TIMEOUT_S) as client:
        for _ in range(MOST_PAGES_A_POLL):
            reply = _query(run, client, query | {"page": cursor.page})
            cursor.began_at = run.now
            if reply.status_code in NOTHING_FOUND or not _load(run, reply.content):
                cursor.after_id, run.progress.problem = None, None
                return
            counter = reply.headers.get("counter", "")
            cursor.page += 1
            if not (counter.isascii() and counter.isdigit()):
                raise ProviderError("TraCSS's answer has no counter, so new CDMs can't be told from old ones")
            cursor.highest_id, run.progress.problem = max(cursor.highest_id, int(counter)), None
            run.save()


def _load(run: Run, content: bytes) -> bool:
    """Say whether the page held anything."""
    results = list(read_bytes(f"TraCSS, {run.now:%Y-%m-%d %H:%M}", content)) if content.strip() else []
    if results and all(isinstance(result, Refusal) for result in results) and b"_CDM_VERS" not in content:
        raise ProviderError("TraCSS's answer is not a list of CDMs")
    if results:
        run.load(results)
    return bool(results)


def _query(run: Run, client: httpx2.Client, parameters: dict[str, Any]) -> httpx2.Response:
    url = run.settings.tracss.base_url.rstrip("/") + CDM_PATH
    run.result.queries += 1
    for needs_new_token in (False, True):
        headers = {"Authorization": f"Bearer {_token(run, client, needs_new_token)}"}
        reply = _request(client, "GET", url, params=parameters, headers=headers)
        if reply.status_code != HTTPStatus.UNAUTHORIZED:
            break
    if reply.status_code in NOT_ALLOWED:
        raise ProviderError("TraCSS took the credentials, but does not let this client read CDMs")
    return reply if reply.status_code in NOTHING_FOUND else _checked(reply)


def _token(run: Run, client: httpx2.Client, needs_new: bool) -> str:
    account, path = run.settings.tracss, run.settings.home / "tracss" / "token.json"
    owner = f"{account.client_id} at {account.token_url} for {account.base_url}"
    token = None if needs_new else read_login(path, _Token)
    if token and token.account == owner and run.is_within(TOKEN_KEPT_FOR, token.issued_at):
        return token.text
    credentials = account.client_id, account.client_secret and account.client_secret.get_secret_value()
    form = {"grant_type": "client_credentials", "scope": "tracssusername"}
    reply = _request(client, "POST", account.token_url, data=form, auth=credentials)
    if reply.status_code in (HTTPStatus.BAD_REQUEST, *NOT_ALLOWED):
        raise ProviderError("TraCSS refused the credentials; check client_id and client_secret")
    try:
        token = _Token(account=owner, issued_at=run.now, text=_checked(reply).json()["access_token"])
    except (ValueError, TypeError, KeyError):
        raise ProviderError("TraCSS's sign-in gave no token") from None
    keep_login(path, token)
    return token.text


def _request(client: httpx2.Client, method: str, url: str, **options: Any) -> httpx2.Response:
    try:
        return client.request(method, url, **options)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ProviderError(f"TraCSS can't be reached ({type(error).__name__})") from None


def _checked(reply: httpx2.Response) -> httpx2.Response:
    if reply.is_success:
        return reply
    problem, wait_s = f"TraCSS answered with HTTP {reply.status_code}", reply.headers.get("Retry-After", "")
    if wait_s.isascii() and wait_s.isdigit() and len(wait_s) < 10:
        raise ProviderError(problem, timedelta(seconds=int(wait_s)))
    raise ProviderError(problem)


PROVIDER = Provider("tracss", "TraCSS", lambda settings: settings.tracss.is_on, _fetch)
