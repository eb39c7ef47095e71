"""Brings open events in line with changed satellite sizes, names, thresholds and cutoffs."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Engine

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.formats.files import read_bytes
from cdmcore.formats.results import Message
from cdmcore.risk.describe import describe
from db.cdms import cdms_of_events, texts_of_events, update_cdms
from db.dialect import writing
from db.events import LOAD_LOCK, lock_open_events, make_due, update_events
from db.state import read_state, write_state
from services.intake.grouping import SUMMARISED_COLUMNS, summarise_events
from services.settings import Settings

EVENTS_PER_BATCH = 500


def apply_fleet_changes(engine: Engine, settings: Settings, now: datetime) -> None:
    """If the fleet's settings differ from those last used, compute open events' CDMs again and make them due."""
    fleet: dict[str, Any] = settings.model_dump(include={"policy", "satellites"})
    with engine.connect() as connection:
        if read_state(connection, "fleet") == fleet:
            return
    with writing(engine, LOAD_LOCK) as connection:
        event_ids = lock_open_events(connection)
        for start in range(0, len(event_ids), EVENTS_PER_BATCH):
            _compute_again(connection, event_ids[start : start + EVENTS_PER_BATCH], settings)
        make_due(connection, event_ids, now)
        write_state(connection, "fleet", fleet)


def _compute_again(connection: Connection, event_ids: list[int], settings: Settings) -> None:
    messages = {
        stored.cdm_id: item.cdm
        for stored in texts_of_events(connection, event_ids).itertuples()
        for item in read_bytes(stored.source, stored.text.encode())
        if isinstance(item, Message)
    }
    described = describe(list(messages.values()), settings.satellites).set_axis(list(messages))
    update_cdms(connection, described.drop(columns="digest"))
    summary = summarise_events(cdms_of_events(connection, event_ids, SUMMARISED_COLUMNS))
    update_events(connection, summary[list(OBJECT_COLUMNS)])
