"""Claims due events, and stores what their assessment found."""

import json
from collections.abc import Sequence
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, select

from cdmcore.events.features import FEATURES
from cdmcore.fleet import Policy
from cdmcore.triage.levels import LEVEL_NAMES
from db.dialect import among
from db.frames import insert_frame, read_frame
from db.tables import assessments, events, votes


def due_event_ids(connection: Connection, now: datetime, archived: bool) -> Sequence[int]:
    query = select(events.c.event_id).where(events.c.due_at <= now, events.c.archived == archived)
    return sorted(connection.scalars(query))


def claim_events(connection: Connection, event_ids: Sequence[int], now: datetime) -> pd.DataFrame:
    """Lock the events that are still due and that no other worker holds; add each one's stored forecast level."""
    due = select(events).where(among(connection, events.c.event_id, event_ids), events.c.due_at <= now)
    claimed = read_frame(connection, due.with_for_update(skip_locked=True, key_share=True)).set_index("event_id")
    # A statement of its own, so that it sees a forecast committed just before the locks were won.
    stored = select(assessments.c.event_id, assessments.c.level.label("cutoff_level")).where(
        among(connection, assessments.c.event_id, claimed.index.tolist())
    )
    return claimed.join(read_frame(connection, stored).set_index("event_id"))


def store_forecasts(
    connection: Connection,
    forecasts: pd.DataFrame,
    member_votes: pd.DataFrame,
    policy: Policy,
    model_version: str | None,
    now: datetime,
) -> None:
    if forecasts.empty:
        return
    features = forecasts[[*FEATURES, "other_type"]].to_json(orient="records", lines=True, double_precision=15)
    rows = forecasts[["risk", "probability", "predicted_risk", "note"]].assign(
        event_id=forecasts.index,
        made_at=now,
        level=forecasts["level"].map(LEVEL_NAMES.__getitem__),
        stage_one_level=forecasts["stage_one"].map(LEVEL_NAMES.__getitem__),
        model_version=pd.Series(model_version, forecasts.index).where(forecasts["probability"].notna()),
        features=features.splitlines(),
        similar_events=forecasts["similar"].map(json.dumps, na_action="ignore"),
        **policy.model_dump(),
    )
    insert_frame(connection, assessments, rows)
    insert_frame(connection, votes, member_votes)
