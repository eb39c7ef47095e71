"""Turns failed health checks into notifications, and pings the heartbeat while there are none."""

import logging
from datetime import datetime, timedelta

from pydantic import SecretStr
from sqlalchemy import Engine

from db import outbox
from db.alarms import Alarm, replace_alarms, standing_alarms
from db.dialect import writing
from services.health.checks import Check, check_health
from services.settings import Settings

logger = logging.getLogger(__name__)

GRACE = timedelta(seconds=90)  # one failed run, or a file caught half-written, wakes nobody
REPEAT = timedelta(hours=24)
HEARTBEAT_TIMEOUT_S = 10


def raise_alarms(engine: Engine, settings: Settings, now: datetime) -> list[Check]:
    """Queue a message for each alarm that has lasted, again daily, and once when it clears; give the failed checks."""
    failed = [check for check in check_health(engine, settings, now) if not check.ok]
    if not settings.all_routes:
        return failed
    with writing(engine, "alarms") as connection:
        before = standing_alarms(connection)
        standing = {check.name: before.get(check.name, Alarm(check.name, now + GRACE)) for check in failed}
        messages = [
            _message("recovery", name, f"Cleared: {name}", now)
            for name, alarm in before.items()
            if name not in standing and alarm.told_at
        ]
        for check in failed:
            if standing[check.name].tell_at <= now:
                standing[check.name] = Alarm(check.name, tell_at=now + REPEAT, told_at=now)
                messages.append(_message("alarm", check.name, f"Alarm: {check.name}: {check.detail}", now))
        outbox.queue(connection, messages, now)
        if standing != before:
            replace_alarms(connection, standing.values())
    return failed


def ping_heartbeat(url: SecretStr) -> bool:
    """Tell an outside monitor that all is well, so that it notices when nothing here can speak."""
    import httpx

    logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, and this one is a secret
    try:
        httpx.get(url.get_secret_value(), timeout=HEARTBEAT_TIMEOUT_S, follow_redirects=True).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        logger.warning("The heartbeat was not taken: %s.", type(error).__name__)
        return False
    return True


def _message(kind: str, name: str, text: str, now: datetime) -> outbox.Message:
    return outbox.Message(f"{kind}-{name.replace(' ', '-')}-{now:%Y%m%dT%H%M%S}", kind, text=text)
