"""Works out which destinations each waiting message is still owed to. It changes nothing, so it is cheap to ask."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.fleet import normal_object_id
from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.status import Status
from db import outbox, worklist
from db.outbox import Message, Unfinished
from db.routes import WHOLE_ROUTE, Address, Failure, failures_by_address, served_routes
from db.views import AlertRow
from services.alerting.destinations import Destination, destinations_of
from services.settings.alerting import Route

FIRST_RETRY = timedelta(seconds=10)
LONGEST_RETRY = timedelta(minutes=5)
CLOCK_SLACK = timedelta(minutes=2)  # an alert dated further ahead than this was raised by a wrong clock


@dataclass
class Owed:
    """What one destination is still to get."""

    destination: Destination
    failure: Failure | None
    unfinished: list[Unfinished]
    followed_events: set[int]  # it has been told of these, and not yet that they have cleared
    messages: list[Message] = field(default_factory=list)  # not yet begun, oldest first
    held_until: dict[str, datetime] = field(default_factory=dict)  # by message id, for `after_minutes`

    def ready_ids(self, now: datetime) -> set[str]:
        begun = {message_id for item in self.unfinished for message_id in item.message_ids}
        return begun | {message.message_id for message in self.ready_messages(now)}

    def ready_messages(self, now: datetime) -> list[Message]:
        return [message for message in self.messages if self.held_until.get(message.message_id, now) <= now]

    def due_ids(self, now: datetime) -> set[str]:
        """A message that has failed waits for the retry, but a new one is tried at once."""
        if self.failure is None:
            return self.ready_ids(now)
        pause = min(FIRST_RETRY * 2 ** min(self.failure.attempts - 1, 10), LONGEST_RETRY)
        # A failure dated in the future means that the clock has been put back.
        is_paused = abs(now - self.failure.failed_at) < pause
        return self.ready_ids(now) - set(self.failure.message_ids if is_paused else ())


@dataclass
class Plan:
    messages: list[Message] = field(default_factory=list)
    alerts: dict[int, AlertRow] = field(default_factory=dict)
    survivors: dict[int, int] = field(default_factory=dict)  # the event that each alert's event is now part of
    owed: dict[Destination, Owed] = field(default_factory=dict)
    has_every_route: bool = False  # of the running service, whose messages a command must otherwise leave waiting

    def finished_ids(self, now: datetime) -> set[str]:
        """List the waiting messages that are owed to nobody any more."""
        if not self.has_every_route:
            return set()
        owed_ids = (owed.ready_ids(now) | owed.held_until.keys() for owed in self.owed.values())
        return {message.message_id for message in self.messages}.difference(*owed_ids)

    def ready_ids(self, now: datetime) -> set[str]:
        return set[str]().union(*(owed.ready_ids(now) for owed in self.owed.values()))

    def alert_of(self, message: Message) -> AlertRow | None:
        return self.alerts.get(message.alert_id or 0)

    def by_subject(self, messages: list[Message]) -> list[list[Message]]:
        """Gather the messages of each event, and of each health alarm, oldest first."""
        groups: dict[int | str, list[Message]] = {}
        for message in messages:
            alert = self.alert_of(message)
            groups.setdefault(self.survivors[alert.event_id] if alert else message.alarm_name, []).append(message)
        return [sorted(group, key=lambda message: message.alert_id or 0) for group in groups.values()]


def make_plan(connection: Connection, routes: dict[str, Route], now: datetime) -> Plan:
    plan = Plan(outbox.waiting_messages(connection))
    if not plan.messages or not routes:
        return plan
    plan.has_every_route = routes.keys() >= served_routes(connection)
    plan.alerts = worklist.alerts_by_id(connection, [item.alert_id for item in plan.messages if item.alert_id])
    plan.survivors = worklist.surviving_ids(connection, {alert.event_id for alert in plan.alerts.values()})
    destinations, event_ids = destinations_of(routes), set(plan.survivors.values())
    unanswered = _unanswered_criticals(connection, event_ids, now) if any(map(_escalates, routes.values())) else set()
    # In this order, a notification that another thread finishes meanwhile is seen as either begun or sent.
    unfinished, failures = outbox.unfinished_notifications(connection), failures_by_address(connection)
    sent = outbox.sent_by_address(connection, [message.message_id for message in plan.messages])
    has_followers = any(item.url.is_pager or _escalates(item.route) for item in destinations)
    followed = _followed_events(connection, event_ids) if has_followers else {}
    takers = {alert_id: _routes_for(alert, routes) for alert_id, alert in plan.alerts.items()}

    for destination in destinations:
        address, before_urls = destination.address, Address(destination.route_name, WHOLE_ROUTE)
        owed = Owed(destination, failures.get(address), unfinished[address], followed.get(address, set()))
        begun = sent[address] | sent[before_urls] | owed.ready_ids(now)
        for group in plan.by_subject([message for message in plan.messages if message.message_id not in begun]):
            if group[0].alert_id:
                _add_alerts(owed, group, plan, takers, unanswered, now)
            elif destination.route.health:
                owed.messages += group
        plan.owed[destination] = owed
    return plan


def is_good_news(kind: str, level: str, reason: str) -> bool:
    return kind == "alert" and (level == "low" or reason == Reason.MITIGATED)


def _add_alerts(
    owed: Owed, group: list[Message], plan: Plan, takers: dict[int, set[str]], unanswered: set[int], now: datetime
) -> None:
    """Add those of one event's messages that the destination takes."""
    destination, alerts = owed.destination, [plan.alerts[message.alert_id or 0] for message in group]
    event_id, delay = plan.survivors[alerts[0].event_id], timedelta(minutes=destination.route.after_minutes or 0)
    # A pager's incident, and whoever was woken late, must hear how the event ends, whatever level it falls from.
    may_follow = destination.url.is_pager or bool(delay)
    follows, held_until = may_follow and event_id in owed.followed_events, None
    for message, alert in zip(group, alerts, strict=True):
        is_good = is_good_news(message.kind, alert.level, alert.reason)
        is_fall = is_good or (message.kind == "alert" and Level.named(alert.level) < Level.named(alert.previous_level))
        is_taken = destination.route_name in takers[alert.alert_id]
        if is_fall and not is_good and destination.url.is_pager:
            is_taken = False  # a fall changes an incident, but opens none
        if delay:
            is_taken = is_taken and event_id in unanswered and alert.level == "critical" and not is_good
        if is_taken and delay:  # the event's later criticals go with its first
            held_until = held_until or (alert.raised_at + delay if alert.raised_at < now + CLOCK_SLACK else now)
            owed.held_until[message.message_id] = held_until
        if is_taken or (follows and is_fall):
            owed.messages.append(message)
        if is_taken and not delay:
            follows = may_follow and not is_good


def _routes_for(alert: AlertRow, routes: dict[str, Route]) -> set[str]:
    """A `critical` that no route asks for at once goes to all such routes, so that a mistyped filter can't hide it."""
    takers = {name for name, route in routes.items() if _wants(route, alert)}
    if "critical" not in (alert.level, alert.previous_level):
        return takers
    prompt = {name for name, route in routes.items() if not _escalates(route)}
    return takers if takers & prompt else (takers | prompt or set(routes))


def _wants(route: Route, alert: AlertRow) -> bool:
    """A route that hears of a level also hears of the fall from it."""
    level = max(Level.named(alert.level), Level.named(alert.previous_level))
    objects = {(getattr(alert, name) or "").upper() for name in OBJECT_COLUMNS}
    is_covered = not route.satellites or any(normal_object_id(name) in objects for name in route.satellites)
    return is_covered and level >= Level.named(route.min_level)


def _escalates(route: Route) -> bool:
    return route.after_minutes is not None


def _unanswered_criticals(connection: Connection, event_ids: set[int], now: datetime) -> set[int]:
    return {
        event.event_id
        for event in worklist.summaries_of(connection, event_ids)
        if event.level == "critical" and event.status == Status.OPEN and event.tca and event.tca > now
    }


def _followed_events(connection: Connection, event_ids: set[int]) -> dict[Address, set[int]]:
    survivor_of = {part.event_id: part.survivor_id for part in outbox.event_parts(connection, event_ids)}
    followed: dict[Address, set[int]] = {}
    for told in outbox.told_of_events(connection, survivor_of):
        events = followed.setdefault(Address(told.route, told.destination), set())
        if is_good_news(told.kind, told.level, told.reason):
            events.discard(survivor_of[told.event_id])
        else:
            events.add(survivor_of[told.event_id])
    return followed
