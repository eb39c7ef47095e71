"""Fits the outlook to a table of real histories, and measures it on objects and satellites that a fit never saw."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.risk.outlook import LAST_DAY, Parameters
from cdmcore.scoring.outlook_fit import fit_parameters, held_out_outlooks
from cdmcore.scoring.outlook_scores import LEAST_SCORED_RISK, SCORED_DAYS, OutlookScore, score_outlooks, with_endings

RADII_M = {"pc_10m": 10.0, "pc_32m": 10**1.5}
PLANE_COLUMNS = ("plane_sigma_major_m", "plane_sigma_minor_m", "plane_miss_major_m", "plane_miss_minor_m")
ID_COLUMNS = ("event_id", "satellite_id", "other_id")
FOLDS = 5
MOST_SATELLITES_HELD_OUT = 5  # each takes a fit of its own
LEAST_OTHER_OBJECTS = 50


@dataclass(frozen=True)
class Fitted:
    parameters: Parameters
    scores: dict[str, OutlookScore]  # by what the fit was kept from


def read_histories(path: Path) -> pd.DataFrame:
    """Give each update before TCA, oldest first, once for each radius."""
    types = dict.fromkeys(ID_COLUMNS, str) | dict.fromkeys((*RADII_M, *PLANE_COLUMNS), float)
    try:
        table = pd.read_csv(path, usecols=[*types, "created_at", "tca"], dtype=types)
        created_at, tca = (pd.to_datetime(table[name], utc=True, format="ISO8601") for name in ("created_at", "tca"))
    except ValueError as error:
        raise InputError(f"{path}: not a table of histories: {str(error).splitlines()[0]}") from error
    table["time_to_tca_days"] = (tca - created_at) / pd.Timedelta(days=1)
    is_sound = table[[*ID_COLUMNS, "time_to_tca_days"]].notna().all(axis=1)
    is_sound &= table[list(RADII_M)].apply(lambda pc: pc.between(0, 1)).all(axis=1)
    is_sound &= ~(table[list(PLANE_COLUMNS[:2])] <= 0).any(axis=1) & ~np.isinf(table[list(PLANE_COLUMNS)]).any(axis=1)
    if not is_sound.all():
        raise InputError(
            f"{path}, line {is_sound.argmin() + 2}: an update needs its ids, its times, Pcs from 0 to 1, and sigmas "
            "over 0 if it has any"
        )

    table = table[table["time_to_tca_days"] > 0].sort_values("time_to_tca_days", ascending=False, kind="stable")
    risks = np.log10(table[list(RADII_M)].clip(lower=10**RISK_FLOOR))
    was_followed = table.groupby("event_id")["time_to_tca_days"].transform("last") < LAST_DAY
    final_risks = risks.groupby(table["event_id"]).transform("last").where(was_followed)
    by_radius = [
        table.assign(hbr_m=radius_m, risk=risks[name], final_risk=final_risks[name])
        for name, radius_m in RADII_M.items()
    ]
    return pd.concat(by_radius, ignore_index=True)


def worth_an_outlook(updates: pd.DataFrame) -> pd.DataFrame:
    """Keep the updates that have a geometry, and a Pc that is not next to nothing."""
    has_geometry = updates[list(PLANE_COLUMNS)].notna().all(axis=1)
    return updates[has_geometry & (updates["pc_10m"] > 10**LEAST_SCORED_RISK)].reset_index(drop=True)


def fit_outlook(
    path: Path, policy: Policy, *, with_scores: bool = True, progress: Callable[[list[Any]], Iterable[Any]] = iter
) -> Fitted:
    updates = with_endings(worth_an_outlook(read_histories(path)), policy)
    if (count := updates["other_id"].nunique()) < LEAST_OTHER_OBJECTS:
        raise InputError(f"{path}: a fit needs usable updates on {LEAST_OTHER_OBJECTS} other objects, and has {count}")
    held_out = {}
    if with_scores:
        # An object is met again and again, and tracked alike each time, so all its events share a fold.
        folds = pd.Series(pd.factorize(updates["other_id"], sort=True)[0] % FOLDS)
        held_out["Out of fold"] = held_out_outlooks(updates, folds, policy, progress)
    if with_scores and 1 < updates["satellite_id"].nunique() <= MOST_SATELLITES_HELD_OUT:
        outlooks = held_out_outlooks(updates, updates["satellite_id"], policy, progress)
        held_out |= {f"Satellite {name}, fitted without it": rows for name, rows in outlooks.groupby("satellite_id")}
    scores = {
        name: score_outlooks(rows[rows["time_to_tca_days"].between(*SCORED_DAYS)]) for name, rows in held_out.items()
    }
    return Fitted(fit_parameters(updates), {name: score for name, score in scores.items() if score})
