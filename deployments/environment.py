"""Prefect's settings for the service. Prefect reads them on import, so they are set before it."""

import os
from importlib import import_module

from services.settings import Settings

# A user's own PREFECT_ variables win over these.
DEFAULTS = {
    "PREFECT_LOGGING_EXTRA_LOGGERS": "services,cdmcore",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    "PREFECT_WORKER_WEBSERVER_HOST": "127.0.0.1",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_LOGGING_LEVEL": "WARNING",
    "PREFECT_WORKER_QUERY_SECONDS": "3",
    "PREFECT_WORKER_PREFETCH_SECONDS": "3",
    # Schedule only a few minutes ahead, so that little is left over when the service stops.
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "30",
    "PREFECT_SERVER_SERVICES_SCHEDULER_MIN_SCHEDULED_TIME": "PT3M",
    # Prune Prefect's own history. What cdmwatch found and said is in its own database, for good.
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(3 * 86400),
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ORPHAN_CLEANUP_LOOP_SECONDS": "3600",
    "PREFECT_SERVER_EVENTS_RETENTION_PERIOD": "PT12H",
}


def configure_prefect(settings: Settings, own_server_port: int | None) -> None:
    """Keep Prefect's state in the home folder, for this process and all it starts."""
    import_module("flows")  # turns telemetry off
    prefect_home = settings.home / "prefect"
    prefect_home.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ.update(CDMWATCH_HOME=str(settings.home), PREFECT_HOME=str(prefect_home))
    defaults = DEFAULTS | {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home / "ui")}
    if own_server_port:
        origin = f"http://127.0.0.1:{own_server_port}"
        os.environ["PREFECT_API_URL"] = f"{origin}/api"
        # Prefect lets any web page call its API, which can run commands. Only its own UI needs to.
        defaults["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = origin
        os.environ["NO_PROXY"] = ",".join(filter(None, [os.environ.get("NO_PROXY"), "127.0.0.1"]))
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
