"""Picks the demo's events from a simulation, by what the real forecast and rules make of them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

from cdmcore.cdm.record import Cdm
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.fleet import Policy
from cdmcore.risk.describe import describe
from cdmcore.scoring.replay import replay_events
from cdmcore.simulation.events import simulate_events
from cdmcore.triage.alerts import Alert
from cdmcore.triage.levels import Level, Reason

POLICY = Policy()
SOONEST_TCA, SPAN_DAYS = timedelta(hours=7), 1.6  # every event is inside the cutoff, so it has its forecast
EVENTS_PER_DRAW, MOST_DRAWS = 80, 25
QUIET_EVENTS = 30
FRESH_WITHIN = timedelta(hours=12)

# What the demo is to show, as the alerts that an event must have raised.
PARTS: dict[str, Callable[[list[Alert]], bool]] = {
    "critical": lambda alerts: alerts[0].level == alerts[-1].level == Level.CRITICAL,
    "high": lambda alerts: [(alert.level, alert.reason) for alert in alerts] == [(Level.HIGH, Reason.CUTOFF)],
    "watch": lambda alerts: [alert.level for alert in alerts] == [Level.WATCH],
    "escalation": lambda alerts: alerts[0].level == Level.WATCH and alerts[-1].reason == Reason.ESCALATION,
    "all-clear": lambda alerts: [alert.reason for alert in alerts] == [Reason.CUTOFF, Reason.ALL_CLEAR],
}


def demo_cdms(now: datetime) -> list[Cdm]:
    """Give the CDMs so far of one event for each part, and of some that stay quiet."""
    cast: dict[str, list[Cdm]] = {}
    quiet: list[list[Cdm]] = []
    for seed in range(MOST_DRAWS):
        for cdms, alerts in _draw(seed, now):
            if not alerts:
                quiet.append(cdms)
            elif part := next((name for name, fits in PARTS.items() if name not in cast and fits(alerts)), None):
                cast[part] = cdms
        if len(cast) == len(PARTS):
            return [cdm for cdms in (*cast.values(), *quiet[:QUIET_EVENTS]) for cdm in cdms]
    raise RuntimeError(f"no simulated event gave the demo its {' or '.join(PARTS.keys() - cast.keys())}")


def in_two_waves(cdms: Sequence[Cdm]) -> tuple[list[Cdm], list[Cdm]]:
    """Split the CDMs into those that the forecasts are made from and the updates since."""
    cutoff = timedelta(days=POLICY.cutoff_days)
    return [c for c in cdms if c.tca - c.created_at >= cutoff], [c for c in cdms if c.tca - c.created_at < cutoff]


def _draw(seed: int, now: datetime) -> Iterator[tuple[list[Cdm], list[Alert]]]:
    simulated = simulate_events(EVENTS_PER_DRAW, seed, now + SOONEST_TCA, SPAN_DAYS, high_share=0.3, surprise_share=0.3)
    events = [[cdm for cdm in cdms if cdm.created_at <= now] for cdms in simulated]
    cdms = describe([cdm for event in events for cdm in event], {})
    cdms = cdms.assign(cdm_id=range(1, len(cdms) + 1), event_id=[n for n, event in enumerate(events) for _ in event])
    days_left = (cdms.groupby("event_id")["tca"].transform("last") - now) / timedelta(days=1)
    arrived_days = days_left + 1e-4 * (cdms["time_to_tca_days"] >= POLICY.cutoff_days)  # the first of two waves
    courses, _ = replay_events(cdms.assign(arrived_days=arrived_days, received_at=now), POLICY, shipped_ensemble())
    for number, event in enumerate(events):
        if event and now - event[-1].created_at < FRESH_WITHIN:
            yield event, [alert for _, alert in courses[number].both_stages.alerts]
