"""Reads docker-compose.yml as Compose resolves it, and runs its commands as plain processes on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest
import yaml

from tests.support.postgres import free_port
from tests.support.real_data import REPOSITORY
from tests.support.serving import Serve

PREFECT_LOGIN = ("admin", "made-up-for-a-test")


def compose_config(env_file="", **variables):
    if shutil.which("docker-compose"):
        program = ["docker-compose"]
    elif shutil.which("docker") and subprocess.run(["docker", "compose"], capture_output=True).returncode == 0:
        program = ["docker", "compose"]
    else:
        pytest.skip("Docker Compose is not installed: `apt-get install docker-compose`; no engine is needed")
    with tempfile.NamedTemporaryFile("w") as file:  # in place of a developer's own .env
        print(env_file, file=file, flush=True)
        command = [*program, "--env-file", file.name, "-f", REPOSITORY / "docker-compose.yml", "config"]
        return subprocess.run(command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True)


def compose_services(home):
    result = compose_config(POSTGRES_PASSWORD="made-up", PREFECT_PASSWORD=PREFECT_LOGIN[1], CDMWATCH_HOME=str(home))
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


class Container(Serve):
    """One service's own command, variables and health check, with only addresses and /data changed."""

    def __init__(self, service, data, log_path, prefect_port, database_url):
        self.web_port = free_port()
        self.replacements = {
            "postgresql://cdmwatch@postgres:5432/cdmwatch": database_url,
            "0.0.0.0": "127.0.0.1",
            "prefect:4200": f"127.0.0.1:{prefect_port}",
            "4200": str(prefect_port),
            "4201": str(self.web_port),
            "8080": str(free_port()),
        }
        program, *arguments = map(self._local, service["command"])
        assert program == "cdmwatch"
        variables = {name: self._local(value) for name, value in service["environment"].items() if value}
        super().__init__(log_path, *arguments, environment=variables | {"CDMWATCH_HOME": str(data)})
        self.health_check = [self._local(word) for word in service["healthcheck"]["test"]]

    def is_healthy(self):
        assert self.health_check[:2] == ["CMD", "python"]
        return subprocess.run([sys.executable, *self.health_check[2:]], capture_output=True).returncode == 0

    def _local(self, text):
        original = next((original for original in self.replacements if original in text), None)
        return text.replace(original, self.replacements[original]) if original else text
