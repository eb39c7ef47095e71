"""Assesses the events that are due. A batch's forecasts, votes, alerts and outbox share one transaction."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Engine

from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import Ensemble
from cdmcore.fleet import Policy
from cdmcore.triage.levels import Level
from cdmcore.triage.readings import readings_by_event
from cdmcore.triage.rules import Alert, Reading, State, advance, current_level, for_the_record
from cdmcore.triage.timeline import not_after_receipt
from db import outbox
from db.alerts import insert_alerts
from db.cdms import cdms_of_events
from db.dialect import writing
from db.events import claim_events, due_event_ids, update_events
from db.forecasts import store_forecasts
from db.state import write_state
from services.assessment.reminders import queue_reminders
from services.intake.fleet_changes import apply_fleet_changes
from services.learning.models import MODEL_FAULT, live_ensemble
from services.phrases import counted
from services.settings import Settings

logger = logging.getLogger(__name__)

EVENTS_PER_TRANSACTION = 4000


@dataclass
class Assessed:
    events: int = 0
    forecasts: int = 0
    votes: int = 0
    alerts: Counter[Level] = field(default_factory=Counter)
    alerts_queued: int = 0
    reminders: int = 0
    model_fault: str | None = None

    def __str__(self) -> str:
        levels = ", ".join(
            f"{count:,} {str(level) if level else 'all-clear'}"
            for level, count in sorted(self.alerts.items(), reverse=True)
        )
        made = f"{counted(self.forecasts, 'forecast')}, {counted(self.alerts.total(), 'alert')}"
        summary = f"Assessed {counted(self.events, 'event')}: {made}" + (f" ({levels})." if levels else ".")
        past = self.alerts.total() - self.alerts_queued
        return f"{summary} Alerts on past events, which notify nobody: {past:,}." if past else summary


def assess(
    engine: Engine,
    settings: Settings,
    now: datetime,
    as_of: bool = False,
    progress: Callable[[list[Sequence[int]]], Iterable[Sequence[int]]] = iter,
) -> Assessed:
    """Assess what is due, live events first. With `as_of`, CDMs created after `now` are not yet seen.

    On the real clock they are, because a provider's fast clock must not hold back an alert.
    """
    apply_fleet_changes(engine, settings, now)
    with engine.connect() as connection:
        due = [due_event_ids(connection, now, archived) for archived in (False, True)]
    size = EVENTS_PER_TRANSACTION
    assessed = Assessed()
    ensemble = cache(partial(_working_ensemble, engine, assessed))
    for event_ids in progress([ids[start : start + size] for ids in due for start in range(0, len(ids), size)]):
        with writing(engine) as connection:
            for policy, events in settings.by_policy(claim_events(connection, event_ids, now)):
                _assess_events(connection, events, policy, ensemble, now, as_of, assessed)
    with engine.begin() as connection:
        if assessed.model_fault or assessed.votes:  # only a vote shows that the model works again
            write_state(connection, MODEL_FAULT, assessed.model_fault)
        assessed.reminders = queue_reminders(connection, timedelta(hours=settings.alerts.reminder_hours), now)
    return assessed


def _working_ensemble(engine: Engine, assessed: Assessed) -> Ensemble | None:
    try:
        with engine.connect() as connection:
            return live_ensemble(connection)
    except Exception as error:
        logger.error("The model can't be loaded, so stage one runs alone: %s", error)
        assessed.model_fault = str(error)
        return None


def _assess_events(
    connection: Connection,
    events: pd.DataFrame,
    policy: Policy,
    ensemble: Callable[[], Ensemble | None],
    now: datetime,
    as_of: bool,
    assessed: Assessed,
) -> None:
    cdms = cdms_of_events(connection, events.index.tolist())
    cdms = cdms if as_of else not_after_receipt(cdms)
    unseen = (cdms["created_at"] > now) & as_of
    # An event that has already been told of a later CDM is not wound back.
    ahead = events["last_cdm_id"].isin(cdms.loc[unseen, "cdm_id"])
    events = events.assign(
        days_to_tca=((events["tca"] - now) / timedelta(days=1)).fillna(-math.inf),
        next_cdm_at=cdms[unseen].groupby("event_id")["created_at"].min(),
    )[~ahead & events.index.isin(cdms.loc[~unseen, "event_id"])]
    cdms = cdms[~unseen & cdms["event_id"].isin(events.index)]

    needs_forecast = events.index[(events["days_to_tca"] <= policy.cutoff_days) & events["cutoff_level"].isna()]
    new_forecasts = _forecast(connection, cdms[cdms["event_id"].isin(needs_forecast)], policy, ensemble, now, assessed)

    readings = readings_by_event(cdms, policy)
    changes, alerts = {}, []
    for event in events.itertuples():
        state, raised = _apply_rules(event, readings[event.Index], new_forecasts.get(event.Index), policy)
        changes[event.Index] = _changes(state, readings[event.Index], event.alert_count + len(raised))
        alerts += [_alert_row(event.Index, event.alert_count + n, alert, now) for n, alert in enumerate(raised, 1)]
        assessed.alerts.update(alert.level for alert in raised)
    assessed.events += len(events)

    archived = set(events.index[events["archived"]])
    stored = zip(insert_alerts(connection, alerts), alerts, strict=True)
    live = [outbox.Message(f"alert-{id_}", "alert", id_) for id_, alert in stored if alert["event_id"] not in archived]
    assessed.alerts_queued += outbox.queue(connection, live, now)
    update_events(connection, pd.DataFrame.from_dict(changes, "index").join(_times(events, policy, now)))


def _forecast(
    connection: Connection,
    cdms: pd.DataFrame,
    policy: Policy,
    ensemble: Callable[[], Ensemble | None],
    now: datetime,
    assessed: Assessed,
) -> dict[Hashable, Level]:
    if not (cdms["time_to_tca_days"] >= policy.cutoff_days).any():
        return {}
    model = ensemble()
    forecasts = forecast(cdms, policy, model)
    store_forecasts(connection, forecasts.events, forecasts.votes, policy, model.version if model else None, now)
    assessed.forecasts += len(forecasts.events)
    assessed.votes += len(forecasts.votes)
    assessed.model_fault = assessed.model_fault or forecasts.model_fault
    return {event_id: Level(level) for event_id, level in forecasts.events["level"].items()}


def _apply_rules(
    event: Any, readings: list[Reading], new_forecast: Level | None, policy: Policy
) -> tuple[State, list[Alert]]:
    had_forecast = pd.notna(event.cutoff_level)
    before = State(
        announced=Level.named(event.announced_level),
        last_cdm_id=int(event.last_cdm_id) if pd.notna(event.last_cdm_id) else None,
        forecast_announced=had_forecast,
        watching=event.watching,
        acknowledged_risk=event.acknowledged_risk if pd.notna(event.acknowledged_risk) else None,
    )
    cutoff_level = Level.named(event.cutoff_level) if had_forecast else new_forecast
    after, alerts = advance(before, readings, cutoff_level, event.days_to_tca, policy.cutoff_days)
    if pd.notna(event.closed_at) or (event.archived and event.days_to_tca <= 0):
        alerts = for_the_record(before, after, alerts, readings)
    return after, alerts


def _changes(state: State, readings: list[Reading], alert_count: int) -> dict[str, Any]:
    return {
        "level": str(current_level(state, readings)),
        "announced_level": str(state.announced),
        "last_cdm_id": state.last_cdm_id,
        "lead_cdm_id": readings[-1].lead_cdm_id,
        "previous_risk": readings[-1].previous_risk,
        "watching": state.watching,
        "acknowledged_risk": state.acknowledged_risk,
        "alert_count": alert_count,
    }


def _alert_row(event_id: int, sequence: int, alert: Alert, now: datetime) -> dict[str, Any]:
    return {
        "event_id": event_id,
        "sequence": sequence,
        "raised_at": now,
        "level": str(alert.level),
        "previous_level": str(alert.previous_level),
        "reason": str(alert.reason),
        "cdm_id": alert.reading.lead_cdm_id,
        "risk": None if math.isnan(alert.reading.risk) else alert.reading.risk,
        "previous_risk": None if math.isnan(alert.reading.previous_risk) else alert.reading.previous_risk,
    }


def _times(events: pd.DataFrame, policy: Policy, now: datetime) -> pd.DataFrame:
    """Close the events that are past, and make the others due at their cutoff or TCA, new CDM or not."""
    cutoff_at = events["tca"] - timedelta(days=policy.cutoff_days)
    milestone = cutoff_at.where(events["days_to_tca"] > policy.cutoff_days, events["tca"])
    closed_at = events["closed_at"].mask(events["closed_at"].isna() & (events["days_to_tca"] <= 0), now)
    due_at = pd.concat([milestone.where(closed_at.isna()), events["next_cdm_at"]], axis=1).min(axis=1)
    return pd.DataFrame({"closed_at": closed_at, "due_at": due_at})
