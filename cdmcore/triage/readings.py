"""Turns a batch of CDMs into what the alert rules read."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from cdmcore.fleet import Policy
from cdmcore.triage.levels import Level
from cdmcore.triage.rules import Reading
from cdmcore.triage.timeline import build_timeline


def readings_by_event(cdms: pd.DataFrame, policy: Policy) -> dict[Hashable, list[Reading]]:
    """Give each event's readings in order of creation."""
    timeline = build_timeline(cdms, policy)
    cdm_ids, levels = cdms["cdm_id"].to_numpy(), np.array(list(Level), object)
    risk = cdms["risk"].to_numpy(float)[timeline.lead_row]

    risk_before = np.roll(risk, 1)
    risk_before[timeline.event_starts] = np.nan
    first_of_update = np.maximum.accumulate(np.where(timeline.is_copy, 0, np.arange(len(risk))))

    readings = list(
        map(
            Reading,
            cdm_ids[timeline.row].tolist(),
            cdms["time_to_tca_days"].to_numpy(float)[timeline.row].tolist(),
            timeline.is_copy.tolist(),
            cdm_ids[timeline.lead_row].tolist(),
            levels[timeline.lead_level],
            risk.tolist(),
            risk_before[first_of_update].tolist(),
            levels[timeline.held_levels()],
        )
    )
    event_ids = cdms["event_id"].iloc[timeline.row[timeline.event_starts]].tolist()
    return {
        event_id: readings[start:end]
        for event_id, start, end in zip(event_ids, timeline.event_starts, timeline.event_ends, strict=True)
    }
