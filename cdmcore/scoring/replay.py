"""Takes events through the forecast and the alert rules again, with each CDM unknown until it arrived.

Times are days before an event's TCA, as Kelvins events have no others, so a later time is a smaller number.
"""

from bisect import insort
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from cdmcore.ensemble.forecast import forecast
from cdmcore.ensemble.model import Ensemble
from cdmcore.fleet import Policy
from cdmcore.triage.alerts import Alert
from cdmcore.triage.course import Course, Reading
from cdmcore.triage.dating import dated
from cdmcore.triage.features import endings
from cdmcore.triage.levels import Level
from cdmcore.triage.readings import readings_by_event
from cdmcore.triage.rules import Event, assess_event, follow
from cdmcore.triage.timeline import build_timeline


class Raised(NamedTuple):
    days_to_tca: float
    alert: Alert


@dataclass(frozen=True)
class Run:
    cutoff_level: Level | None
    alerts: list[Raised]


@dataclass(frozen=True)
class Replayed:
    """One event's alerts, with both stages and with the latest risk alone, and how it ended."""

    both_stages: Run
    latest_risk: Run
    final_risk: float
    final_days_to_tca: float


def replay_events(
    cdms: pd.DataFrame, policy: Policy, ensemble: Ensemble
) -> tuple[dict[Hashable, Replayed], pd.DataFrame]:
    """Give each event's alerts up to TCA, and the forecasts. `cdms` needs `arrived_days` beside its usual columns."""
    cdms = dated(cdms)
    # A forecast is made at the cutoff or, failing that, when the first CDM created by the cutoff comes in.
    in_time = cdms[cdms["time_to_tca_days"] >= policy.cutoff_days]
    forecast_days = in_time.groupby("event_id")["arrived_days"].max().clip(upper=policy.cutoff_days)
    known = in_time[in_time["arrived_days"] >= in_time["event_id"].map(forecast_days)]
    forecasts = forecast(known, policy, ensemble).events if len(known) else pd.DataFrame(columns=["level", "stage_one"])
    levels = {event_id: tuple(map(Level, pair)) for event_id, *pair in forecasts[["level", "stage_one"]].itertuples()}
    due_days = forecast_days.to_dict()

    timeline = build_timeline(cdms, policy)
    arrived_days = dict(zip(cdms["cdm_id"].tolist(), cdms["arrived_days"].tolist(), strict=True))
    readings, replayed = readings_by_event(cdms, timeline, policy), {}
    for event_id, *ending in endings(cdms, timeline)[["risk", "final_time_to_tca_days"]].itertuples():
        options = levels.get(event_id, (None, None))
        runs = {
            level: Run(level, _run(readings[event_id], arrived_days, level, due_days.get(event_id), policy))
            for level in set(options)
        }
        replayed[event_id] = Replayed(runs[options[0]], runs[options[1]], *ending)
    return replayed, forecasts


def _run(
    cdms: Sequence[Reading],
    arrived_days: Mapping[int, float],
    cutoff_level: Level | None,
    forecast_days: float | None,
    policy: Policy,
) -> list[Raised]:
    """Assess the event at each arrival and at its cutoff, as the service does."""
    arrivals: dict[float, list[int]] = {policy.cutoff_days: []}
    for position, cdm in enumerate(cdms):
        arrivals.setdefault(arrived_days[cdm.cdm_id], []).append(position)
    known: list[int] = []
    course, raised = Course(policy.cutoff_days), []
    alerts: list[Alert] = []
    last_days = None

    def now(days: float, forecast_level: Level | None) -> Event:
        was_inside = last_days is not None and last_days <= policy.cutoff_days
        return Event(
            days,
            alerts,
            len(alerts),
            forecast=forecast_level,
            was_assessed=last_days is not None,
            was_inside_cutoff=was_inside,
        )

    for days in sorted((days for days in arrivals if days > 0), reverse=True):
        new = arrivals[days]
        is_late = bool(new) and _is_late(cdms[new[0]], new[0], known, course)
        for position in new:
            insort(known, position)
        if not known:
            continue
        if is_late:  # only then is the whole course followed again, which keeps a replay linear
            course = follow([cdms[position] for position in known], now(days, None), policy)
        else:
            course.follow(cdms[position] for position in new)
        # Stage one is told before the forecast is made, as in the service.
        made = cutoff_level if days <= (forecast_days or 0) else None
        for forecast_level in (None, made) if days == forecast_days else (made,):
            if alert := assess_event((), now(days, forecast_level), policy, course).alert:
                alerts.append(alert)
                raised.append(Raised(days, alert))
            last_days = days
    return raised


def _is_late(cdm: Reading, position: int, known: Sequence[int], course: Course) -> bool:
    """Say whether the CDM belongs before something that the course has already passed."""
    missed_cutoff = course.is_inside_cutoff and cdm.days_to_tca >= course.cutoff_days
    return missed_cutoff or (bool(known) and position < known[-1])
