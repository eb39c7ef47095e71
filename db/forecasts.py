"""Stores forecasts and their votes."""

import json
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection

from cdmcore.fleet import Policy
from cdmcore.triage.features import FEATURES
from cdmcore.triage.levels import LEVEL_NAMES
from db.frames import insert_frame
from db.tables import assessment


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
    inputs = forecasts[[*FEATURES, "other_type", "chance_high"]]
    features = inputs.to_json(orient="records", lines=True, double_precision=15)
    rows = forecasts[["risk", "probability", "predicted_risk", "note"]].assign(
        event_id=forecasts.index,
        made_at=now,
        level=forecasts["level"].map(LEVEL_NAMES.__getitem__),
        stage_one_level=forecasts["stage_one"].map(LEVEL_NAMES.__getitem__),
        model_version=pd.Series(model_version, forecasts.index).where(forecasts["note"].isna()),
        features=features.splitlines(),
        similar_events=forecasts["similar"].map(json.dumps, na_action="ignore"),
        **policy.model_dump(include={"critical_pc", "high_pc", "cutoff_days"}),
    )
    insert_frame(connection, assessment.forecasts, rows)
    insert_frame(connection, assessment.votes, member_votes)
