"""The read-only role for dashboards."""

from sqlalchemy import Connection, text

from cdmcore.errors import InputError
from db.dialect import is_postgresql
from db.views import VIEWS


def grant_views(connection: Connection, role: str) -> None:
    """Grant SELECT on the views alone. A new role can't log in until it is given a password."""
    if not is_postgresql(connection):
        raise InputError("roles need PostgreSQL; open a SQLite file read-only instead, with sqlite3 -readonly")
    quoted = connection.dialect.identifier_preparer.quote_identifier(role)
    if not connection.scalar(text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}):
        connection.exec_driver_sql(f"CREATE ROLE {quoted} NOLOGIN")
    connection.exec_driver_sql(f"GRANT SELECT ON {', '.join(view.name for view in VIEWS)} TO {quoted}")
