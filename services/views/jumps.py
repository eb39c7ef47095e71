"""Flags a miss that jumped between updates. It takes two CDMs, so it can't be stored with either at load."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from db.conjunctions import StoredStates
from db.views import CdmRow

JUMPED = "miss_jumped"


def jumped_cdm_ids(cdms: Iterable[CdmRow], stored: Mapping[int, StoredStates]) -> set[int]:
    """Take CDMs in order of creation, and compare each with the one before it in its series."""
    by_series: dict[tuple[int, str], list[StoredStates]] = {}
    for cdm in cdms:
        if cdm.cdm_id in stored and cdm.has_sound_states:
            by_series.setdefault((cdm.event_id, cdm.series), []).append(stored[cdm.cdm_id])
    steps = [step for series in by_series.values() for step in pairwise(series)]
    if not steps:
        return set()
    import numpy as np  # only here, as the worklist must start quickly

    from cdmcore.risk.jumps import JUMP_SIGMAS, jump_sigmas
    from cdmcore.risk.states import States

    before, after = (States.unpacked([cdm.states for cdm in side]) for side in zip(*steps, strict=True))
    is_mirrored = np.array([first.satellite_id != second.satellite_id for first, second in steps])
    sigmas = jump_sigmas(before, after.swapped(is_mirrored))
    return {second.cdm_id for (_, second), moved in zip(steps, sigmas, strict=True) if moved > JUMP_SIGMAS}


def with_jump(flags: str | None) -> str:
    return f"{flags},{JUMPED}" if flags else JUMPED
