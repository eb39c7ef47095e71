"""The cookies that hold a session, and that mark a browser which has signed in before."""

from datetime import timedelta
from typing import Literal
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from cdmwatch.web.site import site_of

Purpose = Literal["session", "browser"]


def read_cookie(request: Request, purpose: Purpose) -> str:
    return request.cookies.get(_name(request, purpose), "")


def set_cookie(request: Request, response: Response, purpose: Purpose, secret: str, lasts: timedelta) -> None:
    """Lax lets a link in a notification arrive signed in, and keeps the cookie off other sites' forms."""
    name, max_age = _name(request, purpose), int(lasts.total_seconds())
    response.set_cookie(name, secret, max_age, secure=is_over_tls(request), httponly=True, samesite="lax")


def is_over_tls(request: Request) -> bool:
    public = urlsplit(site_of(request).settings.public_url or "")
    return request.url.scheme == "https" or (public.scheme == "https" and request.url.netloc == public.netloc)


def _name(request: Request, purpose: Purpose) -> str:
    """Browsers share cookies among a host's ports, so a demo would otherwise sign one out of the real console."""
    name = f"cdmwatch_{purpose}" + (f"_{request.url.port}" if request.url.port else "")
    return f"__Host-{name}" if is_over_tls(request) else name  # a neighbouring subdomain can't set such a name
