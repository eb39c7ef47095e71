"""The 2D Pc of NASA's real cases beside a general-purpose double integral, and the cost of the 3D Pc."""

import math

import numpy as np
import pandas as pd
from scipy.integrate import dblquad

from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons, print_table, time_text
from cdmcore.formats.files import read_file
from cdmcore.risk.describe import describe
from cdmcore.risk.estimates import estimate
from cdmcore.risk.probability import collision_probability
from cdmcore.risk.states import States
from cdmcore.simulation.events import simulate_events
from tests.support.real_data import CDMS

BATCH_COPIES = 250
SIMULATED_EVENTS = 1000


def run(_: Bench) -> None:
    cdms = describe([message.cdm for path in (CDMS / "nasa_real").iterdir() for message in read_file(path)], {})
    _compare_2d(cdms)
    simulated = describe([cdm for event in simulate_events(SIMULATED_EVENTS, 0) for cdm in event], {})
    print_table(
        ("2D and 3D Pc from states, per CDM", "Time", "Target"),
        [
            (f"A batch of {len(simulated):,} simulated CDMs", time_text(_seconds_each(simulated)), "0.1 ms"),
            ("A batch of NASA's real cases", time_text(_seconds_each(pd.concat([cdms] * 100))), ""),
            (
                "The slowest of them, alone",
                time_text(max(_seconds_each(cdms.loc[[row]]) for row in cdms.index)),
                "20 ms",
            ),
        ],
    )


def _seconds_each(cdms: pd.DataFrame) -> float:
    states, hbr_m = States.unpacked(cdms["states"].tolist()), cdms["hbr_m"].to_numpy()
    with np.errstate(all="ignore"):
        return best_seconds(lambda: estimate(states, hbr_m)) / len(cdms)


def _compare_2d(cdms: pd.DataFrame) -> None:
    cdms = cdms[cdms["pc_computed"] > 1e-30]
    miss_m = cdms[["plane_miss_major_m", "plane_miss_minor_m"]].to_numpy()
    sigma_m = cdms[["plane_sigma_major_m", "plane_sigma_minor_m"]].to_numpy()
    cases = (miss_m, sigma_m, cdms["hbr_m"].to_numpy())
    batch = [np.repeat(values, BATCH_COPIES, axis=0) for values in cases]

    def integrals() -> list[float]:
        return [pc_by_dblquad(miss, np.diag(sigma**2), hbr_m) for miss, sigma, hbr_m in zip(*cases, strict=True)]

    ours_s = best_seconds(lambda: collision_probability(*batch)) / len(batch[0])
    print_comparisons(
        Comparison("Pc in a batch, per CDM", ours_s, "dblquad", best_seconds(integrals) / len(cdms), "1,000x")
    )
    print(f"The largest relative difference is {np.abs(collision_probability(*cases) / integrals() - 1).max():.1e}.\n")


def pc_by_dblquad(miss_m: np.ndarray, covariance_m2: np.ndarray, hbr_m: float) -> float:
    """Integrate the density over the disc, as the textbook writes it, to a tolerance that tiny values meet too."""
    inverse, scale = np.linalg.inv(covariance_m2), 2 * math.pi * math.sqrt(np.linalg.det(covariance_m2))

    def density(y_m: float, x_m: float) -> float:
        offset = np.array([x_m, y_m]) - miss_m
        return math.exp(-0.5 * offset @ inverse @ offset) / scale

    def rim_m(x_m: float) -> float:
        return math.sqrt(max(hbr_m**2 - x_m**2, 0))

    return dblquad(density, -hbr_m, hbr_m, lambda x_m: -rim_m(x_m), rim_m, epsabs=0, epsrel=1e-6)[0]
