"""Sets systems side by side, with paired bootstrap intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdmcore.ensemble.examples import encounter_keys
from cdmcore.ensemble.metrics import Scorer
from cdmcore.fleet import Policy

RESAMPLES = 1000
INTERVAL = (0.025, 0.975)
# Each figure's heading and number format, in the order shown.
FIGURES = {
    "caught_at_budget": ("Anomalies at the budget", ".1f"),
    "caught": ("Anomalies flagged", ".1f"),
    "share_flagged": ("Low events flagged", ".1%"),
    "recall": ("Recall", ".3f"),
    "precision": ("Precision", ".3f"),
    "f2": ("F2", ".3f"),
    "mse": ("MSE", ".3f"),
    "l": ("L", ".3f"),
    "weighted_l": ("Weighted L", ".3f"),
    "pr_auc": ("PR AUC", ".3f"),
    "roc_auc": ("ROC AUC", ".3f"),
}
MAIN_FIGURES = ("caught_at_budget", "l", "weighted_l", "pr_auc", "roc_auc")


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval; None where it is undefined, as recall is with no high event."""

    value: float | None
    low: float | None
    high: float | None

    def text(self, number_format: str) -> tuple[str, str]:
        """Spell the figure, and its interval."""
        value, low, high = ("n/a" if x is None else format(x, number_format) for x in (self.value, self.low, self.high))
        return value, f"{low} to {high}" if self.value is not None else ""


@dataclass(frozen=True)
class Comparison:
    figures: dict[str, dict[str, Estimate]]  # by system, then by figure
    differences: dict[str, dict[str, Estimate]]  # the first system's figure less each other's


def compare(
    events: pd.DataFrame, forecasts: dict[str, list[pd.DataFrame]], policy: Policy, budget: float
) -> Comparison:
    """Average each system's figures over its runs. All systems meet the same resamples, which keep twins together."""
    scorers = {name: [Scorer(events, run, policy, budget) for run in runs] for name, runs in forecasts.items()}
    rows: dict[str, list[np.ndarray]] = {name: [] for name in scorers}
    for counts in resamples(encounter_keys(events)):
        for name, runs in scorers.items():
            scored = [scorer(counts) for scorer in runs]
            rows[name].append(np.mean([list(figures.values()) for figures in scored], axis=0))
    tables = {name: pd.DataFrame(values, columns=list(scored[0])) for name, values in rows.items()}
    first, *others = tables
    return Comparison(
        {name: estimates(table) for name, table in tables.items()},
        {name: estimates(tables[first] - tables[name]) for name in others},
    )


def resamples(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Give how often each row counts: first once each, and then in each resample of whole groups."""
    names, group_of = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(0)
    yield np.ones(len(groups))
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[group_of].astype(float)


def estimates(table: pd.DataFrame) -> dict[str, Estimate]:
    """Summarise figures that have a row for each of the `resamples`."""
    table = table.where(np.isfinite(table))
    summary = pd.concat([table[:1], table[1:].quantile(INTERVAL)])
    return {name: Estimate(*(None if np.isnan(x) else x for x in column.tolist())) for name, column in summary.items()}
