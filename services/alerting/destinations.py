"""A destination is one URL of one route. Each is sent to, fails and catches up by itself."""

import hashlib
import logging
import threading
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import SecretStr

from db.routes import Address
from services.settings.alerting import Route

BAD_URL = "Apprise does not accept its URL (a plain webhook starts with json:// or jsons://)"
PAGER_SCHEMES = {"pagerduty", "opsgenie", "jira"}  # Jira Service Management has Opsgenie's API

_loading_plugins = threading.Lock()


@dataclass(frozen=True)
class Url:
    text: SecretStr
    key: str  # names it in the database, and holds no secret
    scheme: str | None  # None if Apprise refuses it
    place: str  # which of its route's URLs it is, to put before a cause

    @property
    def is_pager(self) -> bool:
        return self.scheme in PAGER_SCHEMES


@dataclass(frozen=True)
class Destination:
    route_name: str
    route: Route = field(compare=False)
    url: Url

    @property
    def address(self) -> Address:
        return Address(self.route_name, self.url.key)


def destinations_of(routes: dict[str, Route]) -> list[Destination]:
    return [Destination(name, route, url) for name, route in routes.items() for url in urls_in(route.url)]


def url_fault(urls: SecretStr) -> str | None:
    return "; ".join(url.place + BAD_URL for url in urls_in(urls) if not url.scheme) or None


@lru_cache(maxsize=256)
def urls_in(urls: SecretStr) -> tuple[Url, ...]:
    """Split a route's setting. A key stays the same when the URLs are reordered or a password is changed."""
    from apprise.utils.parse import parse_urls

    texts: list[str] = parse_urls(urls.get_secret_value()) or [""]  # type: ignore[no-untyped-call]
    found, seen = [], Counter[str]()
    for number, text in enumerate(map(SecretStr, dict.fromkeys(texts)), 1):
        service = open_service(text)
        masked = "" if service is None else service.url(privacy=True)
        seen[masked] += 1
        key = hashlib.sha256(f"{masked} {seen[masked]}".encode()).hexdigest()[:12]
        place = f"URL {number}: " if len(texts) > 1 else ""
        found.append(Url(text, key, None if service is None else service.schema, place))
    return tuple(found)


def open_service(url: SecretStr) -> Any:
    """Give a new instance of Apprise's plugin for one URL, or None if it refuses the URL."""
    with _loading_plugins:
        import apprise

        # Apprise's warnings and urllib3's debug lines can quote the URL, tokens and all.
        logging.getLogger("apprise").propagate = False
        logging.getLogger("urllib3.connectionpool").setLevel(logging.INFO)
        asset = apprise.AppriseAsset(app_id="cdmwatch", app_desc="cdmwatch")
        return apprise.Apprise.instantiate(url.get_secret_value(), asset=asset)
