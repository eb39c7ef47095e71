"""Empties the outbox. A message is marked only after it is sent, so it arrives at least once."""

import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Engine

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.fleet import normal_object_id
from cdmcore.triage.levels import Level
from db import outbox
from db.dialect import exclusively
from db.routes import Failure, clear_failure, failing_routes, record_failure, served_routes, set_served_routes
from db.views import AlertRow
from db.worklist import alerts_by_id
from services.alerting.compose import AlertMessage, Notification, compose
from services.alerting.send import send
from services.assessment.reminders import drop_needless_reminders
from services.phrases import counted
from services.settings import Settings
from services.settings.alerting import Route
from services.views.reading import views_by_id

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=10)
LONGEST_RETRY = timedelta(minutes=5)


@dataclass
class Delivered:
    notifications: int = 0
    waiting: int = 0
    failures: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        waiting = f"; {counted(self.waiting, 'message')} still waiting" if self.waiting else ""
        return f"Sent {counted(self.notifications, 'notification')}{waiting}."


def deliver(engine: Engine, settings: Settings, now: datetime, retry_now: bool = False) -> Delivered:
    """Send what waits on each route that wants it. A failing route backs off, and holds up no other."""
    routes, delivered = settings.all_routes, Delivered()
    with exclusively(engine, "notify", wait=True):
        with engine.begin() as connection:
            drop_needless_reminders(connection, now)
            if not routes:  # messages wait for a process that has some
                return delivered
            messages = outbox.waiting_messages(connection)
            alerts = alerts_by_id(connection, [message.alert_id for message in messages if message.alert_id])
            sent = {name: outbox.sent_by_route(connection, name) for name in routes}
            failing = failing_routes(connection)
            has_every_route = routes.keys() >= served_routes(connection)

        events = views_by_id(engine, settings, {alert.event_id for alert in alerts.values()}, now)
        takers = {message.message_id: _routes_for(alerts.get(message.alert_id or 0), routes) for message in messages}
        waiting: set[str] = set()
        for name in sorted(routes, key=lambda name: name in failing):
            unsent = [
                item for item in messages if name in takers[item.message_id] and item.message_id not in sent[name]
            ]
            of_events = [
                AlertMessage(item.message_id, item.kind, alert, events[alert.event_id])
                for item in unsent
                if (alert := alerts.get(item.alert_id or 0))
            ]
            health = [item for item in unsent if not item.alert_id]
            notifications = compose(of_events, health, settings.alerts.digest_over, now)
            if retry_now or name not in failing or failing[name].retry_at <= now:
                attempts = failing[name].failed_attempts if name in failing else 0
                notifications = _send_all(engine, name, routes[name], notifications, attempts, now, delivered)
            waiting.update(message_id for notification in notifications for message_id in notification.message_ids)

        with engine.begin() as connection:
            if has_every_route:
                outbox.mark_done(connection, takers.keys() - waiting, now)
            if has_every_route and not waiting:
                for name in failing.keys() - routes.keys():
                    clear_failure(connection, name)
        delivered.waiting = len(waiting)
    return delivered


def remember_routes(engine: Engine, settings: Settings) -> None:
    """Note the service's routes, so that a command run without one of them leaves its messages waiting."""
    with engine.begin() as connection:
        set_served_routes(connection, list(settings.all_routes))


def _routes_for(alert: AlertRow | None, routes: dict[str, Route]) -> set[str]:
    """A `critical` that no route asks for goes to them all, so that a mistyped filter can't hide it."""
    if alert is None:
        return {name for name, route in routes.items() if route.health}
    wanted_by = {name for name, route in routes.items() if _wants(route, alert)}
    return wanted_by or (set(routes) if "critical" in (alert.level, alert.previous_level) else set())


def _wants(route: Route, alert: AlertRow) -> bool:
    """A route that hears of a level also hears of the fall from it."""
    level = max(Level.named(alert.level), Level.named(alert.previous_level))
    objects = {(getattr(alert, name) or "").upper() for name in OBJECT_COLUMNS}
    is_covered = not route.satellites or any(normal_object_id(name) in objects for name in route.satellites)
    return is_covered and level >= Level.named(route.min_level)


def send_test(settings: Settings) -> dict[str, str | None]:
    """Send a test on every route; give each route's cause of failure, or None."""
    return {
        name: send(route.url, Notification("cdmwatch test", f"This is a test of the route {name}.", "info", []))
        for name, route in settings.all_routes.items()
    }


def _send_all(
    engine: Engine,
    name: str,
    route: Route,
    notifications: list[Notification],
    attempts: int,
    now: datetime,
    delivered: Delivered,
) -> list[Notification]:
    """Send on one route; give back what did not go."""
    unsent: list[Notification] = []
    for notification in notifications:
        # One message that a service won't take must not block those behind it, so all are tried.
        if cause := send(route.url, notification):
            logger.warning("Route %s failed, and will be retried: %s.", name, cause)
            delivered.failures[name] = cause
            unsent.append(notification)
            continue
        with engine.begin() as connection:
            outbox.mark_sent(connection, notification.message_ids, name, now)
        delivered.notifications += 1
    retry_at = now + min(FIRST_RETRY * 2 ** min(attempts, 10), LONGEST_RETRY)
    with engine.begin() as connection:
        if unsent:
            record_failure(connection, name, Failure(attempts + 1, retry_at, delivered.failures[name]))
        elif attempts:
            clear_failure(connection, name)
    return unsent
