"""Runs Alembic inside the transaction that `db.schema` has opened."""

from alembic import context

# The schema is named, or Alembic would take any version table on the search path for ours.
given = context.config.attributes
context.configure(connection=given["connection"], version_table_schema=given["schema"])
context.run_migrations()
