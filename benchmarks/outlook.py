"""The outlook's speed beside random draws. Also how the alert budget carries over to NASA's events."""

import numpy as np
import pandas as pd

from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons, print_table
from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.ensemble.examples import ends_high, is_low, training_events
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.fleet import Policy
from cdmcore.risk.outlook import outlook
from cdmcore.risk.probability import maximum_probability
from services.learning.outlook import read_histories, worth_an_outlook
from tests.support.histories import drawn_final_risks
from tests.support.real_data import NASA_HISTORIES

DRAWS = 10_000  # these give a chance of 1% to within a tenth of itself
POLICY = Policy()


def run(_: Bench) -> None:
    updates = worth_an_outlook(read_histories(NASA_HISTORIES))
    drawn = updates[::100]
    draws_s = best_seconds(lambda: [drawn_final_risks(cdm, DRAWS) for cdm in drawn.itertuples()]) / len(drawn)
    comparisons = []
    for count in (1, 100, 10_000, 100_000):
        batch = updates.sample(count, replace=True, random_state=0)
        ours_s = best_seconds(lambda batch=batch: outlook(batch, POLICY)) / count
        work, target = f"Outlook per CDM, in a batch of {count:,}", "0.1 ms" if count > 1 else "none"
        comparisons.append(Comparison(work, ours_s, f"{DRAWS:,} random draws", draws_s, target))
    print_comparisons(*comparisons)


def run_budget(_: Bench) -> None:
    rows = []
    for (satellite, radius_m), updates in read_histories(NASA_HISTORIES).groupby(["satellite_id", "hbr_m"]):
        events = training_events(_as_cdms(updates), POLICY)
        low = events[is_low(events, POLICY)]
        watch, rose = shipped_ensemble().vote(low).events["watch"], ends_high(low, POLICY)
        controls = (low[name].rank(method="first", ascending=False) <= watch.sum() for name in ("risk", "chance_high"))
        caught = (f"{(flagged & rose).sum()}" for flagged in (watch, *controls))
        rows.append((satellite, f"{radius_m:.3g} m", f"{len(low):,}", f"{watch.mean():.1%}", rose.sum(), *caught))
    header = ("Satellite", "Radius", "Low at the cutoff", "On watch", "Anomalies", "Caught")
    print_table((*header, "By as many highest risks", "By as many highest outlooks"), rows)


def _as_cdms(updates: pd.DataFrame) -> pd.DataFrame:
    """Give the ensemble's inputs as far as the plane does. Its Mahalanobis distance is at most that in space."""
    miss_m = updates[["plane_miss_major_m", "plane_miss_minor_m"]].to_numpy()
    sigma_m = updates[["plane_sigma_major_m", "plane_sigma_minor_m"]].to_numpy()
    max_pc, _ = maximum_probability(miss_m, sigma_m, updates["hbr_m"].to_numpy())
    return updates.drop(columns=["final_risk", "created_at"]).assign(
        max_risk_estimate=np.log10(np.maximum(max_pc, 10**RISK_FLOOR)),
        miss_distance_m=np.hypot(*miss_m.T),
        mahalanobis_distance=np.hypot(*(miss_m / sigma_m).T),
        series="NASA",
        digest=updates.index,
        needs_review=False,
    )
