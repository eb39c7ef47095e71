"""Reads from the database what the rules and the forecast take."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import pandas as pd
from sqlalchemy import Connection

from cdmcore.triage.alerts import Alert
from cdmcore.triage.dating import dated
from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.rules import BeforeSettingsChanged, Event
from cdmcore.triage.status import Action, Entry, Mute
from db.alerts import alerts_of_events
from db.cdms import cdms_of_events
from db.decisions import logs_of, mutes_in_force
from db.views import LogEntry


class Clock(NamedTuple):
    now: datetime
    is_given: bool = False  # as by `assess --at`, under which CDMs created after `now` are not yet seen


def seen_cdms(connection: Connection, events: pd.DataFrame, clock: Clock) -> tuple[pd.DataFrame, pd.Series]:
    """Give the dated CDMs of the events that can be assessed now, and when each event's next unseen CDM comes.

    On the real clock every CDM is seen, because a provider's fast clock must not hold back an alert.
    """
    cdms = dated(cdms_of_events(connection, events.index.tolist()), clock.now if clock.is_given else None)
    cdms = cdms[cdms["simulated"] <= cdms["event_id"].map(events["simulated"])]  # 0.1.0 let them share an event
    is_unseen = (cdms["created_at"] > clock.now) & clock.is_given
    unseen = cdms[is_unseen]
    # An event that has already been assessed on a later CDM is not wound back.
    is_ahead = cdms["event_id"].isin(events.index[events["last_cdm_id"].isin(unseen["cdm_id"])])
    return cdms[~is_unseen & ~is_ahead], unseen.groupby("event_id")["created_at"].min()


def days_to_tca(events: pd.DataFrame, now: datetime) -> pd.Series:
    """Kelvins events have no TCA, and count as long past."""
    return ((events["tca"] - now) / timedelta(days=1)).fillna(-math.inf)


@dataclass(frozen=True)
class Stored:
    """One event as the rules take it, with what else the service needs of it."""

    row: Any  # of `events`, with None for what is unknown
    event: Event
    last_alert_id: int | None
    last_alert_at: datetime | None


def stored_events(connection: Connection, events: pd.DataFrame, fleet_revision: int, now: datetime) -> list[Stored]:
    alerts = defaultdict(list)
    for alert in alerts_of_events(connection, events.index[events["alert_count"] > 0].tolist()):
        alerts[alert.event_id].append(alert)
    logs, mutes = logs_of(connection, events.index.tolist()), mutes_in_force(connection, now)
    events = events.assign(days_to_tca=days_to_tca(events, now))

    stored = []
    for row in events.astype(object).where(events.notna(), None).itertuples():
        # An alert raised after a TCA that is still to come was raised by a wrong clock, and warned nobody.
        told = [alert for alert in alerts[row.Index] if row.days_to_tca <= 0 or alert.raised_at < row.tca]
        mute = mutes.get(frozenset((row.satellite_id, row.other_id)))
        is_computed_again = row.level and row.fleet_revision != fleet_revision
        event = Event(
            days_to_tca=row.days_to_tca,
            alerts=[_alert(alert) for alert in told],
            alert_count=row.alert_count,
            log=rules_log(logs[row.Index], {alert.alert_id: alert.sequence for alert in alerts[row.Index]}),
            mute=Mute(mute.ends_at, mute.includes_critical) if mute and mute.ends_at else None,
            forecast=Level.named(row.forecast) if row.forecast else None,
            inherited_watch=row.inherited_watch,
            was_assessed=row.level is not None,
            was_inside_cutoff=row.inside_cutoff,
            had_burn=row.manoeuvred,
            reminded_risk=math.inf if row.reminded_risk is None else row.reminded_risk,
            before_settings_changed=(
                BeforeSettingsChanged(Level.named(row.level), int(row.seen_cdm_id)) if is_computed_again else None
            ),
        )
        stored.append(Stored(row, event, *((told[-1].alert_id, told[-1].raised_at) if told else (None, None))))
    return stored


def rules_log(log: Sequence[LogEntry], sequence_of_alert: dict[int, int]) -> list[Entry]:
    """An entry that came with a merged event answers none of the survivor's alerts."""
    return [
        Entry(Action(entry.action), entry.made_at, sequence_of_alert.get(entry.alert_id or 0, 0), entry.ephemeris)
        for entry in log
    ]


def _alert(row: Any) -> Alert:
    risk, previous_risk = (math.nan if value is None else value for value in (row.risk, row.previous_risk))
    levels = Level.named(row.level), Level.named(row.previous_level)
    return Alert(
        row.sequence, *levels, Reason(row.reason), row.cdm_id, risk, row.previous_cdm_id, previous_risk, row.muted
    )
