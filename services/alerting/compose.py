"""Words a notification for someone who has just been woken."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from cdmcore.triage.levels import REASON_MEANINGS, Level, Reason
from db.outbox import Message
from db.views import AlertRow
from services import phrases
from services.alerting.markup import defuse
from services.views.events import EventView

DIGEST_DETAILED_EVENTS = 25  # the rest are named only, to stay within what chat services accept
DIGEST_LISTED_EVENTS = 500


class AlertMessage(NamedTuple):
    """A waiting message about an event: an alert, or a reminder of one."""

    message_id: str
    kind: str
    alert: AlertRow
    event: EventView


class Notification(NamedTuple):
    title: str
    body: str
    severity: str  # Apprise's: failure, warning, success or info
    message_ids: list[str]


def compose(
    messages: Sequence[AlertMessage], health: Sequence[Message], digest_over: int, now: datetime
) -> list[Notification]:
    """Word the waiting messages, most urgent first. Those of one event go together, and a burst becomes a digest."""
    by_event: dict[int, list[AlertMessage]] = {}
    for message in sorted(messages, key=lambda message: message.alert.alert_id):
        by_event.setdefault(message.alert.event_id, []).append(message)
    stories = sorted(by_event.values(), key=lambda story: _urgency(story[-1].alert, now))
    notifications = [_digest(stories, now)] if len(stories) > digest_over else [_event(story, now) for story in stories]
    if health:
        notifications.append(_health(health))
    return [item._replace(title=defuse(item.title), body=defuse(item.body)) for item in notifications]


def _urgency(alert: AlertRow, now: datetime) -> tuple[bool, int, datetime]:
    tca = alert.tca or now
    return tca <= now, -Level.named(alert.level), tca


def _event(story: list[AlertMessage], now: datetime) -> Notification:
    latest = story[-1]
    lines = [
        phrases.pair_text(latest.alert, with_ids=True),
        f"TCA: {_tca(latest, now)}",
        f"Pc: {_pc(latest)}",
        f"Miss distance: {phrases.distance_text(latest.alert.miss_distance_m)}",
        f"Why: {_why(latest)}",
        *(f"Note: {sentence}" for sentence in phrases.flag_sentences(latest.alert.flags)),
        *(f"Before that: {_headline(earlier)}, Pc {_pc(earlier)}" for earlier in reversed(story[:-1])),
        "",
        f"Details: cdmwatch show {latest.alert.event_id}",
        *([] if latest.alert.level == "low" else [f"Acknowledge: cdmwatch ack {latest.alert.alert_id}"]),
        f"Message id: {', '.join(_ids(story))}",
    ]
    title = f"{_headline(latest)}: {phrases.pair_text(latest.alert)}, {_time_left(latest, now)}"
    return Notification(title, "\n".join(lines), _severity(latest), _ids(story))


def _digest(stories: list[list[AlertMessage]], now: datetime) -> Notification:
    lines = []
    for story in stories[:DIGEST_DETAILED_EVENTS]:
        latest = story[-1]
        lines += [
            f"{_headline(latest)}: {phrases.pair_text(latest.alert, with_ids=True)}",
            f"TCA {_tca(latest, now)}; Pc {_pc(latest)}; miss {phrases.distance_text(latest.alert.miss_distance_m)}",
            f"Why: {_why(latest)}. Event {latest.alert.event_id}; {', '.join(_ids(story))}",
            "",
        ]
    lines += [
        f"{_headline(story[-1])}: {phrases.pair_text(story[-1].alert)}; {', '.join(_ids(story))}"
        for story in stories[DIGEST_DETAILED_EVENTS:DIGEST_LISTED_EVENTS]
    ]
    if len(stories) > DIGEST_LISTED_EVENTS:
        lines.append(f"And {len(stories) - DIGEST_LISTED_EVENTS:,} more: see cdmwatch alerts.")
    ids = [message_id for story in stories for message_id in _ids(story)]
    lines += ["Worklist: cdmwatch events", "Acknowledge an event by its last id: cdmwatch ack alert-N"]
    lines += [f"Message id: digest-{hashlib.sha256(repr(ids).encode()).hexdigest()[:10]}"]
    counts = Counter(_headline(story[-1]) for story in stories)
    title = f"{len(stories):,} conjunctions: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return Notification(title, "\n".join(lines), _severity(stories[0][-1]), ids)


def _health(messages: Sequence[Message]) -> Notification:
    is_alarm = any(message.kind == "alarm" for message in messages)
    lines = [phrases.one_line(message.text) for message in messages]
    body = "\n".join([*lines, "", "Details: cdmwatch status", f"Message id: {', '.join(_ids(messages))}"])
    title = "HEALTH ALARM: cdmwatch needs attention" if is_alarm else "RECOVERED: a cdmwatch alarm has cleared"
    return Notification(title, body, "failure" if is_alarm else "success", _ids(messages))


def _ids(messages: Sequence[Message | AlertMessage]) -> list[str]:
    return [message.message_id for message in messages]


def _headline(message: AlertMessage) -> str:
    headline = "ALL CLEAR" if message.alert.reason == Reason.ALL_CLEAR else message.alert.level.upper()
    if message.kind == "reminder":
        headline += " (reminder)"
    return f"[SIMULATED] {headline}" if message.alert.simulated else headline


def _time_left(message: AlertMessage, now: datetime) -> str:
    tca = message.alert.tca
    return f"{phrases.duration_text(tca - now)} left" if tca and tca > now else "TCA has passed"


def _tca(message: AlertMessage, now: datetime) -> str:
    return f"{phrases.time_text(message.alert.tca)}, {_time_left(message, now)}"


def _pc(message: AlertMessage) -> str:
    trend = phrases.trend(message.alert.risk, message.alert.previous_risk)
    change = f"{trend}, was {phrases.pc_text(message.alert.previous_risk)}" if trend else "no trend yet"
    return f"{phrases.pc_text(message.alert.risk)} ({change})".replace("<", "under ")


def _why(message: AlertMessage) -> str:
    if message.kind == "reminder":
        return f"critical since {phrases.time_text(message.alert.raised_at)}, and not acknowledged"
    why = REASON_MEANINGS[Reason(message.alert.reason)]
    if message.alert.level == "watch" and message.alert.probability is not None:
        chance = phrases.chance_text(message.alert.probability)
        return f"{why}; Pc is low, but the ensemble's majority flags it ({chance} chance of ending high)"
    if message.alert.level == "review":
        return f"{why}; the Pc is unknown or can't be trusted"
    was_announced = message.alert.previous_level not in ("low", message.alert.level)
    return f"{why}; it was {message.alert.previous_level}" if was_announced else why


def _severity(message: AlertMessage) -> str:
    return {"critical": "failure", "low": "success"}.get(message.alert.level, "warning")
