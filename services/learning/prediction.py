"""Forecasts the events of a Kelvins file, with no database."""

from pathlib import Path

import pandas as pd

from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import Ensemble, shipped_ensemble
from cdmcore.formats.files import read_kelvins
from cdmcore.formats.results import Refusal
from cdmcore.risk.kelvins import describe_table
from cdmcore.triage.levels import LEVEL_NAMES, Level
from services.settings import Settings


def predict_file(path: Path, settings: Settings, model_path: Path | None) -> tuple[pd.DataFrame, list[Refusal]]:
    """Forecast each event, in the file's order. One with no row by the cutoff is unknown, and so `review`."""
    table, refusals = read_kelvins(path)
    ensemble = Ensemble.from_bytes(model_path.read_bytes()) if model_path else shipped_ensemble()
    events = forecast(describe_table(table), settings.policy, ensemble).events
    if ensemble.trained_for(settings.policy):  # these tables have no geometry for an outlook
        high = events[events["stage_one"] >= Level.HIGH]
        events.loc[high.index, "probability"] = ensemble.chance_of_staying_high(high)
    events = events.reindex(pd.Index(table.cdms["event_id"].unique(), name="event_id"))
    return events[["probability", "predicted_risk"]].assign(
        level=events["level"].fillna(int(Level.REVIEW)).astype(int).map(LEVEL_NAMES.__getitem__),
        note=events["note"].mask(events["level"].isna(), "no row at or before the cutoff"),
    ).reset_index(), refusals
