import compileall
import os
import shutil
import tempfile

import pytest
from hypothesis import settings as hypothesis_settings

import flows  # noqa: F401 (turns Prefect's telemetry off before any test imports it)
from db.schema import open_engine
from services.home import SQLITE_FILE_NAME, open_database
from services.settings import load_settings
from tests.support.mocks import Mailbox, Webhook
from tests.support.postgres import HOW_TO_INSTALL, Postgres, find_binaries
from tests.support.service import Desk

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# Nothing of the developer's own service may be touched by a test.
_scratch = tempfile.TemporaryDirectory(prefix="cdmwatch-tests-")
for _name in [name for name in os.environ if name.startswith("CDMWATCH_") and not name.startswith("CDMWATCH_TEST_")]:
    del os.environ[_name]
os.environ.pop("PREFECT_API_URL", None)
os.environ.update(CDMWATCH_HOME=f"{_scratch.name}/home", PREFECT_HOME=f"{_scratch.name}/prefect")


def pytest_configure(config):
    """Many tests start a process. Where Python may write no bytecode, each would compile all our code again."""
    if not hasattr(config, "workerinput"):
        for package in ("cdmcore", "cdmwatch", "db", "deployments", "flows", "services"):
            compileall.compile_dir(config.rootpath / package, quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skipped test is a failure: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    if find_binaries() is None:
        pytest.skip(HOW_TO_INSTALL)
    with Postgres() as server:
        yield server


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, on SQLite, that commands and flows find through the environment."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("CDMWATCH_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    open_engine(None, folder / SQLITE_FILE_NAME).dispose()
    return folder / SQLITE_FILE_NAME


@pytest.fixture(scope="session")
def migrated_postgresql(postgres, tmp_path_factory):
    url = postgres.new_database()
    open_engine(url, tmp_path_factory.getbasetemp()).dispose()
    return url.rpartition("/")[2]


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, home, monkeypatch):
    """Runs the test once on each database. One that takes `engine` gets a copy of a migrated one, which is quicker."""
    migrated = request.getfixturevalue(f"migrated_{request.param}") if "engine" in request.fixturenames else None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database(f"TEMPLATE {migrated}" if migrated else "")
        monkeypatch.setenv("CDMWATCH_DATABASE_URL", url)
    elif migrated:
        shutil.copy(migrated, home)
    return request.param


@pytest.fixture
def settings(database):
    return load_settings()


@pytest.fixture
def engine(settings):
    opened = open_database(settings)
    yield opened
    opened.dispose()


@pytest.fixture
def desk(engine, home):
    return Desk(engine, home)


@pytest.fixture
def web(desk):
    from tests.support.web import Web

    return Web(desk)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if executable is None:
        pytest.skip("no chromium is on PATH; install it with your package manager, such as apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture(scope="session")
def prefect_server():
    """One Prefect test harness for the whole run."""
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=180):
        yield


@pytest.fixture
def webhook():
    with Webhook() as mock:
        yield mock


@pytest.fixture
def mailbox():
    with Mailbox() as mock:
        yield mock


@pytest.fixture
def hook(webhook, monkeypatch):
    """The webhook, as the route that takes everything."""
    monkeypatch.setenv("CDMWATCH_NOTIFY", webhook.url)
    return webhook
