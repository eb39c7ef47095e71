"""A stand-in for Space-Track on loopback: login, model definitions, and the query operators that we use."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote

IDENTITY, PASSWORD = "operator@example.org", "correct-horse"
COOKIE = "chocolatechip=crumb"
FIELDS = {
    "cdm": ("CDM_ID", "TCA", "SAT1_OBJECT_DESIGNATOR", "SAT2_OBJECT_DESIGNATOR"),
    "cdm_public": ("CDM_ID", "TCA", "SAT_1_ID", "SAT_2_ID"),
}


class Site(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.rows, self.queries, self.sessions = [], [], set()
        self.login_count = self.request_count = 0
        self.answer = None  # a status and body to give instead of the rows


@contextmanager
def running_site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.login_count += 1
        if form != {"identity": [IDENTITY], "password": [PASSWORD]}:
            return self._reply(200, '{"Login":"Failed"}')
        self.server.sessions.add(cookie := f"{COOKIE}{self.server.login_count}")
        return self._reply(200, '""', {"Set-Cookie": f"{cookie}; Path=/"})

    def do_GET(self):
        site = self.server
        if self.headers["Cookie"] not in site.sessions:
            return self._reply(401, '{"error":"You must be logged in to complete this action"}')
        if self.path == "/ajaxauth/logout":
            site.sessions.remove(self.headers["Cookie"])
            return self._reply(200, '"Successfully logged out"')
        _, action, _, request_class, *rest = map(unquote, self.path.strip("/").split("/"))
        if action == "modeldef":
            fields = [{"Field": name, "Type": "text", "Null": "NO", "Default": ""} for name in FIELDS[request_class]]
            return self._reply(200, json.dumps({"data": fields}))
        site.queries.append(query := dict(zip(rest[::2], rest[1::2], strict=True)))
        tests = {name.upper(): test for name, test in query.items() if name.upper() in FIELDS[request_class]}
        rows = [row for row in site.rows if all(_passes(row[name], test) for name, test in tests.items())]
        if query.get("orderby") == "cdm_id asc":
            rows.sort(key=lambda row: int(row["CDM_ID"]))
        return self._reply(*site.answer or (200, json.dumps(rows[: int(query["limit"])])))

    def _reply(self, status, body, headers=None):
        self.server.request_count += 1
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _passes(value, test):
    def comparable(text):
        return int(text) if text.isdigit() else text.replace("T", " ")

    if test.startswith(">"):
        return comparable(value) > comparable(test[1:])
    if "--" in test:
        first, last = map(comparable, test.split("--"))
        return first <= comparable(value) <= last
    return value in test.split(",")
