"""Runs `cdmwatch` as a user would."""

import json
import subprocess
import sys
import time

CDMWATCH = [sys.executable, "-m", "cdmwatch"]


def cdmwatch(*arguments, exits=0, **options):
    result = subprocess.run([*CDMWATCH, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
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
