import os
import re
import shutil
import signal
import socket
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import httpx
import psutil
import pytest

from services.accounts.roles import Role
from services.accounts.tokens import add_token
from services.home import open_database
from services.settings import load_settings
from tests.support.cdms import CRITICAL, LOW, kvn, write
from tests.support.command import CDMWATCH, cdmwatch, cdmwatch_json, wait_until
from tests.support.postgres import free_port
from tests.support.real_data import CDMS, ESA_EXTRACT, needs_real_data
from tests.support.service import Desk
from tests.support.serving import PrefectApi, Serve, ask_prefect, is_assessed, prefect_login, rename_into, still_running

# Root can read any folder unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


class RefusingPrefect(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_POST = answer  # noqa: N815 (http.server's names)

    def log_message(self, *_):
        pass


@pytest.fixture
def refusing_prefect(monkeypatch):
    """A server in PREFECT_API_URL that answers everything with its `status`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingPrefect) as server:
        server.status = 503
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{server.server_port}/api")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def critical(other_id):
    return kvn(5, CRITICAL, datetime.now(UTC) + timedelta(days=5), second=other_id)


def post(engine, port, path, **body):
    token = add_token(engine, f"ground {uuid4()}", Role.OPERATOR, datetime.now(UTC))
    url, headers = f"http://127.0.0.1:{port}/api/v1/{path}", {"Authorization": f"Bearer {token}"}
    return httpx.post(url, headers=headers, timeout=60, **body).raise_for_status().json()


def add_run_that_ended(api, time):
    flow_id = api.post("/flows/", json={"name": "old"}).json()["id"]
    run = api.post("/flow_runs/", json={"flow_id": flow_id, "state": {"type": "RUNNING"}}).json()
    api.post(f"/flow_runs/{run['id']}/set_state", json={"state": {"type": "COMPLETED"}}).raise_for_status()
    with (
        closing(sqlite3.connect(f"{os.environ['CDMWATCH_HOME']}/prefect/prefect.db", timeout=60)) as database,
        database,
    ):
        backdated = database.execute(
            "UPDATE flow_run SET end_time = ? WHERE id = ?", (f"{time:%Y-%m-%d %H:%M:%S}", run["id"])
        )
        assert backdated.rowcount == 1
    return f"/flow_runs/{run['id']}"


def test_serve_alerts_in_flow_runs_behind_a_password_outlives_its_server_and_stops_on_ctrl_c(home, webhook, tmp_path):
    (home / "settings.toml").write_text(
        f"notify = '{webhook.url}'\nretention_days = 90\n[schedules]\ningest_seconds = 600"
    )
    write(home / "inbox", critical("111"))
    port = free_port()

    def has_run(name):
        return any(name in run["name"] and run["state_name"] == "Completed" for run in ask_prefect(port, "flow_runs"))

    with Serve(tmp_path / "serve.log", "serve", "--port", port) as serve:
        serve.wait_until_serving()
        api = PrefectApi(port)
        assert api.post("/flows/filter", auth=None).status_code == 401
        assert (home / "prefect-password").stat().st_mode & 0o077 == 0
        assert f"Sign in with the line in {home / 'prefect-password'}" in serve.log
        listening = {
            connection.laddr.ip
            for role in ("server", "worker", "alerts", "background", "console")
            for connection in serve.child(role).net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        assert listening == {"127.0.0.1"}
        assert (
            "access-control-allow-origin" not in api.get("/health", headers={"Origin": "https://example.org"}).headers
        )

        flows = {flow["id"]: flow["name"] for flow in ask_prefect(port, "flows")}
        scheduled = {flows[item["flow_id"]]: item for item in ask_prefect(port, "deployments") if item["schedules"]}
        assert scheduled.keys() >= {"ingest", "assess", "notify", "retrain"}
        assert scheduled["ingest"]["schedules"][0]["schedule"]["interval"] == 600
        api.post(f"/deployments/{scheduled['ingest']['id']}/create_flow_run", json={}).raise_for_status()
        wait_until(lambda: has_run("ingest: nothing was due"))
        assert "flow retention" in cdmwatch("status").stdout

        assert httpx.get(re.search(rf"http://127.0.0.1:{port + 1}/first-user\S+", serve.log)[0]).status_code == 200
        post(open_database(load_settings()), port + 1, "cdms", content=critical("222"))
        wait_until(lambda: "OBJECT 111" in webhook.text and "OBJECT 222" in webhook.text)
        wait_until(lambda: has_run("CRITICAL: OURSAT vs OBJECT 111") and has_run("CRITICAL: OURSAT vs OBJECT 222"))

        old_run = add_run_that_ended(api, datetime.now(UTC) - timedelta(days=4))
        serve.child("server").suspend()
        rename_into(home / "inbox", critical("333"))
        wait_until(lambda: "OBJECT 333" in webhook.text, 15)
        serve.child("server").kill()

        def is_pruned():
            try:
                return api.get(old_run).status_code == 404
            except httpx.TransportError:
                return False

        wait_until(is_pruned)
        wait_until(lambda: has_run("CRITICAL: OURSAT vs OBJECT 333"))

        children = serve.descendants()
        os.killpg(serve.process.pid, signal.SIGINT)
        assert serve.process.wait(60) == 0
        wait_until(lambda: not still_running(children), 10)
        assert "The server process stopped; starting it again." in serve.log
        assert "Traceback" not in serve.log
        assert prefect_login()[1] not in serve.log
    assert len(cdmwatch_json("alerts")) == 3


def test_alerts_go_out_past_a_failing_prefect_a_bad_folder_a_taken_port_and_broken_settings(
    home, webhook, refusing_prefect, tmp_path, monkeypatch
):
    monkeypatch.setattr("tests.support.serving.CDMWATCH", [*AS_A_USER, *CDMWATCH])
    (home / "settings.toml").write_text(f"notify = '{webhook.url}'")
    (home / "inbox" / "lost+found").mkdir(mode=0, parents=True)
    desk = Desk(open_database(load_settings()), home)
    taken = socket.create_server(("127.0.0.1", web_port := free_port()))
    with taken, Serve(tmp_path / "serve.log", "serve", "--web-port", web_port) as serve:
        rename_into(home / "inbox", critical("111"))
        wait_until(lambda: "OBJECT 111" in webhook.text)
        wait_until(lambda: f"the console can't listen on 127.0.0.1 port {web_port}" in serve.log)
        taken.close()
        wait_until(lambda: "The console is at" in serve.log)
        wait_until(lambda: "lost+found can't be read (Permission denied)" in webhook.text, 30)
        wait_until(lambda: "answers with HTTP 503" in serve.log)

        refusing_prefect.status = 401
        desk.now = datetime.now(UTC)
        desk.load(critical("222"))  # as a command or a request in another process would
        wait_until(lambda: "OBJECT 222" in webhook.text, 15)

        desk.configure("[policy]\nhihg_pc = 1e-5")
        wait_until(lambda: "policy.hihg_pc: no such setting" in webhook.text, 30)
        serve.child("alerts").kill()  # its successor has never seen good settings
        serve.child("console").kill()
        rename_into(home / "inbox", critical("333"))
        wait_until(lambda: "OBJECT 333" in webhook.text)
        wait_until(lambda: serve.log.count("The console is at") == 2)
        tca = datetime.now(UTC) + timedelta(days=5)
        screened = kvn(5.1, CRITICAL, tca, second="444") + kvn(5, LOW, tca, second="444", ephemeris="BURN-A")
        event_id = post(desk.engine, web_port, "cdms", content=screened)["cdms"][0]["event_id"]
        wait_until(lambda: "OBJECT 444" in webhook.text, 15)
        post(desk.engine, web_port, f"events/{event_id}/decisions", json={"action": "flown", "ephemeris": "BURN-A"})
        wait_until(lambda: "MITIGATED" in webhook.titles, 15)
        wait_until(lambda: "OBJECT 333" in (home / "briefing.html").read_text(), 30)
        wait_until(lambda: "refuses our password: set PREFECT_API_AUTH_STRING" in serve.log)
        assert "Traceback" not in serve.log

        orphans = serve.descendants()
        serve.process.kill()
        wait_until(lambda: not still_running(orphans), 30)


@needs_real_data
@pytest.mark.usefixtures("refusing_prefect")
def test_serve_alone_does_the_main_job_on_files_dropped_in_the_inbox_and_stops_on_sigterm(home, tmp_path):
    shutil.copytree(CDMS / "nasa_real", home / "inbox" / "nasa_real", copy_function=shutil.copyfile)
    (home / "inbox" / "nasa_real").chmod(0o755)
    shutil.copyfile(ESA_EXTRACT, home / "inbox" / ESA_EXTRACT.name)
    with Serve(tmp_path / "serve.log", "serve") as serve:
        wait_until(lambda: not any(path.is_file() for path in (home / "inbox").rglob("*")), 240)
        engine = open_database(load_settings())
        wait_until(lambda: is_assessed(engine))
        serve.process.terminate()
        assert serve.process.wait(60) == 0
    events = cdmwatch_json("events", "--all")
    assert (len(events), sum(event["cdm_count"] for event in events)) == (11_942 + 40, 80_280 + 40)
    levels = Counter(event["cutoff_level"] for event in events if event["source"])
    assert levels["high"] + levels["critical"] == 569


def test_a_port_in_use_is_refused_with_the_way_out(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cdmwatch("serve", "--port", taken.getsockname()[1], exits=1).stderr


def test_listening_beyond_loopback_needs_a_password(home):
    assert "needs a password" in cdmwatch("serve", "--host", "0.0.0.0", "--port", free_port(), exits=1).stderr
