"""A stand-in for TraCSS on loopback: its token service, and the filters and paging of its CDM query."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from cdmcore.formats.writing import to_kvn

CLIENT_ID, CLIENT_SECRET, TOKEN = "our-client", "correct-horse", "bearer-of-news"


class Tracss(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        url = f"http://127.0.0.1:{self.server_port}/"
        self.account = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, "base_url": url, "token_url": url + "t"}
        self.cdms, self.queries, self.tokens = {}, [], []  # the CDMs by counter
        self.answers = {}  # by page: a status, a body and headers to give instead of the CDMs


@contextmanager
def running_tracss():
    with Tracss() as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if (self.headers["Authorization"], form.get("grant_type"), form.get("scope")) != (
            *(basic, "client_credentials", "tracssusername"),
        ):
            return self._reply(401, '{"error": "invalid_client"}')
        self.server.tokens.append(token := f"{TOKEN}-{len(self.server.tokens)}")
        return self._reply(200, json.dumps({"token_type": "Bearer", "expires_in": 86400, "access_token": token}))

    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        if self.headers["Authorization"].removeprefix("Bearer ") not in site.tokens:
            return self._reply(401, "")
        assert address.path == "/metadata/v2/tracssCdm"
        site.queries.append(query := dict(parse_qsl(address.query)))
        page, size = int(query["page"]), int(query["size"])
        if page in site.answers:
            return self._reply(*site.answers[page])
        counters = [
            counter
            for counter, cdm in sorted(site.cdms.items())
            if counter > int(query["counter"].removeprefix(">"))
            and cdm.tca.isoformat() > query["tca"].removeprefix(">")
        ][page * size :][:size]
        if not counters:
            return self._reply(204, "")
        text = "".join(to_kvn(site.cdms[counter]) for counter in counters).replace("CCSDS_CDM_VERS", "TRACSS_CDM_VERS")
        return self._reply(200, text, {"counter": counters[-1], "max-counter": max(site.cdms)})

    def _reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
