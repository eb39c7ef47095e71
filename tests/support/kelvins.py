"""Made-up Kelvins tables with a signal that is easy to learn: the anomalies are the closest passes."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from cdmcore.ensemble.examples import is_low, labelled
from cdmcore.ensemble.recipe import Network, Recipe
from cdmcore.fleet import Policy
from services.learning.retrain import train
from services.learning.training_data import data_from_file

POLICY = Policy()
# One network shape for all tests, as compiling one takes longer than training it.
QUICK = Recipe(networks=(Network(units=8, learning_rate=0.02),), epochs=4)


def made_up_table(seed=0, count=1200):
    """One event in 40 is an anomaly, one in 20 is high at the cutoff, and one in 10 has no later row."""
    rng = np.random.default_rng(seed)
    ids = np.arange(count)
    rose, high = ids % 40 == 1, ids % 20 == 2
    risk = np.where(high, rng.uniform(-6, -3, count), rng.uniform(-20, -9, count))
    at_cutoff = pd.DataFrame(
        {
            "event_id": ids,
            "time_to_tca": rng.uniform(2, 2.5, count),
            "risk": risk,
            "max_risk_estimate": np.maximum(risk, rng.uniform(-7, -4, count)),
            "miss_distance": np.where(rose, rng.uniform(50, 200, count), rng.uniform(2000, 40_000, count)),
            "relative_speed": rng.uniform(1000, 15_000, count),
            "mahalanobis_distance": rng.uniform(3, 100, count),
        }
    )
    final_risk = np.select([rose, ids % 40 == 2], [rng.uniform(-6, -5, count), risk], -30)
    final = pd.DataFrame({"event_id": ids, "time_to_tca": 0.2, "risk": final_risk})
    return pd.concat([at_cutoff, final[ids % 10 != 0]]).round(4)


def write_table(path, table):
    table.to_csv(path, index=False)
    return path


@functools.cache
def made_up_data(seed=0):
    with tempfile.TemporaryDirectory() as folder:
        return data_from_file(write_table(Path(folder) / "made-up.csv", made_up_table(seed)), POLICY)


@functools.cache
def quick_ensemble():
    return train(made_up_data(), POLICY, QUICK)


def with_shuffled_labels(events, seed=0):
    low = labelled(events[is_low(events, POLICY)])
    shuffled = events.copy()
    shuffled.loc[low.index, "final_risk"] = np.random.default_rng(seed).permutation(low["final_risk"])
    return shuffled


def train_quickly(monkeypatch):
    """Make the quick recipe that of the settings."""
    monkeypatch.setenv("CDMWATCH_TRAINING", QUICK.model_dump_json())
