"""Turns an error into an answer that names its cause: JSON for a program, and a page for a person."""

import logging
from http import HTTPStatus
from urllib.parse import quote, urlencode, urlsplit

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from cdmcore.errors import InputError
from cdmwatch.web.access import READING_METHODS, NotSignedInError
from db.outages import is_outage
from services.pages.page import render

logger = logging.getLogger(__name__)

PATHS_FOR_PROGRAMS = ("/api/", "/metrics", "/healthz", "/openapi.json")
MOST_CAUSES = 5


def error_response(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    cause = refusal.detail.encode(errors="replace").decode()
    if request.scope["path"].startswith(PATHS_FOR_PROGRAMS):
        return JSONResponse({"detail": cause}, refusal.status_code, refusal.headers)
    if isinstance(error, NotSignedInError) and "bearer" not in request.headers.get("authorization", "").lower():
        return RedirectResponse("/sign-in?" + urlencode({"next": _page_wanted(request)}), HTTPStatus.SEE_OTHER)
    page = render("access/error.html", title=HTTPStatus(refusal.status_code).phrase, cause=cause)
    return HTMLResponse(page, refusal.status_code, refusal.headers)


def _as_refusal(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case InputError():
            return HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        case RequestValidationError():  # its own message would quote the input, which may be a password
            causes = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
            return HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(causes[:MOST_CAUSES]))
        case ClientDisconnect():
            return HTTPException(HTTPStatus.BAD_REQUEST, "the body was cut short")
    if is_outage(error):
        logger.error("The database can't be used: %s", " ".join(str(getattr(error, "orig", error)).split()))
        return HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the database can't be used now", {"Retry-After": "5"})
    logger.error("A request failed.", exc_info=error)
    return HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, "a fault in cdmwatch; the server's log has the details")


def _page_wanted(request: Request) -> str:
    """Give where to return after signing in. For a form, that is the page which held it."""
    if request.method in READING_METHODS:
        return quote(request.scope["path"]) + (f"?{request.url.query}" if request.url.query else "")
    ours = str(request.base_url)
    referrer = request.headers.get("referer", "")
    return urlsplit(referrer).path if referrer.startswith(ours) else "/"
