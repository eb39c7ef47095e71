"""Finds the least burns, and works out what each does to the event and to the satellite's others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from cdmcore.risk.burn_search import least_burns
from db.conjunctions import OpenEvent
from services.planning.passes import Passes
from services.planning.results import Burn, BurnOption, NoPlanError, OtherEvent

WORSE_BY = 1.1
MATTERS_FROM_TARGET = 0.01  # another event is not called worse while its Pc stays under this share of the target


@dataclass(frozen=True)
class Situation:
    """All that one event's burns are judged by."""

    satellite_id: str
    lead: Passes  # the one that is planned from
    rest: Passes  # of this event and of the others
    other_events: list[OpenEvent]
    target_pc: float
    burn_error: float


def least_each_way(lead: Passes, times: Sequence[datetime], target_pc: float, burn_error: float) -> list[list[Burn]]:
    """Give, for each time, the least burn that reaches the target and then the least the other way, if they exist."""
    burn_s = np.array([(time - lead.cdms[0].tca).total_seconds() for time in times])
    dv_m_s = least_burns(lead.pairs[np.zeros(len(times), int)], burn_s, target_pc, burn_error)
    return [
        [Burn(time, float(f"{dv * 1e3:.6g}")) for dv in sorted(filter(math.isfinite, both), key=abs)]
        for time, both in zip(times, dv_m_s.T.tolist(), strict=True)
    ]


def best_options(situation: Situation, times: Sequence[datetime]) -> list[BurnOption]:
    """Give the least burn at each time. Where that makes another event worse, add the opposite one if it doesn't."""
    found = [
        burns for burns in least_each_way(situation.lead, times, situation.target_pc, situation.burn_error) if burns
    ]
    least = tried(situation, [burns[0] for burns in found])
    opposite = [burns[1] for burns, option in zip(found, least, strict=True) if option.made_worse and burns[1:]]
    options = least + [option for option in tried(situation, opposite) if not option.made_worse]
    return sorted((o for o in options if o.pc < situation.target_pc), key=lambda o: (abs(o.dv_mm_s), o.burn_at))


def tried(situation: Situation, burns: Sequence[Burn]) -> list[BurnOption]:
    if not burns:
        return []
    cdm, rest = situation.lead.cdms[0], situation.rest
    outcomes = situation.lead.after(burns, situation.burn_error)
    if np.isnan(outcomes.pc).any():
        raise NoPlanError("no Pc can be computed after that burn")
    event_of_pass = np.array([each.event_id for each in rest.cdms], int)
    # The first row is with no burn.
    pc = np.vstack(
        [rest.pc_with_no_burn(), rest.after(burns, situation.burn_error).pc.reshape(len(burns), len(rest.cdms))]
    )

    def highest(event_id: int) -> list[float | None]:
        return [known(each) for each in np.fmax.reduce(pc[:, event_of_pass == event_id], axis=1, initial=np.nan)]

    of_others, of_series = [highest(event.event_id) for event in situation.other_events], highest(cdm.event_id)
    return [
        BurnOption(
            **vars(burn),
            pc=float(outcomes.pc[row]),
            pc_2d=known(outcomes.pc_2d[row]),
            pc_3d=known(outcomes.pc_3d[row]),
            miss_distance_m=float(outcomes.miss_distance_m[row]),
            tca=cdm.tca + timedelta(seconds=outcomes.tca_s[row]),
            orbits_before_tca=round((cdm.tca - burn.burn_at) / situation.lead.orbit, 2),
            pc_other_series=of_series[row + 1],
            others=[
                _other(situation, event, each[0], each[row + 1])
                for event, each in zip(situation.other_events, of_others, strict=True)
            ],
        )
        for row, burn in enumerate(burns)
    ]


def known(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _other(situation: Situation, event: OpenEvent, before: float | None, after: float | None) -> OtherEvent:
    is_first = event.satellite_id == situation.satellite_id
    object_id, name = (event.other_id, event.other_name) if is_first else (event.satellite_id, event.satellite_name)
    worse = (after or 0) > max(WORSE_BY * (before or 0), MATTERS_FROM_TARGET * situation.target_pc)
    return OtherEvent(event.event_id, object_id, name, event.tca, before, after, worse)
