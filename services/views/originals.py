"""A CDM as its provider sent it."""

from sqlalchemy import Engine

from db.originals import Original, original_of


def read_original(engine: Engine, cdm_id: int) -> Original | None:
    """A row of a Kelvins table has no text, and retention may have dropped an old CDM's."""
    with engine.connect() as connection:
        return original_of(connection, cdm_id)
