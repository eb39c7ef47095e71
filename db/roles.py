"""The read-only role for dashboards."""

from sqlalchemy import Connection, text

from cdmcore.errors import InputError
from db.dialect import is_postgresql
from db.schema import our_schema
from db.views import VIEWS


def grant_views(connection: Connection, role: str) -> str:
    """Grant SELECT on the views alone, and name their schema. A new role can't log in until it is given a password."""
    if not is_postgresql(connection):
        raise InputError("roles need PostgreSQL; open a SQLite file read-only instead, with sqlite3 -readonly")
    quote, schema = connection.dialect.identifier_preparer.quote_identifier, our_schema(connection) or "public"
    if not connection.scalar(text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}):
        connection.exec_driver_sql(f"CREATE ROLE {quote(role)} NOLOGIN")
        database = quote(connection.exec_driver_sql("SELECT current_database()").scalar_one())
        connection.exec_driver_sql(f"ALTER ROLE {quote(role)} IN DATABASE {database} SET search_path = {quote(schema)}")
    connection.exec_driver_sql(f"GRANT USAGE ON SCHEMA {quote(schema)} TO {quote(role)}")
    connection.exec_driver_sql(f"GRANT SELECT ON {', '.join(view.name for view in VIEWS)} TO {quote(role)}")
    return schema
