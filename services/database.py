"""The database that the settings name."""

from sqlalchemy import Engine

from db.schema import open_engine
from services.settings import Settings

SQLITE_FILE_NAME = "cdmwatch.db"


def open_database(settings: Settings) -> Engine:
    """Open it, creating the home folder and migrating as needed."""
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = settings.database_url.get_secret_value() if settings.database_url else None
    return open_engine(url, settings.home / SQLITE_FILE_NAME)


def has_database(settings: Settings) -> bool:
    return settings.database_url is not None or (settings.home / SQLITE_FILE_NAME).exists()
