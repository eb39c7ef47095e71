"""Says cheaply how the outbox stands, so that the service can ask several times a second."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, Engine

from db import outbox
from db.routes import failing_routes
from services.alerting.routing import make_plan
from services.settings import Settings


class Backlog(NamedTuple):
    messages: int
    oldest: datetime  # since when the longest has been ready to go; with none, now
    failures: dict[str, str]  # the cause, by route


def due_deliveries(engine: Engine, settings: Settings, now: datetime) -> set[str]:
    """Name each thing that `deliver` would try now. A name is new for a new message and for each retry."""
    with engine.connect() as connection:
        plan = make_plan(connection, settings.all_routes, now)
    return plan.finished_ids(now) | {
        f"{message_id} {destination.route_name} {destination.url.key} {owed.failure and owed.failure.failed_at}"
        for destination, owed in plan.owed.items()
        for message_id in owed.due_ids(now)
    }


def backlog(connection: Connection, settings: Settings, now: datetime) -> Backlog:
    """Describe the messages that should have gone. One that waits out a route's `after_minutes` is not late."""
    ready_since, plan = outbox.queued_times(connection), make_plan(connection, settings.all_routes, now)
    held_until: dict[str, datetime] = {}
    owed_at_once: set[str] = set()
    for owed in plan.owed.values():
        held_until |= {key: min(until, held_until.get(key, until)) for key, until in owed.held_until.items()}
        owed_at_once |= owed.ready_ids(now) - owed.held_until.keys()
    late = [
        queued_at if key in owed_at_once else max(queued_at, held_until.get(key, queued_at))
        for key, queued_at in ready_since.items()
        if key in owed_at_once or held_until.get(key, now) <= now
    ]
    return Backlog(len(late), min(late, default=now), failing_routes(connection) if late else {})
