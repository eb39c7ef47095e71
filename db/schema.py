"""Opens a database and brings it to the current schema."""

from pathlib import Path

from sqlalchemy import URL, Engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from cdmcore.errors import InputError
from db.dialect import allow_reads_while_writing, connect, exclusively, writing
from db.view_queries import put_views

MIGRATIONS = Path(__file__).parent / "migrations"


def open_engine(url: str | None, sqlite_path: Path) -> Engine:
    """Connect to the URL, or with none to the SQLite file, and migrate if need be."""
    engine = connect(_postgresql_url(url) if url else URL.create("sqlite", database=str(sqlite_path)))
    # File names give the revisions, so that an up-to-date database costs no import of Alembic.
    revisions = sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    stored = _stored_revision(engine)
    if stored is not None and stored not in revisions:
        raise InputError(f"the database has schema {stored}, from a newer cdmwatch: upgrade this installation")
    if stored != revisions[-1]:
        _migrate(engine)
    return engine


def _postgresql_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ would put part of the password in the host name, and so in error messages.
    if url is None or url.get_backend_name() not in {"postgresql", "postgres"} or "@" in (url.host or ""):
        raise InputError(
            "database_url must look like postgresql://user:password@host:5432/name,"
            " with any @, : or / in the password written as %40, %3A or %2F"
        )
    return url


def _stored_revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        try:
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        except DBAPIError:  # a new database; any other cause shows again when migrating
            return None


def _migrate(engine: Engine) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with exclusively(engine, "migrate", wait=True):
        allow_reads_while_writing(engine)
        with writing(engine) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            put_views(connection)
