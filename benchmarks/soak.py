"""Runs `serve` under a steady load, and watches its latency, memory and disk."""

import os
import random
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.loading import stored_bytes
from benchmarks.measuring import Bench, print_table
from benchmarks.service import LATENCY_HEADER
from benchmarks.serving import SHARE, Service, latency_cells, serving

WARM_UP_MINUTES, MINUTES = max(round(3 * SHARE), 1), max(round(30 * SHARE), 3)
ROLES = ("alerts", "background", "console", "server", "worker")


def run(bench: Bench) -> None:
    generator, samples, latencies_s = random.Random(0), [], []
    with serving(bench.new_home()) as service:
        processes = {role: service.serve.child(role) for role in ROLES}
        with service.under_steady_load():
            for _ in range(WARM_UP_MINUTES + MINUTES):
                next_minute = time.monotonic() + 60
                time.sleep(generator.uniform(0, 50))
                latencies_s.append(service.seconds_to_notify())
                time.sleep(max(next_minute - time.monotonic(), 0))
                samples.append(_sizes_mb(service))
        _print_growth(samples[WARM_UP_MINUTES - 1 :])
        print_table(LATENCY_HEADER, [latency_cells(latencies_s)])
        restarted = [role for role in ROLES if service.serve.child(role) != processes[role]]
        print(f"Processes that were started again: {', '.join(restarted) or 'none'}.")
        service.serve.kill()
        service.serve.start()
        print(f"After SIGKILL of every process, a new `serve` alerted in {service.seconds_to_notify():.0f} s.")


def _sizes_mb(service: Service) -> dict[str, float]:
    sizes = {"Memory of `serve`": psutil.Process(service.serve.process.pid).memory_info().rss}
    sizes |= {f"Memory of {role}": service.serve.child(role).memory_info().rss for role in ROLES}
    sizes |= {
        "PostgreSQL tables": stored_bytes(service.home),
        "`loaded/`": _disk_bytes(service.home.folder / "loaded"),
        "`prefect/`": _disk_bytes(service.home.folder / "prefect"),
    }
    return {name: size / 1e6 for name, size in sizes.items()}


def _disk_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += os.lstat(path).st_blocks * 512
    return total


def _print_growth(samples: list[dict[str, float]]) -> None:
    minutes = [MINUTES * third // 3 for third in range(4)]
    print_table(
        ("MB", "At the start", *(f"After {minute} minutes" for minute in minutes[1:])),
        ((name, *(f"{samples[minute][name]:.1f}" for minute in minutes)) for name in samples[0]),
    )
