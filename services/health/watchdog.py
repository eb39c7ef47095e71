"""Checks the running service's health every few seconds, and speaks up even when the database is gone."""

import logging
from datetime import datetime, timedelta

from services.alerting.compose import Notification
from services.alerting.send import send
from services.faults import cause_of
from services.health.alarms import keep_heartbeat, raise_alarms
from services.health.checks import Check
from services.home import open_home
from services.settings import Settings

logger = logging.getLogger(__name__)

HEARTBEAT_EVERY = timedelta(minutes=1)
DATABASE_GRACE = timedelta(minutes=3)
REPEAT = timedelta(hours=6)


class Watchdog:
    def __init__(self) -> None:
        self._beat_at: datetime | None = None
        self._tell_at: datetime | None = None
        self._is_told = False

    def check(self, settings: Settings, now: datetime) -> list[Check] | None:
        """Queue any alarm and keep the heartbeat. Give the checks, or None if the database can't be used."""
        try:
            checks = raise_alarms(open_home(settings).engine, settings, now)
        except Exception as error:
            self._tell_of_lost_database(settings, cause_of(error), now)
            return None
        if self._is_told:
            recovery = Notification("RECOVERED: cdmwatch can use its database again", "Work goes on.", "success", [])
            _send_to_all(settings, recovery)
        self._tell_at, self._is_told = None, False
        if self._beat_at is None or abs(now - self._beat_at) >= HEARTBEAT_EVERY:
            self._beat_at = now
            keep_heartbeat(settings, checks)
        return checks

    def _tell_of_lost_database(self, settings: Settings, cause: str, now: datetime) -> None:
        if self._tell_at is None:
            logger.error("The database can't be used: %s", cause)
            self._tell_at = now + DATABASE_GRACE
        if now < self._tell_at:
            return
        message_id = f"alarm-database-{self._tell_at:%Y%m%dT%H%M%S}"
        body = f"No CDM is being loaded or assessed. {cause}\n\nMessage id: {message_id}"
        alarm = Notification("HEALTH ALARM: cdmwatch can't use its database", body, "failure", [])
        failures = _send_to_all(settings, alarm)
        self._is_told = self._is_told or None in failures
        self._tell_at = now + (REPEAT if None in failures else HEARTBEAT_EVERY)


def _send_to_all(settings: Settings, notification: Notification) -> list[str | None]:
    return [send(route.url, notification, alarm="database") for route in settings.all_routes.values() if route.health]
