"""A CDM's text, as it came."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from db.rows import read_rows
from db.tables.intake import cdm_texts


class Original(NamedTuple):
    source: str
    line: int | None
    text: str


def original_of(connection: Connection, cdm_id: int) -> Original | None:
    query = select(*cdm_texts.c[Original._fields]).where(cdm_texts.c.cdm_id == cdm_id)
    return next(iter(read_rows(connection, query, Original)), None)
