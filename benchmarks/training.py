"""The whole `train` command, beside the published way: Keras `fit` on explicit pairs."""

import numpy as np

from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons
from cdmcore.ensemble.model import shipped_ensemble
from tests.support.real_data import ESA_EXTRACT

PUBLISHED_PAIRS = 55 * 1_000_000
TIMED_PAIRS = 64_000


def run(bench: Bench) -> None:
    ours_s = bench.new_home(on_postgresql=False).run("train", ESA_EXTRACT, "--out", bench.folder / "model").seconds
    member_s = _seconds_for_pairs(TIMED_PAIRS) * PUBLISHED_PAIRS / TIMED_PAIRS
    members = len(shipped_ensemble().parts.members)
    work = f"`train`, all {members} members"
    print_comparisons(
        Comparison(work, ours_s, f"Keras `fit`, {members} members (scaled)", members * member_s, "300x"),
        Comparison(work, ours_s, "Keras `fit`, one member (scaled)", member_s, "none"),
    )


def _seconds_for_pairs(count: int) -> float:
    from cdmcore.ensemble.backend import keras

    left, right, lstm = keras.Input((12, 1)), keras.Input((12, 1)), keras.layers.LSTM(32, dropout=0.05)
    model = keras.Model([left, right], keras.ops.exp(-keras.ops.sum(keras.ops.abs(lstm(left) - lstm(right)), axis=1)))
    model.compile(keras.optimizers.Adam(2e-5), "mse")
    random = np.random.default_rng(0)
    pairs, labels = list(random.normal(size=(2, count, 12, 1)).astype("f")), random.integers(0, 2, count).astype("f")
    return best_seconds(lambda: model.fit(pairs, labels, batch_size=64, verbose=0), repeats=2)  # the first compiles
