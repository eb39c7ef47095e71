"""The console and the API over a desk's home and clock: in this process, or on a loopback port for a browser."""

import re
import socket
import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest
import uvicorn
from fastapi.testclient import TestClient

from cdmwatch.web.app import create_app
from services.accounts.credentials import Caller, Kind, issue
from services.accounts.roles import Role
from services.accounts.tokens import add_token
from tests.support.command import wait_until

PASSWORD = "correct horse battery"

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


class Web:
    def __init__(self, desk):
        self.desk, self.app = desk, create_app(lambda: desk.now)

    def stranger(self, base_url="http://localhost", **options):
        return TestClient(self.app, base_url, follow_redirects=False, **options)

    def session(self, name="ana", role="operator"):
        """Give a session's secret, without the cost of hashing a password."""
        with self.desk.engine.begin() as connection:
            return issue(connection, Kind.SESSION, Caller(name, Role(role)), self.desk.now, timedelta(days=365))

    def signed_in(self, name="ana", role="operator"):
        """Give a client with a session's cookie. Its forms need the token: see `token_in`."""
        return self.stranger(cookies={"cdmwatch_session": self.session(name, role)})

    def with_token(self, name="ground", role="operator"):
        token = add_token(self.desk.engine, name, Role(role), self.desk.now)
        return self.stranger(headers={"Authorization": f"Bearer {token}"})

    def browser_cookie(self, url, name="ana", role="operator"):
        """Give what Playwright's `context.add_cookies` takes to be signed in at a live server."""
        return {"name": f"cdmwatch_session_{url.rpartition(':')[2]}", "value": self.session(name, role), "url": url}

    @contextmanager
    def live(self, port=0):
        """Serve in a thread, and give the address."""
        with socket.create_server(("127.0.0.1", port)) as listener:
            server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, timeout_graceful_shutdown=1))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                wait_until(lambda: server.started)
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()


def token_in(page):
    return re.search(r'name="csrf_token" value="(\w+)"', page.text)[1]
