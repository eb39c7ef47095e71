"""Gives Prefect each alert as an event that automations can use, and words the run that raised it."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from prefect import get_run_logger
from prefect.events import emit_event

from cdmcore.triage.levels import Level, Reason
from db.published import mark_published, newest_published_id, unpublished_alert_ids
from db.views import AlertRow
from db.worklist import alerts_by_id
from flows.artifacts import publish_alerts
from services.home import Home, open_service_home
from services.phrases import counted, pair_text, pc_text

MOST_EVENTS_TAGGED = 10
OWN_RUN_PUBLISHES_WITHIN = timedelta(seconds=15)
TOO_OLD_TO_PUBLISH = timedelta(days=1)


def publish_alerts_once(alert_ids: Sequence[int], name_run: Callable[[str, list[str]], None]) -> str:
    """Name and tag the run after its alerts, emit those that no run has yet, and give the name."""
    engine = open_service_home().engine
    with engine.connect() as connection:
        alerts = sorted(alerts_by_id(connection, alert_ids).values(), key=_most_urgent_first)
        are_newest = max(alert_ids) >= newest_published_id(connection)
    event_ids = list(dict.fromkeys(alert.event_id for alert in alerts))
    more = f" and {counted(len(event_ids) - 1, 'more event')}" if len(event_ids) > 1 else ""
    headline = _title(alerts[0]) + more
    tags = ["alert", *dict.fromkeys(map(_kind, alerts)), *(f"event-{id_}" for id_ in event_ids[:MOST_EVENTS_TAGGED])]
    name_run(headline, tags)  # first, so that nothing is marked as published while the API is down
    if are_newest:
        publish_alerts(alerts, headline)
    with engine.begin() as connection:
        new_ids = mark_published(connection, alert_ids)
    for alert in sorted(alerts, key=lambda alert: alert.alert_id):
        get_run_logger().info("Alert %d. %s, Pc %s.", alert.alert_id, _title(alert), pc_text(alert.risk))
        if alert.alert_id in new_ids:
            _emit(alert)
    return headline


def stray_alert_ids(home: Home, now: datetime) -> list[int]:
    """List the alerts that were raised by a command, or while Prefect was down."""
    with home.engine.connect() as connection:
        return unpublished_alert_ids(connection, now - TOO_OLD_TO_PUBLISH, now - OWN_RUN_PUBLISHES_WITHIN)


def _emit(alert: AlertRow) -> None:
    emit_event(
        f"cdmwatch.alert.{_kind(alert)}",
        resource={
            "prefect.resource.id": f"cdmwatch.event.{alert.event_id}",
            "prefect.resource.name": pair_text(alert),
            "cdmwatch.satellite": alert.satellite_id or "",
            "cdmwatch.simulated": str(alert.simulated).lower(),
        },
        payload={
            "alert_id": alert.alert_id,
            "event_id": alert.event_id,
            "level": alert.level,
            "previous_level": alert.previous_level,
            "reason": alert.reason,
            "pc": None if alert.risk is None else 10**alert.risk,
            "tca": alert.tca and alert.tca.isoformat(),
            "raised_at": alert.raised_at.isoformat(),
            "satellite_id": alert.satellite_id,
            "other_id": alert.other_id,
            "simulated": alert.simulated,
        },
    )


def _kind(alert: AlertRow) -> str:
    """An automation that pages on a level must not fire for a muted pair, or for a burn that worked."""
    if alert.muted:
        return "muted"
    return alert.reason.replace("_", "-") if alert.reason in (Reason.ALL_CLEAR, Reason.MITIGATED) else alert.level


def _title(alert: AlertRow) -> str:
    mark = "[SIMULATED] " if alert.simulated else ""
    return f"{mark}{_kind(alert).upper()}: {pair_text(alert)} (event {alert.event_id})"


def _most_urgent_first(alert: AlertRow) -> tuple[bool, int, int]:
    return alert.muted, -Level.named(alert.level), -alert.alert_id
