"""Words a notification for someone who has just been woken."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from cdmcore.geometry.flags import FLAG_MEANINGS
from cdmcore.triage.levels import REASON_MEANINGS, Level, Reason
from services import phrases
from services.phrases import Record

DIGEST_DETAILED_EVENTS = 25  # the rest are named only, to stay within what chat services accept
DIGEST_LISTED_EVENTS = 500
# Slack reads <!channel> and <url|label> even after escaping, and Discord reads @everyone.
NO_MARKUP = str.maketrans("<>@", "\u2039\u203a\uff20")


class Notification(NamedTuple):
    title: str
    body: str
    severity: str  # Apprise's: failure, warning, success or info
    message_ids: list[str]


def compose(messages: Sequence[Record], digest_over: int, now: datetime) -> list[Notification]:
    """Word the waiting messages, most urgent first; a burst, or two about one event, becomes one digest."""
    by_event: dict[int, list[Record]] = {}
    for message in messages:
        if message["alert_id"] is not None:
            by_event.setdefault(message["event_id"], []).append(message)
    stories = sorted(
        (sorted(story, key=lambda message: message["alert_id"]) for story in by_event.values()),
        key=lambda story: (story[-1]["tca"] <= now, -Level.named(story[-1]["level"]), story[-1]["tca"]),
    )
    notifications = [_digest(stories, now)] if len(stories) > digest_over else [_event(story, now) for story in stories]
    if health := [message for message in messages if message["alert_id"] is None]:
        notifications.append(_health(health))
    return [item._replace(title=defuse(item.title), body=defuse(item.body)) for item in notifications]


def defuse(text: str) -> str:
    return text.translate(NO_MARKUP)


def _event(story: list[Record], now: datetime) -> Notification:
    latest = story[-1]
    lines = [
        phrases.pair_text(latest, with_ids=True),
        f"TCA: {_tca(latest, now)}",
        f"Pc: {_pc(latest)}",
        f"Miss distance: {phrases.distance_text(latest['miss_distance_m'])}",
        f"Why: {_why(latest)}",
        *(f"Note: {FLAG_MEANINGS.get(flag, flag)}" for flag in phrases.flag_names(latest)),
        *(f"Before that: {_headline(earlier)}, Pc {_pc(earlier)}" for earlier in reversed(story[:-1])),
        "",
        f"Details: cdmwatch show {latest['event_id']}",
        *([] if latest["level"] == "low" else [f"Acknowledge: cdmwatch ack {latest['alert_id']}"]),
        f"Message id: {', '.join(_ids(story))}",
    ]
    title = f"{_headline(latest)}: {phrases.pair_text(latest)}, {_time_left(latest, now)}"
    return Notification(title, "\n".join(lines), _severity(latest), _ids(story))


def _digest(stories: list[list[Record]], now: datetime) -> Notification:
    lines = []
    for story in stories[:DIGEST_DETAILED_EVENTS]:
        latest = story[-1]
        lines += [
            f"{_headline(latest)}: {phrases.pair_text(latest, with_ids=True)}",
            f"TCA {_tca(latest, now)}; Pc {_pc(latest)}; miss {phrases.distance_text(latest['miss_distance_m'])}",
            f"Why: {_why(latest)}. Event {latest['event_id']}; {', '.join(_ids(story))}",
            "",
        ]
    lines += [
        f"{_headline(story[-1])}: {phrases.pair_text(story[-1])}; {', '.join(_ids(story))}"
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


def _health(messages: list[Record]) -> Notification:
    is_alarm = any(message["kind"] == "alarm" for message in messages)
    lines = [phrases.one_line(message["text"]) for message in messages]
    body = "\n".join([*lines, "", "Details: cdmwatch status", f"Message id: {', '.join(_ids(messages))}"])
    title = "HEALTH ALARM: cdmwatch needs attention" if is_alarm else "RECOVERED: a cdmwatch alarm has cleared"
    return Notification(title, body, "failure" if is_alarm else "success", _ids(messages))


def _ids(messages: Sequence[Record]) -> list[str]:
    return [message["message_id"] for message in messages]


def _headline(message: Record) -> str:
    headline = "ALL CLEAR" if message["reason"] == Reason.ALL_CLEAR else message["level"].upper()
    if message["kind"] == "reminder":
        headline += " (reminder)"
    return f"[SIMULATED] {headline}" if message["simulated"] else headline


def _time_left(message: Record, now: datetime) -> str:
    return f"{phrases.duration_text(message['tca'] - now)} left" if message["tca"] > now else "TCA has passed"


def _tca(message: Record, now: datetime) -> str:
    return f"{phrases.time_text(message['tca'])}, {_time_left(message, now)}"


def _pc(message: Record) -> str:
    trend = phrases.trend(message)
    change = f"{trend}, was {phrases.pc_text(message['previous_risk'])}" if trend else "no trend yet"
    return f"{phrases.pc_text(message['risk'])} ({change})".replace("<", "under ")


def _why(message: Record) -> str:
    if message["kind"] == "reminder":
        return f"critical since {phrases.time_text(message['raised_at'])}, and not acknowledged"
    why = REASON_MEANINGS[Reason(message["reason"])]
    if message["level"] == "watch" and message["probability"] is not None:
        chance = phrases.chance_text(message["probability"])
        return f"{why}; Pc is low, but the ensemble's majority flags it ({chance} chance of ending high)"
    if message["level"] == "review":
        return f"{why}; the Pc is unknown or can't be trusted"
    was_announced = message["previous_level"] not in ("low", message["level"])
    return f"{why}; it was {message['previous_level']}" if was_announced else why


def _severity(message: Record) -> str:
    return {"critical": "failure", "low": "success"}.get(message["level"], "warning")
