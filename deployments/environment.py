"""Prefect's settings for the service. Prefect reads them on import, so they are set before it."""

import ipaddress
import os
import secrets
from importlib import import_module
from urllib.parse import urlsplit

from cdmcore.errors import InputError
from services.settings import Settings

LOOPBACK = "127.0.0.1"
SERVICE_TAG = "cdmwatch-service"  # on the runs that the warm processes start, which have no deployment
PASSWORD_FILE_NAME = "prefect-password"
SERVER_PASSWORD, CLIENT_PASSWORD = "PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"

# A user's own PREFECT_ variables win over these.
DEFAULTS = {
    "PREFECT_LOGGING_EXTRA_LOGGERS": "services,cdmcore",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",  # a failure is told in one line, and in full in the UI
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_API_REQUEST_TIMEOUT": "20",
    "PREFECT_CLIENT_MAX_RETRIES": "2",
    "PREFECT_EVENTS_WORKER_MAX_QUEUE_SIZE": "50000",
    "PREFECT_WORKER_WEBSERVER_HOST": "127.0.0.1",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_LOGGING_LEVEL": "WARNING",
    "PREFECT_WORKER_QUERY_SECONDS": "10",
    "PREFECT_WORKER_PREFETCH_SECONDS": "10",
    # Schedule only a few minutes ahead, so that little is left over when the service stops.
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_SCHEDULER_MIN_SCHEDULED_TIME": "PT3M",
    # No alert waits for these loops, and at Prefect's own pace they are half of what an idle server costs.
    "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "15",
    "PREFECT_SERVER_EVENTS_PROACTIVE_GRANULARITY": "PT30S",
    **{
        f"PREFECT_SERVER_SERVICES_{service}_LOOP_SECONDS": "60"
        for service in (
            "LATE_RUNS",
            "PAUSE_EXPIRATIONS",
            "CLEANUP_RECONCILER",
            "CANCELLATION_CLEANUP",
            "REPOSSESSOR",
            "FOREMAN",
        )
    },
    # Prune Prefect's own history. What cdmwatch found and said is in its own database, for good.
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(3 * 86400),
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ORPHAN_CLEANUP_LOOP_SECONDS": "3600",
    "PREFECT_SERVER_EVENTS_RETENTION_PERIOD": "PT12H",
}


def configure_prefect(settings: Settings, own_server: tuple[str, int] | None) -> None:
    """Keep Prefect's state in the home folder, for this process and all it starts."""
    import_module("flows")  # turns telemetry off
    prefect_home = settings.home / "prefect"
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    prefect_home.mkdir(mode=0o700, exist_ok=True)
    os.environ.update(CDMWATCH_HOME=str(settings.home), PREFECT_HOME=str(prefect_home))
    defaults = DEFAULTS | {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home / "ui")}
    if own_server:
        host, port = own_server
        if not _is_loopback(host) and not os.environ.get(SERVER_PASSWORD):
            raise InputError(
                f"listening on {host} needs a password of your own: set {SERVER_PASSWORD} to user:password"
            )
        origin = f"http://{LOOPBACK}:{port}"
        password = os.environ.get(SERVER_PASSWORD) or _own_password(settings)
        os.environ.update({"PREFECT_API_URL": f"{origin}/api", SERVER_PASSWORD: password, CLIENT_PASSWORD: password})
        # Prefect lets any web page call its API, which can run commands. Only its own UI needs to.
        defaults["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = origin
        os.environ["NO_PROXY"] = ",".join(filter(None, [os.environ.get("NO_PROXY"), LOOPBACK]))
    elif _may_be_this_homes_server(settings):
        defaults[CLIENT_PASSWORD] = _own_password(settings)
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def sign_in_advice(settings: Settings) -> str:
    """Say where the password is, as a terminal's output often ends in a log."""
    path = settings.home / PASSWORD_FILE_NAME
    is_kept = path.exists() and path.read_text().strip() == os.environ[SERVER_PASSWORD]
    return f"Sign in with the line in {path}" if is_kept else f"Sign in with the value of {SERVER_PASSWORD}."


def _own_password(settings: Settings) -> str:
    """Give `user:password`, made up on first use."""
    path = settings.home / PASSWORD_FILE_NAME
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(f"admin:{secrets.token_urlsafe(18)}\n")
    return path.read_text().strip()


def _may_be_this_homes_server(settings: Settings) -> bool:
    is_local = urlsplit(os.environ["PREFECT_API_URL"]).hostname in (LOOPBACK, "localhost")
    return is_local and (settings.home / PASSWORD_FILE_NAME).exists() and not os.environ.get("PREFECT_API_KEY")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        raise InputError(f"{host!r} is not an IP address") from None
