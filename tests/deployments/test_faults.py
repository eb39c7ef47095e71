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
from tests.support.compose import PREFECT_LOGIN, Container, compose_services
from tests.support.postgres import Postgres, free_port
from tests.support.serving import ask_prefect

KILLS = int(os.environ.get("CDMWATCH_TEST_KILLS", "6"))
FLOWS = ("ingest", "assess", "notify")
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


def kill_a_run_at_work(workers, flow_name, prefect_port, database_port, generator):
    """Kill a run of the flow at a random moment after it has reached the database, if one is there now."""
    (deployment,) = [
        item for item in ask_prefect(prefect_port, "deployments", auth=PREFECT_LOGIN) if item["name"] == flow_name
    ]
    deadline, flow_of = time.monotonic() + 15, {}
    while time.monotonic() < deadline:
        for process in (process for worker in workers for process in worker.descendants()):
            with suppress(psutil.Error, KeyError):
                if process.pid not in flow_of:
                    url = f"http://127.0.0.1:{prefect_port}/api/flow_runs/{process.environ()['PREFECT__FLOW_RUN_ID']}"
                    flow_of[process.pid] = httpx.get(url, auth=PREFECT_LOGIN, timeout=60).json()["deployment_id"]
                if flow_of[process.pid] == deployment["id"] and any(
                    connection.raddr and connection.raddr.port == database_port
                    for connection in process.net_connections()
                ):
                    time.sleep(generator.expovariate(1 / 0.15))
                    if process.status() != psutil.STATUS_ZOMBIE:
                        process.kill()
                        return True
        time.sleep(0.02)
    return False


@pytest.mark.usefixtures("postgres")
def test_kills_a_database_crash_and_dead_routes_lose_repeat_and_change_nothing(home, tmp_path, webhook, mailbox):
    services, generator, started_at = compose_services(home), random.Random(1), datetime.now(UTC)
    (home / "settings.toml").write_text(
        f"routes = {{ hook.url = '{webhook.url}', mail.url = '{mailbox.url}' }}\n"
        "schedules = { ingest_seconds = 8, assess_seconds = 12, notify_seconds = 12 }"
    )
    with ExitStack() as running:
        database = running.enter_context(Postgres(durable=True))
        url, port = database.new_database(), free_port()
        server = running.enter_context(Container(services["prefect"], tmp_path / "data", tmp_path / "0.log", port, url))
        workers = [
            running.enter_context(Container(services["worker"], home, tmp_path / f"{number}.log", port, url))
            for number in (1, 2)
        ]
        for container in (server, *workers):
            container.wait_until_serving()
            wait_until(container.is_healthy)
        assert httpx.post(f"http://127.0.0.1:{port}/api/flows/filter").status_code == 401

        def crash_database():
            database.crash()
            time.sleep(2)
            database.start()

        def kill_a_worker():
            workers[0].kill()
            workers[0].start()

        disturbances = [webhook.down, mailbox.down, crash_database, webhook.up, kill_a_worker, mailbox.up]
        kills, waves = 0, []
        while kills < KILLS or kills % len(disturbances):
            assert len(waves) < 3 * KILLS + 20, "runs have stopped coming"
            waves.append(tmp_path / f"wave-{len(waves):03}.kvn")
            waves[-1].write_text(wave(len(waves) - 1, started_at))
            os.link(waves[-1], home / "inbox" / waves[-1].name)
            if kill_a_run_at_work(workers, FLOWS[kills % len(FLOWS)], port, database.port, generator):
                disturbances[kills % len(disturbances)]()
                kills += 1

        calm = Settings(home=tmp_path / "calm", database_url=database.new_database())
        undisturbed, disturbed = open_database(calm), open_database(Settings(home=home, database_url=url))
        for path in waves:
            ingest_files(undisturbed, calm, [path], started_at)
            assess(undisturbed, calm, started_at)

        def has_settled():
            busy = "SELECT 1 FROM events WHERE due_at <= now() UNION SELECT 1 FROM outbox WHERE done_at IS NULL"
            is_inbox_empty = not any((home / "inbox").iterdir())
            with disturbed.connect() as connection:
                return is_inbox_empty and not connection.exec_driver_sql(busy).first()

        wait_until(has_settled, 420)
        expected = records(undisturbed)
        assert records(disturbed) == expected
        assert {alert[4] for alert in expected["alerts"]} >= {"early_critical", "cutoff", "escalation", "all_clear"}
        with disturbed.connect() as connection:
            alert_ids = set(connection.exec_driver_sql("SELECT 'alert-' || alert_id FROM alerts").scalars())
        for mock in (webhook, mailbox):
            assert set(re.findall(r"alert-\d+", mock.text)) == alert_ids
        repeats = [len(re.findall(r"alert-\d+", mock.text)) - len(alert_ids) for mock in (webhook, mailbox)]
        print(f"{kills} kills, {[len(found) for found in expected.values()]} of {list(expected)}, repeats {repeats}")
