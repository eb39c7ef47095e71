"""Makes one call of an Apprise plugin, and says why it failed in words that hold no secret."""

import logging
import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from services.alerting.destinations import Url, open_service

TIMEOUT_S = 30.0  # Apprise's own 4 s would take a slow answer for a failure, and so repeat the message
TOO_MANY_REQUESTS = 429

_warnings: ContextVar[list[str]] = ContextVar("warnings")


class Fault(NamedTuple):
    cause: str
    status: int | None = None
    waited_s: float = 0  # for an answer that never came

    @property
    def ends_the_round(self) -> bool:
        """Whether other messages would fare no better now."""
        return self.status == TOO_MANY_REQUESTS or self.waited_s > 0


class _KeepWarnings(logging.Handler):
    """A plugin gives only True or False. The HTTP status is in its warning."""

    def emit(self, record: logging.LogRecord) -> None:
        _warnings.get([]).append(record.getMessage())


logging.getLogger("apprise").addHandler(_KeepWarnings())
logging.getLogger("apprise").setLevel(logging.WARNING)


def patient_service(url: Url, timeout_s: float) -> Any:
    service = open_service(url.text)
    if not sets_option(url, "cto"):
        service.socket_connect_timeout = timeout_s  # the mail plugin waits this long for every reply
    if not sets_option(url, "rto"):
        service.socket_read_timeout = timeout_s
    return service


def sets_option(url: Url, name: str) -> bool:
    return name in parse_qs(url.text.get_secret_value().partition("?")[2].lower())


def attempt(service: Any, call: Callable[[], bool]) -> Fault | None:
    """Call in this thread. Apprise's own dispatch shares a few threads, which dead routes could all take."""
    warnings: list[str] = []
    _warnings.set(warnings)
    started_s = time.monotonic()
    try:
        if call():
            return None
    except Exception as error:  # its text might quote the URL
        return Fault(f"Apprise failed with {type(error).__name__}")
    if status := re.search(r"error=(\d{3})\b", " ".join(warnings)):
        return Fault(f"it answered with status {status[1]}", int(status[1]))
    if (waited_s := time.monotonic() - started_s) >= min(service.request_timeout):
        return Fault("no answer in time", waited_s=waited_s)
    return Fault("it could not be reached, or refused the message")
