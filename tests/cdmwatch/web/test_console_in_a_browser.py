"""The engineer's work in Chromium, on both databases, at a phone's width and a desktop's."""

import csv
import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from cdmcore.formats.writing import to_kvn
from services.accounts.roles import Role
from services.accounts.users import add_user
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, kvn
from tests.support.records import conjunction
from tests.support.web import PASSWORD

PHONE, DESKTOP = 360, 1280
MARKUP = '=1+2 <img src=x onerror=alert(1)><b>B</b> {{7*7}} "&amp;'
REFRESH_MS = 10_000

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def width():
    return DESKTOP


@pytest.fixture
def url(web):
    with web.live() as address:
        yield address


@pytest.fixture
def page(browser, web, url, width):
    """A signed-in page. The test fails if it breaks its content policy, throws, or asks another server for anything."""
    faults = []
    with browser.new_context(base_url=url, viewport={"width": width, "height": 740}) as context:
        context.add_cookies([web.browser_cookie(url)])
        expect.set_options(timeout=20_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        yield page
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def check_page(page, width):
    """It fits the screen, and no name or note has become markup."""
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") == width, page.url
    assert page.locator("img, b").count() == 0


@pytest.mark.parametrize(("database", "width"), [("sqlite", DESKTOP), ("postgresql", PHONE)], indirect=["database"])
def test_an_engineer_takes_a_critical_from_the_worklist_to_a_planned_burn(page, desk, width):
    desk.at(0.8).take(to_kvn(conjunction(other={"name": MARKUP, "operator": MARKUP})), kvn(1, HIGH))
    page.goto("/")
    expect(page.locator(".events .badge")).to_have_text(["critical", "high"])
    check_page(page, width)
    page.get_by_role("link", name=MARKUP).click()

    expect(page.locator("#summary")).to_contain_text("at or over the manoeuvre threshold")
    expect(page.locator("#outlook")).to_contain_text("Chance of ending high")
    expect(page.locator("#objects td", has_text=MARKUP)).to_have_count(1)
    expect(page.locator("main").get_by_role("img")).to_have_count(6)
    check_page(page, width)
    event_id = int(urlsplit(page.url).path.rpartition("/")[2])
    page.get_by_label("Note with the acknowledgement").fill(MARKUP)
    page.get_by_role("button", name="Acknowledge alert").click()
    expect(page.locator("#log .typed")).to_have_text(MARKUP)

    burn_at = TCA - timedelta(hours=10)
    page.locator("#burns").get_by_label("Burn at").fill(f"{burn_at:%Y-%m-%d %H:%M}")
    page.locator("#burns").get_by_label("Size, mm/s").fill("-80")
    press(page, "Try it")
    expect(page.locator("#part")).to_contain_text("which is under the target")
    check_page(page, width)
    page.get_by_role("link", name="Plan this").click()
    assert desk.story(event_id)["status"] == "acknowledged"
    press(page, "Record the decision")
    expect(page.locator("#summary .status")).to_have_text("planned")
    planned = desk.story(event_id)["log"][-1]
    assert (planned["made_by"], planned["burn_at"], planned["dv_mm_s"]) == ("ana", burn_at, -80)

    page.locator("#cdms a").first.click()
    expect(page.locator("pre")).to_contain_text(MARKUP)
    check_page(page, width)
    for path, text in (("/handover", "Planned burn"), ("/satellites/101", "-80 mm/s"), ("/activity", "-80 mm/s")):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(text)
        check_page(page, width)
    with page.expect_download() as download:
        press(page, "Download CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["other_name"] for row in rows if row["record"] == "burn"] == [f"'{MARKUP}"]


@pytest.mark.parametrize(("database", "width"), [("sqlite", PHONE), ("postgresql", DESKTOP)], indirect=["database"])
def test_an_engineer_uploads_searches_notes_mutes_and_clears_the_quarantine(page, desk, width):
    desk.at(1)
    page.goto("/")
    page.get_by_role("link", name="Upload some").click()
    files = {"good.kvn": kvn(1.1, HIGH) + kvn(1.1, LOW, second="2"), "<b>bad.kvn": kvn(1, HIGH).replace("TCA =", "X =")}
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.get_by_label("Files").set_input_files(chosen)
    press(page, "Upload")
    expect(page.locator("main")).to_contain_text("Read 2 CDMs: 2 new, with 2 new events. Refused 1.")
    expect(page.locator("#refused")).to_contain_text(re.compile(r"<b>bad\.kvn from ana.*TCA"))
    check_page(page, width)

    page.get_by_role("link", name="quarantine", exact=True).click()
    press(page, "Retry all")
    expect(page.locator("main")).to_contain_text("0 new events, 1 refused")
    check_page(page, width)
    press(page, "Dismiss")
    expect(page.locator("#quarantine")).to_contain_text("Nothing that was refused is waiting")

    page.get_by_role("link", name="Worklist").click()
    page.get_by_role("searchbox").fill("80001")
    press(page, "Search")
    expect(page.locator(".narrowed")).to_contain_text("1 event with “80001”")
    page.locator(".events a").click()
    page.get_by_text("Add a note").click()
    page.get_by_role("textbox", name="Note", exact=True).fill("Our own pair")
    press(page, "Add to the log")
    expect(page.locator("#log")).to_contain_text("Our own pair")
    page.get_by_text("Mute this pair").click()
    page.get_by_label("Reason").fill(MARKUP)
    press(page, "Mute")
    expect(page.locator("#summary .status")).to_have_text("muted")
    check_page(page, width)
    press(page, "Unmute this pair")
    expect(page.locator("#summary .status")).to_have_text("not acknowledged")


@on_sqlite
def test_the_worklist_keeps_itself_current_and_says_when_it_has_lost_touch(page, desk):
    desk.at(1).take(kvn(1.1, HIGH))
    page.clock.install()
    page.goto("/")
    page.get_by_role("checkbox").check()
    desk.take(kvn(1.1, CRITICAL, second="2"))
    page.clock.run_for(REFRESH_MS)
    expect(page.locator(".events .badge")).to_have_text(["critical", "high"])
    expect(page).to_have_title(re.compile(r"^\(2\) Worklist"))
    expect(page.get_by_label("Choose event 1")).to_be_focused()
    expect(page.get_by_label("Choose event 1")).to_be_checked()

    page.route("**/*", lambda route: route.abort())
    page.clock.run_for(REFRESH_MS)
    expect(page.locator("#lost")).to_contain_text("Lost touch with cdmwatch. This page is as of 2031-03-09 12:00:00")
    expect(page).to_have_title(re.compile("^LOST TOUCH"))
    page.unroute("**/*")
    page.clock.run_for(REFRESH_MS)
    expect(page.locator("#lost")).to_be_hidden()
    page.context.clear_cookies()
    page.clock.run_for(REFRESH_MS)
    expect(page.locator("#lost")).to_contain_text("You are signed out")


@on_sqlite
def test_a_decision_covers_no_alert_that_came_while_it_was_typed(page, desk):
    desk.get(1.5, HIGH)
    page.clock.install()
    page.goto("/events/1")
    page.get_by_text("Decide", exact=True).click()
    page.get_by_label("Accept the risk").check()
    page.get_by_label("Why").fill("Only high")
    desk.get(1, CRITICAL)
    page.clock.run_for(REFRESH_MS)
    expect(page.locator("#newer")).to_contain_text("Alert 2 came after you opened this page")
    expect(page.locator("#charts-part")).to_contain_text("critical, Pc 1.0e-3")

    press(page, "Record the decision")
    expect(page.locator("main")).to_contain_text("Nothing was recorded")
    expect(page.get_by_label("Why")).to_have_value("Only high")
    assert desk.story()["log"] == []


@on_sqlite
def test_with_the_keyboard_alone_one_signs_in_from_a_link_and_acknowledges(page, desk):
    desk.at(1).take(kvn(1.1, CRITICAL), kvn(1.1, HIGH, second="2"))
    add_user(desk.engine, "ben", Role.OPERATOR, PASSWORD, desk.now)
    page.context.clear_cookies()
    page.goto("/?status=unanswered")
    expect(page.get_by_label("Name")).to_be_focused()
    for text, key in (("ben", "Tab"), (PASSWORD, "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect(page.locator("#touch")).to_have_text("Live")
    page.keyboard.type("jjx")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".events .badge")).to_have_text(["critical"])
    assert [entry["made_by"] for entry in desk.story(2)["log"]] == ["ben"]


@on_sqlite
def test_a_chosen_theme_lasts(page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.goto("/")
    light = background()
    press(page, "ana")
    press(page, "Dark")
    page.goto("/health")
    assert background() != light
