"""Picks the demo's events from a simulation, by what the real forecast and rules make of them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Engine

from cdmcore.cdm.record import Cdm
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.fleet import Policy
from cdmcore.risk.describe import describe
from cdmcore.scoring.replay import replay_events
from cdmcore.simulation.events import simulate_events
from cdmcore.triage.alerts import Alert
from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.status import Action
from deployments.demo_stories import (
    BURN_EPHEMERIS,
    BURN_MM_S,
    SECOND_PROVIDER,
    burn_time,
    with_burn,
    with_repeats,
    with_second_provider,
)
from services.decisions.log import Decision, acknowledge, decide
from services.settings import Settings
from services.views.reading import list_events

POLICY = Policy()
SOONEST_TCA, SPAN_DAYS = timedelta(hours=7), 1.6  # every event is inside the cutoff, so it has its forecast
EVENTS_PER_DRAW, SLOW_EVENTS_PER_DRAW, MOST_DRAWS = 80, 10, 25
SATELLITES, QUIET_EVENTS = 8, 30
FRESH_WITHIN = timedelta(hours=12)
ENGINEER = "simulated engineer"

Parts = dict[str, Callable[[list[Alert]], bool]]


def _stays(level: Level) -> Callable[[list[Alert]], bool]:
    return lambda alerts: [(alert.level, alert.reason) for alert in alerts] == [(level, Reason.CUTOFF)]


# What the demo is to show, as the alerts that an event must have raised.
PARTS: Parts = {
    "critical": lambda alerts: alerts[0].level == alerts[-1].level == Level.CRITICAL,
    "burn": lambda alerts: alerts[-1].level == Level.CRITICAL,
    "two providers": _stays(Level.HIGH),
    "repeats": _stays(Level.HIGH),
    "high": _stays(Level.HIGH),
    "watch": _stays(Level.WATCH),
    "escalation": lambda alerts: alerts[0].level == Level.WATCH and alerts[-1].reason == Reason.ESCALATION,
    "all-clear": lambda alerts: [alert.reason for alert in alerts] == [Reason.CUTOFF, Reason.ALL_CLEAR],
}
SLOW_PARTS: Parts = {"slow pass": lambda alerts: alerts[-1].level >= Level.HIGH}
LEAST_HOURS_LEFT = {"critical": 16, "burn": 25, "two providers": 16, "repeats": 20, "slow pass": 16}


def demo_cdms(now: datetime) -> list[Cdm]:
    """Give the CDMs so far of one event for each part, and of some that stay quiet."""
    cast, quiet = _cast(PARTS, now)
    cast |= _cast(SLOW_PARTS, now, slow_share=1)[0]
    cast["burn"] = with_burn(cast["burn"])
    cast["two providers"] = with_second_provider(cast["two providers"])
    cast["repeats"] = with_repeats(cast["repeats"])
    return [cdm for cdms in (*cast.values(), *quiet[:QUIET_EVENTS]) for cdm in cdms if cdm.created_at <= now]


def work_the_shift(engine: Engine, settings: Settings, cdms: Sequence[Cdm], now: datetime) -> None:
    """Do what an engineer would have done by now: fly the burn, and take the two providers' event in hand."""
    events = {event.other_id: event for event in list_events(engine, settings, now)}
    screened = next(cdm for cdm in cdms if cdm.object1.ephemeris_name == BURN_EPHEMERIS)
    note = "Screened first. Telemetry confirms the burn."
    burn = Decision(Action.FLOWN, ENGINEER, note, burn_time(screened, before=now), BURN_MM_S, BURN_EPHEMERIS)
    decide(engine, settings, events[screened.object2.id].event_id, burn, now)
    disputed = events[next(cdm.object2.id for cdm in cdms if cdm.originator == SECOND_PROVIDER)]
    note = "The two providers disagree on the other object's height. Asked both for more tracking."
    acknowledge(engine, settings, [disputed.alert_id or 0], ENGINEER, now, note)


def in_two_waves(cdms: Sequence[Cdm]) -> tuple[list[Cdm], list[Cdm]]:
    """Split the CDMs into those that the forecasts are made from and the updates since."""
    cutoff = timedelta(days=POLICY.cutoff_days)
    return [c for c in cdms if c.tca - c.created_at >= cutoff], [c for c in cdms if c.tca - c.created_at < cutoff]


def _cast(parts: Parts, now: datetime, slow_share: float = 0) -> tuple[dict[str, list[Cdm]], list[list[Cdm]]]:
    """Find an event for each part. Also give the events met on the way that raised no alert."""
    cast: dict[str, list[Cdm]] = {}
    quiet: list[list[Cdm]] = []
    for draw in range(MOST_DRAWS):
        for cdms, alerts in _draw(draw + MOST_DRAWS * bool(slow_share), now, slow_share):
            hours_left = (cdms[-1].tca - now) / timedelta(hours=1)
            wanted = (name for name in parts if name not in cast and hours_left >= LEAST_HOURS_LEFT.get(name, 0))
            if not alerts:
                quiet.append(cdms)
            elif part := next((name for name in wanted if parts[name](alerts)), None):
                cast[part] = cdms
        if len(cast) == len(parts):
            return cast, quiet
    raise RuntimeError(f"no simulated event gave the demo its {' or '.join(parts.keys() - cast.keys())}")


def _draw(seed: int, now: datetime, slow_share: float) -> Iterator[tuple[list[Cdm], list[Alert]]]:
    shares = {"high_share": 0.3, "surprise_share": 0.3, "slow_share": slow_share, "second_series_share": 0}
    count = SLOW_EVENTS_PER_DRAW if slow_share else EVENTS_PER_DRAW
    simulated = simulate_events(count, seed, now + SOONEST_TCA, SPAN_DAYS, SATELLITES, **shares)
    events = [[cdm for cdm in cdms if cdm.created_at <= now] for cdms in simulated]
    cdms = describe([cdm for event in events for cdm in event], {})
    cdms = cdms.assign(cdm_id=range(1, len(cdms) + 1), event_id=[n for n, event in enumerate(events) for _ in event])
    days_left = (cdms.groupby("event_id")["tca"].transform("last") - now) / timedelta(days=1)
    arrived_days = days_left + 1e-4 * (cdms["time_to_tca_days"] >= POLICY.cutoff_days)  # the first of two waves
    courses, _ = replay_events(cdms.assign(arrived_days=arrived_days, received_at=now), POLICY, shipped_ensemble())
    for number, event in enumerate(events):
        if event and now - event[-1].created_at < FRESH_WITHIN:
            yield event, [alert for _, alert in courses[number].both_stages.alerts]
