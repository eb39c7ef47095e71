"""Opens a database and brings it to the current schema."""

import re
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, column, make_url, select, table
from sqlalchemy.exc import ArgumentError

from cdmcore.errors import InputError
from db.dialect import allow_reads_while_writing, connect, exclusively, is_postgresql, schema_of, writing
from db.encodings import narrow_encoding
from db.view_queries import put_views

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "alembic_version"  # other applications have one too
OUR_TABLE = "cdm_texts"  # every release has it, and no other application would
# Only these options can hold an @. Anywhere else after the first, it shows that a password was cut short.
_OPTION_WITH_TEXT = re.compile(r"[?&](?:user|password|passfile|application_name|options|ssl\w+)=[^&]*")


def open_engine(url: str | None, sqlite_path: Path) -> Engine:
    """Connect to the URL, or with none to the SQLite file, and migrate if need be."""
    engine = connect(postgresql_url(url) if url else URL.create("sqlite", database=str(sqlite_path)))
    # File names give the revisions, so that an up-to-date database costs no import of Alembic.
    revisions = sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    with engine.connect() as connection:
        stored = _stored_revision(connection)
    if stored is not None and stored not in revisions:
        raise InputError(f"the database has schema {stored}, from a newer cdmwatch: upgrade this installation")
    if stored != revisions[-1]:
        _migrate(engine)
    return engine


def postgresql_url(text: str) -> URL:
    """An unescaped @ would send part of the password to a name server, and put it in error messages."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    after_password = text.partition("://")[2].partition(":")[2].partition("@")[2]
    is_cut = "@" in _OPTION_WITH_TEXT.sub("", after_password)
    if url is None or is_cut or url.get_backend_name() not in {"postgresql", "postgres"}:
        raise InputError(
            "a database's URL must look like postgresql://user:password@host:5432/name,"
            " with any @, :, / or % in the password written as %40, %3A, %2F or %25"
        )
    return url


def our_schema(connection: Connection) -> str | None:
    """Name the schema that has our tables, or will have."""
    return schema_of(connection, OUR_TABLE) or connection.dialect.default_schema_name


def _stored_revision(connection: Connection) -> str | None:
    """Give None for a new database, having checked that it is fit to become ours."""
    if schema := schema_of(connection, OUR_TABLE):
        return connection.scalar(select(table(VERSION_TABLE, column("version_num"), schema=schema)))
    if is_postgresql(connection) and (encoding := narrow_encoding(connection)):
        raise InputError(
            f"the database's encoding is {encoding}, which can't hold every object's name:"
            " make one with createdb --encoding UTF8 --template template0"
        )
    versioned_schema = schema_of(connection, VERSION_TABLE)
    # Ours is looked for again, as another command may have just made both.
    if versioned_schema and versioned_schema == our_schema(connection) and not schema_of(connection, OUR_TABLE):
        raise InputError(
            f"the database is another application's, as it has a table {VERSION_TABLE} that is not ours:"
            " give cdmwatch a database or a schema of its own"
        )
    return None


def _migrate(engine: Engine) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with exclusively(engine, "migrate", wait=True):
        allow_reads_while_writing(engine)
        with writing(engine) as connection:
            config.attributes.update(connection=connection, schema=our_schema(connection))
            command.upgrade(config, "head")
            put_views(connection)
