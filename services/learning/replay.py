"""Runs an archive, or the stored history, through the live rules. It writes to no live table and notifies nobody."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Engine

from cdmcore.ensemble.model import Ensemble, shipped_ensemble
from cdmcore.errors import InputError
from cdmcore.fleet import Fleet, Policy
from cdmcore.formats.results import Refusal
from cdmcore.scoring.outlook_scores import OutlookScore, past_outlooks, score_outlooks
from cdmcore.scoring.replay import Replayed, Run, replay_events
from cdmcore.scoring.scorecard import Scorecard, ended_high, lead_hours, score
from db.cdms import cdms_of_events
from db.events import all_events
from db.schema import open_engine
from services.fleet import fleet_to_learn_by
from services.home import has_database, open_home
from services.intake.ingest import ingest_files
from services.learning.models import live_ensemble
from services.settings import Settings

EVENTS_PER_BATCH = 1500
NAMING_COLUMNS = ("event_id", "source", "source_event_id", "satellite_id", "other_id", "tca")

Progress = Callable[[range], Iterable[int]]


@dataclass
class Replay:
    model_version: str
    cdm_count: int = 0
    simulated_events: int = 0
    events_still_to_come: int = 0
    events_trained_on: int = 0
    satellite_weeks: float | None = None
    notes: Counter[str] = field(default_factory=Counter)  # why the ensemble did not vote, and on how many events
    scorecards: dict[str, Scorecard] = field(default_factory=dict)
    outlook: OutlookScore | None = None
    events: list[dict[str, Any]] = field(default_factory=list)


def replay_files(
    settings: Settings, files: Iterable[Path], now: datetime, progress: Progress = iter
) -> tuple[Replay, list[Refusal]]:
    """Load the files into a throwaway database, so that they form the very events that `ingest` would give."""
    ensemble = shipped_ensemble()
    if has_database(settings):
        with open_home(settings).engine.connect() as connection:
            ensemble = live_ensemble(connection)
    with TemporaryDirectory(prefix="cdmwatch-replay-") as folder:
        scratch = open_engine(None, Path(folder) / "replay.db")
        try:
            load = ingest_files(scratch, settings, files, now)
            return _replay(scratch, settings, ensemble, now, progress), load.refusals
        finally:
            scratch.dispose()


def replay_database(settings: Settings, now: datetime, progress: Progress = iter) -> Replay:
    if not has_database(settings):
        raise InputError(f"{settings.home} has no database yet: name the files or folders to replay")
    engine = open_home(settings).engine
    with engine.connect() as connection:
        ensemble = live_ensemble(connection)
        fleet = fleet_to_learn_by(connection, settings)
    return _replay(engine, fleet, ensemble, now, progress)


def _replay(engine: Engine, fleet: Fleet, ensemble: Ensemble, now: datetime, progress: Progress) -> Replay:
    with engine.connect() as connection:
        stored = all_events(connection, [*NAMING_COLUMNS, "simulated", "archived", "manoeuvred"])
    events = stored[~(stored["tca"] > now)]
    replay = Replay(ensemble.version, events_still_to_come=len(stored) - len(events))
    replay.simulated_events = int(events["simulated"].sum())

    courses: list[Replayed] = []
    first_created, outlooks = [], []
    for start in progress(range(0, len(events), EVENTS_PER_BATCH)):
        for policy, batch in fleet.by_policy(events.iloc[start : start + EVENTS_PER_BATCH]):
            with engine.connect() as connection:
                cdms = _cdms_as_they_arrived(connection, batch)
            first_created.append(cdms["created_at"].min())
            courses += _replay_batch(replay, batch, cdms, policy, ensemble)
            left_alone = batch[~batch["manoeuvred"]]  # a manoeuvre changes the ending
            past = past_outlooks(cdms[cdms["event_id"].isin(left_alone["event_id"])], policy)
            outlooks.append(past.merge(left_alone[["event_id", "other_id"]]))

    replay.outlook = score_outlooks(pd.concat(outlooks)) if outlooks else None
    if len(events) and events["tca"].notna().all():
        weeks = (events["tca"].max() - min(first_created)) / timedelta(weeks=1)
        replay.satellite_weeks = round(max(weeks, 0) * events["satellite_id"].nunique(), 2)
    outcomes = [event["ended_high"] for event in replay.events]
    replay.scorecards = {
        "cdmwatch": score([course.both_stages for course in courses], outcomes, replay.satellite_weeks),
        "latest_risk": score([course.latest_risk for course in courses], outcomes, replay.satellite_weeks),
    }
    replay.events.sort(key=lambda event: event["event_id"])
    return replay


def _cdms_as_they_arrived(connection: Connection, events: pd.DataFrame) -> pd.DataFrame:
    """Time each CDM by its receipt if its event was live, and else by its creation, the best guess there is."""
    cdms = cdms_of_events(connection, events["event_id"].tolist())
    was_live = cdms["event_id"].isin(events.loc[~events["archived"], "event_id"])
    arrived_at = cdms["received_at"].where(was_live, cdms["created_at"])
    days = cdms["time_to_tca_days"] - ((arrived_at - cdms["created_at"]) / timedelta(days=1)).fillna(0)
    # CDMs that came together stay together, though their TCAs differ by seconds.
    days = days.groupby([cdms["event_id"], arrived_at]).transform("max").fillna(days)
    return cdms.assign(arrived_days=days)


def _replay_batch(
    replay: Replay, events: pd.DataFrame, cdms: pd.DataFrame, policy: Policy, ensemble: Ensemble
) -> list[Replayed]:
    courses, forecasts = replay_events(cdms, policy, ensemble)
    replay.cdm_count += len(cdms)
    if len(forecasts):
        replay.events_trained_on += int(ensemble.has_seen(forecasts).sum())
        replay.notes.update(forecasts["note"].dropna())
    names = events[list(NAMING_COLUMNS)]
    records = names.astype(object).where(names.notna(), None).to_dict("records")
    for record, manoeuvred in zip(records, events["manoeuvred"], strict=True):
        course = courses[record["event_id"]]
        outcome = {
            "final_risk": None if pd.isna(course.final_risk) else course.final_risk,
            "ended_high": None if manoeuvred else ended_high(course, policy),  # a manoeuvre changes the ending
        }
        replay.events.append(record | outcome | _told(course.both_stages) | {"latest_risk": _told(course.latest_risk)})
    return [courses[record["event_id"]] for record in records]


def _told(run: Run) -> dict[str, Any]:
    hours = lead_hours(run)
    return {
        "cutoff_level": None if run.cutoff_level is None else str(run.cutoff_level),
        "lead_hours": hours and round(hours, 2),
        "alerts": [
            {"hours_to_tca": round(24 * days, 2), "level": str(alert.level), "reason": str(alert.reason)}
            for days, alert in run.alerts
        ],
    }
