"""Keeps one incident for each event or health alarm on PagerDuty and Opsgenie. Every request is safe to repeat."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from services.alerting.attempts import Fault, attempt, patient_service, sets_option
from services.alerting.compose import Notification
from services.alerting.destinations import Url

PAGERDUTY_SUMMARY_CHARACTERS = 1024
OPSGENIE_MESSAGE_CHARACTERS = 130
NOT_FOUND = 404

Request = Callable[[], bool]


class Priority(NamedTuple):
    pagerduty: str
    opsgenie: int


PRIORITIES = {
    "critical": Priority("critical", 1),
    "high": Priority("error", 2),
    "watch": Priority("warning", 3),
    "review": Priority("warning", 3),
    "alarm": Priority("error", 2),
    "test": Priority("info", 5),
}


class Incident(NamedTuple):
    """What a notification does to an incident."""

    keys: tuple[str, ...]  # its own, then those of the events that were merged into its event
    priority: Priority | None  # None resolves them
    is_open: bool = False  # as far as we know; someone may have resolved it by hand
    wakes_again: bool = False  # even if someone has acknowledged it on the pager


def event_incident_key(event_key: str) -> str:
    """Go by the objects and the TCA. An event's number means another event in another database."""
    return f"cdmwatch-event-{hashlib.sha256(event_key.encode()).hexdigest()[:20]}"


def alarm_incident(name: str, is_cleared: bool) -> Incident:
    digest = hashlib.sha256(name.encode()).hexdigest()[:20]  # a name can hold any text, and a key goes in a path
    return Incident((f"cdmwatch-alarm-{digest}",), None if is_cleared else PRIORITIES["alarm"])


def page(url: Url, notification: Notification, incident: Incident, timeout_s: float) -> Fault | None:
    service = patient_service(url, timeout_s)
    service.request_rate_per_sec = 0  # Apprise would pause for a second between our two or three requests
    if url.scheme == "pagerduty":
        requests = _pagerduty_requests(service, notification, incident)
    else:
        requests = _opsgenie_requests(service, notification, incident, sets_option(url, "priority"))
    for request in requests:
        fault = attempt(service, request)
        is_gone_already = fault and fault.status == NOT_FOUND and incident.priority is None
        if fault and not is_gone_already:
            return fault
    return None


def _pagerduty_requests(service: Any, notification: Notification, incident: Incident) -> Iterator[Request]:
    def send(action: str, key: str) -> bool:
        service.action, service.dedup = action, key
        return service.send(notification.title[:PAGERDUTY_SUMMARY_CHARACTERS])

    if incident.priority is None:
        yield from (partial(send, "resolve", key) for key in incident.keys)
        return
    service.severity = service.severity or incident.priority.pagerduty
    service.source = "cdmwatch" if service.source == "Apprise" else service.source
    service.details["message"], service.include_image = notification.body, False
    # PagerDuty only logs a trigger on an open incident: it wakes nobody and keeps its urgency.
    if incident.is_open and incident.wakes_again:
        yield partial(send, "resolve", incident.keys[0])
    yield partial(send, "trigger", incident.keys[0])


def _opsgenie_requests(
    service: Any, notification: Notification, incident: Incident, keeps_priority: bool
) -> Iterator[Request]:
    """The plugin finds an alert only by an id that it must remember, so all but the first request go by alias."""
    import requests
    from apprise import NotifyType
    from apprise.plugins import jira, opsgenie

    alerts_url = (jira.JIRA_API_LOOKUP if service.schema == "jira" else opsgenie.OPSGENIE_API_LOOKUP)[
        service.region_name
    ]

    def change(method: Callable[..., object], key: str, action: str, **payload: str) -> bool:
        return service._fetch(method, f"{alerts_url}/{key}/{action}", payload, {"identifierType": "alias"})[0]

    if incident.priority is None:
        note = f"{notification.title}\n{notification.body}"[: service.body_maxlen]
        yield from (partial(change, requests.post, key, "close", source="cdmwatch", note=note) for key in incident.keys)
        return
    key, body = incident.keys[0], notification.body[: service.body_maxlen]
    service.action, service.alias, service.batch_size = "new", key, service.default_batch_size
    service.priority = service.priority if keeps_priority else incident.priority.opsgenie
    yield partial(service.send, body, notification.title, NotifyType(notification.severity))
    if incident.is_open:  # Opsgenie then only counted that request
        yield partial(change, requests.put, key, "priority", priority=f"P{service.priority}")
        yield partial(change, requests.put, key, "message", message=notification.title[:OPSGENIE_MESSAGE_CHARACTERS])
        yield partial(change, requests.put, key, "description", description=body)
        if incident.wakes_again:
            yield partial(change, requests.post, key, "unacknowledge", source="cdmwatch")
