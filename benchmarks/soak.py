"""Runs `serve` on its default schedules under a steady load, and watches its latency, memory and disk."""

import os
import random
import re
import signal
import statistics
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from benchmarks.inputs import write_cdm_files
from benchmarks.loading import stored_bytes
from benchmarks.measuring import Bench, Home, print_table
from tests.support.cdms import CRITICAL, kvn, write
from tests.support.command import wait_until
from tests.support.mocks import Webhook
from tests.support.postgres import free_port
from tests.support.serving import Serve

WARM_UP_MINUTES, MINUTES = 3, 20
CDMS_PER_MINUTE = 70  # 100,000 a day


def run(bench: Bench) -> None:
    home, generator = bench.new_home(), random.Random(0)
    with Webhook() as webhook:
        environment = {"CDMWATCH_HOME": str(home.folder), "CDMWATCH_DATABASE_URL": home.database_url}
        environment["CDMWATCH_NOTIFY"] = webhook.url
        with Serve(bench.folder / "serve.log", "serve", "--port", free_port(), environment=environment) as serve:
            serve.wait_until_serving()
            samples, latencies_s = [], []
            for minute in range(WARM_UP_MINUTES + MINUTES):
                next_minute = time.monotonic() + 60
                time.sleep(generator.uniform(0, 15))
                _drop_cdms(home, minute)
                latencies_s.append(_seconds_to_notify(home, webhook, minute))
                time.sleep(max(next_minute - time.monotonic(), 0))
                samples.append(_sizes_mb(serve, home))
            _print_growth(samples[WARM_UP_MINUTES - 1 :])
            median_s = statistics.median(latencies_s)
            print(f"From inbox to webhook: median {median_s:.0f} s, longest {max(latencies_s):.0f} s.")
            print(f"After SIGKILL of every process, assessing again in {_seconds_to_recover(serve, home):.0f} s.")
            serve.process.send_signal(signal.SIGTERM)
            serve.process.wait()


def _drop_cdms(home: Home, minute: int) -> None:
    """Events just inside their cutoff, so that every minute has forecasts to make."""
    now = datetime.now(UTC)
    folder = write_cdm_files(home.folder / str(minute), CDMS_PER_MINUTE, now + timedelta(1.8), now, minute * 7)
    for path in folder.iterdir():
        path.rename(home.settings.inbox / path.name)


def _seconds_to_notify(home: Home, webhook: Webhook, minute: int) -> float:
    start, other_id = time.monotonic(), str(70_000 + minute)
    write(home.settings.inbox, kvn(5, CRITICAL, datetime.now(UTC) + timedelta(5), second=other_id))
    wait_until(lambda: f"OBJECT {other_id}" in webhook.text)
    return time.monotonic() - start


def _seconds_to_recover(serve: Serve, home: Home) -> float:
    serve.kill()
    _drop_cdms(home, WARM_UP_MINUTES + MINUTES)
    home.run("ingest", home.settings.inbox)
    start = time.monotonic()
    serve.start()
    wait_until(lambda: re.search("Assessed [1-9]", serve.log))
    return time.monotonic() - start


def _sizes_mb(serve: Serve, home: Home) -> dict[str, float]:
    sizes = {"Memory of `serve`": psutil.Process(serve.process.pid).memory_info().rss}
    for child in psutil.Process(serve.process.pid).children():
        sizes[f"Memory of the {'server' if 'server' in child.cmdline() else 'worker'}"] = child.memory_info().rss
    sizes |= {
        "PostgreSQL tables": stored_bytes(home),
        "`loaded/`": _disk_bytes(home.folder / "loaded"),
        "`prefect/`": _disk_bytes(home.folder / "prefect"),
    }
    return {name: size / 1e6 for name, size in sizes.items()}


def _disk_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += os.lstat(path).st_blocks * 512
    return total


def _print_growth(samples: list[dict[str, float]]) -> None:
    print_table(
        ("MB", "At the start", f"After {MINUTES // 2} minutes", f"After {MINUTES} minutes"),
        ((name, *(f"{samples[minute][name]:.1f}" for minute in (0, MINUTES // 2, MINUTES))) for name in samples[0]),
    )
