"""Words a notification for someone who has just been woken."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from db.outbox import Message
from services import phrases
from services.alerting.markup import defuse
from services.alerting.news import AlertMessage, News
from services.views.events import pair_of

__all__ = ["AlertMessage", "Notification", "compose"]

DIGEST_DETAILED_EVENTS = 25  # the rest are named only, to stay within what chat services accept
DIGEST_LISTED_EVENTS = 500


class Notification(NamedTuple):
    title: str
    body: str
    severity: str  # Apprise's: failure, warning, success or info
    message_ids: list[str]


class _Link(str):
    """A line that holds our own address, which must stay a link."""


def compose(
    messages: Sequence[AlertMessage],
    health: Sequence[Message],
    digest_over: int,
    now: datetime,
    public_url: str | None = None,
) -> list[Notification]:
    """Word the waiting messages, most urgent first. Those of one pair go together, and a burst becomes a digest."""
    by_event: dict[int, list[AlertMessage]] = {}
    for message in sorted(messages, key=lambda message: message.alert.alert_id):
        by_event.setdefault(message.alert.event_id, []).append(message)
    by_pair: dict[object, list[News]] = {}
    for news in sorted((News(waiting, now) for waiting in by_event.values()), key=lambda news: news.urgency):
        by_pair.setdefault(pair_of(news.alert), []).append(news)
    pairs = list(by_pair.values())
    notifications = (
        [_digest(pairs, public_url)] if len(pairs) > digest_over else [_of_pair(passes, public_url) for passes in pairs]
    )
    if health:
        notifications.append(_health(health, public_url))
    return notifications


def _of_pair(passes: list[News], public_url: str | None) -> Notification:
    """Tell the most urgent pass in full, and any others in a line each."""
    first, ids = passes[0], _ids(passes)
    to_acknowledge = " ".join(str(news.alert.alert_id) for news in passes if news.asks_for_acknowledgement)
    lines = [
        phrases.pair_text(first.alert, with_ids=True),
        *_link(public_url, f"/events/{first.event.event_id}"),  # early, where no service cuts it off
        *first.in_full(),
        *(f"Also: {news.as_another_pass()}" for news in passes[1:DIGEST_DETAILED_EVENTS]),
        "",
        f"Details: cdmwatch show {first.event.event_id}",
        *([f"Acknowledge: cdmwatch ack {to_acknowledge}"] if to_acknowledge else []),
        f"Message id: {', '.join(ids)}",
    ]
    more = f", and {phrases.counted(len(passes) - 1, 'other')} of its passes" if passes[1:] else ""
    title = f"{first.headline}: {phrases.pair_text(first.alert)}, {first.time_left}{more}"
    return _notification(title, lines, first.severity, ids)


def _digest(pairs: list[list[News]], public_url: str | None) -> Notification:
    lines = _link(public_url, "/")
    for first, *others in pairs[:DIGEST_DETAILED_EVENTS]:
        lines += [
            f"{first.headline}: {phrases.pair_text(first.alert, with_ids=True)}",
            *_link(public_url, f"/events/{first.event.event_id}"),
            *first.in_brief(),
            f"Event {first.event.event_id}; {', '.join(first.message_ids)}",
            *(f"Also: {news.as_another_pass()}" for news in others),
            "",
        ]
    lines += [
        f"{passes[0].headline}: {phrases.pair_text(passes[0].alert)}; {', '.join(_ids(passes))}"
        for passes in pairs[DIGEST_DETAILED_EVENTS:DIGEST_LISTED_EVENTS]
    ]
    if len(pairs) > DIGEST_LISTED_EVENTS:
        lines.append(f"And {len(pairs) - DIGEST_LISTED_EVENTS:,} more: see cdmwatch alerts.")
    every = [news for passes in pairs for news in passes]
    ids = _ids(every)
    lines += ["Worklist: cdmwatch events", "Acknowledge events by their last ids: cdmwatch ack alert-N ..."]
    lines += [f"Message id: digest-{hashlib.sha256(repr(ids).encode()).hexdigest()[:10]}"]
    counts = Counter(news.headline for news in every)
    title = f"{len(every):,} conjunctions: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return _notification(title, lines, every[0].severity, ids)


def _health(messages: Sequence[Message], public_url: str | None) -> Notification:
    is_alarm, ids = any(message.kind == "alarm" for message in messages), [message.message_id for message in messages]
    lines = [phrases.one_line(message.text) for message in messages]
    lines += [*_link(public_url, "/health"), "", "Details: cdmwatch status", f"Message id: {', '.join(ids)}"]
    title = "HEALTH ALARM: cdmwatch needs attention" if is_alarm else "RECOVERED: a cdmwatch alarm has cleared"
    return _notification(title, lines, "failure" if is_alarm else "success", ids)


def _link(public_url: str | None, path: str) -> list[str]:
    return [_Link(public_url + path)] if public_url else []


def _notification(title: str, lines: list[str], severity: str, ids: list[str]) -> Notification:
    body = "\n".join(line if isinstance(line, _Link) else defuse(line) for line in lines)
    return Notification(defuse(title), body, severity, ids)


def _ids(passes: Sequence[News]) -> list[str]:
    return [message_id for news in passes for message_id in news.message_ids]
