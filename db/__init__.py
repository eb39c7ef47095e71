"""Tables, migrations, views and queries, for PostgreSQL and SQLite."""
