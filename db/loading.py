"""Adds CDMs to their events. Callers hold LOAD_LOCK, so ids and event membership can't race."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection, select

from cdmcore.columns import OBJECT_COLUMNS
from cdmcore.events.grouping import chain_by_tca, object_pair
from cdmcore.triage.levels import LEVEL_NAMES
from db import tables
from db.cdms import cdms_of_events
from db.dialect import among
from db.frames import insert_frame, next_ids, read_frame, update_frame

LOAD_LOCK = "load"
AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)  # due whatever time an assessment is run for
SUMMARISED_COLUMNS = ["event_id", "digest", "created_at", "tca", "simulated", *OBJECT_COLUMNS]

events = tables.events


class Added(NamedTuple):
    cdms: pd.DataFrame  # the rows that were new, on the caller's index, with `cdm_id` and `event_id`
    event_count: int


def add_cdms(connection: Connection, cdms: pd.DataFrame, tolerance_s: float, now: datetime) -> Added:
    """Store the CDMs that are new, opening, extending and merging events as their TCAs demand."""
    cdms = cdms.assign(pair=object_pair(cdms)).drop_duplicates(["pair", "digest"])
    known = _events_near(connection, cdms, tolerance_s)
    spans = pd.concat([known, cdms[["pair"]].assign(tca_earliest=cdms["tca"], tca_latest=cdms["tca"])])
    chain = chain_by_tca(spans.reset_index(drop=True), tolerance_s).to_numpy()
    known, cdms = known.assign(chain=chain[: len(known)]), cdms.assign(chain=chain[len(known) :])
    known = known[known["chain"].isin(cdms["chain"])]

    # Of events that a CDM has bridged, the one that has said the most to the engineer lives on.
    urgency = known["announced_level"].map(LEVEL_NAMES.index)
    by_seniority = known.assign(urgency=urgency).sort_values(["urgency", "event_id"], ascending=[False, True])
    event_of_chain = by_seniority.drop_duplicates("chain").set_index("chain")["event_id"].to_dict()
    new_chains = cdms.loc[~cdms["chain"].isin(list(event_of_chain)), "chain"].unique()
    new_ids = next_ids(connection, events.c.event_id, len(new_chains))
    event_of_chain.update(zip(new_chains, new_ids, strict=True))
    cdms = cdms.assign(event_id=cdms["chain"].map(event_of_chain))
    _merge_events(connection, known.set_index("event_id")["chain"].map(event_of_chain), now)

    stored = cdms_of_events(connection, known["event_id"].tolist(), SUMMARISED_COLUMNS)
    cdms = _not_among(cdms, stored)
    summary = summarise_events(pd.concat([stored, cdms[SUMMARISED_COLUMNS]], ignore_index=True))
    summary = summary[summary.index.isin(cdms["event_id"])]
    summary = summary.assign(updated_at=now, due_at=AT_ONCE, newest_cdm_at=summary["newest_cdm_at"].clip(upper=now))
    new = summary[summary.index.isin(new_ids)]
    pair = object_pair(new)
    event_key = pair + "|" + new["tca_earliest"].dt.strftime("%Y-%m-%dT%H:%M:%S.%f")
    insert_frame(
        connection, events, new.assign(pair=pair, event_key=event_key, archived=new["tca"] <= now).reset_index()
    )
    update_frame(connection, events, summary.drop(new.index))
    return Added(_insert_cdms(connection, cdms.drop(columns=["pair", "chain"]), now), len(new))


def add_kelvins_rows(connection: Connection, source: str, rows: pd.DataFrame, now: datetime) -> Added:
    """Store the rows that are new. Files number their events alike, so an id alone never identifies one."""
    by_id = rows.groupby("event_id", sort=False)
    in_file = pd.DataFrame({"cdm_count": by_id.size(), "digest": by_id["digest"].sum()})
    stored = read_frame(
        connection,
        select(events.c.event_id, events.c.source_event_id, events.c.cdm_count, tables.cdms.c.digest)
        .join(tables.cdms)
        .where(among(connection, events.c.source_event_id, in_file.index.tolist())),
    )
    matched = _same_kelvins_events(rows, in_file["cdm_count"], stored)
    new = in_file.drop(matched.index)
    new = new.assign(event_id=next_ids(connection, events.c.event_id, len(new)))
    insert_frame(
        connection,
        events,
        new.drop(columns="digest").assign(
            event_key="kelvins|" + new.index + "|" + new["digest"].astype(str),
            source=source,
            source_event_id=new.index,
            simulated=by_id["simulated"].any().reindex(new.index),
            archived=True,
            updated_at=now,
            due_at=AT_ONCE,
        ),
    )
    rows = _not_among(rows.assign(event_id=rows["event_id"].map(pd.concat([matched, new["event_id"]]))), stored)
    grown = in_file.loc[matched.index, ["cdm_count"]].set_index(matched.to_numpy())
    update_frame(connection, events, grown[grown.index.isin(rows["event_id"])].assign(updated_at=now, due_at=AT_ONCE))
    return Added(_insert_cdms(connection, rows, now), len(new))


def summarise_events(cdms: pd.DataFrame) -> pd.DataFrame:
    """Derive what `events` repeats from its CDMs: objects as the first has them, TCA as the newest has it."""
    ordered = cdms.sort_values(["created_at", "digest"])
    first = ordered.drop_duplicates("event_id").set_index("event_id")[list(OBJECT_COLUMNS)]
    return first.join(
        ordered.groupby("event_id").agg(
            tca=("tca", "last"),
            tca_earliest=("tca", "min"),
            tca_latest=("tca", "max"),
            newest_cdm_at=("created_at", "max"),
            cdm_count=("digest", "size"),
            simulated=("simulated", "any"),
        )
    )


def _events_near(connection: Connection, cdms: pd.DataFrame, tolerance_s: float) -> pd.DataFrame:
    reach = timedelta(seconds=tolerance_s)
    columns = events.c["event_id", "pair", "tca_earliest", "tca_latest", "announced_level"]
    query = select(*columns).where(
        among(connection, events.c.pair, cdms["pair"].unique().tolist()),
        events.c.tca_latest >= cdms["tca"].min().to_pydatetime() - reach,
        events.c.tca_earliest <= cdms["tca"].max().to_pydatetime() + reach,
    )
    return read_frame(connection, query)


def _merge_events(connection: Connection, survivor_of: pd.Series, now: datetime) -> None:
    """Move the CDMs of bridged events to the survivor. Their alerts and forecasts stay where they were."""
    merged = survivor_of[survivor_of != survivor_of.index]
    if merged.empty:
        return
    closing = pd.DataFrame({"merged_into": merged}).assign(pair=None, cdm_count=0, due_at=None, closed_at=now)
    update_frame(connection, events, closing)
    moved = cdms_of_events(connection, merged.index.tolist(), ["cdm_id", "event_id"]).set_index("cdm_id")
    update_frame(connection, tables.cdms, moved.assign(event_id=moved["event_id"].map(merged)))


def _same_kelvins_events(rows: pd.DataFrame, row_counts: pd.Series, stored: pd.DataFrame) -> pd.Series:
    """Match a file's event to a stored one when either holds all the rows of the other."""
    shared = stored[stored["digest"].isin(rows["digest"])]
    overlap = shared.groupby(["source_event_id", "event_id", "cdm_count"], as_index=False).size()
    whole = (overlap["size"] == overlap["cdm_count"]) | (overlap["size"] == overlap["source_event_id"].map(row_counts))
    best = overlap[whole].sort_values("size", ascending=False, kind="stable").drop_duplicates("source_event_id")
    return best.set_index("source_event_id")["event_id"]


def _not_among(cdms: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    if stored.empty:
        return cdms
    key = ["event_id", "digest"]
    return cdms[~pd.MultiIndex.from_frame(cdms[key]).isin(pd.MultiIndex.from_frame(stored[key]))]


def _insert_cdms(connection: Connection, cdms: pd.DataFrame, now: datetime) -> pd.DataFrame:
    cdms = cdms.assign(cdm_id=next_ids(connection, tables.cdms.c.cdm_id, len(cdms)), received_at=now)
    insert_frame(connection, tables.cdms, cdms)
    return cdms
