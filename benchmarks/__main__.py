"""Runs the named benchmarks, or all of them, and prints Markdown tables."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    alerting,
    burns,
    commands,
    features,
    loading,
    outlook,
    probability,
    reading,
    scale,
    service,
    soak,
    training,
    web,
)
from benchmarks.measuring import Bench
from tests.support.postgres import HOW_TO_INSTALL, Postgres, find_binaries
from tests.support.real_data import DATA

BENCHMARKS = {
    "reading": reading.run,
    "probability": probability.run,
    "burns": burns.run,
    "outlook": outlook.run,
    "budget": outlook.run_budget,
    "loading": loading.run,
    "workers": loading.run_workers,
    "features": features.run,
    "training": training.run,
    "retraining": training.run_memory,
    "alerting": alerting.run,
    "startup": commands.run_startup,
    "growth": commands.run_growth,
    "scale": scale.run,
    "latency": service.run_latency,
    "archive": service.run_archive,
    "idle": service.run_idle,
    "web": web.run,
    "soak": soak.run,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {min(unknown)}; choose from {', '.join(BENCHMARKS)}.")
    if not DATA.is_dir():
        sys.exit("The benchmarks need the real ESA and NASA files: set CDMWATCH_TEST_DATA to their folder.")
    if find_binaries() is None:
        sys.exit(HOW_TO_INSTALL)
    for name in [name for name in os.environ if name.startswith("CDMWATCH_")]:
        del os.environ[name]  # never the user's own database or routes
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory(prefix="cdmwatch-benchmarks-") as folder, Postgres(durable=True) as postgres:
        for name in names or BENCHMARKS:
            print(f"\n## {name}\n", flush=True)
            BENCHMARKS[name](Bench(Path(folder), postgres))


main(sys.argv[1:])
