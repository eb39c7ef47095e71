"""The whole `train` command: beside the published way, Keras `fit` on explicit pairs, and on a long history."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons, print_table, time_text
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.triage.features import LATEST_CDM_FEATURES
from db.frames import insert_frame
from db.tables.assessment import events
from db.tables.intake import cdms
from tests.support.histories import random_geometries
from tests.support.real_data import ESA_EXTRACT

PUBLISHED_PAIRS = 55 * 1_000_000
TIMED_PAIRS = 64_000
CLOSED_EVENTS = 1_000_000
EVENTS_PER_INSERT = 100_000


def run(bench: Bench) -> None:
    ours_s = bench.new_home(on_postgresql=False).run("train", ESA_EXTRACT, "--out", bench.folder / "model").seconds
    member_s = _seconds_for_pairs(TIMED_PAIRS) * PUBLISHED_PAIRS / TIMED_PAIRS
    members = len(shipped_ensemble().parts.members)
    work = f"`train`, all {members} members"
    print_comparisons(
        Comparison(work, ours_s, f"Keras `fit`, {members} members (scaled)", members * member_s, "300x"),
        Comparison(work, ours_s, "Keras `fit`, one member (scaled)", member_s, "none"),
    )


def run_memory(bench: Bench) -> None:
    home = bench.new_home()
    for first_id in range(0, CLOSED_EVENTS, EVENTS_PER_INSERT):
        _store_closed_events(home.engine(), first_id)
    run = home.run("train", "--simulated")
    rows = [(f"{CLOSED_EVENTS:,}", time_text(run.seconds), f"{run.peak_mb:,.0f} MB", "under 2,000 MB")]
    print_table(("Closed events (simulated)", "`train`, with its trial", "Peak memory", "Target"), rows)


def _store_closed_events(engine: Engine, first_id: int) -> None:
    """Write made-up events straight into the tables, each with every feature at the cutoff and a final CDM."""
    random, now = np.random.default_rng(first_id), datetime.now(UTC)
    ids = first_id + np.arange(EVENTS_PER_INSERT)
    at_cutoff = random_geometries(len(ids), first_id, days=random.uniform(2, 2.5, len(ids)))
    at_cutoff = at_cutoff.assign(max_risk_estimate=at_cutoff["risk"], risk=random.uniform(-30, -5, len(ids)))
    at_cutoff = at_cutoff.assign(
        **{name: random.uniform(1, 20_000, len(ids)) for name in LATEST_CDM_FEATURES if name not in at_cutoff}
    )
    final_risk = (at_cutoff["risk"] + random.normal(-2, 2, len(ids))).clip(-30, 0)
    final = at_cutoff.assign(time_to_tca_days=0.3, risk=final_risk)
    closed = {"simulated": True, "archived": True, "cdm_count": 2, "updated_at": now, "closed_at": now}
    shared = {"series": "", "received_at": now, "needs_review": False, "simulated": True, "other_type": "DEBRIS"}
    with engine.begin() as connection:
        insert_frame(connection, events, pd.DataFrame({"event_id": ids, "event_key": ids.astype(str), **closed}))
        for number, rows in enumerate((at_cutoff, final)):
            insert_frame(connection, cdms, rows.assign(cdm_id=2 * ids + number, event_id=ids, digest=number, **shared))


def _seconds_for_pairs(count: int) -> float:
    from cdmcore.ensemble.backend import keras

    left, right, lstm = keras.Input((12, 1)), keras.Input((12, 1)), keras.layers.LSTM(32, dropout=0.05)
    model = keras.Model([left, right], keras.ops.exp(-keras.ops.sum(keras.ops.abs(lstm(left) - lstm(right)), axis=1)))
    model.compile(keras.optimizers.Adam(2e-5), "mse")
    random = np.random.default_rng(0)
    pairs, labels = list(random.normal(size=(2, count, 12, 1)).astype("f")), random.integers(0, 2, count).astype("f")
    return best_seconds(lambda: model.fit(pairs, labels, batch_size=64, verbose=0), repeats=2)  # the first compiles
