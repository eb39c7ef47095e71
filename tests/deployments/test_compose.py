import re

import pytest

from tests.support.compose import compose_config, compose_services
from tests.support.real_data import REPOSITORY


@pytest.mark.parametrize("missing", ["POSTGRES_PASSWORD", "PREFECT_PASSWORD"])
def test_there_is_no_default_password(missing):
    variables = {"POSTGRES_PASSWORD": "a", "PREFECT_PASSWORD": "b", "CDMWATCH_HOME": "/srv/cdmwatch"}
    del variables[missing]
    result = compose_config(**variables)
    assert result.returncode != 0
    assert missing in result.stderr


def test_every_service_has_a_health_check_a_volume_and_ports_on_loopback_only(tmp_path):
    services = compose_services(tmp_path)
    assert set(services) == {"postgres", "prefect", "worker"}
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())
    assert "ports" not in services["worker"]  # so that it scales
    for name in ("postgres", "prefect"):
        assert all("127.0.0.1" in str(port) for port in services[name]["ports"])


def test_the_image_does_not_run_as_root():
    assert re.findall(r"(?m)^USER (\w+)", (REPOSITORY / "deployments" / "Dockerfile").read_text()) == ["cdmwatch"]
