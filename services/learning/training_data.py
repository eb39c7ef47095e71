"""Gathers the events to train or evaluate on, from a Kelvins file, the database, or both."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from cdmcore.ensemble.examples import encounter_keys, training_events
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.formats.files import read_kelvins
from cdmcore.formats.results import KelvinsTable
from cdmcore.risk.kelvins import describe_table
from cdmcore.triage.features import FEATURES
from db.cdms import cdms_of_events
from db.events import finished_event_ids

EVENTS_PER_BATCH = 10_000
# This keeps retraining under 2 GB on any history. So many real events hold about 800 anomalies; ESA's hold 23.
MOST_EVENTS = 300_000


@dataclass(frozen=True)
class TrainingData:
    events: pd.DataFrame
    source: str
    simulated: bool = False


def read_whole_table(path: Path) -> KelvinsTable:
    """Read a Kelvins file, and refuse it for any bad row: without its last row, an event has the wrong label."""
    table, refusals = read_kelvins(path)
    if refusals:
        others = f" and the {len(refusals) - 1:,} others like it" if len(refusals) > 1 else ""
        raise InputError(f"{refusals[0]}. A lost row can change an event's label, so mend or remove it{others}")
    return table


def data_from_file(path: Path, policy: Policy) -> TrainingData:
    events = training_events(describe_table(read_whole_table(path)), policy)
    return TrainingData(events.assign(label="Kelvins " + events.index.astype(str)), path.name)


def data_from_database(engine: Engine, policy: Policy, *, simulated: bool | None = None) -> TrainingData:
    """Give closed events, real or simulated but never both. Unless told which, real ones if there are any."""
    with engine.connect() as connection:
        ids = {kind: finished_event_ids(connection, simulated=kind) for kind in (False, True)}
        if simulated is None:
            simulated = bool(ids[True]) and not ids[False]
        newest = ids[simulated][-MOST_EVENTS:]
        # A batch at a time, so that memory grows with the events and not with their CDMs.
        starts = range(0, len(newest) or 1, EVENTS_PER_BATCH)
        batches = (cdms_of_events(connection, newest[start : start + EVENTS_PER_BATCH]) for start in starts)
        events = _best_described(pd.concat([training_events(cdms, policy) for cdms in batches]))
    source = f"the database's closed {'simulated ' * simulated}events"
    if len(newest) < len(ids[simulated]):
        source = f"the newest {len(newest):,} of {source}"
    return TrainingData(events.assign(label="event " + events.index.astype(str)), source, simulated)


def pooled(ours: TrainingData, theirs: TrainingData) -> TrainingData:
    """Join two sets of events. One that both hold is taken from the second."""
    only_ours = ours.events[~np.isin(encounter_keys(ours.events), encounter_keys(theirs.events))]
    events = pd.concat([only_ours, theirs.events], ignore_index=True)
    return TrainingData(events, f"{theirs.source} and {ours.source}", ours.simulated or theirs.simulated)


def _best_described(events: pd.DataFrame) -> pd.DataFrame:
    """Drop copies that know less than another of the same encounter, as an extract loaded beside its source does."""
    known = events[list(FEATURES)].notna().sum(axis=1)
    return events[known == known.groupby(encounter_keys(events)).transform("max")]
