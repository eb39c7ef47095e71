"""Takes events through the forecast and the alert rules again, with each CDM unknown until it arrived.

Times are days before an event's TCA, as Kelvins events have no others, so a later time is a smaller number.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import Ensemble
from cdmcore.fleet import Policy
from cdmcore.triage.levels import Level
from cdmcore.triage.readings import readings_by_event
from cdmcore.triage.rules import Alert, Reading, State, advance


class Raised(NamedTuple):
    days_to_tca: float
    alert: Alert


@dataclass(frozen=True)
class Run:
    cutoff_level: Level | None
    alerts: list[Raised]


@dataclass(frozen=True)
class Replayed:
    """One event's course, with both stages and with the latest risk alone."""

    both_stages: Run
    latest_risk: Run
    last: Reading


class _Step(NamedTuple):
    days_to_tca: float
    known: int  # how many CDMs are in by then
    readings: Sequence[Reading]  # the first `known` are theirs


def replay_events(
    cdms: pd.DataFrame, policy: Policy, ensemble: Ensemble
) -> tuple[dict[Hashable, Replayed], pd.DataFrame]:
    """Give each event's course up to TCA, and the forecasts. `cdms` needs `arrived_days` beside its usual columns."""
    # A forecast is made at the cutoff or, failing that, when the first CDM created by the cutoff comes in.
    in_time = cdms[cdms["time_to_tca_days"] >= policy.cutoff_days]
    forecast_days = in_time.groupby("event_id")["arrived_days"].max().clip(upper=policy.cutoff_days)
    known = in_time[in_time["arrived_days"] >= in_time["event_id"].map(forecast_days)]
    forecasts = forecast(known, policy, ensemble).events if len(known) else pd.DataFrame(columns=["level", "stage_one"])
    levels = {event_id: tuple(map(Level, pair)) for event_id, *pair in forecasts[["level", "stage_one"]].itertuples()}
    due_days = forecast_days.to_dict()

    replayed = {}
    for event_id, steps in _steps(cdms, policy, due_days).items():
        options = levels.get(event_id, (None, None))
        runs = {level: _run(steps, level, due_days.get(event_id), policy) for level in set(options)}
        replayed[event_id] = Replayed(runs[options[0]], runs[options[1]], steps[-1].readings[-1])
    return replayed, forecasts


def _run(steps: Sequence[_Step], cutoff_level: Level | None, forecast_days: float | None, policy: Policy) -> Run:
    state, raised = State(), []
    for days, known, readings in steps:
        if days <= 0:
            break
        made = cutoff_level if forecast_days is not None and days <= forecast_days else None
        state, alerts = advance(state, readings[:known], made, days, policy.cutoff_days)
        raised += [Raised(days, alert) for alert in alerts]
    return Run(cutoff_level, raised)


def _steps(cdms: pd.DataFrame, policy: Policy, forecast_days: Mapping[Hashable, float]) -> dict[Hashable, list[_Step]]:
    """List the moments at which each event is assessed, with what the rules read at each."""
    arrived = dict(zip(cdms["cdm_id"].tolist(), cdms["arrived_days"].tolist(), strict=True))
    steps: dict[Hashable, list[_Step]] = {}
    gapped: list[tuple[Hashable, int]] = []
    members: list[tuple[int, int]] = []
    for event_id, readings in readings_by_event(cdms, policy).items():
        steps[event_id] = []
        arrivals = [arrived[reading.cdm_id] for reading in readings]
        for days, known, has_gap in _moments(arrivals, forecast_days.get(event_id)):
            if has_gap:
                members += [(len(gapped), reading.cdm_id) for reading in readings if arrived[reading.cdm_id] >= days]
                gapped.append((event_id, len(steps[event_id])))
            steps[event_id].append(_Step(days, known, readings))

    # While an older CDM is still on its way the readings differ, so each such moment is read as an event of its own.
    if gapped:
        partial = pd.DataFrame(members, columns=["event_id", "cdm_id"]).merge(cdms.drop(columns="event_id"))
        readings_then = readings_by_event(partial, policy)
        for number, (event_id, index) in enumerate(gapped):
            steps[event_id][index] = steps[event_id][index]._replace(readings=readings_then[number])
    return steps


def _moments(arrivals: Sequence[float], forecast_days: float | None) -> Iterator[tuple[float, int, bool]]:
    """Give each moment, the count of CDMs in by then, and whether one older than the newest of them is missing."""
    waiting = sorted((days, position) for position, days in enumerate(arrivals))
    reach = 0
    for days in sorted({*arrivals, arrivals[0] if forecast_days is None else forecast_days}, reverse=True):
        while waiting and waiting[-1][0] >= days:
            reach = max(reach, waiting.pop()[1] + 1)
        known = len(arrivals) - len(waiting)
        yield days, known, reach > known
