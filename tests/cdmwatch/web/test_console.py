"""What the console's pages list and refuse, without a browser."""

from datetime import timedelta

import pytest
from lxml import html

from db.jobs import Run, record_run
from services.jobs import PROCESSES
from services.views.search import PAGE_SIZE
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, before, kvn
from tests.support.real_data import CDMS, needs_real_data
from tests.support.web import token_in

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
PAGES = ("/", "/?show=open", "/?show=past", "/handover", "/satellites", "/activity", "/health", "/upload")


@pytest.fixture
def ana(web):
    return web.signed_in()


def texts(response, path):
    assert response.status_code < 500
    return [" ".join(element.text_content().split()) for element in html.fromstring(response.text).xpath(path)]


def listed(client, query=""):
    return [text.split()[-1] for text in texts(client.get(f"/?{query}"), "//td[@class='objects']/a")]


def send(client, path, **fields):
    return client.post(path, data=fields | {"csrf_token": token_in(client.get("/health"))})


def test_filters_and_search_find_events_in_each_scope(ana, desk):
    desk.at(3).take(kvn(1, CRITICAL, before(2), second="1"))
    later = TCA + timedelta(days=0.6)
    desk.at(1).take(
        kvn(1.7, HIGH, later, second="2"),
        kvn(1.1, CRITICAL, second="3", first="90002", names={"90002": "100%_SAT"}),
        kvn(1.1, LOW, second="4"),
    )
    desk.ack(next(event["alert_id"] for event in desk.events() if event["other_id"] == "2"))
    expected = {
        "": "32",
        "show=open": "324",
        "show=past&level=critical": "1",
        "level=low": "4",
        "status=unanswered": "3",
        "status=acknowledged": "2",
        "satellite=90001&level=&since=": "2",
        "since=2031-03-11": "2",
        "until=2031-03-10": "3",
        "q=oursat": "2",
        "q=%25": "3",
        "q=nothing": "",
    }
    assert {query: "".join(listed(ana, query)) for query in expected} == expected
    assert ana.get("/?q=alert-1").headers["location"] == "/events/1"


def test_a_long_worklist_is_paged_with_a_pairs_passes_in_one_row(ana, desk):
    passes = [kvn(1.1, pc, before(days), second="P") for days, pc in ((0.2, HIGH), (0.1, CRITICAL))]
    desk.at(1).take(*(kvn(1.1, HIGH, second=f"N{n}") for n in range(PAGE_SIZE)), *passes)
    first, second = listed(ana), listed(ana, "page=2")
    assert (first[0], len(first), len({*first, *second})) == ("P", PAGE_SIZE, PAGE_SIZE + 1)
    assert listed(ana, "page=9") == second

    both = html.fromstring(ana.get("/").text).xpath("//input[@name='alerts']/@value")[0]
    assert send(ana, "/acknowledge", alerts=both, back="//elsewhere.test").headers["location"] == "/"
    assert [event["status"] for event in desk.events() if event["other_id"] == "P"] == ["acknowledged"] * 2
    assert "P" not in listed(ana, "status=unanswered")


@on_sqlite
def test_a_quiet_worklist_is_not_believed_while_nothing_assesses(ana, desk):
    assert "No service has run on this database" in texts(ana.get("/"), "//*[@id='pulse']")[0]
    with desk.engine.begin() as connection:
        record_run(connection, Run(PROCESSES["alerts"], desk.now, None))
    desk.now += timedelta(minutes=1)
    assert "Nothing is being assessed" not in ana.get("/").text
    desk.now += timedelta(minutes=3)
    assert "last heard from 4 min ago" in ana.get("/").text


@on_sqlite
def test_a_viewer_reads_every_page_and_is_offered_no_change(web, desk):
    desk.get(1, CRITICAL)
    web.signed_in().get("/")  # an operator's table, with its ticks, is not the viewer's
    viewer = web.signed_in("vic", "viewer")
    for path in (*PAGES, "/events/1", "/events/1/burns", "/satellites/90001"):
        page = html.fromstring(viewer.get(path).text)
        assert page.xpath("//form[@method='post']/@action | //input[@type='checkbox']") == ["/sign-out"], path


@on_sqlite
def test_a_slip_in_a_form_names_its_cause_and_records_nothing(ana, desk):
    desk.get(1, CRITICAL)
    slips = {
        "is not a time": ("decide", {"action": "planned", "burn_at": "noon"}),
        "is not a number": ("decide", {"action": "planned", "dv_mm_s": "5 mm"}),
        "is not before TCA": ("decide", {"action": "flown", "burn_at": "2040-01-01"}),
        "no burn to cancel": ("decide", {"action": "cancelled"}),
        "at most 366 days": ("mute", {"days": "nan"}),
    }
    for cause, (form, fields) in slips.items():
        response = send(ana, f"/events/1/{form}", seen=1, note="kept", **fields)
        assert (response.status_code, cause in response.text) == (422, True), cause
        assert "kept" in texts(response, "//details[@open]//textarea")
    assert (desk.story()["log"], desk.story()["mute"]) == ([], None)
    assert "needs both its time and its size" in ana.get("/events/1/burns?dv_mm_s=5").text
    assert {ana.get(path).status_code for path in ("/events/2", "/events/1/cdms/2", "/satellites/7")} == {404}
    assert {ana.get(path).status_code for path in ("/?page=-1", "/activity?since=2040-01-01")} == {422}


def test_the_handover_tells_what_changed_in_its_hours_and_what_is_due(ana, desk):
    desk.get(1.9, HIGH).get(1, CRITICAL, second="2")
    desk.decide("planned", 2, burn_at=before(0.75), dv_mm_s=12)
    page = ana.get("/handover")
    (change,) = texts(page, "//article")
    assert ("OBJECT 2" in change, "planned, +12 mm/s" in change) == (True, True)
    assert texts(page, "//*[@id='due']//th") == ["Planned burn", "Decide", "TCA", "TCA"]
    assert len(texts(ana.get("/handover?hours=24"), "//article")) == 2


@needs_real_data
@on_sqlite
def test_every_page_opens_on_real_files(ana, desk, tmp_path):
    (tmp_path / "kelvins.csv").write_text("event_id,time_to_tca,risk\n7,3,-30\n7,1,-3\n")
    desk.load_file(*(CDMS / "geo_event").iterdir(), tmp_path / "kelvins.csv")
    desk.assess()
    paths = list(PAGES)
    for event in map(desk.story, (1, 2)):
        ends = ("", "/charts", "/burns", "/cdms", f"/cdms/{event['lead_cdm_id']}")
        paths += [f"/events/{event['event_id']}{end}" for end in ends]
        paths += [f"/satellites/{event['satellite_id']}"] if event["satellite_id"] else []
    assert [path for path in paths if ana.get(path).status_code != 200] == []
