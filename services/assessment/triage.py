"""Takes a batch of locked events through the alert rules, and stores what they say in the caller's transaction."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from cdmcore.fleet import Policy
from cdmcore.triage import reminders
from cdmcore.triage.alerts import Alert, told_level
from cdmcore.triage.course import Reading
from cdmcore.triage.features import endings
from cdmcore.triage.levels import Level
from cdmcore.triage.readings import readings_by_event
from cdmcore.triage.reminders import Reminder
from cdmcore.triage.rules import Verdict, alert_of_past_event, assess_event
from cdmcore.triage.status import Status
from cdmcore.triage.timeline import build_timeline
from db import outbox
from db.alerts import insert_alerts
from db.events import AT_ONCE, replace_series, update_events
from services.assessment.inputs import Clock, Stored, seen_cdms, stored_events
from services.assessment.outcome import Assessed
from services.assessment.recompute import compute_again
from services.fleet import fleet_in_force


@dataclass(frozen=True)
class _Judged:
    stored: Stored
    policy: Policy
    cdms: Sequence[Reading]
    verdict: Verdict
    final_cdm_id: int
    is_archived: bool
    notifies: bool

    @property
    def has_cdm_by_cutoff(self) -> bool:
        return any(cdm.days_to_tca >= self.policy.cutoff_days for cdm in self.cdms)

    @property
    def alerts(self) -> Sequence[Alert]:
        told = self.stored.event.alerts
        return [*told, self.verdict.alert] if self.verdict.alert else told


def triage(connection: Connection, events: pd.DataFrame, clock: Clock, reminder_every: timedelta) -> Assessed:
    revision, fleet = fleet_in_force(connection)
    is_outdated = (events["fleet_revision"] != revision) & (events["tca"] > clock.now)
    if is_outdated.any():
        events.update(compute_again(connection, events.index[is_outdated].tolist(), fleet))
    events = events.assign(fleet_revision=events["fleet_revision"].where(is_outdated, revision))

    cdms, next_cdm_at = seen_cdms(connection, events, clock)
    judged: list[_Judged] = []
    for policy, group in fleet.by_policy(events[events.index.isin(cdms["event_id"])]):
        stored = stored_events(connection, group, revision, clock.now)
        judged += _judge(stored, cdms[cdms["event_id"].isin(group.index)], policy, clock)

    assessed = Assessed({item.stored.row.Index for item in judged})
    _store_alerts(connection, judged, clock, assessed)
    changes: dict[int, dict[str, Any]] = {}
    new_reminders = []
    for item in judged:
        row, reminder = item.stored.row, _reminder(item, reminder_every, clock.now)
        due_at = _next_due_at(item, reminder, next_cdm_at.get(row.Index))
        change = _reminded(item, reminder)
        changes[row.Index] = _standing(item, clock) | change | {"due_at": due_at}
        if change["reminder_id"] not in (None, row.reminder_id):
            new_reminders.append(outbox.Message(change["reminder_id"], "reminder", item.stored.last_alert_id))
    assessed.reminders = outbox.queue(connection, new_reminders, clock.now)
    update_events(connection, pd.DataFrame.from_dict(changes, "index").assign(fleet_revision=revision))
    replace_series(connection, list(changes), _series_rows(judged))
    return assessed


def _judge(events: Sequence[Stored], cdms: pd.DataFrame, policy: Policy, clock: Clock) -> Iterator[_Judged]:
    timeline = build_timeline(cdms, policy)
    readings, final_cdm_ids = readings_by_event(cdms, timeline, policy), endings(cdms, timeline)["cdm_id"].to_dict()
    for stored in events:
        row, event = stored.row, stored.event
        is_past = event.days_to_tca <= 0
        # Once TCA has passed, the time to decide is no longer worth telling.
        verdict = assess_event(
            readings[row.Index], replace(event, was_inside_cutoff=True) if is_past else event, policy
        )
        if is_history := is_past and bool(row.archived or row.closed_at):
            verdict = replace(verdict, alert=alert_of_past_event(verdict, event))
        # An event that a wrong clock took for past when it was loaded is live after all.
        is_archived = row.archived and (is_past or clock.is_given)
        notifies = not (is_history or is_archived)
        yield _Judged(stored, policy, readings[row.Index], verdict, final_cdm_ids[row.Index], is_archived, notifies)


def _store_alerts(connection: Connection, judged: Sequence[_Judged], clock: Clock, assessed: Assessed) -> None:
    raised = [(item, item.verdict.alert) for item in judged if item.verdict.alert]
    ids = insert_alerts(connection, [_alert_row(item.stored.row.Index, alert, clock.now) for item, alert in raised])
    for item, alert in raised:
        assessed.alerts[alert.level] += 1
        if item.notifies and alert.is_muted:
            assessed.muted += 1
        elif item.notifies:
            assessed.alert_ids.append(ids[item.stored.row.Index])
    outbox.queue(connection, [outbox.Message(f"alert-{id_}", "alert", id_) for id_ in assessed.alert_ids], clock.now)


def _alert_row(event_id: int, alert: Alert, now: datetime) -> dict[str, Any]:
    return {
        "event_id": event_id,
        "sequence": alert.sequence,
        "raised_at": now,
        "level": str(alert.level),
        "previous_level": str(alert.previous_level),
        "reason": str(alert.reason),
        "cdm_id": alert.cdm_id,
        "risk": _known(alert.risk),
        "previous_cdm_id": alert.previous_cdm_id,
        "previous_risk": _known(alert.previous_risk),
        "muted": alert.is_muted,
    }


def _standing(item: _Judged, clock: Clock) -> dict[str, Any]:
    """Give the event's columns that say how it stands."""
    row, event, verdict = item.stored.row, item.stored.event, item.verdict
    lead, is_inside_cutoff = verdict.course.leading.lead, event.days_to_tca <= item.policy.cutoff_days
    return {
        "level": str(verdict.level),
        "announced_level": str(told_level(item.alerts)),
        "alert_count": row.alert_count + bool(verdict.alert),
        "status": str(verdict.status),
        "manoeuvred": verdict.has_burn,
        "watching": verdict.is_watched,
        "lead_cdm_id": lead.cdm_id,
        "previous_risk": lead.previous_risk,
        "last_cdm_id": item.cdms[-1].cdm_id,
        "final_cdm_id": item.final_cdm_id,
        "seen_cdm_id": max(cdm.cdm_id for cdm in item.cdms),
        "decide_by": row.tca and item.policy.decide_by(row.tca),
        "inside_cutoff": is_inside_cutoff,
        "awaits_forecast": is_inside_cutoff and event.forecast is None and item.has_cdm_by_cutoff,
        "closed_at": (row.closed_at or clock.now) if event.days_to_tca <= 0 else None,
        "archived": item.is_archived,
        "assessed_at": clock.now,
        "as_of": clock.is_given,
        "fault": None,
    }


def _reminder(item: _Judged, every: timedelta, now: datetime) -> Reminder:
    stored, verdict = item.stored, item.verdict
    if not item.notifies or not item.alerts or stored.event.days_to_tca <= 0:
        return Reminder()
    if verdict.status == Status.OPEN and verdict.level == Level.CRITICAL:
        return reminders.of_open_critical(now if verdict.alert else stored.last_alert_at or now, every, now)
    once = reminders.once(
        verdict.level, verdict.status, stored.event.log, item.alerts, stored.row.tca, item.policy, now
    )
    # A new alert goes alone. A reminder that is due as well waits for one period.
    return Reminder(next_at=now + every) if verdict.alert and once.name else once


def _reminded(item: _Judged, reminder: Reminder) -> dict[str, Any]:
    """Give the event's columns that say which reminder applies, and what Pc the last one told."""
    row = item.stored.row
    reminder_id = reminder.name and f"reminder-{item.stored.last_alert_id}-{reminder.name}"
    if reminder_id and reminder_id != row.reminder_id:
        return {"reminder_id": reminder_id, "reminded_risk": item.verdict.course.leading.lead.risk}
    return {"reminder_id": reminder_id, "reminded_risk": None if item.verdict.alert else row.reminded_risk}


def _next_due_at(item: _Judged, reminder: Reminder, next_cdm_at: datetime | None) -> datetime | None:
    """An event is due again at the next time that matters to it, new CDM or not."""
    row, event, times = item.stored.row, item.stored.event, [next_cdm_at]
    if event.days_to_tca > 0 and item.verdict.alert and item.verdict.has_burn:
        return AT_ONCE  # its burn may have news as well, which is an alert of its own
    if event.days_to_tca > 0:
        days = item.policy.cutoff_days if event.days_to_tca > item.policy.cutoff_days else 0
        times += [row.tca - timedelta(days=days), reminder.next_at, event.mute and event.mute.until]
    return min(filter(None, times), default=None)


def _series_rows(judged: Sequence[_Judged]) -> pd.DataFrame:
    rows = [
        {
            "event_id": item.stored.row.Index,
            "series": name,
            "level": str(series.level),
            "lead_cdm_id": series.lead.cdm_id,
            "previous_cdm_id": series.lead.previous_cdm_id,
            "latest_cdm_id": series.latest.cdm_id,
            "heard_at": datetime.fromtimestamp(series.heard_s, UTC) if item.stored.row.tca else None,
            "candidate": series.latest.is_candidate,
            "counts": item.verdict.course.counts(series),
            "awaits_second_update": series.awaits_second_update,
        }
        for item in judged
        for name, series in item.verdict.course.series.items()
    ]
    return pd.DataFrame(rows)


def _known(risk: float) -> float | None:
    return None if math.isnan(risk) else risk
