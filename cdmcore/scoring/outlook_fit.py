"""Fits the outlook's parameters to histories, and forecasts each history with a fit that never saw it.

A table of updates has a row for each CDM before TCA, with `final_risk`: that of its event's last CDM, or NaN if that
was not in the last day.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from cdmcore.arrays import Floats, Mask
from cdmcore.fleet import Policy
from cdmcore.risk.outlook import ROWS_PER_BATCH, Futures, Parameters, Present, chance_updates_stop, outlook

# Few events end over any one threshold, so the fit is to several. That also serves users with other thresholds.
FITTED_RISKS = np.array([-14, -10, -8, -6, -5, -4])
# The pull towards the starting values. It is strong because an event's many updates and thresholds repeat one outcome.
# Held-out objects were likeliest from 1,000 to 3,000, and the lower leaves more to the data.
PRIOR_WEIGHT = 1000.0
LEAST_CHANCE = 1e-4  # bounds what one surprise can cost
SIGNIFICANT_DIGITS = 3


def fit_parameters(updates: pd.DataFrame) -> Parameters:
    """Maximise the likelihood of whether updates stopped and, where they did not, of the thresholds reached."""
    final_risk = updates["final_risk"].to_numpy(float)
    present, stopped = Present.of(updates), np.isnan(final_risk)
    followed = np.flatnonzero(~stopped)
    batches = [present.take(rows) for rows in np.array_split(followed, len(followed) // ROWS_PER_BATCH + 1)]
    reached = final_risk[followed] >= FITTED_RISKS[:, None]
    start = Parameters().model_dump()

    def parameters_at(log_factors: Floats) -> Parameters:
        return Parameters(**dict(zip(start, np.exp(log_factors) * list(start.values()), strict=True)))

    def loss(log_factors: Floats) -> float:
        parameters = parameters_at(log_factors)
        all_futures = (Futures.of(batch, parameters) for batch in batches)
        chances = np.hstack([[futures.chance_over(10.0**risk) for risk in FITTED_RISKS] for futures in all_futures])
        misfit = _log_loss(chances, reached) + _log_loss(chance_updates_stop(present, parameters), stopped)
        return float(misfit + PRIOR_WEIGHT / 2 * log_factors @ log_factors) / len(updates)

    best = minimize(loss, np.zeros(len(start)), method="L-BFGS-B", options={"ftol": 1e-5, "eps": 1e-5})
    fitted = parameters_at(best.x).model_dump()
    return Parameters(**{name: float(f"{value:.{SIGNIFICANT_DIGITS}g}") for name, value in fitted.items()})


def held_out_outlooks(
    updates: pd.DataFrame, parts: pd.Series, policy: Policy, progress: Callable[[list[Any]], Iterable[Any]] = iter
) -> pd.DataFrame:
    """Add to each part's updates their outlook, from a fit to the other parts."""
    outlooks = [
        outlook(updates[parts == part], policy, fit_parameters(updates[parts != part]))
        for part in progress(sorted(set(parts)))
    ]
    return updates.join(pd.concat(outlooks))


def _log_loss(chances: Floats, happened: Mask) -> float:
    return -np.log(LEAST_CHANCE + np.where(happened, chances, 1 - chances)).sum()
