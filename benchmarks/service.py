"""How soon the service answers, under a steady load and while an archive loads, and what it costs when idle."""

import os
import random
import shutil
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from benchmarks.inputs import write_cdm_files
from benchmarks.measuring import Bench, print_table
from benchmarks.serving import DATABASES, SHARE, Service, latency_cells, serving
from services.settings.service import Schedules

LATENCY_HEADER = ("Criticals", "Median", "99th percentile", "Longest")
CRITICALS = max(int(200 * SHARE), 5)
ARCHIVE_FILES = int(100_000 * SHARE)
SETTLE_S = 20


def run_latency(bench: Bench) -> None:
    rows, generator = [], random.Random(1)
    for database, on_postgresql in DATABASES.items():
        with serving(bench.new_home(on_postgresql)) as service, service.under_steady_load():
            latencies_s = []
            for _ in range(CRITICALS):
                time.sleep(generator.uniform(0, 2))
                latencies_s.append(service.seconds_to_notify())
        rows.append((database, *latency_cells(latencies_s)))
    print_table(("At 100,000 CDMs a day", *LATENCY_HEADER), rows)


def run_archive(bench: Bench) -> None:
    tca = datetime.now(UTC) - timedelta(30)
    files = write_cdm_files(bench.folder / "archive", ARCHIVE_FILES, tca, tca - timedelta(0.5))
    packed = Path(shutil.make_archive(str(bench.folder / "archive"), "zip", files))
    forms: dict[str, Callable[[Path], object]] = {
        "files": lambda inbox: [os.link(path, inbox / path.name) for path in files.iterdir()],
        "one zip": lambda inbox: os.link(packed, inbox / packed.name),
    }
    rows = []
    for database, on_postgresql in DATABASES.items():
        for form, drop in forms.items():
            with serving(bench.new_home(on_postgresql)) as service:
                inbox, start = service.home.settings.inbox, time.monotonic()
                drop(inbox)
                latencies_s = [service.seconds_to_notify()]
                while _holds_anything(inbox):
                    time.sleep(1)
                    latencies_s.append(service.seconds_to_notify())
                rows.append((f"{database}, {form}", f"{time.monotonic() - start:.0f} s", *latency_cells(latencies_s)))
            shutil.rmtree(service.home.folder)
    print_table((f"While {ARCHIVE_FILES:,} files load", "Loaded in", *LATENCY_HEADER), rows)


def _holds_anything(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return any(entries)


def run_idle(bench: Bench) -> None:
    """Watch for one whole turn of the schedules, so that their runs are counted in full."""
    seconds, columns = SHARE * max(Schedules().intervals.values()).total_seconds(), {}
    for database, on_postgresql in DATABASES.items():
        with serving(bench.new_home(on_postgresql)) as service:
            service.seconds_to_notify()
            time.sleep(SETTLE_S)
            before = _cpu_seconds(service, bench)
            time.sleep(seconds)
            used = {name: total - before[name] for name, total in _cpu_seconds(service, bench).items()}
        columns[database] = used | {"All": sum(used.values())}
    print_table(
        (f"Share of a core, idle for {seconds:.0f} s", *columns),
        ((name, *(f"{used[name] / seconds:.1%}" for used in columns.values())) for name in columns[database]),
    )


def _cpu_seconds(service: Service, bench: Bench) -> dict[str, float]:
    """Count each process with its children, ended ones too."""

    def total(process: psutil.Process, with_children: bool = True) -> float:
        family = [process, *process.children(recursive=True)] if with_children else [process]
        return sum(sum(member.cpu_times()[:4]) for member in family)

    postmaster = int((bench.postgres.folder / "data" / "postmaster.pid").read_text().split()[0])
    return {
        "`serve`": total(psutil.Process(service.serve.process.pid), with_children=False),
        **{role: total(service.serve.child(role)) for role in ("alerts", "background", "console", "server")},
        "worker, with its scheduled runs": total(service.serve.child("worker")),
        "PostgreSQL": total(psutil.Process(postmaster)),
    }
