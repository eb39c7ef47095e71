"""Loads CDMs into the database, a batch to a transaction. Loading anything again adds nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

import pandas as pd
from sqlalchemy import Connection, Engine

from cdmcore.formats.files import Result, read_file
from cdmcore.formats.results import KelvinsTable, Message, Refusal
from cdmcore.risk.kelvins import describe_table
from cdmcore.triage.dating import impossible_dates
from db import quarantine
from db.cdms import insert_kelvins_columns, insert_texts
from db.dialect import writing
from db.events import LOAD_LOCK
from db.feeds import last_heard, set_heard
from services.fleet import adopt_fleet
from services.intake.describing import describe_for_fleet
from services.intake.grouping import Added, add_cdms, add_kelvins_rows
from services.phrases import counted
from services.settings import Settings

BATCH_SIZE = 4000


@dataclass
class Load:
    cdms_read: int = 0
    cdms_added: int = 0
    events_added: int = 0
    refusals: list[Refusal] = field(default_factory=list)
    refused_paths: set[Path] = field(default_factory=set)

    def __str__(self) -> str:
        added = f"{self.cdms_added:,} new, {counted(self.events_added, 'new event')}"
        return f"Read {counted(self.cdms_read, 'CDM')}: {added}, {len(self.refusals):,} refused."


@dataclass
class _Batch:
    paths: list[str] = field(default_factory=list)  # URIs of the files whose reading began in this batch
    messages: list[Message] = field(default_factory=list)
    table: KelvinsTable | None = None
    refusals: list[tuple[Path | None, Refusal]] = field(default_factory=list)


def ingest_files(engine: Engine, settings: Settings, files: Iterable[Path], now: datetime) -> Load:
    return ingest(engine, settings, ((path.absolute(), read_file(path)) for path in files), now)


def ingest(
    engine: Engine, settings: Settings, sources: Iterable[tuple[Path | None, Iterable[Result]]], now: datetime
) -> Load:
    """Store what was read from each source, which has a path if it is a file that a retry can read again."""
    load = Load()
    for batch in _batches(sources, now):
        revision, fleet = adopt_fleet(engine, settings, now)
        # Geometry comes before the lock, so that several loaders compute side by side.
        cdms = describe_for_fleet([message.cdm for message in batch.messages], fleet, now) if batch.messages else None
        with writing(engine, LOAD_LOCK) as connection:
            if cdms is not None:
                added = add_cdms(connection, cdms, settings.event_tolerance_s, revision, now)
                _store_messages(connection, batch.messages, added, now, load)
            if batch.table is not None:
                _store_table(connection, batch.table, now, load)
            _store_refusals(connection, batch, now, load)
    return load


def refused_if_misdated(item: Result, now: datetime) -> Result:
    if isinstance(item, Message) and (cause := impossible_dates(item.cdm, now)):
        return Refusal(item.source, item.line, cause, item.text)
    return item


def _batches(sources: Iterable[tuple[Path | None, Iterable[Result]]], now: datetime) -> Iterator[_Batch]:
    batch = _Batch()
    for path, items in sources:
        if path:
            batch.paths.append(path.as_uri())
        for item in (refused_if_misdated(item, now) for item in items):
            match item:
                case Message():
                    batch.messages.append(item)
                case Refusal():
                    batch.refusals.append((path, item))
                case KelvinsTable():
                    batch.table = item
            if batch.table is not None or len(batch.messages) + len(batch.refusals) >= BATCH_SIZE:
                yield batch
                batch = _Batch()
    yield batch


def _store_messages(connection: Connection, messages: list[Message], added: Added, now: datetime, load: Load) -> None:
    kept = [messages[position] for position in added.cdms.index]
    texts = pd.DataFrame(
        [(message.source, message.line, message.text) for message in kept],
        columns=["source", "line", "text"],
    )
    insert_texts(connection, texts.assign(cdm_id=added.cdms["cdm_id"].to_numpy()))
    _note_feeds(connection, added.cdms, now)
    load.cdms_read += len(messages)
    load.cdms_added += len(added.cdms)
    load.events_added += added.event_count


def _note_feeds(connection: Connection, cdms: pd.DataFrame, now: datetime) -> None:
    """Go by creation time, so that a feed that only delivers old CDMs still counts as quiet."""
    live, heard = cdms[cdms["tca"] > now], last_heard(connection)
    for originator, newest in live.groupby("originator")["created_at"].max().items():
        heard_at = min(newest.to_pydatetime(), now)
        set_heard(connection, originator, max(heard_at, heard.get(originator, heard_at)))


def _store_table(connection: Connection, table: KelvinsTable, now: datetime, load: Load) -> None:
    added = add_kelvins_rows(connection, table.source, describe_table(table), now)
    insert_kelvins_columns(connection, table.extra.loc[added.cdms.index].assign(cdm_id=added.cdms["cdm_id"]))
    load.cdms_read += len(table.cdms)
    load.cdms_added += len(added.cdms)
    load.events_added += added.event_count


def _store_refusals(connection: Connection, batch: _Batch, now: datetime, load: Load) -> None:
    """Replace what the quarantine held of the files just read with what is wrong with them now."""
    quarantine.resolve_paths(connection, batch.paths, now)
    entries = [asdict(refusal) | {"path": path and path.as_uri()} for path, refusal in batch.refusals]
    quarantine.hold(connection, entries, now)
    load.refusals += [Refusal(item.source, item.line, item.cause, None) for _, item in batch.refusals]
    load.refused_paths |= {path for path, _ in batch.refusals if path}
