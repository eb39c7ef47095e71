"""Sends what is not in the outbox, and keeps no record: a test, or an alarm while the database is gone."""

import uuid

from pydantic import SecretStr

from services.alerting.attempts import TIMEOUT_S, Fault, patient_service, sets_option
from services.alerting.compose import Notification
from services.alerting.destinations import BAD_URL, Url, url_fault, urls_in
from services.alerting.fields import fields_of
from services.alerting.pagers import PRIORITIES, Incident, alarm_incident, page
from services.alerting.parts import send_parts, split

__all__ = ["send", "url_fault"]


def send(urls: SecretStr, notification: Notification, alarm: str | None = None) -> str | None:
    """Send to each URL of a route; give the cause if any failed.

    On a pager, the notifications that name one `alarm` share an incident, which a success resolves.
    """
    if alarm:
        incident = alarm_incident(alarm, is_cleared=notification.severity == "success")
    else:
        priority = PRIORITIES["alarm" if notification.severity == "failure" else "test"]
        incident = Incident((f"cdmwatch-{uuid.uuid4()}",), priority)
    faults = [(url, _send(url, notification, incident)) for url in urls_in(urls)]
    return "; ".join(url.place + fault.cause for url, fault in faults if fault) or None


def _send(url: Url, notification: Notification, incident: Incident) -> Fault | None:
    if not url.scheme:
        return Fault(BAD_URL)
    if url.is_pager:
        return page(url, notification, incident, TIMEOUT_S)
    service = patient_service(url, TIMEOUT_S)
    parts = split(service, notification, fields_of([], []), may_choose=not sets_option(url, "overflow"))
    return send_parts(service, parts, on_progress=lambda _: None)
