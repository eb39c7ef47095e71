"""Empties the outbox. A message is marked only after it is sent, so it arrives at least once."""

import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Engine

from cdmcore.columns import OBJECT_COLUMNS
from cdmcore.fleet import normal_object_id
from cdmcore.triage.levels import Level
from db import outbox
from db.dialect import exclusively
from db.state import read_state, read_states, write_state
from services.health import FAILING_ROUTE
from services.notifications.compose import Notification, compose
from services.notifications.send import send
from services.phrases import Record, counted
from services.settings import Route, Settings

logger = logging.getLogger(__name__)

SERVICE_ROUTES = "routes"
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
            outbox.drop_needless_reminders(connection, now)
            if not routes:  # messages wait for a process that has some
                return delivered
            messages = outbox.waiting_messages(connection)
            sent = {name: outbox.sent_by_route(connection, name) for name in routes}
            failing = read_states(connection, FAILING_ROUTE)
            has_every_route = routes.keys() >= set(read_state(connection, SERVICE_ROUTES, []))

        takers = {message["message_id"]: _routes_for(message, routes) for message in messages}
        waiting: set[str] = set()
        for name in sorted(routes, key=lambda name: name in failing):
            unsent = [
                item for item in messages if name in takers[item["message_id"]] and item["message_id"] not in sent[name]
            ]
            notifications = compose(unsent, settings.alerts.digest_over, now)
            if retry_now or name not in failing or datetime.fromisoformat(failing[name]["retry_at"]) <= now:
                attempts = failing.get(name, {}).get("attempts", 0)
                notifications = _send_all(engine, name, routes[name], notifications, attempts, now, delivered)
            waiting.update(message_id for notification in notifications for message_id in notification.message_ids)

        with engine.begin() as connection:
            if has_every_route:
                outbox.mark_done(connection, takers.keys() - waiting, now)
            if has_every_route and not waiting:
                for name in failing.keys() - routes.keys():
                    write_state(connection, FAILING_ROUTE + name, None)
        delivered.waiting = len(waiting)
    return delivered


def remember_routes(engine: Engine, settings: Settings) -> None:
    """Note the service's routes, so that a command run without one of them leaves its messages waiting."""
    with engine.begin() as connection:
        write_state(connection, SERVICE_ROUTES, sorted(settings.all_routes))


def _routes_for(message: Record, routes: dict[str, Route]) -> set[str]:
    """A `critical` that no route asks for goes to them all, so that a mistyped filter can't hide it."""
    wanted_by = {name for name, route in routes.items() if _wants(route, message)}
    return wanted_by or (set(routes) if "critical" in (message["level"], message["previous_level"]) else set())


def _wants(route: Route, message: Record) -> bool:
    """A route that hears of a level also hears of the fall from it."""
    if message["alert_id"] is None:
        return route.health
    level = max(Level.named(message["level"]), Level.named(message["previous_level"]))
    objects = {(message[key] or "").upper() for key in OBJECT_COLUMNS}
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
    failure = {"attempts": attempts + 1, "retry_at": retry_at.isoformat(), "cause": delivered.failures.get(name)}
    if unsent or attempts:
        with engine.begin() as connection:
            write_state(connection, FAILING_ROUTE + name, failure if unsent else None)
    return unsent
