"""Signing in and out, and making the first user."""

import ipaddress
import logging
from collections.abc import Hashable
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Form, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, Response

from cdmcore.errors import InputError
from cdmwatch.web.access import Home, Now
from cdmwatch.web.cookies import read_cookie, set_cookie
from cdmwatch.web.limits import TooManyError
from cdmwatch.web.redirects import see
from cdmwatch.web.site import site_of
from services.accounts import sessions, users
from services.accounts.credentials import LONGEST_NAME, Kind, identify, login_of, revoke
from services.accounts.passwords import SHORTEST_PASSWORD
from services.pages.page import render

logger = logging.getLogger(__name__)
router = APIRouter(include_in_schema=False)

FREE_TRIES = 5  # at one name
FREE_TRIES_OF_ADDRESS = 20  # at any names
IPV6_SUBSCRIBER_BITS = 64

Field = Annotated[str, Form()]

# Each check takes 64 MiB and a core. Known browsers have a queue of their own, which strangers can't fill.
_password_checks = {"known": CapacityLimiter(1), "unknown": CapacityLimiter(1)}


@router.get("/sign-in")
def sign_in_page(
    request: Request, home: Home, now: Now, to: Annotated[str, Query(alias="next")] = "/", key: str = ""
) -> Response:
    if key and identify(home.engine, key, [Kind.DEMO], now):
        response = see(to)
        set_cookie(request, response, "session", key, sessions.DEMO_LASTS)
        return response
    if identify(home.engine, read_cookie(request, "session"), [Kind.SESSION, Kind.DEMO], now):
        return see(to)
    return _sign_in_form(to, has_users=users.has_users(home.engine))


@router.post("/sign-in")
async def sign_in(
    request: Request,
    home: Home,
    now: Now,
    name: Field = "",
    password: Field = "",
    to: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    """Failures count against where they come from and never against the name alone, so no stranger locks a user out."""
    failures, login, address = site_of(request).failed_sign_ins, login_of(name[: 2 * LONGEST_NAME]), _network(request)
    browser = read_cookie(request, "browser")
    used_by = await to_thread.run_sync(identify, home.engine, browser, [Kind.BROWSER], now)
    is_known = used_by is not None and login_of(used_by.name) == login
    source = browser if is_known else (address, login)
    free_tries: dict[Hashable, int] = {source: FREE_TRIES} | ({} if is_known else {address: FREE_TRIES_OF_ADDRESS})
    try:
        failures.admit(free_tries, now)
    except TooManyError as error:
        return _sign_in_form(to, name, error)
    check = partial(_signed_in, request, home, now, name, password, to)
    if not (response := await to_thread.run_sync(check, limiter=_password_checks["known" if is_known else "unknown"])):
        logger.warning("A sign-in from %s failed.", address)  # the name may be a password in the wrong field
        return _sign_in_form(to, name, HTTPException(HTTPStatus.UNAUTHORIZED, "the name or the password is wrong"))
    failures.forget(source)
    if not is_known:
        failures.take_back(address)
    return response


@router.post("/sign-out")
def sign_out(request: Request, home: Home) -> Response:
    revoke(home.engine, read_cookie(request, "session"))
    response = see("/sign-in")
    set_cookie(request, response, "session", "", timedelta(0))
    return response


@router.get("/first-user")
def first_user_page(home: Home, now: Now, key: str = "") -> Response:
    _check_first_user_key(home, key, now)
    return _first_user_form(key)


@router.post("/first-user")
def add_first_user(
    request: Request, home: Home, now: Now, key: Field = "", name: Field = "", password: Field = ""
) -> Response:
    _check_first_user_key(home, key, now)
    try:
        users.add_first_user(home.engine, key, name, password, now)
    except InputError as error:
        return _first_user_form(key, name, HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)))
    return _signed_in(request, home, now, name, password, "/") or see("/sign-in")


def _signed_in(request: Request, home: Home, now: Now, name: str, password: str, to: str) -> Response | None:
    lasts = timedelta(days=home.settings.web.session_days)
    if not (secrets := sessions.sign_in(home.engine, name, password, now, lasts)):
        return None
    response = see(to)
    set_cookie(request, response, "session", secrets.session_secret, lasts)
    set_cookie(request, response, "browser", secrets.browser_secret, sessions.BROWSER_KNOWN_FOR)
    return response


def _check_first_user_key(home: Home, key: str, now: Now) -> None:
    if not identify(home.engine, key, [Kind.FIRST_USER], now):
        cause = "this link has been used, or has expired. On the server, cdmwatch users add NAME makes a user"
        raise HTTPException(HTTPStatus.FORBIDDEN, cause)


def _network(request: Request) -> str:
    """Give the caller's address or, as one subscriber has a great many in IPv6, its network."""
    try:
        address = ipaddress.ip_address(request.client.host if request.client else "")
    except ValueError:
        return "an unknown address"
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or ipaddress.ip_network((address, IPV6_SUBSCRIBER_BITS), strict=False))


def _sign_in_form(to: str, name: str = "", refusal: HTTPException | None = None, has_users: bool = True) -> Response:
    return _form("access/sign_in.html", refusal, to=to, name=name, has_users=has_users)


def _first_user_form(key: str, name: str = "", refusal: HTTPException | None = None) -> Response:
    return _form("access/first_user.html", refusal, key=key, name=name, shortest_password=SHORTEST_PASSWORD)


def _form(template: str, refusal: HTTPException | None, **values: Any) -> Response:
    page = render(template, cause=refusal and refusal.detail, **values)
    return HTMLResponse(page, refusal.status_code, refusal.headers) if refusal else HTMLResponse(page)
