"""Opens the settings and the database, for a command, a flow or a request."""

import logging
import threading
from typing import NamedTuple

from pydantic import SecretStr
from sqlalchemy import Engine

from db.schema import open_engine
from services.settings import Settings, load_settings
from services.settings.last_good import working_settings

logger = logging.getLogger(__name__)

SQLITE_FILE_NAME = "cdmwatch.db"

_engines: dict[SecretStr | str, Engine] = {}
_opening = threading.Lock()


class Home(NamedTuple):
    engine: Engine
    settings: Settings


def open_home(settings: Settings | None = None) -> Home:
    """Read the settings afresh unless they are given, and keep one pool of connections while their database stays."""
    settings = settings or load_settings()
    address = settings.database_url or str(settings.home)
    with _opening:
        if address not in _engines:
            if not has_database(settings):  # a mistyped home must not pass for a quiet night
                logger.warning("Starting a new database in %s.", settings.home)
            while _engines:
                _engines.popitem()[1].dispose()
            _engines[address] = open_database(settings)
        return Home(_engines[address], settings)


def open_service_home() -> Home:
    """Open it for the service, which goes on with the last good settings while the file is broken."""
    return open_home(working_settings())


def open_database(settings: Settings) -> Engine:
    """Open it, creating the home folder and migrating as needed."""
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = settings.database_url.get_secret_value() if settings.database_url else None
    return open_engine(url, settings.home / SQLITE_FILE_NAME)


def has_database(settings: Settings) -> bool:
    return settings.database_url is not None or (settings.home / SQLITE_FILE_NAME).exists()
