import gzip
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import insert, select
from typer.testing import CliRunner

from cdmwatch.cli.main import app
from cdmwatch.web.limits import LARGEST_BODY_BYTES, LARGEST_UPLOAD_BYTES
from db.dialect import writing
from db.tables.assessment import alerts
from services.intake.quarantine import list_refused
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, before, kvn
from tests.support.real_data import CDMS, needs_real_data
from tests.support.web import on_sqlite

V1 = "/api/v1"
CLOCK_FIELDS = ("hours_to_tca", "data_age_hours", "stale", "age_hours")


@pytest.fixture
def api(web):
    return web.with_token()


def push(api, *texts):
    return api.post(f"{V1}/cdms", content="".join(texts))


def printed(*arguments):
    """Give what a command prints, less what depends on its clock, which is not the desk's."""
    return timeless(CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout)


def timeless(text):
    return json.loads(text, object_hook=lambda fields: fields | dict.fromkeys(fields.keys() & CLOCK_FIELDS))


def test_a_push_says_what_became_of_each_cdm_and_a_second_adds_nothing(desk, api):
    wrong_year = kvn(7, HIGH, second="3").replace("TCA = 2031", "TCA = 2030")
    texts = kvn(7, CRITICAL), kvn(7, LOW, second="2"), kvn(7, HIGH).replace("TCA = 2031", "TCA = x"), wrong_year
    answer = push(api, *texts).json()
    assert (answer["cdms_added"], answer["events_added"], answer["refused"]) == (2, 2, 2)
    critical, low, unreadable, misdated = answer["cdms"]
    assert (critical["level"], low["level"], critical["is_new"], critical["refusal"]) == ("critical", "low", True, None)
    assert [cdm["cdm_id"] for cdm in desk.story(critical["event_id"])["cdms"]] == [critical["cdm_id"]]
    assert "TCA" in unreadable["refusal"]
    assert misdated["refusal"]
    assert misdated["cdm_id"] is unreadable["event_id"] is None
    assert len(list_refused(desk.engine)) == 2

    again = api.post(f"{V1}/cdms", files={"file": ("a.gz", gzip.compress(texts[0].encode()))}).json()
    assert again["cdms"] == [critical | {"source": "a.gz from ground", "is_new": False}]
    assert [level for level, _ in desk.alerts()] == ["critical"]


@on_sqlite
@needs_real_data
def test_every_real_file_gets_a_receipt_for_each_cdm(api):
    files = [("file", (path.name, path.read_bytes())) for path in sorted(CDMS.rglob("*")) if path.is_file()]
    answer = api.post(f"{V1}/cdms", files=files).json()
    assert sum(receipt["is_new"] for receipt in answer["cdms"]) == answer["cdms_added"] > 40
    assert all(bool(receipt["event_id"]) != bool(receipt["refusal"]) for receipt in answer["cdms"])


def test_answers_are_what_the_commands_print_and_links_lead_through_every_page(desk, api):
    push(api, *(kvn(7, pc, second=str(number)) for number, pc in enumerate([HIGH, CRITICAL, LOW, HIGH, CRITICAL], 1)))
    push(api, *(kvn(7, pc, before(30), second=str(number)) for number, pc in enumerate([LOW, CRITICAL, HIGH], 6)))
    desk.assess()
    for path, command in {
        "events?limit=3": ["events"],
        "events?limit=2&all=true": ["events", "--all"],
        "events?limit=1&level=critical": ["events", "--level", "critical"],
        "alerts?limit=1": ["alerts"],
        "alerts?satellite=2": ["alerts", "--satellite", "2"],
    }.items():
        rows, link = [], f"{V1}/{path}"
        while link:
            answer = api.get(link)
            rows, link = rows + timeless(answer.text), answer.links.get("next", {}).get("url")
        assert rows == printed(*command) != []
    assert timeless(api.get(f"{V1}/events/2").text) == printed("show", "2")


def test_acts_are_logged_in_the_callers_name_and_text_stays_as_typed(api):
    push(api, kvn(7, CRITICAL))
    note = "<script>'; DROP TABLE events; -- 衛星"
    assert api.post(f"{V1}/alerts/1/ack").json()["acknowledged_by"] == "ground"
    burn = {"action": "planned", "burn_at": before(1).isoformat(), "dv_mm_s": -12.5, "ephemeris": "BURN-A"}
    assert api.post(f"{V1}/events/1/decisions", json=burn).json()["status"] == "planned"
    log = api.post(f"{V1}/events/1/notes", json={"note": note}).json()["log"]
    assert {entry["action"]: entry["made_by"] for entry in log} == dict.fromkeys(
        ("acknowledged", "planned", "note"), "ground"
    )
    assert any(entry.items() >= burn.items() for entry in log)
    assert note in [entry["note"] for entry in log]

    mutes = api.post(f"{V1}/mutes", json={"first_id": "90001", "second_id": "80001", "reason": "docked"}).json()
    assert [mute["made_by"] for mute in mutes] == ["ground"]
    assert api.get(f"{V1}/mutes").json() == mutes
    assert api.delete(f"{V1}/mutes/80001/90001").json() == []


def test_bad_input_is_refused_with_its_cause(desk, api):
    push(api, kvn(7, CRITICAL))
    after_tca = (TCA + timedelta(hours=1)).isoformat()
    for method, path, body, status, cause in [
        ("GET", "events/99", None, 404, "no event 99"),
        ("GET", f"events/{2**63 - 1}", None, 404, "no event"),
        ("GET", f"events/{2**63}", None, 422, "path.id"),
        ("GET", "events?since=2031", None, 422, "a time such as"),
        ("GET", "events?until=0001-01-01T00:00:00%2B01:00", None, 422, "a time such as"),
        ("GET", "events?limit=10001", None, 422, "10000"),
        ("GET", "alerts?level=dire", None, 422, "critical"),
        ("POST", "alerts/99/ack", None, 404, "no alert 99"),
        ("POST", "events/99/notes", '{"note": "a"}', 404, "no event 99"),
        ("POST", "events/1/notes", '{"note": " "}', 422, "the note is empty"),
        ("POST", "events/1/notes", '{"note": "a", "by": "another"}', 422, "body.by"),
        ("POST", "events/1/notes", '{"note": ', 422, "JSON"),
        ("POST", "events/1/decisions", '{"action": "cancelled"}', 422, "no burn to cancel"),
        ("POST", "events/1/decisions", '{"action": "planned", "dv_mm_s": NaN}', 422, "finite"),
        ("POST", "events/1/decisions", f'{{"action": "flown", "burn_at": "{after_tca}"}}', 422, "not before TCA"),
        ("POST", "cdms", "", 422, "no file"),
        ("POST", "cdms", "Dear operator,", 422, "no CDM could be read"),
    ]:
        answer = api.request(method, f"{V1}/{path}", content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), (path, answer.text)
    assert desk.story()["log"] == []


@on_sqlite
def test_sizes_and_rates_past_their_limits_are_refused_whole(desk, web, api, monkeypatch):
    assert api.post(f"{V1}/cdms", headers={"Content-Length": str(LARGEST_UPLOAD_BYTES + 1)}).status_code == 413
    of_unstated_length = iter([b" " * LARGEST_BODY_BYTES, b"{}"])
    assert "200,000 bytes" in api.post(f"{V1}/events/1/notes", content=of_unstated_length).json()["detail"]
    monkeypatch.setattr("services.push.MOST_CDMS", 2)
    assert push(api, kvn(9, HIGH), kvn(8, HIGH), kvn(7, HIGH)).status_code == 413
    assert desk.events() == []

    desk.configure("web.requests_per_minute = 4")
    last, refused = api.get(f"{V1}/events"), api.get(f"{V1}/events")
    assert (last.status_code, refused.status_code, refused.headers["Retry-After"]) == (200, 429, "60")
    assert web.with_token("another").get(f"{V1}/events").status_code == 200
    desk.now += timedelta(minutes=1)
    assert api.get(f"{V1}/events").status_code == 200


def add_alert(connection, sequence):
    first = connection.execute(select(alerts).where(alerts.c.alert_id == 1)).one()._asdict()
    del first["alert_id"]
    return connection.scalar(insert(alerts).values(first | {"sequence": sequence}).returning(alerts.c.alert_id))


def ids_after(api, after):
    return [alert["alert_id"] for alert in api.get(f"{V1}/alerts", params={"after": after}).raise_for_status().json()]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize(("ending", "then"), [("commit", [2, 3]), ("rollback", [3])])
def test_an_alert_is_held_back_while_a_lower_id_may_yet_appear(desk, api, ending, then):
    push(api, kvn(7, CRITICAL))
    with desk.engine.connect() as slow:
        add_alert(slow, 2)
        with desk.engine.begin() as quick:
            add_alert(quick, 3)
        assert (ids_after(api, 0), ids_after(api, 1)) == ([1], [])
        getattr(slow, ending)()
    assert ids_after(api, 1) == then


def test_a_follower_misses_no_alert_of_concurrent_writers(desk, api):
    push(api, kvn(7, CRITICAL))

    def write(sequence):
        with writing(desk.engine) as connection:
            alert_id = add_alert(connection, sequence)
            time.sleep(random.Random(sequence).uniform(0, 0.02))
        return alert_id

    followed = [1]
    with ThreadPoolExecutor(4) as writers:
        written = [writers.submit(write, sequence) for sequence in range(2, 42)]
        while not all(each.done() for each in written):
            followed += ids_after(api, followed[-1])
    assert followed + ids_after(api, followed[-1]) == [1, *sorted(each.result() for each in written)]


@on_sqlite
def test_openapi_describes_the_api_and_its_answers(api):
    push(api, kvn(7, CRITICAL))
    described = api.get("/openapi.json").json()
    named = "cdms events events/{id} alerts alerts/{id}/ack events/{id}/decisions events/{id}/notes"
    assert described["paths"].keys() >= {f"{V1}/{path}" for path in named.split()} | {"/healthz"}
    assert described["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    schemas = described["components"]["schemas"]
    assert schemas["EventView"]["properties"].keys() == api.get(f"{V1}/events/1").json().keys()
    assert schemas["AlertRow"]["properties"].keys() == api.get(f"{V1}/alerts").json()[0].keys()


def test_notifications_link_to_the_console_once_it_has_a_public_url(desk, hook):
    desk.get(7, CRITICAL)
    assert "http" not in hook.text
    desk.configure("public_url = 'https://cdmwatch.example.org'")
    desk.get(7, CRITICAL, second="2", names={"2": "https://evil.example.org"})
    assert "https://cdmwatch.example.org/events/2" in hook.received[-1]["message"].splitlines()
    assert "https://evil" not in hook.text

    desk.take(*(kvn(7, CRITICAL, second=str(number)) for number in range(3, 30)))
    digest = hook.received[-1]["message"].splitlines()
    assert digest[0] == "https://cdmwatch.example.org/"
    assert any(line.startswith("https://cdmwatch.example.org/events/") for line in digest)


def test_metrics_give_feeds_outbox_open_events_and_the_time_to_delivery(desk, web, api, hook):
    def scrape():
        families = text_string_to_metric_families(prometheus.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {(each.name.removeprefix("cdmwatch_"), *sorted(each.labels.values())): each.value for each in samples}

    prometheus = web.with_token("prometheus", "viewer")
    push(api, kvn(7, CRITICAL), kvn(7, LOW, second="2"))
    desk.now += timedelta(seconds=30)
    waiting = scrape()
    assert [waiting["open_events", level] for level in ("critical", "high", "low")] == [1, 0, 1]
    assert (waiting["unacknowledged_events", "critical"], waiting["feed_age_seconds", "SIMULATED"]) == (1, 30)
    assert (waiting["outbox_messages",], waiting["outbox_oldest_seconds",]) == (1, 30)

    desk.deliver()
    desk.ack(1)
    sent = scrape()
    assert (sent["outbox_messages",], sent["unacknowledged_events", "critical"]) == (0, 0)
    (route,) = desk.settings.all_routes
    assert 30 <= sent["delivery_latency_seconds", route, "0.95"] < 60


@on_sqlite
def test_a_mistake_in_the_settings_leaves_the_last_good_ones_in_force(desk, web, api):
    desk.configure("web.allowed_hosts = ['desk.example.org']")
    assert api.get("/metrics", headers={"Host": "desk.example.org"}).status_code == 200
    desk.configure("web.allowed_hosts = [")
    assert 'check_ok{check="settings"} 0' in api.get("/metrics", headers={"Host": "desk.example.org"}).text
    assert web.stranger("http://other.example.org").get("/healthz").status_code == 400
