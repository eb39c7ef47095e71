"""The speed of the burn map, and how far burns are from numerical integrations with and without J2."""

import numpy as np

from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons, print_table, time_text
from cdmcore.cdm.record import Cdm
from cdmcore.formats.files import read_file
from cdmcore.risk.burn_search import half_orbits, least_burns
from cdmcore.risk.burns import after_burns
from cdmcore.risk.covariance import repaired_covariances
from cdmcore.risk.describe import describe
from cdmcore.risk.estimates import orbit_pairs
from cdmcore.risk.orbit_pairs import OrbitPairs
from cdmcore.risk.states import States
from tests.support.orbits import J2, burned
from tests.support.real_data import CDMS

TARGET_PC, BURN_ERROR = 1e-6, 0.05
MAP_SIDE, MAP_FLOOR_PC = 100, 1e-10
HOUR_S = 3600.0


def run(_: Bench) -> None:
    cdms = [message.cdm for path in sorted((CDMS / "nasa_real").iterdir()) for message in read_file(path)]
    table = describe(cdms, {})
    states = States.unpacked(table["states"].tolist())
    pairs = orbit_pairs(states, repaired_covariances(states), table["hbr_m"].to_numpy())
    high = [(cdms[row], pairs[np.array([row])]) for row in table.index[table["risk"] >= np.log10(TARGET_PC)]]
    _time_maps(high)
    print_table(
        ("Integration", "Burn before TCA", "Cases", "Miss: median error", "Worst", "Pc: median error", "Worst"),
        (
            (name, f"{hours} h", *_errors(high, hours, j2))
            for name, j2 in (("Two-body", 0), ("With J2", J2))
            for hours in (2, 12, 48)
        ),
    )


def _least(pair: OrbitPairs, hours: float) -> tuple[float, float]:
    burn_s = half_orbits(pair, -hours * HOUR_S)[:2]
    burn_s = burn_s if len(burn_s) else np.array([-hours * HOUR_S])
    dv_m_s = least_burns(pair[np.zeros(len(burn_s), int)], burn_s, TARGET_PC, BURN_ERROR)
    way, time = np.unravel_index(np.argmin(np.nan_to_num(np.abs(dv_m_s), nan=np.inf)), dv_m_s.shape)
    return burn_s[time], dv_m_s[way, time]


def _time_maps(cases: list[tuple[Cdm, OrbitPairs]]) -> None:
    burn_s = np.linspace(-48 * HOUR_S, -HOUR_S, MAP_SIDE).repeat(MAP_SIDE)
    brief_s, long_s = [], []
    for _, pair in cases:
        dv_m_s = np.tile(np.linspace(-1.5, 1.5, MAP_SIDE), MAP_SIDE) * abs(_least(pair, 12)[1])
        some = np.arange(0, len(burn_s), 97)
        is_long = after_burns(pair[some * 0], burn_s[some], dv_m_s[some], BURN_ERROR).is_integrated.mean() > 0.1
        rows = some if is_long else np.arange(len(burn_s))
        options = pair[rows * 0], burn_s[rows], dv_m_s[rows], BURN_ERROR, MAP_FLOOR_PC
        seconds = best_seconds(lambda options=options: after_burns(*options)) * len(burn_s) / len(rows)
        (long_s if is_long else brief_s).append(seconds)
    one_s = best_seconds(lambda: describe([burned(cases[0][0], -24 * HOUR_S, 0.01, BURN_ERROR)], {}))
    work = f"A map of {len(burn_s):,} burns: the median of {len(brief_s)} real passes"
    print_comparisons(
        Comparison(work, np.median(brief_s), "SciPy's DOP853 for each (scaled)", one_s * len(burn_s), "0.2 s")
    )
    print(f"The slowest of those takes {time_text(max(brief_s))}.")
    print(f"The {len(long_s)} that need the integral over time would take {time_text(np.median(long_s))} (scaled).\n")


def _errors(cases: list[tuple[Cdm, OrbitPairs]], hours: float, j2: float) -> tuple[object, ...]:
    miss_m, pc_share = [], []
    for cdm, pair in cases:
        burn_s, dv_m_s = _least(pair, hours)
        if np.isfinite(dv_m_s):
            ours = after_burns(pair, np.array([burn_s]), np.array([dv_m_s]), BURN_ERROR)
            theirs = describe([burned(cdm, burn_s, dv_m_s, BURN_ERROR, j2)], {}).iloc[0]
            miss_m.append(abs(ours.miss_distance_m[0] - theirs["miss_distance_m"]))
            pc_share.append(abs(10 ** theirs["risk"] / ours.pc[0] - 1))
    return (
        len(miss_m),
        f"{np.median(miss_m):.3f} m",
        f"{max(miss_m):.3f} m",
        f"{np.median(pc_share):.2%}",
        f"{max(pc_share):.2%}",
    )
