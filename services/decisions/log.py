"""Adds acknowledgements, decisions and notes to an event's log, and brings its status up to date."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, Engine

from cdmcore.errors import InputError
from cdmcore.triage.status import BURNS, Action, standing_burn
from db.decisions import LOG_LOCK, insert_acknowledgement, insert_decision, logs_of
from db.dialect import writing
from db.events import make_due
from db.views import EventSummary
from db.worklist import alerts_by_id, summaries_of, surviving_ids
from services.assessment.assess import triage_now
from services.assessment.inputs import rules_log
from services.decisions.text import LONGEST_NAME, LONGEST_NOTE, checked
from services.settings import Settings

LARGEST_BURN_MM_S = 1e6


@dataclass(frozen=True)
class Decision:
    """A decision, or a note."""

    action: Action
    made_by: str
    note: str | None = None
    burn_at: datetime | None = None
    dv_mm_s: float | None = None  # positive along the velocity
    ephemeris: str | None = None  # the name of the one that holds the burn, as the CDMs give it


def acknowledge(
    engine: Engine,
    settings: Settings,
    alert_ids: Sequence[int],
    by: str,
    now: datetime,
    note: str | None = None,
    manoeuvred: bool = False,
) -> dict[int, int]:
    """Acknowledge all of the alerts or none, and give each one's event."""
    who = {"acknowledged_by": checked("the name", by, LONGEST_NAME, required=True), "acknowledged_at": now}
    note = checked("the note", note, LONGEST_NOTE)
    with writing(engine, LOG_LOCK) as connection:
        alerts = alerts_by_id(connection, alert_ids)
        if unknown := set(alert_ids) - alerts.keys():
            raise InputError(f"there is no alert {min(unknown)}; cdmwatch alerts lists them")
        for alert_id in sorted(alerts):
            insert_acknowledgement(connection, alert_id=alert_id, note=note, manoeuvred=manoeuvred, **who)
        survivors = surviving_ids(connection, {alert.event_id for alert in alerts.values()})
        event_ids = sorted(set(survivors.values()))
        make_due(connection, event_ids, now)
    triage_now(engine, settings, event_ids, now)
    return {alert_id: survivors[alerts[alert_id].event_id] for alert_id in alert_ids}


def decide(engine: Engine, settings: Settings, event_id: int, decision: Decision, now: datetime) -> int:
    """Record a decision or a note, and give the id of the event, which is its survivor's if it was merged."""
    columns = asdict(decision) | {
        "made_by": checked("the name", decision.made_by, LONGEST_NAME, required=True),
        "note": checked("the note", decision.note, LONGEST_NOTE, required=decision.action == Action.NOTE),
        "ephemeris": checked("the ephemeris's name", decision.ephemeris, LONGEST_NAME),
    }
    with writing(engine, LOG_LOCK) as connection:
        if not (survivors := surviving_ids(connection, [event_id])):
            raise InputError(f"there is no event {event_id}; cdmwatch events --all lists them")
        (event,) = summaries_of(connection, list(survivors.values()))
        _refuse_if_impossible(connection, event, decision)
        insert_decision(connection, event_id=event.event_id, alert_id=event.alert_id, made_at=now, **columns)
        make_due(connection, [event.event_id], now)
    triage_now(engine, settings, [event.event_id], now)
    return event.event_id


def _refuse_if_impossible(connection: Connection, event: EventSummary, decision: Decision) -> None:
    if decision.action not in BURNS and (decision.burn_at or decision.dv_mm_s is not None or decision.ephemeris):
        raise InputError(f"a burn's time, size and ephemeris go with planned or flown, not with {decision.action}")
    if decision.dv_mm_s is not None and not math.fabs(decision.dv_mm_s) <= LARGEST_BURN_MM_S:
        raise InputError(f"a burn is at most {LARGEST_BURN_MM_S:,.0f} mm/s, not {decision.dv_mm_s:g}")
    if decision.burn_at and event.tca and decision.burn_at >= event.tca:
        raise InputError(
            f"a burn at {decision.burn_at:%Y-%m-%d %H:%M} UTC is not before TCA, {event.tca:%Y-%m-%d %H:%M}"
        )
    log = rules_log(logs_of(connection, [event.event_id])[event.event_id], {})
    if decision.action == Action.CANCELLED and not standing_burn(log):
        raise InputError(f"event {event.event_id} has no burn to cancel")
