"""Runs `serve` on its default settings, feeds it as a provider would, and times its answers."""

import itertools
import os
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.inputs import CDMS_PER_EVENT, write_cdm_files
from benchmarks.measuring import Home
from tests.support.cdms import CRITICAL, kvn
from tests.support.mocks import Webhook
from tests.support.postgres import free_port
from tests.support.serving import Serve, rename_into

SHARE = float(os.environ.get("BENCHMARK_SHARE", "1"))  # of each duration and size, for a quick look
CDMS_PER_SECOND = 100_000 / 86_400
EVENTS_PER_BATCH = 7
DATABASES = {"SQLite": False, "PostgreSQL": True}

_objects = itertools.count(70_000)


@dataclass
class Service:
    home: Home
    serve: Serve
    webhook: Webhook
    web_port: int

    def seconds_to_notify(self, send: Callable[[str], object] | None = None) -> float:
        """Send a critical CDM, by default by renaming it into the inbox, and wait for the webhook to hear of it."""
        other_id, heard = str(next(_objects)), len(self.webhook.received)
        text = kvn(5, CRITICAL, datetime.now(UTC) + timedelta(5), second=other_id)
        start = time.monotonic()
        (send or partial(rename_into, self.home.settings.inbox))(text)
        while time.monotonic() - start < 300:
            news = self.webhook.received[heard:]
            if any(f"OBJECT {other_id}" in item["title"] + item["message"] for item in news):
                return time.monotonic() - start
            heard += len(news)
            time.sleep(0.01)
        raise RuntimeError(f"no alert came in five minutes:\n{self.serve.log[-3000:]}")

    @contextmanager
    def under_steady_load(self) -> Iterator[None]:
        """Rename real CDMs in one by one at random times, of events at their cutoff, so that the ensemble votes too."""
        stopping = threading.Event()

        def feed() -> None:
            generator = random.Random(0)
            for batch in itertools.count():
                now, count = datetime.now(UTC), EVENTS_PER_BATCH * CDMS_PER_EVENT
                folder = self.home.folder / f"batch-{batch}"
                write_cdm_files(folder, count, now + timedelta(1.8), now, batch * EVENTS_PER_BATCH)
                for path in sorted(folder.iterdir(), reverse=True):  # each event's oldest first
                    if stopping.wait(generator.expovariate(CDMS_PER_SECOND)):
                        return
                    path.rename(self.home.settings.inbox / path.name)

        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            yield
        finally:
            stopping.set()
            feeder.join()


@contextmanager
def serving(home: Home) -> Iterator[Service]:
    with Webhook() as webhook:
        environment = {"CDMWATCH_HOME": str(home.folder), "CDMWATCH_DATABASE_URL": home.database_url or ""}
        environment["CDMWATCH_NOTIFY"] = webhook.url
        ports = "--port", free_port(), "--web-port", (web_port := free_port())
        with Serve(home.folder / "serve.log", "serve", *ports, environment=environment) as serve:
            serve.wait_until_serving()
            yield Service(home, serve, webhook, web_port)
            if "starting it again" in serve.log or "Traceback" in serve.log:
                print(f"The service had a fault:\n{serve.log[-3000:]}")


def latency_cells(latencies_s: list[float]) -> tuple[str, ...]:
    """Give the count, the median, the 99th percentile and the longest."""
    percentile_99 = statistics.quantiles(latencies_s * 2, n=100, method="inclusive")[98]
    figures = statistics.median(latencies_s), percentile_99, max(latencies_s)
    return str(len(latencies_s)), *(f"{seconds:.2f} s" for seconds in figures)
