import re
import subprocess

import pytest
import yaml
from pydantic import BaseModel

from services.home import open_database
from services.settings import Settings, load_settings
from tests.support.cdms import CRITICAL, kvn
from tests.support.compose import compose_config, compose_services
from tests.support.real_data import REPOSITORY
from tests.support.service import Desk


@pytest.mark.parametrize("missing", ["POSTGRES_PASSWORD", "PREFECT_PASSWORD"])
def test_there_is_no_default_password(missing):
    variables = {"POSTGRES_PASSWORD": "a", "PREFECT_PASSWORD": "b", "CDMWATCH_HOME": "/srv/cdmwatch"}
    del variables[missing]
    result = compose_config(**variables)
    assert result.returncode != 0
    assert missing in result.stderr


def test_every_service_has_a_health_check_a_volume_and_ports_on_loopback_only(tmp_path):
    services = compose_services(tmp_path)
    assert set(services) == {"postgres", "prefect", "worker", "console"}
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())
    assert "ports" not in services["worker"]  # so that it scales
    for name in ("postgres", "prefect", "console"):
        assert all("127.0.0.1" in str(port) for port in services[name]["ports"])


def variables_of_settings():
    for name, field in Settings.model_fields.items():
        is_table = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        for key in [f"{name}__{key}" for key in field.annotation.model_fields] if is_table else [name]:
            yield f"CDMWATCH_{key.upper()}"


def test_every_setting_in_the_env_file_reaches_a_worker_whole():
    """A new setting needs a line under x-settings in docker-compose.yml."""
    password = "pa$s #w0rd$"
    names = set(variables_of_settings()) - {"CDMWATCH_HOME", "CDMWATCH_DATABASE_URL"}
    example = (REPOSITORY / ".env.example").read_text().replace("CDMWATCH_HOME=''", "CDMWATCH_HOME='/srv/cdmwatch'")
    further = "".join(f"{name}=''\n" for name in names if f"{name}=" not in example)
    result = compose_config(env_file=(example + further).replace("''", f"'{password}'"))
    services = yaml.safe_load(result.stdout.replace("$$", "$"))["services"]  # `config` escapes what it prints

    worker = services["worker"]["environment"]
    assert {name: worker.get(name) for name in names} == dict.fromkeys(names, password)
    assert services["console"]["environment"] == {name: worker[name] for name in worker if "PREFECT" not in name}
    assert worker["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"] == password
    server_password = services["prefect"]["environment"]["PREFECT_SERVER_API_AUTH_STRING"]
    assert worker["PREFECT_API_AUTH_STRING"] == server_password == f"admin:{password}"


def test_the_backup_recipe_restores_whole(home, postgres, tmp_path, monkeypatch):
    """The recipe's commands are run against a local PostgreSQL, in place of the container's."""
    monkeypatch.setenv("CDMWATCH_DATABASE_URL", original := postgres.new_database())
    desk = Desk(open_database(load_settings()), home)
    desk.take(kvn(7, CRITICAL))
    recipe = re.findall(r"(?m)^docker compose exec -T postgres (pg_.*)", (REPOSITORY / "docs/operate.md").read_text())
    for line, url in zip(recipe, (original, restored := postgres.new_database()), strict=True):
        line = line.replace("--username cdmwatch --dbname cdmwatch", f"--dbname {url}")
        subprocess.run(f"{postgres.binaries}/{line}", shell=True, check=True, cwd=tmp_path)

    monkeypatch.setenv("CDMWATCH_DATABASE_URL", restored)
    assert Desk(open_database(load_settings()), home).alerts() == desk.alerts() != []


def test_the_image_does_not_run_as_root():
    assert re.findall(r"(?m)^USER (\w+)", (REPOSITORY / "deployments" / "Dockerfile").read_text()) == ["cdmwatch"]
