"""What a route may ask for: who is calling, the home and the time. The gate has let the caller in by then."""

import hmac
from datetime import datetime
from typing import Annotated

from fastapi import Depends, HTTPException, Request, status
from starlette.concurrency import run_in_threadpool

from cdmwatch.web.cookies import read_cookie
from cdmwatch.web.site import site_of
from services import home
from services.accounts.credentials import Caller

READING_METHODS = ("GET", "HEAD")
FORM_TOKEN_FIELD = "csrf_token"
FORM_TOKEN_HEADER = "X-CSRF-Token"


class NotSignedInError(HTTPException):
    def __init__(self, cause: str = "sign in, or send a token in the header Authorization: Bearer TOKEN") -> None:
        super().__init__(status.HTTP_401_UNAUTHORIZED, cause, {"WWW-Authenticate": "Bearer"})


def caller_of(request: Request) -> Caller | None:
    return getattr(request.state, "caller", None)


def refuse_viewer(caller: Caller) -> None:
    if not caller.is_operator:
        raise HTTPException(status.HTTP_403_FORBIDDEN, f"{caller.name} is a viewer, and only an operator may do this")


def form_token(request: Request) -> str:
    """Give what a form must send back. It follows from the session's secret, which no other site can read."""
    return hmac.new(read_cookie(request, "session").encode(), b"form", "sha256").hexdigest()


async def check_form_token(request: Request) -> None:
    """Guard every change that is made with a cookie. A browser never adds a bearer token unasked."""
    if request.method in READING_METHODS or not getattr(request.state, "has_session", False):
        return
    sent = request.headers.get(FORM_TOKEN_HEADER, "")
    if not sent and not request.scope["path"].startswith("/api/"):  # there, the body is not ours to read as a form
        sent = str((await request.form()).get(FORM_TOKEN_FIELD))
    if not hmac.compare_digest(sent.encode(errors="replace"), form_token(request).encode()):
        cause = "this form is from another site or an earlier sign-in; load the page again"
        raise HTTPException(status.HTTP_403_FORBIDDEN, cause)


async def _viewer(request: Request) -> Caller:
    if not (caller := caller_of(request)):
        raise NotSignedInError
    return caller


async def _operator(request: Request) -> Caller:
    refuse_viewer(caller := await _viewer(request))
    return caller


async def _home(request: Request) -> home.Home:
    """The gate has opened it for anyone who is signed in, which spares a turn in another thread."""
    return getattr(request.state, "home", None) or await run_in_threadpool(site_of(request).open_home)


async def _now(request: Request) -> datetime:
    return site_of(request).clock()


Viewer = Annotated[Caller, Depends(_viewer)]  # anyone who is signed in
Operator = Annotated[Caller, Depends(_operator)]
Home = Annotated[home.Home, Depends(_home)]
Now = Annotated[datetime, Depends(_now)]
