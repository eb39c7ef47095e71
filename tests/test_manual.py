"""Runs the commands and settings that the README and the manual show."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from typer.main import get_command

from cdmwatch.cli.main import app
from services.settings import load_settings
from tests.support.cdms import CRITICAL, kvn, write
from tests.support.command import cdmwatch, cdmwatch_json
from tests.support.real_data import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# These install, never end, take minutes or need a server. Their own tests run them; here they are only parsed.
RUN_ELSEWHERE = re.compile(
    r"python|pip |pytest|docker |pg_|cdmwatch (demo|serve|train|evaluate|download-esa|grant-reader)"
)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


def run_here(page):
    return [line for line in commands(page) if not RUN_ELSEWHERE.search(line)]


def run_in_shell(lines, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, **variables}
    result = subprocess.run(
        ["bash", "-ec", "\n".join(lines)], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_quickly(lines, folder):
    """Leave only the words to the shell, which would start each command in a new interpreter."""
    with chdir(folder):
        for line in lines:
            cdmwatch(*run_in_shell([rf"printf '%s\0' {line}"], folder).split("\0")[1:-1])


@pytest.fixture
def own_files(home, tmp_path):
    write(tmp_path / "cdms", kvn(4, CRITICAL, datetime.now(UTC) + timedelta(days=3.9)))
    (tmp_path / "events.csv").write_text("event_id,time_to_tca,risk\n1,2.2,-5\n")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if run_here(page)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, own_files, webhook):
    lines = [line.replace("json://localhost:8000/cdmwatch", webhook.url) for line in run_here(page)]
    loads_for_itself = any(re.match("cdmwatch (ingest|init|notify|replay|status)", line) for line in lines)
    run = run_quickly if all(re.fullmatch("cdmwatch [^>|]*", line) for line in lines) else run_in_shell
    run(lines if loads_for_itself else ["cdmwatch ingest cdms", "cdmwatch assess", *lines], own_files)
    if page.name == "guide.md":
        assert [(event["level"], event["status"]) for event in cdmwatch_json("events")] == [("critical", "flown")]
    if page.name == "README.md":
        assert [item["title"].split(":")[0] for item in webhook.received] == ["cdmwatch test", "CRITICAL"]


def test_every_command_shown_is_one_that_cdmwatch_takes():
    shown = [found for page in PAGES for line in commands(page) for found in re.findall(r"\bcdmwatch ([a-z].*)", line)]
    assert len(shown) > 20
    for line in shown:
        name, *arguments = shlex.split(re.sub(r"\$\(date .*?\)", "2031-03-10", line))
        get_command(app).commands[name].make_context(name, arguments)


def test_every_settings_example_loads(home):
    examples = [block for page in PAGES for block in blocks(page, "toml")]
    assert examples
    defaults = load_settings()
    for example in examples:
        (home / "settings.toml").write_text(example)
        assert load_settings() != defaults


def test_every_link_between_pages_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", page.read_text())]
    assert links
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page, link)
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, link)


def test_a_backup_restores_whole(own_files, postgres, monkeypatch):
    monkeypatch.setenv("CDMWATCH_DATABASE_URL", postgres.new_database())
    cdmwatch("ingest", own_files / "cdms")
    cdmwatch("assess")
    alerts, restored = cdmwatch_json("alerts"), postgres.new_database()
    lines = [
        f"{postgres.binaries}/{line}"
        for line in commands(REPOSITORY / "docs" / "database.md")
        if line.startswith("pg_")
    ]
    run_in_shell(lines, own_files, EMPTY_DATABASE_URL=restored)

    monkeypatch.setenv("CDMWATCH_DATABASE_URL", restored)
    assert cdmwatch_json("alerts") == alerts != []
    cdmwatch("ingest", write(own_files, kvn(4, CRITICAL, datetime.now(UTC) + timedelta(days=4), second="2")))
    cdmwatch("assess")
    assert [alert["alert_id"] for alert in cdmwatch_json("alerts")] == [1, 2]
