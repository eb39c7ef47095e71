"""Two workers, started by docker-compose.yml's own commands, are put through everything that goes wrong at night.

CDMWATCH_TEST_KILLS=50 gives the long version.
"""

import os
import random
import re
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import httpx
import psutil
import pytest

from services.assessment.assess import assess
from services.home import open_database
from services.intake.ingest import ingest_files
from services.settings import Settings
from tests.support.cdms import CRITICAL, HIGH, LOW, kvn
from tests.support.command import wait_until
from tests.support.compose import Container, compose_services
from tests.support.postgres import Postgres, free_port
from tests.support.serving import is_assessed

KILLS = int(os.environ.get("CDMWATCH_TEST_KILLS", "6"))
EVENTS_PER_WAVE = 12
RECORDS = {
    "cdms": "SELECT e.other_id, c.digest, c.risk, t.text FROM cdms c JOIN events e USING (event_id)"
    " JOIN cdm_texts t USING (cdm_id)",
    "events": "SELECT other_id, cdm_count, level, announced_level, alert_count FROM events",
    "forecasts": "SELECT other_id, f.level, f.features::text, model_version,"
    " (SELECT array_agg(vote ORDER BY member) FROM votes v WHERE v.event_id = f.event_id)::text"
    " FROM assessments f JOIN events USING (event_id)",
    "alerts": "SELECT other_id, sequence, a.level, previous_level, reason, a.risk FROM alerts a"
    " JOIN events USING (event_id)",
}


def wave(number, started_at):
    """A new CDM for each event of the last few waves. Half are inside the cutoff, and half are days from it."""
    generator, texts = random.Random(number), []
    for first_wave in range(max(number - 5, 0), number + 1):
        for index in range(EVENTS_PER_WAVE):
            days_left = 1 if index % 2 else 5
            days = days_left + (1.2 if number == first_wave else 0.5 - (number - first_wave) / 20)
            pc = generator.choice([CRITICAL, HIGH, 5e-7, LOW, LOW, LOW, None])
            texts.append(kvn(days, pc, started_at + timedelta(days=days_left), second=f"{first_wave + 1}{index:02}"))
    return "".join(texts)


def records(engine):
    with engine.connect() as connection:
        return {name: Counter(map(tuple, connection.exec_driver_sql(query))) for name, query in RECORDS.items()}


def kill_owner(workers, is_its_connection):
    """Kill the workers' process that has such a connection, and give its role."""
    for process in (process for worker in workers for process in worker.descendants()):
        with suppress(psutil.Error):
            if any(connection.raddr and is_its_connection(connection) for connection in process.net_connections()):
                role = process.cmdline()[-1]
                process.kill()
                return role
    return None


def kill_a_writer(workers, engine, spared):
    """Let that many transactions pass, and kill the process that is writing the next."""
    writing = (
        "SELECT backend_xid::text, client_port FROM pg_stat_activity"
        " WHERE datname = current_database() AND backend_xid IS NOT NULL"
    )
    deadline, seen = time.monotonic() + 4, set()
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        while time.monotonic() < deadline:
            for transaction, port in connection.exec_driver_sql(writing).all():
                seen.add(transaction)
                if len(seen) > spared and (role := kill_owner(workers, lambda it, port=port: it.laddr.port == port)):
                    return role
            time.sleep(0.002)
    return None


class Ambush(list):
    """A mock's list of messages, which can kill a sender after its message has arrived and before it is answered."""

    def __init__(self, workers, port):
        self.workers, self.port, self.is_set = workers, port, False

    def append(self, message):
        super().append(message)
        if self.is_set and kill_owner(self.workers, lambda connection: connection.raddr.port == self.port):
            self.is_set = False


def has_caught_up(home, engine):
    return not any((home / "inbox").iterdir()) and is_assessed(engine)


def is_outbox_empty(engine):
    with engine.connect() as connection:
        return not connection.exec_driver_sql("SELECT 1 FROM outbox WHERE done_at IS NULL").first()


def count_repeats(mock):
    """Count the notifications that tell of an alert again."""
    told, repeats = set(), 0
    for item in mock.received:
        ids = set(re.findall(r"alert-\d+", item["message"]))
        repeats += bool(ids & told)
        told |= ids
    return repeats


@pytest.mark.usefixtures("postgres")
def test_kills_a_database_crash_and_dead_routes_lose_repeat_and_change_nothing(home, tmp_path, webhook, mailbox):
    services, generator, started_at = compose_services(home), random.Random(1), datetime.now(UTC)
    (home / "settings.toml").write_text(
        f"routes = {{ hook.url = '{webhook.url}', mail.url = '{mailbox.url}' }}\nschedules.assess_seconds = 90"
    )
    with ExitStack() as running:
        database = running.enter_context(Postgres(durable=True))
        url, port = database.new_database(), free_port()
        server = running.enter_context(Container(services["prefect"], tmp_path / "data", tmp_path / "0.log", port, url))
        workers = [
            running.enter_context(Container(services["worker"], home, tmp_path / f"{number}.log", port, url))
            for number in (1, 2)
        ]
        calm = Settings(home=tmp_path / "calm", database_url=database.new_database())
        undisturbed, disturbed = open_database(calm), open_database(Settings(home=home, database_url=url))
        webhook.received = ambush = Ambush(workers, webhook.port)
        for container in (server, *workers):
            container.wait_until_serving()
            wait_until(container.is_healthy)
        assert httpx.post(f"http://127.0.0.1:{port}/api/flows/filter").status_code == 401

        def crash_database():
            database.crash()
            time.sleep(1)
            database.start()

        def kill_a_worker():
            workers[0].kill()
            workers[0].start()

        def take_routes_down_for_a_wave():
            webhook.down(), mailbox.down()
            drop_wave()
            time.sleep(1)
            webhook.up(), mailbox.up()

        def drop_wave():
            """Each wave is assessed before the next comes, as CDMs that overtake others rightly alert otherwise."""
            wait_until(lambda: has_caught_up(home, disturbed))
            waves.append(tmp_path / f"wave-{len(waves):03}.kvn")
            waves[-1].write_text(wave(len(waves) - 1, started_at))
            os.link(waves[-1], home / "inbox" / waves[-1].name)

        disturbances = {1: take_routes_down_for_a_wave, 2: crash_database, 4: kill_a_worker}
        killed, waves = [], []
        while len(killed) < KILLS:
            assert len(waves) < 5 * KILLS + 20, "runs have stopped coming"
            ambush.is_set = is_ambush = len(killed) % 5 == 0
            drop_wave()
            if is_ambush:
                wait_until(lambda: not ambush.is_set)
            if role := "sender" if is_ambush else kill_a_writer(workers, disturbed, generator.randrange(4)):
                killed.append(role)
                disturbances.get(len(killed) % 10, lambda: None)()

        for path in waves:
            ingest_files(undisturbed, calm, [path], started_at)
            assess(undisturbed, calm, started_at)

        wait_until(lambda: has_caught_up(home, disturbed) and is_outbox_empty(disturbed), 420)
        expected = records(undisturbed)
        assert records(disturbed) == expected
        assert {alert[4] for alert in expected["alerts"]} >= {"early_critical", "cutoff", "escalation", "all_clear"}
        with disturbed.connect() as connection:
            alert_ids = set(connection.exec_driver_sql("SELECT 'alert-' || alert_id FROM alerts").scalars())
        # Only a notification in flight is repeated: one to a route for each process killed or database crashed.
        most_repeats = KILLS + sum(number % 10 in (2, 4) for number in range(1, KILLS + 1))
        for mock in (webhook, mailbox):
            assert set(re.findall(r"alert-\d+", mock.text)) == alert_ids
            assert count_repeats(mock) <= most_repeats
        assert count_repeats(webhook) > 0, "no sender was caught in the act"
        sizes = {name: sum(found.values()) for name, found in expected.items()}
        repeats = [f"{count_repeats(mock)} of {len(mock.received)}" for mock in (webhook, mailbox)]
        print(f"Killed {dict(Counter(killed))}; stored {sizes}; repeated {repeats} notifications.")
