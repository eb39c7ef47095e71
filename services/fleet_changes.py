"""Brings open events in line with changed satellite sizes, names, thresholds and cutoffs."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Engine, select, update

from cdmcore.columns import OBJECT_COLUMNS
from cdmcore.geometry.describe import describe
from cdmcore.reading.files import read_bytes
from cdmcore.reading.results import Message
from db.cdms import cdms_of_events, texts_of_events
from db.dialect import among, writing
from db.frames import update_frame
from db.loading import AT_ONCE, LOAD_LOCK, SUMMARISED_COLUMNS, summarise_events
from db.state import read_state, write_state
from db.tables import cdms, events
from services.settings import Settings

EVENTS_PER_BATCH = 500


def apply_fleet_changes(engine: Engine, settings: Settings, now: datetime) -> None:
    """If the fleet's settings differ from those last used, compute open events' CDMs again and make them due."""
    fleet: dict[str, Any] = settings.model_dump(include={"policy", "satellites"})
    with engine.connect() as connection:
        if read_state(connection, "fleet") == fleet:
            return
    with writing(engine, LOAD_LOCK) as connection:
        is_open = events.c.closed_at.is_(None) & events.c.pair.is_not(None)
        event_ids = connection.scalars(select(events.c.event_id).where(is_open).with_for_update(key_share=True)).all()
        for start in range(0, len(event_ids), EVENTS_PER_BATCH):
            _compute_again(connection, list(event_ids[start : start + EVENTS_PER_BATCH]), settings)
        changed = among(connection, events.c.event_id, event_ids)
        connection.execute(update(events).where(changed).values(due_at=AT_ONCE, updated_at=now))
        write_state(connection, "fleet", fleet)


def _compute_again(connection: Connection, event_ids: list[int], settings: Settings) -> None:
    messages = {
        stored.cdm_id: item.cdm
        for stored in texts_of_events(connection, event_ids).itertuples()
        for item in read_bytes(stored.source, stored.text.encode())
        if isinstance(item, Message)
    }
    described = describe(list(messages.values()), settings.satellites).set_axis(list(messages))
    update_frame(connection, cdms, described.drop(columns="digest"))
    summary = summarise_events(cdms_of_events(connection, event_ids, SUMMARISED_COLUMNS))
    update_frame(connection, events, summary[list(OBJECT_COLUMNS)])
