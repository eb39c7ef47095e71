"""Stored CDMs, read and written in batches."""

from collections.abc import Iterable
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, select

from cdmcore.risk.outlook import GEOMETRY_COLUMNS
from cdmcore.triage.features import LATEST_CDM_FEATURES
from db.dialect import among
from db.frames import insert_frame, next_ids, read_frame, update_frame
from db.tables.intake import cdm_texts, cdms, kelvins_columns

# What the timeline, the features, the rules and the outlook read.
ASSESSED_COLUMNS = (
    *("cdm_id", "event_id", "digest", "series", "created_at", "received_at", "satellite_id", "simulated"),
    *("satellite_ephemeris", "other_ephemeris", "needs_review", "other_type", *LATEST_CDM_FEATURES, *GEOMETRY_COLUMNS),
)


def cdms_of_events(
    connection: Connection, event_ids: Iterable[int], columns: Iterable[str] = ASSESSED_COLUMNS
) -> pd.DataFrame:
    query = select(*(cdms.c[name] for name in columns)).where(among(connection, cdms.c.event_id, event_ids))
    return read_frame(connection, query)


def texts_of_events(connection: Connection, event_ids: Iterable[int]) -> pd.DataFrame:
    query = (
        select(cdm_texts, *cdms.c["event_id", "received_at", "digest"])
        .join(cdms)
        .where(among(connection, cdms.c.event_id, event_ids))
    )
    return read_frame(connection, query)


def insert_cdms(connection: Connection, rows: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """Store the rows and give them with their new ids. The caller holds `LOAD_LOCK`."""
    rows = rows.assign(cdm_id=next_ids(connection, cdms.c.cdm_id, len(rows)), received_at=now)
    insert_frame(connection, cdms, rows)
    return rows


def update_cdms(connection: Connection, by_cdm_id: pd.DataFrame) -> None:
    update_frame(connection, cdms, by_cdm_id)


def insert_texts(connection: Connection, texts: pd.DataFrame) -> None:
    insert_frame(connection, cdm_texts, texts)


def insert_kelvins_columns(connection: Connection, rows: pd.DataFrame) -> None:
    """Store ESA's further columns, for the rows that have any beside their `cdm_id`."""
    insert_frame(connection, kelvins_columns, rows.filter(kelvins_columns.c.keys()).dropna(thresh=2))
