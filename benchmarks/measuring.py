"""Clocks, scratch homes and result tables."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Engine

from services.home import open_database
from services.settings import Settings
from tests.support.command import CDMWATCH
from tests.support.postgres import Postgres

MEMORY_POLL_S = 0.02


class Run(NamedTuple):
    seconds: float
    peak_mb: float


class Comparison(NamedTuple):
    work: str
    ours_s: float
    baseline: str
    baseline_s: float
    target: str


@dataclass(frozen=True)
class Home:
    folder: Path
    database_url: str | None

    @property
    def settings(self) -> Settings:
        return Settings(home=self.folder, database_url=self.database_url)

    def engine(self) -> Engine:
        return open_database(self.settings)

    def run(self, *arguments: object) -> Run:
        """Time a whole command, start-up included."""
        environment = os.environ | {"CDMWATCH_HOME": str(self.folder), "CDMWATCH_DATABASE_URL": self.database_url or ""}
        return run_process([*CDMWATCH, *map(str, arguments)], environment)


@dataclass(frozen=True)
class Bench:
    folder: Path
    postgres: Postgres

    def new_home(self, on_postgresql: bool = True) -> Home:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        return Home(folder, self.postgres.new_database() if on_postgresql else None)


def run_process(command: Sequence[str], environment: dict[str, str] | None = None) -> Run:
    """Run to the end. The peak comes from Linux's /proc, as a child's rusage starts from its parent's size."""
    with tempfile.TemporaryFile() as errors:
        start, peak_kb = time.perf_counter(), 0
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak_kb = int(line.split()[1])
            time.sleep(min(MEMORY_POLL_S, (time.perf_counter() - start) / 100))
        seconds = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read().decode()}")
    return Run(seconds, peak_kb / 1000)


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        timings.append(time.perf_counter() - start)
    return min(timings)


def time_text(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-5 else f"{seconds * 1e6:.3g} µs"


def ratio_text(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2f}x"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def print_comparisons(*comparisons: Comparison) -> None:
    print_table(
        ("Work", "cdmwatch", "Baseline", "Its time", "Speed-up", "Target"),
        (
            (work, time_text(ours_s), baseline, time_text(baseline_s), ratio_text(baseline_s / ours_s), target)
            for work, ours_s, baseline, baseline_s, target in comparisons
        ),
    )


def print_growth(sizes: tuple[str, str], small: dict[str, float], large: dict[str, float]) -> None:
    rows = (
        (name, time_text(small[name]), time_text(large[name]), ratio_text(large[name] / small[name])) for name in small
    )
    print_table(("Work", *sizes, "Growth"), rows)
