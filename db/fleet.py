"""The fleet's settings, in every revision that has been in force."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert

from db.rows import read_rows, select_rows
from db.tables.assessment import fleet_revisions


@dataclass
class Revision:
    revision: int
    adopted_at: datetime
    edited_at: datetime
    source: str
    fleet: dict[str, Any]


def revisions(connection: Connection, last: int | None = None) -> list[Revision]:
    """Give the revisions, newest first."""
    query = select_rows(fleet_revisions, Revision).order_by(fleet_revisions.c.revision.desc()).limit(last)
    return read_rows(connection, query, Revision)


def add_revision(connection: Connection, revision: Revision) -> None:
    connection.execute(insert(fleet_revisions).values(asdict(revision)))
