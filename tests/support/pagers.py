"""Stand-ins for PagerDuty and Opsgenie on loopback, which keep incidents as those services do."""

from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from apprise.plugins import jira, opsgenie, pagerduty

from tests.support.mocks import Webhook


@dataclass
class Incident:
    key: str
    title: str
    priority: int | None
    is_open: bool = True
    is_acknowledged: bool = False


class Pager(Webhook):
    def __init__(self):
        super().__init__()
        self.incidents = []

    @property
    def open(self):
        return [incident for incident in self.incidents if incident.is_open]

    def find(self, key):
        return next((incident for incident in self.open if incident.key == key), None)


class PagerDuty(Pager):
    url = "pagerduty://routing-key@api-key"

    def take(self, path, payload):
        self.received.append(payload)
        incident = self.find(payload["dedup_key"])
        if payload["event_action"] == "resolve" and incident:
            incident.is_open = False
        elif payload["event_action"] == "trigger" and not incident:
            priority = ["critical", "error", "warning", None, "info"].index(payload["payload"]["severity"]) + 1
            self.incidents.append(Incident(payload["dedup_key"], payload["payload"]["summary"], priority))


class Opsgenie(Pager):
    url = "opsgenie://api-key"
    reply = b'{"result": "Request will be processed", "requestId": "1"}'

    def take(self, path, payload):
        self.received.append(payload)
        address = urlsplit(path)
        if address.path == "/alerts":
            if not self.find(payload["alias"]):
                self.incidents.append(Incident(payload["alias"], payload["message"], int(payload["priority"][1])))
            return
        key, action = address.path.split("/")[2:]
        if not (incident := address.query == "identifierType=alias" and self.find(key)):
            return
        incident.is_open = action != "close"
        incident.is_acknowledged &= action != "unacknowledge"
        incident.title = payload["message"] if action == "message" else incident.title
        incident.priority = int(payload["priority"][1]) if action == "priority" else incident.priority


class Jira(Opsgenie):
    url = "jira://api-key"


@contextmanager
def running_pager(kind, monkeypatch):
    """Apprise's plugins have fixed addresses, so all of them are pointed at the mock."""
    with kind() as pager:
        for addresses in (pagerduty.PAGERDUTY_API_LOOKUP, opsgenie.OPSGENIE_API_LOOKUP, jira.JIRA_API_LOOKUP):
            for region in addresses:
                monkeypatch.setitem(addresses, region, f"http://127.0.0.1:{pager.port}/alerts")
        yield pager
