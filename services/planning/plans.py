"""Plans a burn for one event: the options, what waiting costs, and the map."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Engine

from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.errors import InputError
from cdmcore.risk.burn_search import LARGEST_DV_M_S, burn_grid
from db.conjunctions import current_passes, open_events_of
from services import phrases
from services.fleet import fleet_in_force
from services.planning import wording
from services.planning.options import Situation, best_options, known, least_each_way, tried
from services.planning.passes import Passes, split_by_lead, who_burns, without_candidates
from services.planning.results import (
    DEFAULT_BURN_ERROR,
    DEFAULT_TARGET_PC,
    MAP_FLOOR_OF_TARGET,
    Burn,
    BurnMap,
    BurnOption,
    NoPlanError,
    Outcome,
    Plan,
    Wait,
)
from services.views.events import EventView

LARGEST_TRIED_MM_S = 20_000
TEXT_MAP = (64, 21)  # at most so many burn times, by so many sizes
FINE_MAP = (125, 81)
_MAP_MARGIN = 1.25


def plan_burns(
    engine: Engine,
    event: EventView,
    now: datetime,
    target_pc: float | None = None,
    burn_error: float = DEFAULT_BURN_ERROR,
    burn: Burn | None = None,
    map_shape: tuple[int, int] | None = TEXT_MAP,
) -> Plan:
    """Give the least burn for each half orbit from now on or, with `burn`, just that one.

    Raises `NoPlanError` if the event allows none, and `InputError` if what is asked makes no sense.
    """
    target_pc = _default_target(event) if target_pc is None else target_pc
    _check_request(target_pc, burn_error, burn, now)
    with engine.connect() as connection:
        satellite_id, satellite_name = who_burns(event, fleet_in_force(connection).fleet, now)
        others = open_events_of(connection, satellite_id, event.simulated, now)
        stored = current_passes(connection, {event.event_id, *(other.event_id for other in others)})
    lead, rest = split_by_lead(event, Passes.of(without_candidates(stored), satellite_id))
    others = [other for other in others if other.event_id != event.event_id]
    situation, cdm = Situation(satellite_id, lead, rest, others, target_pc, burn_error), lead.cdms[0]
    if burn and burn.burn_at >= cdm.tca:
        raise InputError(
            f"the burn at {phrases.time_text(burn.burn_at)} is not before TCA, {phrases.time_text(cdm.tca)}"
        )
    if (pc := known(lead.pc_with_no_burn()[0])) is None:
        raise NoPlanError(f"no Pc can be computed from the states of event {event.event_id}")

    decide_by, burn_map = _deadline(event), None
    options: list[BurnOption] = []
    waiting: list[Wait] = []
    if burn:
        options = tried(situation, [burn])
    elif pc >= target_pc:
        options, waiting = _options_and_waiting(situation, now, decide_by)
        burn_map = _map(situation, now, waiting, map_shape) if map_shape else None
    outcome = Outcome.NOT_REACHED if burn or pc >= target_pc else Outcome.NOT_NEEDED
    plan = Plan(
        event_id=event.event_id,
        satellite_id=satellite_id,
        satellite_name=satellite_name,
        cdm_id=cdm.cdm_id,
        series=cdm.series,
        tca=cdm.tca,
        decide_by=decide_by,
        pc=pc,
        target_pc=target_pc,
        burn_error=burn_error,
        outcome=Outcome.REACHED if any(option.pc < target_pc for option in options) else outcome,
        summary="",
        options=options,
        waiting=waiting,
        map=burn_map,
        notes=[],
    )
    plan.summary, plan.notes = wording.summary(plan, event.policy), wording.notes(plan, event, cdm)
    return plan


def plan_or_reason(
    engine: Engine, event: EventView, now: datetime, map_shape: tuple[int, int] = TEXT_MAP
) -> Plan | str:
    """Give the default plan, or a sentence on why there is none."""
    try:
        return plan_burns(engine, event, now, map_shape=map_shape)
    except NoPlanError as error:
        return f"None, as {error}."


def least_burn_at_deadline(engine: Engine, event: EventView, now: datetime) -> Burn | None:
    """Give the plan's burn at the deadline, or at once if that has passed, without checking other events.

    It is None if no burn is needed by our Pc, or none is enough. Raises `NoPlanError` as `plan_burns` does.
    """
    with engine.connect() as connection:
        satellite_id, _ = who_burns(event, fleet_in_force(connection).fleet, now)
        stored = current_passes(connection, [event.event_id])
    lead, _ = split_by_lead(event, Passes.of(without_candidates(stored), satellite_id))
    if not lead.pc_with_no_burn()[0] >= (target_pc := _default_target(event)):
        return None
    times = _first_orbit(lead, max(_deadline(event) or now, now))
    found = [burn for burns in least_each_way(lead, times, target_pc, DEFAULT_BURN_ERROR) for burn in burns]
    return _least(found, times)


def _deadline(event: EventView) -> datetime | None:
    """Work it out afresh, as an event that is not assessed yet has none stored."""
    return event.policy.decide_by(event.tca) if event.tca else None


def _default_target(event: EventView) -> float:
    return max(min(DEFAULT_TARGET_PC, event.policy.high_pc), 10**RISK_FLOOR)


def _check_request(target_pc: float, burn_error: float, burn: Burn | None, now: datetime) -> None:
    if not 10**RISK_FLOOR <= target_pc < 1:
        raise InputError(f"the target Pc must be at least 1e{RISK_FLOOR:.0f} and under 1, not {target_pc:g}")
    if not 0 <= burn_error <= 1:
        raise InputError(f"the burn error is a share from 0 to 1, such as 0.05 for 5%, not {burn_error:g}")
    if burn and not abs(burn.dv_mm_s) <= LARGEST_TRIED_MM_S:
        raise InputError(f"a burn can be at most {LARGEST_TRIED_MM_S:,} mm/s either way, not {burn.dv_mm_s:g}")
    if burn and burn.burn_at < now:
        raise InputError(f"the burn time, {phrases.time_text(burn.burn_at)}, is in the past")


def _first_orbit(lead: Passes, earliest: datetime) -> list[datetime]:
    """Give the next two half orbits. One moves the satellite in height and the other along its track."""
    return lead.burn_times(earliest)[:2]


def _least(burns: Sequence[Burn], times: Sequence[datetime]) -> Burn | None:
    return min((burn for burn in burns if burn.burn_at in times), key=lambda burn: abs(burn.dv_mm_s), default=None)


def _options_and_waiting(
    situation: Situation, now: datetime, decide_by: datetime | None
) -> tuple[list[BurnOption], list[Wait]]:
    times = situation.lead.burn_times(now)
    chances = {
        "now": times[:2],
        "deadline": _first_orbit(situation.lead, decide_by) if decide_by and decide_by > now else [],
        "last chance": times[2:][-1:],
    }
    options = best_options(situation, sorted({*times, *chances["deadline"]}))
    waiting = [
        Wait(until, least.burn_at, least.dv_mm_s) if (least := _least(options, these)) else Wait(until, these[0], None)
        for until, these in chances.items()
        if these
    ]
    return options, sorted(waiting, key=lambda wait: wait.burn_at)


def _map(situation: Situation, now: datetime, waiting: Sequence[Wait], shape: tuple[int, int]) -> BurnMap | None:
    """Span the sizes that matter up to the deadline, with a round number at the edge."""
    needed_mm_s = [abs(wait.dv_mm_s) for wait in waiting if wait.dv_mm_s and wait.until != "last chance"]
    edge_mm_s = _MAP_MARGIN * max(needed_mm_s, default=LARGEST_DV_M_S * 1e3 / _MAP_MARGIN)
    decade = 10 ** math.floor(math.log10(edge_mm_s))
    edge_mm_s = next(step * decade for step in (1, 2, 3, 5, 10) if step * decade >= edge_mm_s)
    tca, least_pc = situation.lead.cdms[0].tca, MAP_FLOOR_OF_TARGET * situation.target_pc
    if tca <= now:
        return None
    grid = burn_grid(
        situation.lead.pairs, (now - tca).total_seconds(), edge_mm_s / 1e3, situation.burn_error, shape, least_pc
    )
    return BurnMap(
        burn_at=[(tca + timedelta(seconds=burn_s + 0.5)).replace(microsecond=0) for burn_s in grid.burn_s.tolist()],
        orbits_before_tca=(-grid.burn_s / situation.lead.orbit.total_seconds()).round(3).tolist(),
        dv_mm_s=(grid.dv_m_s * 1e3).round(9).tolist(),
        pc=[list(map(known, row)) for row in grid.pc.tolist()],
    )
