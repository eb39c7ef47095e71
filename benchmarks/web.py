"""How soon the console and the API answer ten users, with a million CDMs stored and 2,000 events open.

The whole service runs, as `serve`. Each user asks again the moment that an answer comes, which no person would.
BENCHMARK_SHARE scales the history and the durations, and never the open events or the users.
"""

import json
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from typing import NamedTuple

from sqlalchemy import func, select

from benchmarks.inputs import CDMS_PER_EVENT, write_cdm_files
from benchmarks.measuring import Bench, Home, print_table, time_text
from benchmarks.scale import multiply_history
from benchmarks.serving import DATABASES, SHARE, Service, latency_cells, serving
from db import tables
from db.dialect import is_postgresql
from db.outbox import queued_times
from services.accounts.credentials import Caller, Kind, issue
from services.accounts.roles import Role
from services.views.reading import count_open_events, list_alerts, list_events
from tests.support.cdms import LOW, kvn
from tests.support.command import wait_until

STORED_CDMS = int(1_000_000 * SHARE)
OPEN_EVENTS, LOADED_PAST_CDMS = 2_000, 10_000
USERS = 10
SECONDS_EACH = max(8 * SHARE, 2)
CRITICALS = max(int(20 * SHARE), 5)
SETTLE_S = max(20 * SHARE, 5)  # for the service's first briefing and Prefect's first runs
TARGET_S = 0.2


class Call(NamedTuple):
    path: str
    body: str | None = None  # with one, it is a POST


class User:
    """Keeps one connection, as a browser does. http.client costs little of the processor that the server needs."""

    def __init__(self, service: Service, name: str) -> None:
        self.port, self.connection = service.web_port, HTTPConnection("127.0.0.1", service.web_port, timeout=120)
        engine = service.home.engine()
        with engine.begin() as connection:
            self.session, self.token = (
                issue(connection, kind, Caller(name, Role.OPERATOR), datetime.now(UTC), None)
                for kind in (Kind.SESSION, Kind.TOKEN)
            )
        engine.dispose()

    def seconds_for(self, call: Call) -> float:
        headers = {"Cookie": f"cdmwatch_session_{self.port}={self.session}"}
        if call.path.startswith(("/api/", "/metrics")):
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        start = time.perf_counter()
        self.connection.request("POST" if call.body else "GET", call.path, call.body, headers)
        answer = self.connection.getresponse()
        text = answer.read()
        if answer.status != 200:
            raise RuntimeError(f"{call.path} answered {answer.status}: {text[:300]!r}")
        return time.perf_counter() - start

    def keep_asking(self, next_call: Callable[[], Call], should_stop: Callable[[], bool]) -> list[float]:
        self.connection.close()  # the server drops one that has been idle
        seconds = [self.seconds_for(next_call())]
        while not should_stop():
            seconds.append(self.seconds_for(next_call()))
        return seconds

    def push(self, text: str) -> None:
        self.connection.close()
        self.seconds_for(Call("/api/v1/cdms", text))


def run(bench: Bench) -> None:
    for database, on_postgresql in DATABASES.items():
        home = bench.new_home(on_postgresql)
        print(f"{database}: {fill(home, bench)}\n", flush=True)
        with serving(home) as service:
            measure(service)


def fill(home: Home, bench: Bench) -> str:
    """Load the open events and a little history, and copy that history in SQL. The copies have no original text."""
    start, now, open_cdms = time.monotonic(), datetime.now(UTC), OPEN_EVENTS * CDMS_PER_EVENT
    past_tca = now - timedelta(10)
    past = write_cdm_files(bench.folder / "web-past", LOADED_PAST_CDMS, past_tca, past_tca - timedelta(0.5))
    home.run("ingest", past)
    home.run("assess")
    engine = home.engine()
    multiply_history(engine, max((STORED_CDMS - open_cdms) // LOADED_PAST_CDMS, 1), with_texts=False)
    home.run("ingest", write_cdm_files(bench.folder / "web-open", open_cdms, now + timedelta(1.5), now, 10**6))
    home.run("assess")
    (home.folder / "settings.toml").write_text("web.requests_per_minute = 1_000_000")
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if is_postgresql(connection):
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would have by now
        stored = connection.scalar(select(func.count()).select_from(tables.intake.cdms))
    return (
        f"{stored:,} CDMs stored, {count_open_events(engine):,} events open and"
        f" {len(list_events(engine, home.settings, now, with_chances=False)):,} on the worklist,"
        f" set up in {time.monotonic() - start:.0f} s."
    )


def measure(service: Service) -> None:
    engine, calls = service.home.engine(), calls_of(service.home)
    with engine.connect() as connection:
        wait_until(lambda: not queued_times(connection), 300)  # the open events' own alerts
    time.sleep(SETTLE_S)
    ground, *users = (User(service, f"user {number}") for number in range(USERS + 1))
    print_table(
        ("Request", "Alone", f"{USERS} at once: answers", "Median", "95th percentile", f"Within {time_text(TARGET_S)}"),
        [(name, *_cells(users, next_call)) for name, next_call in calls.items()],
    )
    quiet = _seconds_to_notify(service, ground)
    with _asking(users, lambda: random.choice([calls["The worklist"], calls["An event's page"]])()):
        busy = _seconds_to_notify(service, ground)
    print_table(
        ("From a push to the webhook", "Criticals", "Median", "99th percentile", "Longest"),
        [("With nobody else", *latency_cells(quiet)), (f"While {USERS} users load pages", *latency_cells(busy))],
    )


def calls_of(home: Home) -> dict[str, Callable[[], Call]]:
    """Events are picked at random, so that few answers come from a cache. The plain worklist's mostly do."""
    engine, now, pick = home.engine(), datetime.now(UTC), random.Random(0).choice
    listed = list_events(engine, home.settings, now, with_chances=False)
    events = [event.event_id for event in listed]
    alerts = [alert.alert_id for alert in list_alerts(engine, last=len(events))]
    note, decision, others = (
        json.dumps({"note": "Seen."}),
        json.dumps({"action": "accepted"}),
        range(5_000_000, 6_000_000),
    )
    return {
        "The worklist": lambda: Call("/"),
        "The worklist, searched": lambda: Call(f"/?q={pick(listed).other_id}"),
        "An event's page": lambda: Call(f"/events/{pick(events)}"),
        "Its charts, drawn in after it": lambda: Call(f"/events/{pick(events)}/charts"),
        "Its burn options, drawn in after it": lambda: Call(f"/events/{pick(events)}/burns"),
        "`GET /events`": lambda: Call("/api/v1/events"),
        "`GET /events?limit=50`": lambda: Call("/api/v1/events?limit=50"),
        "`GET /events?all=true&limit=50`": lambda: Call("/api/v1/events?all=true&limit=50"),
        "`GET /events/{id}`": lambda: Call(f"/api/v1/events/{pick(events)}"),
        "`GET /alerts?after=`, 50 behind": lambda: Call(f"/api/v1/alerts?after={alerts[-51]}"),
        "`GET /metrics`": lambda: Call("/metrics"),
        "`POST /alerts/{id}/ack`": lambda: Call(f"/api/v1/alerts/{pick(alerts)}/ack", note),
        "`POST /events/{id}/notes`": lambda: Call(f"/api/v1/events/{pick(events)}/notes", note),
        "`POST /events/{id}/decisions`": lambda: Call(f"/api/v1/events/{pick(events)}/decisions", decision),
        "`POST /cdms`": lambda: Call("/api/v1/cdms", kvn(5, LOW, now + timedelta(5), second=str(pick(others)))),
    }


def _cells(users: list[User], next_call: Callable[[], Call]) -> tuple[str, ...]:
    alone_until_s = time.monotonic() + SECONDS_EACH / 4
    alone = users[0].keep_asking(next_call, lambda: time.monotonic() > alone_until_s)
    with _asking(users, next_call) as seconds:
        time.sleep(SECONDS_EACH)
    percentile_95 = statistics.quantiles(seconds, n=20, method="inclusive")[18]
    figures = statistics.median(alone), statistics.median(seconds), percentile_95
    first, *others = map(time_text, figures)
    return first, f"{len(seconds):,}", *others, "yes" if percentile_95 <= TARGET_S else "no"


@contextmanager
def _asking(users: list[User], next_call: Callable[[], Call]) -> Iterator[list[float]]:
    """Have the users ask for the length of the block. The list has their times once it ends."""
    seconds: list[float] = []
    stopping = threading.Event()
    with ThreadPoolExecutor(len(users)) as pool:
        asking = [pool.submit(user.keep_asking, next_call, stopping.is_set) for user in users]
        try:
            yield seconds
        finally:
            stopping.set()
    seconds += [each for user in asking for each in user.result()]


def _seconds_to_notify(service: Service, ground: User) -> list[float]:
    latencies_s, generator = [], random.Random(1)
    for _ in range(CRITICALS):
        time.sleep(generator.uniform(0, 1))
        latencies_s.append(service.seconds_to_notify(ground.push))
    return latencies_s
