"""Empties the outbox. A message is marked only after it is sent, so it arrives at least once."""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Engine

from db import outbox
from db.dialect import exclusively
from db.routes import clear_failure, failures_by_address, set_served_routes
from services.alerting.compose import Notification
from services.alerting.destinations import Destination
from services.alerting.routing import Plan, make_plan
from services.alerting.send import send
from services.alerting.sender import Sender, Sent
from services.assessment.reminders import drop_needless_reminders
from services.phrases import counted
from services.settings import Settings

LOOK_EVERY_S = 0.5  # for new messages, while a slow destination keeps the call going
LOOK_FOR_S = 60


@dataclass
class Delivered:
    notifications: int = 0
    waiting: int = 0  # not counting those that only wait out a route's `after_minutes`
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by route

    def __str__(self) -> str:
        waiting = f"; {counted(self.waiting, 'message')} still waiting" if self.waiting else ""
        return f"Sent {counted(self.notifications, 'notification')}{waiting}."

    def add(self, route: str, sent: Sent) -> None:
        self.notifications += sent.notifications
        if sent.cause:
            self.failures[route] = "; ".join(sorted(filter(None, [self.failures.get(route), sent.cause])))


def deliver(engine: Engine, settings: Settings, now: datetime, retry_now: bool = False) -> Delivered:
    """Send to all destinations side by side. Any number of threads and processes may call this at once.

    A destination that another caller is sending to is left to it, unless `retry_now`, which also ends every pause.
    """
    delivered, started_s = Delivered(), time.monotonic()
    sending: dict[Future[Sent | None], Destination] = {}
    given_up: set[Destination] = set()
    errors: list[BaseException] = []
    while True:
        plan = _tidy_outbox(engine, settings, now)
        for destination, owed in plan.owed.items() if time.monotonic() - started_s < LOOK_FOR_S else ():
            is_due = owed.ready_ids(now) if retry_now else owed.due_ids(now)
            if is_due and destination not in {*given_up, *sending.values()}:
                sending[_start_round(engine, settings, destination, now, started_s, retry_now)] = destination
        if not sending:
            break
        for ended in wait(sending, LOOK_EVERY_S, FIRST_COMPLETED).done:
            destination, error = sending.pop(ended), ended.exception()
            errors += [error] if error else []
            if sent := None if error else ended.result():
                delivered.add(destination.route_name, sent)
            if sent is None or sent.cause or not sent.notifications:
                given_up.add(destination)
    if errors:
        raise errors[0]
    delivered.waiting = len(plan.ready_ids(now))
    return delivered


def remember_routes(engine: Engine, settings: Settings) -> None:
    """Note the service's routes, so that a command run without one of them leaves its messages waiting."""
    with engine.begin() as connection:
        set_served_routes(connection, settings.all_routes.keys())


def send_test(settings: Settings) -> dict[str, str | None]:
    """Send a test on every route; give each route's cause of failure, or None."""
    return {
        name: send(route.url, Notification("cdmwatch test", f"This is a test of the route {name}.", "info", []))
        for name, route in settings.all_routes.items()
    }


def _tidy_outbox(engine: Engine, settings: Settings, now: datetime) -> Plan:
    """Close the messages that are owed to nobody, forget the failures that no longer matter, and give what is left."""
    with engine.begin() as connection:
        drop_needless_reminders(connection, now)
        failures = failures_by_address(connection)
        plan = make_plan(connection, settings.all_routes, now)
        if finished := plan.finished_ids(now):
            outbox.mark_done(connection, finished, now)
        if plan.has_every_route or not plan.messages:
            still_owed = {destination.address for destination, owed in plan.owed.items() if owed.ready_ids(now)}
            for address in sorted(failures.keys() - still_owed):
                clear_failure(connection, address)
    return plan


def _start_round(
    engine: Engine, settings: Settings, destination: Destination, now: datetime, started_s: float, retry_now: bool
) -> Future[Sent | None]:
    """The result is None if another caller has the destination."""

    def send_round() -> Sent | None:
        with exclusively(engine, "notify {} {}".format(*destination.address), wait=retry_now) as is_ours:
            if not is_ours:
                return None
            with engine.connect() as connection:  # another caller may have sent some before the lock was won
                plan = make_plan(connection, settings.all_routes, now)
            owed = plan.owed.get(destination)
            if owed and (owed.ready_ids(now) if retry_now else owed.due_ids(now)):
                return Sender(engine, settings, plan, owed, now, started_s).send()
            return Sent()

    def run() -> None:
        try:
            future.set_result(send_round())
        except BaseException as error:
            future.set_exception(error)

    future: Future[Sent | None] = Future()
    # A pool's threads would keep the process from stopping while a destination hangs.
    threading.Thread(target=run, name=f"notify {destination.route_name}", daemon=True).start()
    return future
