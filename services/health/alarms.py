"""Turns failed health checks into notifications, and pings the heartbeat while there are none."""

import logging
from datetime import datetime, timedelta

from pydantic import SecretStr
from sqlalchemy import Engine

from db import outbox
from db.alarms import Alarm, replace_alarms, standing_alarms
from db.dialect import writing
from services.health.checks import Check, check_health
from services.health.refusals import new_refusals, tell_of_refusals
from services.settings import Settings

logger = logging.getLogger(__name__)

GRACE = timedelta(seconds=90)  # one failed run, or a file caught half-written, wakes nobody
# These don't mend themselves, and are told again when their cause changes.
AT_ONCE = {"settings", "inbox", "events", "fleet"}
REPEAT = timedelta(hours=24)
# News of a standing alarm is told after a pause that doubles, so that a broken feed is no flood.
FIRST_PAUSE, LONGEST_PAUSE, PAUSE_RESETS_AFTER = timedelta(seconds=5), timedelta(minutes=15), timedelta(hours=1)
HEARTBEAT_TIMEOUT_S = 10


def raise_alarms(engine: Engine, settings: Settings, now: datetime) -> list[Check]:
    """Queue a message for each alarm that has lasted or has news, again daily, and once when it clears.

    Give every check.
    """
    checks = check_health(engine, settings, now)
    failed = {check.name: check for check in checks if not check.ok}
    with engine.connect() as connection:
        if not settings.all_routes or not (failed or standing_alarms(connection)):
            return checks
    with writing(engine, "alarms") as connection:
        before = standing_alarms(connection)
        standing = {name: before.get(name, Alarm(name, now + GRACE)) for name in failed}
        messages = [
            _message("recovery", name, f"Cleared: {name}", now)
            for name, alarm in before.items()
            if name not in standing and alarm.told_at
        ]
        for name, check in failed.items():
            alarm, detail = standing[name], check.detail
            refusals = new_refusals(connection, settings, now - GRACE) if name == "quarantine" else []
            has_news = bool(refusals) or (name in AT_ONCE and detail != alarm.detail)
            if alarm.tell_at <= now or (has_news and _has_paused(alarm, now)):
                is_lately_told = alarm.told_at and now - alarm.told_at < PAUSE_RESETS_AFTER
                standing[name] = Alarm(name, now + REPEAT, now, detail, alarm.repeats + 1 if is_lately_told else 0)
                text = f"Alarm: {name}: {detail}{tell_of_refusals(connection, refusals)}"
                messages.append(_message("alarm", name, text, now))
        outbox.queue(connection, messages, now)
        if standing != before:
            replace_alarms(connection, standing.values())
    return checks


def _has_paused(alarm: Alarm, now: datetime) -> bool:
    return not alarm.told_at or now - alarm.told_at >= min(FIRST_PAUSE * 2 ** min(alarm.repeats, 10), LONGEST_PAUSE)


def keep_heartbeat(settings: Settings, checks: list[Check]) -> None:
    """A refused file is told on the routes. The heartbeat is for faults that may keep the routes from telling."""
    if settings.health.heartbeat_url and all(check.ok or check.name == "quarantine" for check in checks):
        ping_heartbeat(settings.health.heartbeat_url)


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
