import os
import shutil
import signal
import socket
import sqlite3
import sys
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import httpx
import psutil

from tests.support.cdms import CRITICAL, kvn, write
from tests.support.command import cdmwatch, cdmwatch_json, wait_until
from tests.support.postgres import free_port
from tests.support.real_data import CDMS, ESA_EXTRACT, needs_real_data
from tests.support.serving import Serve, ask_prefect, still_running

SERVE_IN_LITTLE_MEMORY = (
    "import deployments.serve, cdmwatch.cli.main; deployments.serve.RENEW_OVER_MB = 100; cdmwatch.cli.main.main()"
)


def drop_critical(home, other_id):
    write(home / "inbox", kvn(5, CRITICAL, datetime.now(UTC) + timedelta(days=5), second=other_id))


def add_run_that_ended(port, time):
    runs = f"http://127.0.0.1:{port}/api/flow_runs/"
    flow_id = ask_prefect(port, "flows")[0]["id"]
    run = httpx.post(runs, json={"flow_id": flow_id, "state": {"type": "RUNNING"}}, timeout=60).json()
    httpx.post(f"{runs}{run['id']}/set_state", json={"state": {"type": "COMPLETED"}}, timeout=60).raise_for_status()
    with (
        closing(sqlite3.connect(f"{os.environ['CDMWATCH_HOME']}/prefect/prefect.db", timeout=60)) as database,
        database,
    ):
        backdated = database.execute(
            "UPDATE flow_run SET end_time = ? WHERE id = ?", (f"{time:%Y-%m-%d %H:%M:%S}", run["id"])
        )
        assert backdated.rowcount == 1
    return runs + run["id"]


def test_serve_alerts_from_the_inbox_survives_sigkill_and_stops_cleanly_on_ctrl_c(home, webhook, tmp_path):
    (home / "settings.toml").write_text(f"notify = '{webhook.url}'\n[schedules]\ningest_seconds = 10")
    port = free_port()
    with Serve(tmp_path / "serve.log", "serve", "--port", port) as serve:
        drop_critical(home, "111")
        serve.wait_until_serving()
        wait_until(lambda: "OBJECT 111" in webhook.text)

        scheduled = {deployment["name"] for deployment in ask_prefect(port, "deployments") if deployment["schedules"]}
        assert scheduled >= {"ingest", "assess", "notify", "retrain"}
        listening = {
            connection.laddr.ip
            for process in serve.descendants()
            if "deployments.child" in process.cmdline()
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        assert listening == {"127.0.0.1"}
        from_a_web_page = httpx.get(f"http://127.0.0.1:{port}/api/health", headers={"Origin": "https://example.org"})
        assert "access-control-allow-origin" not in from_a_web_page.headers

        old_run = add_run_that_ended(port, datetime.now(UTC) - timedelta(days=4))
        orphans = serve.descendants()
        serve.process.kill()
        serve.process.wait()
        wait_until(lambda: not still_running(orphans), 30)
        drop_critical(home, "222")
        serve.start()
        wait_until(lambda: "OBJECT 222" in webhook.text)
        wait_until(lambda: httpx.get(old_run).status_code == 404)  # history is pruned

        children = serve.descendants()
        os.killpg(serve.process.pid, signal.SIGINT)
        assert serve.process.wait(60) == 0
        wait_until(lambda: not still_running(children), 10)
        assert "Traceback" not in serve.log
    assert len(cdmwatch_json("alerts")) == 2
    cdmwatch("status")


@needs_real_data
def test_serve_alone_does_the_main_job_on_files_dropped_in_the_inbox_and_stops_on_sigterm(home, tmp_path):
    shutil.copytree(CDMS / "nasa_real", home / "inbox" / "nasa_real", copy_function=shutil.copyfile)
    (home / "inbox" / "nasa_real").chmod(0o755)
    shutil.copyfile(ESA_EXTRACT, home / "inbox" / ESA_EXTRACT.name)
    with Serve(tmp_path / "serve.log", "serve", "--port", free_port()) as serve:
        wait_until(lambda: "Assessed" in serve.log, 240)
        wait_until(lambda: all(event["level"] for event in cdmwatch_json("events", "--all")))
        serve.process.terminate()
        assert serve.process.wait(60) == 0
    events = cdmwatch_json("events", "--all")
    assert (len(events), sum(event["cdm_count"] for event in events)) == (11_942 + 40, 80_280 + 40)
    levels = Counter(event["cutoff_level"] for event in events if event["source"])
    assert levels["high"] + levels["critical"] == 569


def test_a_child_that_dies_or_grows_too_large_is_started_again(home, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.serving.CDMWATCH", [sys.executable, "-c", SERVE_IN_LITTLE_MEMORY])
    with Serve(tmp_path / "serve.log", "serve", "--server-only", "--port", free_port()) as serve:
        wait_until(lambda: "renewing it" in serve.log)

        def kill_the_server():
            for process in serve.descendants():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            return "starting it again" in serve.log

        wait_until(kill_the_server)
        assert serve.process.poll() is None


def test_a_port_in_use_is_refused_with_the_way_out(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cdmwatch("serve", "--port", taken.getsockname()[1], exits=1).stderr


def test_listening_beyond_loopback_needs_a_password(home):
    assert "needs a password" in cdmwatch("serve", "--host", "0.0.0.0", "--port", free_port(), exits=1).stderr
