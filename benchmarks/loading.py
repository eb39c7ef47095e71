"""Whole `ingest` commands into PostgreSQL, beside the scripts one would write instead."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from benchmarks.inputs import ESA_ROWS, write_cdm_files, write_wide_kelvins
from benchmarks.measuring import (
    Bench,
    Comparison,
    Home,
    best_seconds,
    print_comparisons,
    print_table,
    ratio_text,
    time_text,
)
from benchmarks.probability import pc_by_dblquad
from tests.support.real_data import ESA_EXTRACT

FILE_COUNT = 20_000
SCRIPT_FILES = 400  # the scripts are timed on a part, and scaled
SCRIPT_ROWS = 16_000
WORKERS_EVENTS, WORKERS_CDMS_PER_EVENT = 20_000, 4
SCRIPT_HBR_M = 10.0


def run(bench: Bench) -> None:
    now = datetime.now(UTC)
    files = write_cdm_files(bench.folder / "cdms", FILE_COUNT, now + timedelta(1), now)
    table = write_wide_kelvins(bench.folder / "wide.csv")
    for_files, for_table, scratch = bench.new_home(), bench.new_home(), bench.new_home().engine()
    of_files, of_table = for_files.run("ingest", files), for_table.run("ingest", table)

    some_files = sorted(files.iterdir())[:SCRIPT_FILES]  # each of the 40 real CDMs ten times
    script_s = best_seconds(lambda: _load_files(some_files, scratch), 1) * FILE_COUNT / SCRIPT_FILES
    to_sql_s = best_seconds(lambda: pd.read_csv(table, nrows=SCRIPT_ROWS).to_sql("kelvins", scratch, index=False), 1)
    print_comparisons(
        Comparison(
            f"`ingest` of {FILE_COUNT:,} files", of_files.seconds, "brahe, dblquad, `to_sql` (scaled)", script_s, "72x"
        ),
        Comparison(
            f"`ingest` of {ESA_ROWS:,} rows of 103 columns ({table.stat().st_size / 1e6:.0f} MB)",
            of_table.seconds,
            "`to_sql` (scaled)",
            to_sql_s * ESA_ROWS / SCRIPT_ROWS,
            "10x",
        ),
    )
    print_table(
        ("Load", "Peak memory", "Stored per CDM"),
        [
            ("Files of 9 kB", f"{of_files.peak_mb:,.0f} MB", f"{stored_bytes(for_files) / FILE_COUNT:,.0f} bytes"),
            ("Kelvins rows", f"{of_table.peak_mb:,.0f} MB", f"{stored_bytes(for_table) / ESA_ROWS:,.0f} bytes"),
        ],
    )
    for name, home in (("SQLite", bench.new_home(on_postgresql=False)), ("PostgreSQL", bench.new_home())):
        ingest, assess = home.run("ingest", ESA_EXTRACT), home.run("assess")
        print(f"The ESA extract on {name}: ingest {ingest.seconds:.1f} s, assess {assess.seconds:.1f} s.")


def stored_bytes(home: Home) -> int:
    sizes = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
    with home.engine().connect() as connection:
        return int(connection.exec_driver_sql(sizes).scalar_one())


def run_workers(bench: Bench) -> None:
    """Load and assess live events that are at their cutoff, so that each is triaged and forecast."""
    now, count = datetime.now(UTC), WORKERS_EVENTS * WORKERS_CDMS_PER_EVENT
    tca, newest_at = now + timedelta(1.9), now - timedelta(0.2)
    halves = [
        write_cdm_files(bench.folder / f"half-{n}", count // 2, tca, newest_at, n * count, WORKERS_CDMS_PER_EVENT)
        for n in (0, 1)
    ]

    def seconds(shares: list[list[Path]]) -> tuple[float, float]:
        home = bench.new_home()
        home.engine()
        with ThreadPoolExecutor() as workers:
            return (
                best_seconds(lambda: list(workers.map(lambda share: home.run("ingest", *share), shares)), 1),
                best_seconds(lambda: list(workers.map(lambda _: home.run("assess"), shares)), 1),
            )

    one, two = seconds([halves]), seconds([[half] for half in halves])
    print_table(
        (f"{WORKERS_EVENTS:,} events of {count:,} CDMs", "One worker", "Two workers", "Gain"),
        (
            (name, time_text(one_s), time_text(two_s), ratio_text(one_s / two_s))
            for name, one_s, two_s in zip(("`ingest`", "`assess`"), one, two, strict=True)
        ),
    )


def _load_files(paths: list[Path], engine: Engine) -> None:
    """The baseline: parse, compute Pc alone, and store a few columns."""
    from brahe.ccsds import CDM

    rows = []
    for path in paths:
        cdm = CDM.from_file(str(path))
        relative = cdm.object2_state - cdm.object1_state
        plane = np.linalg.svd(relative[None, 3:])[2][1:]
        covariance = _inertial(cdm.object1_state, cdm.object1_covariance) + _inertial(
            cdm.object2_state, cdm.object2_covariance
        )
        pc = pc_by_dblquad(plane @ relative[:3], plane @ covariance @ plane.T, SCRIPT_HBR_M)
        rows.append((cdm.message_id, str(cdm.tca), cdm.miss_distance, pc, path.read_text()))
    pd.DataFrame(rows, columns=["message_id", "tca", "miss_m", "pc", "text"]).to_sql("script", engine)


def _inertial(state: np.ndarray, covariance_rtn: np.ndarray) -> np.ndarray:
    radial, normal = (vector / np.linalg.norm(vector) for vector in (state[:3], np.cross(state[:3], state[3:])))
    axes = np.array([radial, np.cross(normal, radial), normal])
    return axes.T @ covariance_rtn[:3, :3] @ axes
