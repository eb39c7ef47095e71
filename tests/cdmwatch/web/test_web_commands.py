import json
import re
import socket
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from typer.testing import CliRunner

from cdmcore.errors import InputError
from cdmwatch.cli.main import app
from services.accounts import sessions
from services.home import open_database
from services.settings import load_settings
from tests.support.cdms import CRITICAL, kvn
from tests.support.command import wait_until
from tests.support.compose import Container, compose_services
from tests.support.postgres import free_port
from tests.support.service import Desk
from tests.support.serving import Serve
from tests.support.web import PASSWORD


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options).stdout


def test_users_are_added_listed_given_a_new_password_and_removed(desk):
    def signs_in(password):
        return sessions.sign_in(desk.engine, "vic", password, datetime.now(UTC), timedelta(1)) is not None

    run("users", "add", "vic", "--role", "viewer", "--password-stdin", input=f"{PASSWORD}\n")
    assert signs_in(PASSWORD)
    assert [(user["name"], user["role"], user["sessions"]) for user in json.loads(run("users", "list", "--json"))] == [
        ("vic", "viewer", 1)
    ]
    run("users", "password", "vic", input="another long phrase\n" * 2)
    run("users", "role", "vic", "operator")
    assert re.search(r"vic +operator .* 0", run("users", "list"))
    assert signs_in("another long phrase")
    run("users", "remove", "vic")
    assert "no user" in run("users", "list")


def test_a_token_is_printed_alone_is_an_operators_and_can_be_revoked(web):
    (token,) = run("tokens", "add", "ground").splitlines()
    client = web.stranger(headers={"Authorization": f"Bearer {token}"})
    assert client.post("/api/v1/alerts/1/ack").status_code == 404
    assert "ground" in (listed := run("tokens", "list"))
    assert token not in listed
    run("tokens", "remove", "ground")
    assert client.get("/api/v1/events").status_code == 401


def test_a_taken_port_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="already in use"):
        run("web", "--port", taken.getsockname()[1])


def test_web_alone_sends_a_pushed_critical_and_an_answered_push_survives_a_kill(database, home, hook, tmp_path):
    """On PostgreSQL, this is the console of docker-compose.yml."""
    desk, log = Desk(open_database(load_settings()), home), tmp_path / "web.log"
    if url := desk.settings.database_url:
        server = Container(compose_services(home)["console"], home, log, free_port(), url.get_secret_value())
        port = server.web_port
    else:
        server = Serve(log, "web", "--port", port := free_port())
    headers = {"Authorization": f"Bearer {run('tokens', 'add', 'ground').strip()}"}

    def push(other_id):
        text = kvn(5, CRITICAL, datetime.now(UTC) + timedelta(days=5), second=other_id)
        httpx.post(f"http://127.0.0.1:{port}/api/v1/cdms", content=text, headers=headers, timeout=60).raise_for_status()

    with server:
        wait_until(lambda: "The console is at" in server.log)
        assert "/first-user?key=" in server.log
        push("111")
        wait_until(lambda: "OBJECT 111" in hook.text, 15)
        assert database == "sqlite" or server.is_healthy()
        push("222")
        server.process.kill()
    desk.now = datetime.now(UTC)
    wait_until(lambda: desk.deliver() and "OBJECT 222" in hook.text, 15)
    assert [level for level, _ in desk.alerts()] == ["critical"] * 2
