"""Sends the outbox and the alarms when the flows can't: they have stopped running, or the database is gone."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from cdmcore.errors import InputError
from services.alerting.compose import Notification
from services.alerting.send import send
from services.health.notify import notify
from services.home import open_home
from services.jobs import last_ended_at
from services.settings import Settings, load_settings

logger = logging.getLogger(__name__)

DATABASE_GRACE = timedelta(minutes=3)
REPEAT = timedelta(hours=6)


class Watchdog:
    """Lives in `serve` itself, with the last settings that could be read."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tell_at: datetime | None = None

    def check(self, now: datetime) -> None:
        with suppress(InputError):
            self.settings = load_settings()
        try:
            self._stand_in_for_notify_flow(now)
        except Exception as error:
            logger.error("The database can't be used: %s", getattr(error, "orig", error))
            self._tell_of_lost_database(now)
        else:
            self.tell_at = None

    def _stand_in_for_notify_flow(self, now: datetime) -> None:
        engine, settings = open_home(self.settings)
        with engine.connect() as connection:
            ran_at = last_ended_at(connection, "notify")
        if ran_at is None or now - ran_at > 2 * settings.schedules.intervals["notify"]:
            notify(engine, settings, now)

    def _tell_of_lost_database(self, now: datetime) -> None:
        self.tell_at = self.tell_at or now + DATABASE_GRACE
        if now < self.tell_at:
            return
        body = f"No CDM is being loaded or assessed.\n\nMessage id: alarm-database-{self.tell_at:%Y%m%dT%H%M%S}"
        alarm = Notification("HEALTH ALARM: cdmwatch can't use its database", body, "failure", [])
        failures = [send(route.url, alarm) for route in self.settings.all_routes.values() if route.health]
        if None in failures:
            self.tell_at = now + REPEAT
