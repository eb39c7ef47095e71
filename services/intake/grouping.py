"""Adds CDMs to their events. Callers hold `LOAD_LOCK`."""

from datetime import datetime, timedelta
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection

from cdmcore.cdm.columns import OBJECT_COLUMNS
from cdmcore.triage.grouping import chain_by_tca, object_pair
from cdmcore.triage.levels import LEVEL_NAMES
from db.cdms import cdms_of_events, insert_cdms, update_cdms
from db.events import (
    AT_ONCE,
    events_of_pairs,
    insert_events,
    kelvins_digests,
    new_event_ids,
    replace_series,
    update_events,
)

SUMMARISED_COLUMNS = ["event_id", "digest", "created_at", "tca", "simulated", *OBJECT_COLUMNS]


class Added(NamedTuple):
    cdms: pd.DataFrame  # the rows that were new, on the caller's index, with `cdm_id` and `event_id`
    event_count: int


def add_cdms(
    connection: Connection, cdms: pd.DataFrame, tolerance_s: float, fleet_revision: int, now: datetime
) -> Added:
    """Store the CDMs that are new, opening, extending and merging events as their TCAs demand."""
    cdms = cdms.assign(pair=object_pair(cdms)).drop_duplicates(["pair", "digest"])
    known = _events_near(connection, cdms, tolerance_s)
    spans = pd.concat([known, cdms[["pair"]].assign(tca_earliest=cdms["tca"], tca_latest=cdms["tca"])])
    chain = chain_by_tca(spans.reset_index(drop=True), tolerance_s).to_numpy()
    known, cdms = known.assign(chain=chain[: len(known)]), cdms.assign(chain=chain[len(known) :])
    known = known[known["chain"].isin(cdms["chain"])]

    # Of events that a CDM has bridged, the highest survives, and of equals one that nobody has in hand.
    ranked = known.assign(urgency=known["announced_level"].map(LEVEL_NAMES.index), is_open=known["status"] == "open")
    by_urgency = ranked.sort_values(["urgency", "is_open", "event_id"], ascending=[False, False, True])
    event_of_chain = by_urgency.drop_duplicates("chain").set_index("chain")["event_id"].to_dict()
    new_chains = cdms.loc[~cdms["chain"].isin(list(event_of_chain)), "chain"].unique()
    new_ids = new_event_ids(connection, len(new_chains))
    event_of_chain.update(zip(new_chains, new_ids, strict=True))
    cdms = cdms.assign(event_id=cdms["chain"].map(event_of_chain))
    _merge_events(connection, known.assign(survivor=known["chain"].map(event_of_chain)).set_index("event_id"), now)

    stored = cdms_of_events(connection, known["event_id"].tolist(), SUMMARISED_COLUMNS)
    cdms = _not_among(cdms, stored)
    summary = summarise_events(pd.concat([stored, cdms[SUMMARISED_COLUMNS]], ignore_index=True))
    summary = summary[summary.index.isin(cdms["event_id"])]
    summary = summary.assign(updated_at=now, due_at=AT_ONCE, newest_cdm_at=summary["newest_cdm_at"].clip(upper=now))
    new = summary[summary.index.isin(new_ids)]
    pair = object_pair(new)
    event_key = pair + "|" + new["tca_earliest"].dt.strftime("%Y-%m-%dT%H:%M:%S.%f")
    insert_events(
        connection,
        new.assign(
            pair=pair, event_key=event_key, fleet_revision=fleet_revision, archived=new["tca"] <= now
        ).reset_index(),
    )
    # An event with CDMs that were computed under different fleets is computed again.
    is_in_step = (known["fleet_revision"] == fleet_revision).groupby(known["chain"].map(event_of_chain)).all()
    grown = summary.drop(new.index)
    update_events(connection, grown.assign(fleet_revision=pd.Series(fleet_revision, grown.index).where(is_in_step)))
    return Added(insert_cdms(connection, cdms.drop(columns=["pair", "chain"]), now), len(new))


def add_kelvins_rows(connection: Connection, source: str, rows: pd.DataFrame, now: datetime) -> Added:
    """Store the rows that are new. Files number their events alike, so an id alone never identifies one."""
    by_id = rows.groupby("event_id", sort=False)
    in_file = pd.DataFrame({"cdm_count": by_id.size(), "digest": by_id["digest"].sum()})
    stored = kelvins_digests(connection, in_file.index.tolist())
    matched = _same_kelvins_events(rows, in_file["cdm_count"], stored)
    new = in_file.drop(matched.index)
    new = new.assign(event_id=new_event_ids(connection, len(new)))
    insert_events(
        connection,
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
    update_events(connection, grown[grown.index.isin(rows["event_id"])].assign(updated_at=now, due_at=AT_ONCE))
    return Added(insert_cdms(connection, rows, now), len(new))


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
            simulated=("simulated", "all"),
        )
    )


def _events_near(connection: Connection, cdms: pd.DataFrame, tolerance_s: float) -> pd.DataFrame:
    reach = timedelta(seconds=tolerance_s)
    earliest, latest = cdms["tca"].min().to_pydatetime() - reach, cdms["tca"].max().to_pydatetime() + reach
    return events_of_pairs(connection, cdms["pair"].unique().tolist(), earliest, latest)


def _merge_events(connection: Connection, known: pd.DataFrame, now: datetime) -> None:
    """Move the CDMs and any watch of bridged events to their survivor. Alerts, forecasts and logs stay put."""
    bridged = known[known["survivor"] != known.index]
    if bridged.empty:
        return
    merged = bridged["survivor"]
    closing = {"pair": None, "cdm_count": 0, "due_at": None, "closed_at": now, "awaits_forecast": False}
    update_events(connection, pd.DataFrame({"merged_into": merged}).assign(**closing))
    update_events(connection, pd.DataFrame({"inherited_watch": True}, merged[bridged["watching"]].unique()))
    replace_series(connection, merged.index.tolist(), pd.DataFrame())
    moved = cdms_of_events(connection, merged.index.tolist(), ["cdm_id", "event_id"]).set_index("cdm_id")
    update_cdms(connection, moved.assign(event_id=moved["event_id"].map(merged)))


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
