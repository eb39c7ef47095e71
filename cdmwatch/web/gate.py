"""Every request passes here before its body is read, so a route is closed to strangers unless it is listed as open."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import HTTPException, status
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cdmwatch.web.access import READING_METHODS, NotSignedInError, refuse_viewer
from cdmwatch.web.cookies import is_over_tls, read_cookie
from cdmwatch.web.errors import error_response
from cdmwatch.web.limits import LARGEST_BODY_BYTES, LARGEST_UPLOAD_BYTES
from cdmwatch.web.site import site_of
from services.accounts.credentials import Caller, Kind, identify
from services.settings import Settings

OPEN_PATHS = ("/sign-in", "/first-user", "/healthz")
STATIC_PATH = "/static"
VIEWERS_MAY_POST = ("/sign-out",)
UPLOAD_PATHS = ("/api/v1/cdms", "/upload")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self';"
        " connect-src 'self'; manifest-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request, has_answered = Request(scope), False
        path: str = scope["path"]
        is_static = path.startswith(STATIC_PATH + "/")

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                _add_headers(request, MutableHeaders(scope=message), is_static)
            await send(message)

        try:
            _check_host(request.headers.get("host", ""), site_of(request).settings)
            if request.method not in READING_METHODS:
                _check_origin(request)
            if not is_static and path not in OPEN_PATHS:
                await _let_in(request)
            most_bytes = LARGEST_UPLOAD_BYTES if path in UPLOAD_PATHS else LARGEST_BODY_BYTES
            await self.app(scope, _limited(request, receive, most_bytes), send_with_headers)
        except Exception as error:
            if has_answered:
                raise
            await error_response(request, error)(scope, receive, send_with_headers)


def _add_headers(request: Request, headers: MutableHeaders, is_static: bool) -> None:
    headers.update(HEADERS)
    # A page from a cache could pass for a quiet night, or show itself after signing out.
    headers.setdefault("Cache-Control", "no-cache" if is_static else "no-store")
    if is_over_tls(request):
        headers["Strict-Transport-Security"] = "max-age=31536000"


def _check_host(header: str, settings: Settings) -> None:
    """Refuse a name that is not ours, as another site can point its own name at this machine. It can't an address."""
    name = _host_name(f"//{header}")
    is_known = name in ("localhost", _host_name(settings.public_url or "//localhost"), *settings.web.allowed_hosts)
    if not is_known and not _is_address(name):
        cause = "this server does not answer to that host name; set public_url, or add it to web.allowed_hosts"
        raise HTTPException(status.HTTP_400_BAD_REQUEST, cause)


def _host_name(url: str) -> str:
    try:
        parts = urlsplit(url)
        return "" if parts.username is not None or parts.port == 0 else parts.hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _check_origin(request: Request) -> None:
    """Refuse a change that the browser says comes from another site. Programs send neither header."""
    if fetched_from := request.headers.get("sec-fetch-site"):
        is_ours = fetched_from in ("same-origin", "none")
    else:
        host = request.headers["host"]
        ours = (f"http://{host}", f"https://{host}", site_of(request).settings.public_url, None)
        is_ours = request.headers.get("origin") in ours
    if not is_ours:
        raise HTTPException(status.HTTP_403_FORBIDDEN, "a page of another site may not change anything here")


async def _let_in(request: Request) -> None:
    site = site_of(request)
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    has_token = scheme.lower() == "bearer"  # any other scheme is meant for a proxy in front
    secret = token.strip() if has_token else read_cookie(request, "session")

    def find_caller() -> Caller | None:
        kinds = [Kind.TOKEN] if has_token else [Kind.SESSION, Kind.DEMO]
        request.state.home = site.open_home()
        return identify(request.state.home.engine, secret, kinds, site.clock())

    if not secret or not (caller := await run_in_threadpool(find_caller)):
        raise NotSignedInError("the token is unknown, revoked or expired") if has_token else NotSignedInError()
    request.state.caller, request.state.has_session = caller, not has_token
    site.requests.admit((caller.name, has_token), site.settings.web.requests_per_minute, site.clock())
    if request.method not in READING_METHODS and request.scope["path"] not in VIEWERS_MAY_POST:
        refuse_viewer(caller)


def _limited(request: Request, receive: Receive, most_bytes: int) -> Receive:
    """Refuse a body that is too large, at once if it states its length."""
    too_large = HTTPException(status.HTTP_413_CONTENT_TOO_LARGE, f"the body may have at most {most_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    received_bytes = 0

    async def receive_counting() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > most_bytes:
            raise too_large
        return message

    return receive_counting
