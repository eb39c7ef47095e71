"""Encounter geometries for the outlook: made up, or rebuilt as whole CDMs."""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.risk.outlook import shipped_parameters
from cdmcore.risk.probability import collision_probability
from tests.support.cdms import TCA
from tests.support.records import sample


def geometries(long_sigma=5000, short_sigma=60, long_miss=3000, short_miss=80, hbr=10, days=3):
    """Give a table of CDMs, with the exact risk of each geometry. Lengths are in metres, and arguments broadcast."""
    names = ["plane_sigma_major_m", "plane_sigma_minor_m", "plane_miss_major_m", "plane_miss_minor_m", "hbr_m"]
    values = np.column_stack(np.broadcast_arrays(long_sigma, short_sigma, long_miss, short_miss, hbr, days)) * 1.0
    pc = collision_probability(values[:, 2:4], values[:, :2], values[:, 4])
    table = pd.DataFrame(values, columns=[*names, "time_to_tca_days"])
    return table.assign(risk=np.log10(np.maximum(pc, 10**RISK_FLOOR)))


def random_geometries(count, seed=0, days=None):
    rng = np.random.default_rng(seed)
    short_m = 10 ** rng.uniform(1, 2.7, count)
    long_m = short_m * 10 ** rng.uniform(0.7, 2.5, count)
    misses_m = (sigma_m * np.abs(rng.normal(0, 1.5, count)) for sigma_m in (long_m, short_m))
    days = rng.uniform(1, 6, count) if days is None else days
    return geometries(long_m, short_m, *misses_m, rng.uniform(5, 30, count), days)


def drawn_final_risks(cdm, count=40_000):
    """Follow the method as the manual gives it, with random draws and the exact Pc."""
    p, rng = shipped_parameters(), np.random.default_rng(0)
    long_m, short_m, time = cdm.plane_sigma_major_m, cdm.plane_sigma_minor_m, cdm.time_to_tca_days / 3
    size = np.clip(short_m, 20, 500) / 100
    tracked = rng.poisson(p.trackings * time**p.trackings_time_power / size**p.trackings_sigma_power, count) > 0
    ratio = expit(np.log(p.long_ratio / time) + p.long_ratio_spread * rng.normal(size=count))
    ratio = np.where(tracked, np.clip(ratio, min(max(short_m, 50) / long_m, 1), 1), 1)
    jitter = p.jitter * np.sqrt(time)
    removed = np.sqrt(1 - ratio**2 + jitter**2)
    long_move_m = long_m * np.where(tracked, p.long_move * removed, jitter)
    short_move_m = np.hypot(p.short_move * short_m, p.short_move_by_long * long_m) * removed
    long_miss_m = cdm.plane_miss_major_m + long_move_m * rng.standard_t(4, count)
    short_miss_m = cdm.plane_miss_minor_m + np.where(tracked, short_move_m, jitter * short_m) * rng.standard_t(4, count)
    return geometries(ratio * long_m, short_m, long_miss_m, short_miss_m, cdm.hbr_m)["risk"]


def cdm_with_plane(long_sigma=5000, short_sigma=60, long_miss=3000, short_miss=80, hbr=10, days=3, tca=TCA, **more):
    """Cross two orbits at right angles, with the long axis from the other object's along-track error."""
    offset_km = long_miss / 1000 / np.sqrt(2)
    fields = {
        "message_id": f"M{days}",
        "created_at": tca - timedelta(days=days),
        "tca": tca,
        "miss_distance_m": float(np.hypot(long_miss, short_miss)),
        "pc": None,
        "hbr_m": hbr,
    }
    other = {
        "id": more.pop("other_id", "202"),
        "position_km": (7000, 0, 0),
        "covariance_m2": (short_sigma**2 - 1, 0, 2 * long_sigma**2 - 3, 0, 0, 1),
    }
    ours = {"position_km": (7000 - short_miss / 1000, -offset_km, -offset_km), "covariance_m2": (1, 0, 1, 0, 0, 1)}
    return sample(ours, other, **fields | more)
