"""Finds where CDMs are stored, by what they hold."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select

from db.dialect import among
from db.tables.assessment import events
from db.tables.intake import cdms


class StoredCopy(NamedTuple):
    cdm_id: int
    event_id: int
    level: str | None  # the event's


def stored_copies(connection: Connection, pairs: Collection[str], digests: Collection[int]) -> dict[int, StoredCopy]:
    """Give, by digest, the stored CDMs of these pairs of objects. The pairs let an index find them."""
    query = select(cdms.c.digest, cdms.c.cdm_id, events.c.event_id, events.c.level).select_from(events)
    query = query.join(cdms, cdms.c.event_id == events.c.event_id).where(among(connection, events.c.pair, pairs))
    wanted = set(digests)
    return {digest: StoredCopy(*rest) for digest, *rest in connection.execute(query) if digest in wanted}
