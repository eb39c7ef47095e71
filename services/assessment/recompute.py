"""Computes events' CDMs again from their texts, after the fleet's settings or cdmwatch itself have changed."""

import pandas as pd
from sqlalchemy import Connection

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.fleet import Fleet
from cdmcore.formats.files import read_bytes
from cdmcore.formats.results import Message
from cdmcore.triage.grouping import object_pair
from db.cdms import cdms_of_events, texts_of_events, update_cdms
from db.events import update_events
from services.intake.describing import describe_for_fleet
from services.intake.grouping import SUMMARISED_COLUMNS, summarise_events


def compute_again(connection: Connection, event_ids: list[int], fleet: Fleet) -> pd.DataFrame:
    """Rewrite the CDMs' columns, and give each event's objects as they are now named."""
    stored = texts_of_events(connection, event_ids).set_index("cdm_id")
    records = {
        cdm_id: item.cdm
        for cdm_id, source, text in stored[["source", "text"]].itertuples()
        for item in read_bytes(source, text.encode())
        if isinstance(item, Message)
    }
    stored = stored.loc[list(records)]
    received_at = stored["received_at"].reset_index(drop=True)
    described = describe_for_fleet(list(records.values()), fleet, received_at).set_axis(stored.index)
    update_cdms(connection, described.assign(digest=_unique_digests(described["digest"], stored)))

    summary = summarise_events(cdms_of_events(connection, event_ids, SUMMARISED_COLUMNS))
    update_events(connection, summary[list(OBJECT_COLUMNS)].assign(pair=object_pair(summary)))
    return summary[list(OBJECT_COLUMNS)]


def _unique_digests(digests: pd.Series, stored: pd.DataFrame) -> pd.Series:
    """A newer reader can find more in a text, which changes its digest. One that is then a twin keeps its old one."""
    new = pd.MultiIndex.from_arrays([stored["event_id"], digests])
    is_taken = new.duplicated() | new.isin(pd.MultiIndex.from_frame(stored[["event_id", "digest"]]))
    return digests.mask(is_taken, stored["digest"])
