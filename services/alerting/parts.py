"""Sends a notification in the parts that its service takes, so that a retry repeats nothing that arrived."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict

from services.alerting.attempts import Fault, attempt
from services.alerting.compose import Notification

FIELDS_KEY = "cdmwatch"
JSON_SCHEMES = {"json", "jsons"}


class Part(TypedDict):
    """It is stored as JSON once some of its notification has arrived."""

    title: str
    body: str
    severity: str
    index: int
    total: int
    fields: dict[str, Any] | None
    reached: list[str]  # digests of the URL's recipients that have it


def split(service: Any, notification: Notification, fields: dict[str, Any] | None, may_choose: bool) -> list[Part]:
    """Apprise has no public call that splits without sending. Unless we `may_choose`, the URL says how to split."""
    from apprise import NotifyFormat, OverflowMode

    # A chat service refuses a digest over its limit, and would for good.
    overflow = OverflowMode.SPLIT if may_choose or service.overflow_mode == OverflowMode.ATTACH else None
    calls = service._build_send_calls(
        notification.body, notification.title, overflow=overflow, body_format=NotifyFormat.TEXT
    )
    return [
        Part(
            title=call["title"],
            body=call["body"],
            severity=notification.severity,
            index=call["index"],
            total=call["total"],
            fields=fields if service.schema in JSON_SCHEMES and call["index"] == 0 else None,
            reached=[],
        )
        for call in calls
    ]


def send_parts(service: Any, parts: list[Part], on_progress: Callable[[list[Part]], None]) -> Fault | None:
    """Send them in order. Whenever something has arrived and something is left, say what is left."""
    failed: list[Part] = []
    last_fault = None
    for position, part in enumerate(parts):
        reached_before = len(part["reached"])
        if fault := attempt(service, partial(_send_part, service, part)):
            failed.append(part)
            last_fault = fault
        has_progressed = not fault or len(part["reached"]) > reached_before
        if has_progressed and (left := [*failed, *parts[position + 1 :]]):
            on_progress(left)
        # One bad recipient must not keep the later parts from the others.
        if fault and (fault.ends_the_round or not part["reached"]):
            break
    return last_fault


def _send_part(service: Any, part: Part) -> bool:
    from apprise import NotifyFormat, NotifyType

    def digest(recipient: object) -> str:
        return hashlib.sha256(repr(recipient).encode()).hexdigest()[:12]

    # Plugins ask and tell these of each recipient. Apprise itself remembers only for the length of one call.
    service.is_delivered = lambda key, per_message=False: digest(key) in part["reached"]
    service.mark_delivered = lambda key, per_message=False: part["reached"].append(digest(key))
    if service.schema in JSON_SCHEMES:
        service.payload_extras.pop(FIELDS_KEY, None)
        service.payload_extras |= {FIELDS_KEY: part["fields"]} if part["fields"] else {}
    return service._timed_send(
        title=part["title"],
        body=part["body"],
        notify_type=NotifyType(part["severity"]),
        index=part["index"],
        total=part["total"],
        attach=None,
        body_format=service.resolve_format(NotifyFormat.TEXT),
        body_passthrough=False,
    )
