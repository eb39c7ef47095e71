"""Assesses the events that are due. Stage one's alerts are committed before the ensemble is touched."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache, partial

import pandas as pd
from sqlalchemy import Engine

from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import Ensemble
from cdmcore.triage.levels import LEVEL_NAMES
from db import due
from db.dialect import exclusively, writing
from db.events import read_events
from db.forecasts import store_forecasts
from db.outages import is_outage
from db.state import write_state
from services.assessment.inputs import Clock, days_to_tca, seen_cdms
from services.assessment.outcome import Assessed
from services.assessment.triage import triage
from services.fleet import adopt_fleet, fleet_in_force, has_fleet_to_adopt
from services.learning.models import MODEL_FAULT, live_ensemble
from services.settings import Settings

__all__ = ["Assessed", "assess", "forecast_due", "is_due", "is_forecast_due", "triage_due", "triage_now"]

logger = logging.getLogger(__name__)

EVENTS_PER_TRANSACTION = 2000
FORECAST_LOCKS = 8  # workers that can forecast side by side
RETRY_SET_ASIDE_AFTER = timedelta(minutes=5)
LONGEST_FAULT = 300

Progress = Callable[[list[Sequence[int]]], Iterable[Sequence[int]]]


def assess(
    engine: Engine, settings: Settings, now: datetime, as_of: bool = False, progress: Progress = iter
) -> Assessed:
    """Assess all that is due. With `as_of`, CDMs created after `now` are not yet seen."""
    return triage_due(engine, settings, now, as_of).include(forecast_due(engine, settings, now, as_of, progress))


def is_due(engine: Engine, settings: Settings, now: datetime) -> bool:
    """Say whether `triage_due` has work."""
    with engine.connect() as connection:
        return bool(due.due_for_triage(connection, now)) or has_fleet_to_adopt(connection, settings)


def is_forecast_due(engine: Engine, now: datetime) -> bool:
    with engine.connect() as connection:
        return bool(due.due_for_forecast(connection) or due.due_in_archive(connection, now))


def triage_due(engine: Engine, settings: Settings, now: datetime, as_of: bool = False) -> Assessed:
    """Take the live events that are due through stage one and the alert rules."""
    adopt_fleet(engine, settings, now)

    def work(event_ids: Sequence[int]) -> Assessed:
        with writing(engine) as connection:
            events = read_events(connection, event_ids, lock="skip")
            still_due = due.due_for_triage(connection, now, as_of, only=events.index.tolist())
            return triage(connection, events.loc[still_due], Clock(now, as_of), _reminder_every(settings))

    with engine.connect() as connection:
        event_ids = due.due_for_triage(connection, now, as_of)
    assessed = Assessed()
    for batch in _batches(event_ids):
        assessed.include(_setting_faults_aside(engine, work, batch, now))
    return assessed


def triage_now(engine: Engine, settings: Settings, event_ids: Sequence[int], now: datetime) -> Assessed:
    """Bring these events up to date with their logs and mutes. One last assessed as of a given time stays at it."""

    def work(event_ids: Sequence[int]) -> Assessed:
        assessed = Assessed()
        with writing(engine) as connection:
            events = read_events(connection, event_ids, lock="wait").dropna(subset="level")
            for time, group in events.groupby(events["assessed_at"].where(events["as_of"], now)):
                clock = Clock(time.to_pydatetime(), bool(group["as_of"].all()))
                assessed.include(triage(connection, group, clock, _reminder_every(settings)))
        return assessed

    return _setting_faults_aside(engine, work, event_ids, now) if event_ids else Assessed()


def forecast_due(
    engine: Engine, settings: Settings, now: datetime, as_of: bool = False, progress: Progress = iter
) -> Assessed:
    """Forecast the events that have reached their cutoff, which can add a watch; then assess archives."""
    assessed = Assessed()
    ensemble = cache(partial(_working_ensemble, engine, assessed))
    work = partial(_forecast, engine, settings, ensemble, Clock(now, as_of))
    with engine.connect() as connection:
        batches = _batches(due.due_for_forecast(connection)) + _batches(due.due_in_archive(connection, now))
    # A worker first passes over the batches that another is voting on, and then waits for them.
    passed_over: list[Sequence[int]] = []
    for wait, queue in ((False, progress(batches)), (True, passed_over)):
        for batch in queue:
            with exclusively(engine, f"forecast {batch[0] // EVENTS_PER_TRANSACTION % FORECAST_LOCKS}", wait) as alone:
                if alone:
                    assessed.include(_setting_faults_aside(engine, work, batch, now))
                else:
                    passed_over.append(batch)
    if assessed.model_fault or assessed.votes:  # only a vote shows that the model works again
        with engine.begin() as connection:
            write_state(connection, MODEL_FAULT, assessed.model_fault)
    return assessed


def _forecast(
    engine: Engine, settings: Settings, ensemble: Callable[[], Ensemble | None], clock: Clock, event_ids: Sequence[int]
) -> Assessed:
    """The ensemble votes outside any transaction, so however long it takes, it holds up no alert."""
    with engine.connect() as connection:
        event_ids = due.due_for_forecast(connection, event_ids) + due.due_in_archive(connection, clock.now, event_ids)
        events, fleet = read_events(connection, event_ids), fleet_in_force(connection).fleet
        events = events[events["forecast"].isna()]
        cdms = seen_cdms(connection, events, clock)[0]
    made = []
    for policy, group in fleet.by_policy(events):
        reached = group.index[days_to_tca(group, clock.now) <= policy.cutoff_days]
        known = cdms[cdms["event_id"].isin(reached) & (cdms["time_to_tca_days"] >= policy.cutoff_days)]
        if len(known):
            made.append((policy, forecast(known, policy, ensemble())))

    assessed = Assessed()
    with writing(engine) as connection:
        locked = read_events(connection, event_ids, lock="skip")
        for policy, forecasts in made:
            new = forecasts.events[forecasts.events.index.isin(locked.index[locked["forecast"].isna()])]
            votes, model = forecasts.votes[forecasts.votes["event_id"].isin(new.index)], ensemble()
            store_forecasts(connection, new, votes, policy, model.version if model else None, clock.now)
            locked.update(pd.DataFrame({"forecast": new["level"].map(LEVEL_NAMES.__getitem__)}))
            assessed.include(Assessed(forecasts=len(new), votes=len(votes), model_fault=forecasts.model_fault))
        return assessed.include(triage(connection, locked, clock, _reminder_every(settings)))


def _working_ensemble(engine: Engine, assessed: Assessed) -> Ensemble | None:
    try:
        with engine.connect() as connection:
            return live_ensemble(connection)
    except Exception as error:
        if is_outage(error):
            raise
        logger.error("The model can't be loaded, so stage one runs alone: %s", error)
        assessed.model_fault = str(error)
        return None


def _setting_faults_aside(
    engine: Engine, work: Callable[[Sequence[int]], Assessed], event_ids: Sequence[int], now: datetime
) -> Assessed:
    """Halve a batch that fails until the event at fault stands alone, so that it stops no other."""
    try:
        return work(event_ids)
    except Exception as error:
        if is_outage(error):
            raise
        if len(event_ids) == 1:
            logger.exception("Event %d could not be assessed, and is set aside.", event_ids[0])
        fault = f"{type(error).__name__}: {error}"[:LONGEST_FAULT]
    if middle := len(event_ids) // 2:
        first, second = (
            _setting_faults_aside(engine, work, half, now) for half in (event_ids[:middle], event_ids[middle:])
        )
        return first.include(second)
    with engine.begin() as connection:
        due.set_aside(connection, event_ids[0], fault, now + RETRY_SET_ASIDE_AFTER)
    return Assessed(set_aside={event_ids[0]: fault})


def _batches(event_ids: Sequence[int]) -> list[Sequence[int]]:
    size = EVENTS_PER_TRANSACTION
    return [event_ids[start : start + size] for start in range(0, len(event_ids), size)]


def _reminder_every(settings: Settings) -> timedelta:
    return timedelta(hours=settings.alerts.reminder_hours)
