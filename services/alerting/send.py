"""Hands a notification to Apprise, keeping the URL's secrets out of every log and error."""

import logging
import re
from typing import TYPE_CHECKING

from pydantic import SecretStr

from services.alerting.compose import Notification

if TYPE_CHECKING:
    import apprise

SEND_TIMEOUT_S = 30
BAD_URL = "Apprise does not accept its URL (a plain webhook starts with json:// or jsons://)"


def url_fault(url: SecretStr) -> str | None:
    return None if len(_services(url)) else BAD_URL


def send(url: SecretStr, notification: Notification) -> str | None:
    """Send to one route; give the cause if it did not arrive."""
    import apprise

    if not len(services := _services(url)):
        return BAD_URL
    if "overflow=" not in url.get_secret_value():  # a chat service refuses a digest over its limit, and would for good
        for service in services:
            service.overflow_mode = apprise.OverflowMode.SPLIT
    result = services.notify(
        title=notification.title,
        body=notification.body,
        notify_type=notification.severity,
        body_format=apprise.NotifyFormat.TEXT,
        timeout=SEND_TIMEOUT_S,
    )
    if result:
        return None
    log = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"error=(\d{3})\b", log):
        return f"it answered with status {status[1]}"
    return "no answer in time" if result.timeout_count else "it could not be reached, or refused the message"


def _services(url: SecretStr) -> "apprise.Apprise":
    """Give the services that the text names, or none if any of its URLs is bad."""
    import apprise

    # Apprise's warnings can quote the URL, tokens and all.
    logging.getLogger("apprise").propagate = False
    services = apprise.Apprise(asset=apprise.AppriseAsset(app_id="cdmwatch", app_desc="cdmwatch"))
    if not services.add(url.get_secret_value()):
        services.clear()
    return services
