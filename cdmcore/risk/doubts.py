"""Finds the CDMs whose Pc may be low only because of a doubtful input."""

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats, Mask
from cdmcore.fleet import Fleet
from cdmcore.risk.encounter import find_encounter
from cdmcore.risk.estimates import Estimates, estimate
from cdmcore.risk.hard_body import DEFAULT_HBR_M, LARGE_HBR_M
from cdmcore.risk.probability import collision_probability
from cdmcore.risk.probability_3d import BRIEF_ARC_RAD, REPEATING_ARC_RAD
from cdmcore.risk.quality import ObjectQuality, is_close, is_slow
from cdmcore.risk.states import States

AGREE_WITHIN = 1.2  # the factor between the 2D and 3D Pc
NEGLIGIBLE_PC = 1e-9  # under this, a disagreement doesn't matter


def input_flags(cdms: pd.DataFrame, states: States, ours: Estimates, fleet: Fleet) -> dict[str, Mask]:
    """Flag the radius, the position covariance and a reported zero."""
    hbr_m, pc_reported, covariances = cdms["hbr_m"].to_numpy(), cdms["pc_reported"].to_numpy(), ours.covariances

    def would_be_high(rows: Mask, other_pc: Floats) -> Mask:
        objects = cdms.loc[rows, ["satellite_id", "other_id"]].itertuples(index=False)
        high_pc, found = np.array([fleet.policy_for(*pair).high_pc for pair in objects]), np.zeros(len(cdms), bool)
        found[rows] = (np.fmax(ours.pc, pc_reported)[rows] < high_pc) & (other_pc >= high_pc)
        return found

    from_area = cdms["hbr_source"].str.contains("area").to_numpy() & ~(pc_reported > 0)
    is_small = from_area & (hbr_m < DEFAULT_HBR_M)
    at_default = estimate(states[is_small], np.full(is_small.sum(), DEFAULT_HBR_M)).pc if is_small.any() else hbr_m[:0]

    # A repair leaves no uncertainty along one axis. It could as well be as large as the negative variance was.
    is_repaired = np.logical_or(*covariances.is_repaired.T)
    widened_m2 = (covariances.position_m2 + covariances.negative_part_m2)[is_repaired]
    widened = find_encounter(states.position_m[is_repaired], states.velocity_m_s[is_repaired], widened_m2)
    if_widened = collision_probability(widened.plane_miss_m, widened.plane_sigma_m, hbr_m[is_repaired])
    return {
        "unchecked_zero": (pc_reported == 0) & np.isnan(ours.pc),
        "covariance_repaired": is_repaired,
        "broken_covariance": covariances.is_broken.any(axis=1) | would_be_high(is_repaired, if_widened),
        "default_hbr": (cdms["hbr_source"] == "default").to_numpy(),
        "hbr_from_area": from_area,
        "high_at_default_hbr": would_be_high(is_small, at_default),
        "large_hbr": hbr_m > LARGE_HBR_M,
    }


def curvature_flags(
    cdms: pd.DataFrame, ours: Estimates, satellite: ObjectQuality, other: ObjectQuality
) -> tuple[dict[str, Mask], Mask]:
    """Flag what keeps the 3D Pc from settling a long pass, and say where it does settle one."""
    close, slow = is_close(cdms, satellite, other), is_slow(cdms)
    has_3d, has_velocity = np.isfinite(ours.pc_3d), ours.covariances.has_sound_velocity.all(axis=1)
    disagree = (ours.pc > NEGLIGIBLE_PC) & (ours.pc > AGREE_WITHIN * np.fmin(ours.pc_2d, ours.pc_3d))
    needs_velocity = disagree | (close & (slow | (ours.arc_rad > BRIEF_ARC_RAD)))
    repeats = ours.arc_rad > REPEATING_ARC_RAD
    flags = {
        "poor_velocity_covariance": has_3d & needs_velocity & ~has_velocity,
        "repeating_pass": has_3d & close & slow & repeats,
    }
    return flags, has_3d & has_velocity & ~repeats
