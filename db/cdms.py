"""Reads stored CDMs in batches."""

from collections.abc import Iterable

import pandas as pd
from sqlalchemy import Connection, select

from cdmcore.events.features import LATEST_CDM_FEATURES
from db.dialect import among
from db.frames import read_frame
from db.tables import acknowledgements, alerts, cdm_texts, cdms, events

# What the timeline, the features and the rules read.
ASSESSED_COLUMNS = (
    *(
        "cdm_id",
        "event_id",
        "digest",
        "series",
        "created_at",
        "received_at",
        "satellite_id",
        "other_id",
        "listed_second",
    ),
    *("pc_reported", "needs_review", "other_type", *LATEST_CDM_FEATURES),
)
MANOEUVRED_EVENT_IDS = select(alerts.c.event_id).join(acknowledgements).where(acknowledgements.c.manoeuvred)


def cdms_of_events(
    connection: Connection, event_ids: Iterable[int], columns: Iterable[str] = ASSESSED_COLUMNS
) -> pd.DataFrame:
    query = select(*(cdms.c[name] for name in columns)).where(among(connection, cdms.c.event_id, event_ids))
    return read_frame(connection, query)


def texts_of_events(connection: Connection, event_ids: Iterable[int]) -> pd.DataFrame:
    query = select(cdm_texts).join(cdms).where(among(connection, cdms.c.event_id, event_ids))
    return read_frame(connection, query)


def finished_event_ids(connection: Connection, simulated: bool) -> list[int]:
    """List the events that ran their course, which one with a manoeuvre did not."""
    query = select(events.c.event_id).where(
        events.c.closed_at.is_not(None) | events.c.archived,
        events.c.simulated == simulated,
        events.c.event_id.not_in(MANOEUVRED_EVENT_IDS),
    )
    return sorted(connection.scalars(query))
