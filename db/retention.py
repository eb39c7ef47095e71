"""Finds and drops the texts of CDMs. Nothing else is ever deleted from the history."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, select

from db.dialect import among
from db.tables.assessment import decisions, events
from db.tables.intake import cdm_texts, cdms


def last_received_at(connection: Connection) -> datetime | None:
    return connection.scalar(select(cdms.c.received_at).order_by(cdms.c.cdm_id.desc()).limit(1))


def texts_of_uneventful_events(connection: Connection, before: datetime, after_id: int, count: int) -> Sequence[int]:
    """List CDMs whose events were past and last changed before then, ended low, and had no alert, note or decision."""
    merged = events.alias()
    is_old = (events.c.tca < before) & (events.c.updated_at < before) & events.c.closed_at.is_not(None)
    is_uneventful = (
        (events.c.level == "low")
        & (events.c.alert_count == 0)
        & ~select(decisions).where(decisions.c.event_id == events.c.event_id).exists()
        & ~select(merged).where(merged.c.merged_into == events.c.event_id).exists()
    )
    query = (
        select(cdm_texts.c.cdm_id)
        .select_from(cdm_texts.join(cdms).join(events, events.c.event_id == cdms.c.event_id))
        .where(is_old, is_uneventful)
    )
    return connection.scalars(
        query.where(cdm_texts.c.cdm_id > after_id).order_by(cdm_texts.c.cdm_id).limit(count)
    ).all()


def drop_texts(connection: Connection, cdm_ids: Sequence[int]) -> None:
    connection.execute(delete(cdm_texts).where(among(connection, cdm_texts.c.cdm_id, cdm_ids)))


def kept_sources(connection: Connection, before: datetime) -> Iterator[tuple[str, datetime]]:
    """Give where and when each text that is still kept was read, and each Kelvins table, which has no texts."""
    of_texts = select(cdm_texts.c.source, cdms.c.received_at).join_from(cdm_texts, cdms)
    of_tables = select(events.c.source, cdms.c.received_at).join_from(events, cdms).where(events.c.source.is_not(None))
    for query in (of_texts, of_tables):
        yield from connection.execute(query.where(cdms.c.received_at < before).distinct())
