"""A webhook and a mail server on loopback, which can be taken down and brought back."""

import email
import email.policy
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.postgres import free_port


class Mock:
    """`received` holds a dict with `title` and `message` for each notification."""

    def __init__(self):
        self.port = free_port()
        self.received = []
        self.server = None

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        if self.server:
            self.down()

    @property
    def titles(self):
        return [item["title"].partition(":")[0] for item in self.received]

    @property
    def text(self):
        return "\n".join(f"{item['title']}\n{item['message']}" for item in self.received)


class Webhook(Mock):
    status = 200
    pings = 0
    reply = b""
    delay_s = 0  # between taking a message and answering
    takes = float("inf")  # messages in all, after which it answers 429

    @property
    def url(self):
        return f"json://127.0.0.1:{self.port}/hook"

    def take(self, path, payload):
        self.received.append(payload)

    def up(self):
        mock, self.is_released = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers["Content-Length"])
                body = self.rfile.read(length)
                status = mock.status if len(mock.received) < mock.takes else 429
                if status == 200 and len(body) == length:
                    mock.take(self.path, json.loads(body))
                mock.is_released.wait(mock.delay_s)
                self.answer(status)

            do_PUT = do_POST  # noqa: N815

            def do_GET(self):
                mock.pings += 1
                self.answer(mock.status)

            def answer(self, status):
                with suppress(ConnectionError):  # the sender may have given up
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(mock.reply)))
                    self.end_headers()
                    self.wfile.write(mock.reply)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def down(self):
        self.is_released.set()
        self.server.shutdown()
        self.server.server_close()
        self.server = None


class Mailbox(Mock):
    unknown = ()  # addresses that it refuses

    @property
    def url(self):
        return f"mailto://127.0.0.1:{self.port}?from=cdmwatch@example.org&to=oncall@example.org&mode=insecure"

    def up(self):
        self.server = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        self.server.start()

    def down(self):
        self.server.stop()
        self.server = None

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's name)
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        text = {"title": str(mail["Subject"]), "message": mail.get_body().get_content()}
        self.received.append(text | {"to": envelope.rcpt_tos})
        return "250 OK"
