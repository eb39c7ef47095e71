"""Sends one destination what it is owed, and records each part and message as it arrives."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

from sqlalchemy import Engine

from cdmcore.triage.levels import Level, Reason
from db import outbox
from db.outages import is_outage
from db.outbox import Message, Unfinished
from db.routes import Failure, clear_failure, record_failure
from services.alerting.attempts import TIMEOUT_S, Fault, patient_service, sets_option
from services.alerting.compose import AlertMessage, Notification, compose
from services.alerting.destinations import BAD_URL
from services.alerting.fields import fields_of
from services.alerting.least_burns import least_burns
from services.alerting.pagers import PRIORITIES, Incident, alarm_incident, event_incident_key, page
from services.alerting.parts import Part, send_parts, split
from services.alerting.routing import Owed, Plan, is_good_news
from services.settings import Settings
from services.views.reading import views_by_id

logger = logging.getLogger(__name__)

MOST_TIMEOUT_DOUBLINGS = 2
NOT_RAISED_BY_A_CDM = {Reason.CUTOFF, Reason.SETTINGS, Reason.BURN_CANCELLED, Reason.UNMUTED}


class Sent(NamedTuple):
    notifications: int = 0
    cause: str | None = None


class _Worded(NamedTuple):
    notification: Notification
    fields: dict[str, Any]


class Sender:
    """One round on one destination. The caller holds the destination's lock, and made the plan under it."""

    def __init__(
        self, engine: Engine, settings: Settings, plan: Plan, owed: Owed, now: datetime, started_s: float
    ) -> None:
        """`started_s` is the monotonic clock at `now`."""
        self.engine, self.settings, self.plan, self.owed = engine, settings, plan, owed
        self.now, self.started_s = now, started_s
        self.url, self.address = owed.destination.url, owed.destination.address
        self.failed_attempts = owed.failure.attempts if owed.failure else 0
        # A service that is only slow gets longer each time, so that it is not sent the same message for ever.
        self.timeout_s = TIMEOUT_S * 2 ** min(self.failed_attempts, MOST_TIMEOUT_DOUBLINGS)
        self.received_at: dict[str, datetime] = {}  # of the CDM behind each message

    def send(self) -> Sent:
        sent, last_fault = 0, None
        # One message that a service won't take must not block those behind it.
        for fault in self._send_each():
            sent, last_fault = sent + (fault is None), fault or last_fault
            if fault and fault.ends_the_round:
                break
        cause = last_fault and self.url.place + last_fault.cause
        if last_fault and cause:
            logger.warning("Route %s failed, and will be retried: %s.", self.address.route, cause)
            failed_at = self.now + timedelta(seconds=last_fault.waited_s)
            failure = Failure(self.failed_attempts + 1, failed_at, cause, sorted(self.owed.ready_ids(self.now)))
            with self.engine.begin() as connection:
                record_failure(connection, self.address, failure)
        elif self.owed.failure:
            with self.engine.begin() as connection:
                clear_failure(connection, self.address)
        return Sent(sent, cause or None)

    def _send_each(self) -> Iterator[Fault | None]:
        messages = self.owed.ready_messages(self.now)
        if not self.url.scheme:
            yield Fault(BAD_URL)
        elif self.url.is_pager:
            yield from map(self._page, sorted(self.plan.by_subject(messages), key=self._urgency))
        else:
            for begun in self.owed.unfinished:
                yield self._send_parts(self._service(), begun.message_ids, cast(list[Part], begun.parts))
            for notification, fields in self._word(messages):
                service = self._service()
                parts = split(service, notification, fields, may_choose=not sets_option(self.url, "overflow"))
                yield self._send_parts(service, notification.message_ids, parts)

    def _service(self) -> Any:
        return patient_service(self.url, self.timeout_s)

    def _send_parts(self, service: Any, message_ids: list[str], parts: list[Part]) -> Fault | None:
        def keep(left: list[Part]) -> None:
            with self.engine.begin() as connection:
                outbox.keep_unfinished(connection, self.address, Unfinished(message_ids, list(left)), self.now)

        if not (fault := send_parts(service, parts, keep)):
            self._mark_sent(message_ids)
        return fault

    def _page(self, messages: list[Message]) -> Fault | None:
        """Only the newest message of an event or alarm decides what becomes of its incident."""
        notification = self._word(messages if messages[-1].alert_id else messages[-1:])[0].notification
        if not (fault := page(self.url, notification, self._incident(messages), self.timeout_s)):
            self._mark_sent([message.message_id for message in messages])
        return fault

    def _incident(self, messages: list[Message]) -> Incident:
        newest = messages[-1]
        if not (alert := self.plan.alert_of(newest)):
            return alarm_incident(newest.alarm_name, is_cleared=newest.kind == "recovery")
        event_id = self.plan.survivors[alert.event_id]
        with self.engine.connect() as connection:
            keys = tuple(event_incident_key(part.event_key) for part in outbox.event_parts(connection, [event_id]))
        is_news = any(message.kind == "alert" and message.alert_id == alert.alert_id for message in messages)
        if alert.level == "low" or is_good_news(newest.kind, alert.level, alert.reason):
            return Incident(keys, None)
        is_open = event_id in self.owed.followed_events
        return Incident(keys, PRIORITIES[alert.level], is_open, wakes_again=is_news and alert.level == "critical")

    def _urgency(self, messages: list[Message]) -> tuple[int, datetime]:
        alert = self.plan.alert_of(messages[-1])
        return (-Level.named(alert.level), alert.tca or self.now) if alert else (-Level.HIGH, self.now)

    def _word(self, messages: list[Message]) -> list[_Worded]:
        """An event that can't be worded is still told, barely, and keeps back no other."""
        try:
            return self._compose(messages)
        except Exception as error:
            if is_outage(error):
                raise
            if len(groups := self.plan.by_subject(messages)) > 1:
                return [worded for group in groups for worded in self._word(group)]
            logger.exception("A message can't be worded in full.")
        ids, alert = [message.message_id for message in messages], self.plan.alert_of(messages[-1])
        title = f"{alert.level.upper()}: event {alert.event_id}" if alert else "HEALTH: see cdmwatch status"
        body = f"cdmwatch failed to word this message. See cdmwatch alerts.\nMessage id: {', '.join(ids)}"
        return [_Worded(Notification(title, body, "failure", ids), fields_of([], []))]

    def _compose(self, messages: list[Message]) -> list[_Worded]:
        alerts = {message: alert for message in messages if (alert := self.plan.alert_of(message))}
        events = views_by_id(self.engine, self.settings, {alert.event_id for alert in alerts.values()}, self.now)
        burns = least_burns(self.engine, events.values(), self.now)
        of_events = {
            message.message_id: AlertMessage(
                message.message_id, message.kind, alert, events[alert.event_id], burns.get(alert.event_id)
            )
            for message, alert in alerts.items()
        }
        health = {message.message_id: message for message in messages if message not in alerts}
        if self.owed.destination.route.after_minutes is None:
            self.received_at |= {key: at for key, message in of_events.items() if (at := _cause_received_at(message))}

        def with_fields(notification: Notification) -> _Worded:
            ids = notification.message_ids
            told = [of_events[key] for key in ids if key in of_events], [health[key] for key in ids if key in health]
            return _Worded(notification, fields_of(*told))

        digest_over = self.settings.alerts.digest_over
        worded = compose([*of_events.values()], [*health.values()], digest_over, self.now, self.settings.public_url)
        return list(map(with_fields, worded))

    def _mark_sent(self, message_ids: list[str]) -> None:
        arrived_at = self.now + timedelta(seconds=time.monotonic() - self.started_s)
        latencies_s = {
            key: max((arrived_at - self.received_at[key]).total_seconds(), 0) if key in self.received_at else None
            for key in message_ids
        }
        with self.engine.begin() as connection:
            outbox.mark_sent(connection, self.address, latencies_s, self.now)


def _cause_received_at(message: AlertMessage) -> datetime | None:
    """Give when the last CDM before an alert was received, if it was a CDM that raised it."""
    if message.kind != "alert" or message.alert.reason in NOT_RAISED_BY_A_CDM:
        return None
    times = (cdm.received_at for cdm in message.event.cdms)
    return max((received_at for received_at in times if received_at <= message.alert.raised_at), default=None)
