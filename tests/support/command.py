"""Runs `cdmwatch` as a user would, in a process of its own.

Most of a command's time is its libraries' imports, so the process is forked from one that has made them.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CDMWATCH = [sys.executable, "-m", "cdmwatch"]
LIBRARIES = ["alembic.command", "jinja2", "pandas", "pydantic_settings", "rich.table", "scipy.special", "typer"]

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([*LIBRARIES, "cdmcore.ensemble.backend", "services.assessment.assess"])


def cdmwatch(*arguments, exits=0, **options):
    """With any of `subprocess.run`'s options, it starts a new interpreter."""
    words = list(map(str, arguments))
    if options:
        result = subprocess.run([*CDMWATCH, *words], capture_output=True, text=True, timeout=300, **options)
    else:
        result = _run_forked(words)
    assert result.returncode == exits, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def cdmwatch_json(*arguments, **options):
    return json.loads(cdmwatch(*arguments, "--json", **options).stdout)


def wait_until(condition, seconds=120):
    """Give the condition's first true value. The limit only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.2)
    return value


def _run_forked(words):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_be_the_command, args=(words, dict(os.environ), outputs))
        process.start()
        process.join(300)
        process.kill()
        return subprocess.CompletedProcess(words, process.exitcode, *(path.read_text() for path in outputs))


def _be_the_command(words, environment, outputs):
    from cdmwatch.cli.main import main

    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["cdmwatch", *words]
    main()
