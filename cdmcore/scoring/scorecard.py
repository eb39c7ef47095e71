"""What a replay's alerts came to, set against how the events ended."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from cdmcore.fleet import Policy
from cdmcore.scoring.replay import Replayed, Run
from cdmcore.triage.levels import Level, Reason

WARNING = Level.WATCH  # a review only asks for a look at the data, so it neither catches an event nor cries wolf


@dataclass(frozen=True)
class Scorecard:
    caught_at_cutoff: int
    missed_at_cutoff: int
    false_alarms_at_cutoff: int
    caught_by_tca: int
    missed_by_tca: int
    false_alarms_by_tca: int
    median_lead_hours: float | None
    mean_lead_hours: float | None
    alerts: int
    alerts_per_satellite_week: float | None
    alerts_by_reason: dict[str, int]
    all_clears_reversed: int
    criticals_standing_at_tca: int


def ended_high(event: Replayed, policy: Policy) -> bool | None:
    """Give an event's outcome, which is unknown unless a CDM after the cutoff has a risk."""
    if event.final_days_to_tca >= policy.cutoff_days or math.isnan(event.final_risk):
        return None
    return event.final_risk >= policy.high_risk


def lead_hours(run: Run) -> float | None:
    """Give how long before TCA the warning began that still stood then. An all-clear starts the count again."""
    since_days = None
    for days, alert in run.alerts:
        since_days = None if alert.level < WARNING else since_days or days
    return since_days and 24 * since_days


def score(runs: Sequence[Run], outcomes: Sequence[bool | None], satellite_weeks: float | None) -> Scorecard:
    high = [run for run, outcome in zip(runs, outcomes, strict=True) if outcome]
    low = [run for run, outcome in zip(runs, outcomes, strict=True) if outcome is False]
    leads = [hours for hours in map(lead_hours, high) if hours is not None]
    reasons = Counter(alert.reason for run in runs for _, alert in run.alerts)
    alert_count = reasons.total()
    return Scorecard(
        caught_at_cutoff=_warned_at_cutoff(high).count(True),
        missed_at_cutoff=_warned_at_cutoff(high).count(False),
        false_alarms_at_cutoff=_warned_at_cutoff(low).count(True),
        caught_by_tca=len(leads),
        missed_by_tca=len(high) - len(leads),
        false_alarms_by_tca=sum(any(alert.level >= WARNING for _, alert in run.alerts) for run in low),
        median_lead_hours=round(median(leads), 1) if leads else None,
        mean_lead_hours=round(sum(leads) / len(leads), 1) if leads else None,
        alerts=alert_count,
        alerts_per_satellite_week=round(alert_count / satellite_weeks, 3) if satellite_weeks else None,
        alerts_by_reason={str(reason): reasons[reason] for reason in Reason if reasons[reason]},
        all_clears_reversed=sum(
            earlier.reason == Reason.ALL_CLEAR for run in runs for (_, earlier), _ in pairwise(run.alerts)
        ),
        criticals_standing_at_tca=sum(run.alerts[-1].alert.level == Level.CRITICAL for run in runs if run.alerts),
    )


def _warned_at_cutoff(runs: Sequence[Run]) -> list[bool]:
    return [run.cutoff_level >= WARNING for run in runs if run.cutoff_level is not None]
