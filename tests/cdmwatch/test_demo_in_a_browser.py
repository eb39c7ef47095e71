"""Runs the demo once, serves its home as it advises, and looks at the results in a real browser."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.cdms import CRITICAL, kvn, write
from tests.support.command import CDMWATCH, cdmwatch_json, wait_until
from tests.support.mocks import Webhook
from tests.support.postgres import free_port
from tests.support.serving import PrefectApi, prefect_login

NAMES = (
    "<img src=x onerror=alert(1)><b>B</b> &amp; </td>",
    "=1+2 | **bold** _it_ `code` ~~no~~ $x^2$ \\* \\| {{7*7}}",
    "[a](/b) ![c](/d) http://127.0.0.1/e www.example.test f@example.test",
)
PAGE_WAIT_MS = 60_000


def run_with_console(env):
    """Run `demo --web`, follow its link and stop it. Give all that it printed, and the page that the link led to."""
    command, printed = [*CDMWATCH, "demo", "--web"], ""
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            while not (link := re.search(r"http\S+key=\S+", printed)):
                printed += (line := process.stdout.readline())
                assert line, printed
            console = " ".join(httpx.get(link[0], follow_redirects=True, timeout=60).text.split())
        finally:
            process.terminate()
        printed += process.stdout.read()
    assert process.returncode == 0
    return printed, console


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo, as run by someone who has a service of their own set up."""
    scratch, own_home = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("own")
    with Webhook() as route, socket.create_server(("127.0.0.1", 0)) as own_server:
        address = f"127.0.0.1:{own_server.getsockname()[1]}"
        own = {
            "CDMWATCH_HOME": str(own_home),
            "CDMWATCH_NOTIFY": route.url,
            "cdmwatch_database_url": f"postgresql://{address}/live",
            "PREFECT_API_URL": f"http://{address}/api",
            "PREFECT_HOME": str(own_home),
        }
        printed, console = run_with_console(os.environ | own | {"TMPDIR": str(scratch)})
        own_server.setblocking(False)
        with pytest.raises(BlockingIOError):  # nothing has connected
            own_server.accept()
        assert route.received == []
    assert list(own_home.iterdir()) == []
    home = Path(re.search(r"CDMWATCH_HOME=(\S+) cdmwatch serve", printed)[1])
    env = os.environ | {"CDMWATCH_HOME": str(home)}
    return SimpleNamespace(
        printed=printed,
        console=console,
        home=home,
        env=env,
        alerts=cdmwatch_json("alerts", env=env),
        briefing=shutil.copy(home / "briefing.html", scratch / "demo.html"),
    )


@pytest.fixture(scope="module")
def served(demo):
    """The address of the demo's home, served, once it has taken in objects with awkward names."""
    tca = datetime.now(UTC) + timedelta(days=1)
    cdms = (kvn(1.1, CRITICAL, tca, second=f"8000{n}", names={f"8000{n}": name}) for n, name in enumerate(NAMES))
    write(demo.home / "inbox", *cdms)
    port = free_port()
    address = f"http://127.0.0.1:{port}"

    login = prefect_login(demo.home)

    def is_published():
        assert service.poll() is None
        with suppress(httpx.TransportError), PrefectApi(port, login) as api:
            keys = {"worklist": "onerror", "last-alert": "onerror", "load": "Read 3 CDMs", "health": "Healthy"}
            return all(text in api.get(f"/artifacts/{key}/latest").text for key, text in keys.items())
        return False

    with subprocess.Popen([*CDMWATCH, "serve", "--port", str(port)], env=demo.env) as service:
        try:
            wait_until(is_published, 240)
            yield address
        finally:
            service.terminate()


@pytest.fixture
def page(browser):
    def stays_here(url):
        return urlsplit(url).hostname in (None, "127.0.0.1")

    with browser.new_context() as context:
        context.route(lambda url: not stays_here(url), lambda route: route.abort())
        context.set_default_timeout(PAGE_WAIT_MS)
        expect.set_options(timeout=PAGE_WAIT_MS)
        yield context.new_page()


def test_the_demo_shows_every_kind_of_alert_and_what_to_do_next(demo):
    assert {alert["level"] for alert in demo.alerts} >= {"critical", "high", "watch"}
    assert {alert["reason"] for alert in demo.alerts} >= {"cutoff", "escalation", "all_clear"}
    assert all(alert["simulated"] for alert in demo.alerts)
    for text in ("critical", "high", "watch", "escalation", "all clear", "briefing.html", "cdmwatch ingest"):
        assert text in demo.printed
    assert re.search(r"env -u CDMWATCH_NOTIFY .*-u PREFECT_API_URL .* cdmwatch serve", demo.printed)


def test_the_demos_link_opens_a_live_console_with_its_hard_cases(demo):
    assert all(text in demo.console for text in ("Sign out", "mitigated", "slow pass", "4 passes"))
    assert "Nothing is being assessed" not in demo.console
    (disputed,) = (event for event in cdmwatch_json("events", env=demo.env) if event["status"] == "acknowledged")
    series = cdmwatch_json("show", disputed["event_id"], env=demo.env)["series"]
    assert {each["originator"]: each["level"] for each in series} == {"SIMULATED": "high", "SIMULATED-B": "low"}


def test_the_demos_watch_was_cast_by_the_ensemble(demo):
    watched = next(alert for alert in demo.alerts if alert["level"] == "watch")
    story = cdmwatch_json("show", watched["event_id"], env=demo.env)
    assert story["forecast"]["stage_one_level"] == "low"
    assert 2 * sum(vote["vote"] for vote in story["votes"]) > len(story["votes"])


@pytest.mark.parametrize("width", [320, 1280])
def test_the_briefing_fits_the_screen_and_needs_no_other_file(page, demo, width):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(demo.briefing.as_uri())

    assert requested == [demo.briefing.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".worklist .badge").first).to_have_text("critical")
    page.locator(".worklist tr", has_text="watch").get_by_role("link").click()
    event = page.locator("article:target")
    expect(event.get_by_role("heading", level=2)).to_be_in_viewport()
    expect(event.get_by_role("img")).to_have_count(5)
    expect(event).to_contain_text("Similar past event")


@pytest.fixture
def prefect_ui(page, demo, served):
    """The UI's first page, after signing in as `serve` advises."""
    page.goto(served)
    page.locator("input").fill(":".join(prefect_login(demo.home)))
    page.keyboard.press("Enter")
    page.wait_for_url("**/dashboard*")
    return page


def test_the_demos_runs_are_in_the_prefect_ui_afterwards(prefect_ui, served):
    prefect_ui.goto(f"{served}/artifacts/key/load")
    runs = prefect_ui.locator("a[href*='/runs/flow-run/']")
    expect(runs).to_have_count(3)  # the demo's two loads, and the awkward names'
    runs.last.click()
    expect(prefect_ui.get_by_text(re.compile(r"Read \d{3} CDMs")).first).to_be_visible()


def test_three_clicks_show_the_services_health_and_the_run_that_last_alerted(prefect_ui):
    prefect_ui.get_by_role("link", name="Variables").click()
    expect(prefect_ui.locator("tr", has_text="cdmwatch_health")).to_contain_text("Healthy, as of")
    expect(prefect_ui.locator("tr", has_text="cdmwatch_last_alert")).to_contain_text("CRITICAL: OURSAT vs")
    prefect_ui.get_by_role("link", name="Runs").click()
    prefect_ui.get_by_role("link", name=re.compile("^CRITICAL: OURSAT vs")).first.click()
    expect(prefect_ui.get_by_text(re.compile(r"Alert \d+\. CRITICAL: OURSAT vs")).first).to_be_visible()
    expect(prefect_ui.locator("img[src=x], a[href='/b']")).to_have_count(0)


def test_markup_in_a_name_stays_text_in_the_briefing(page, demo, served):
    page.goto((demo.home / "briefing.html").as_uri())
    for name in NAMES:
        expect(page.locator(".worklist .objects", has_text=name)).to_have_count(1)
        expect(page.locator("article h2", has_text=name)).to_have_count(1)
    expect(page.locator("img, b, script")).to_have_count(0)


@pytest.mark.usefixtures("prefect_ui")
def test_markup_in_a_name_stays_text_in_the_worklist_artifact(page, served):
    page.goto(f"{served}/artifacts/key/worklist")
    page.locator("a[href*='/artifacts/artifact/']").first.click()
    page.wait_for_url("**/artifacts/artifact/*")
    cells = page.locator("td", has_text="OURSAT vs")
    expect(cells).to_have_count(len(NAMES))
    for name in NAMES:
        literally = "\N{WORD JOINER}?".join(map(re.escape, f"OURSAT vs {name}"))
        expect(cells.filter(has_text=re.compile(f"^{literally}$"))).to_have_count(1)
    expect(cells.locator("a, img, b, strong, em, code, del")).to_have_count(0)
