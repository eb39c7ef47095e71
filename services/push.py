"""Takes files that are pushed to the API or uploaded to the console, and says what became of each CDM."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
from sqlalchemy import Engine

from cdmcore.cdm.identity import digest
from cdmcore.errors import InputError
from cdmcore.formats.files import Result, read_bytes
from cdmcore.formats.results import KelvinsTable, Message, Refusal
from cdmcore.triage.grouping import object_pair
from db.receipts import StoredCopy, stored_copies
from services.assessment.assess import triage_due
from services.intake.ingest import ingest, refused_if_misdated
from services.phrases import one_line
from services.settings import Settings

# A push is held in memory, so that one past a limit is refused whole.
MOST_CDMS = 20_000
MOST_CHARACTERS = 250_000_000
LONGEST_FILE_NAME = 300


class TooLargeError(InputError):
    """Nothing of the push was stored."""


@dataclass
class Receipt:
    """One message of a file: either where it is stored, or why it was refused."""

    source: str
    line: int | None
    message_id: str | None = None
    cdm_id: int | None = None
    event_id: int | None = None
    level: str | None = None  # the event's, with this CDM counted
    is_new: bool = False
    refusal: str | None = None


@dataclass
class Pushed:
    cdms_read: int
    cdms_added: int
    events_added: int
    refused: int
    cdms: list[Receipt]  # in the order of the files. The rows of a Kelvins table are only counted


def push(engine: Engine, settings: Settings, files: Iterable[tuple[str, bytes]], now: datetime) -> Pushed:
    """Store the CDMs of each named file and take their events through stage one.

    When this returns, the CDMs are committed. So are their alerts, unless the service took the event first.
    """
    results = [refused_if_misdated(result, now) for result in _read(files)]
    messages = [result for result in results if isinstance(result, Message)]
    pairs, digests = _pairs(messages), [digest(message.cdm) for message in messages]

    def find_copies() -> dict[int, StoredCopy]:
        with engine.connect() as connection:
            return stored_copies(connection, pairs, digests)

    seen = set(find_copies())
    load = ingest(engine, settings, [(None, results)], now)
    triage_due(engine, settings, now)
    copies, receipts, next_digest = find_copies(), [], iter(digests).__next__
    for result in results:
        if isinstance(result, Refusal):
            receipts.append(Receipt(result.source, result.line, refusal=result.cause))
        elif isinstance(result, Message):
            key = next_digest()
            receipts.append(Receipt(result.source, result.line, result.cdm.message_id, *copies[key], key not in seen))
            seen.add(key)
    return Pushed(load.cdms_read, load.cdms_added, load.events_added, len(load.refusals), receipts)


def _read(files: Iterable[tuple[str, bytes]]) -> list[Result]:
    results, cdm_count, characters = [], 0, 0
    for name, data in files:
        source = one_line(name.encode(errors="replace").decode())[:LONGEST_FILE_NAME]
        for result in read_bytes(source, data):
            results.append(result)
            cdm_count += len(result.cdms) if isinstance(result, KelvinsTable) else 1
            characters += 0 if isinstance(result, KelvinsTable) else len(result.text or "")
            if cdm_count > MOST_CDMS or characters > MOST_CHARACTERS:
                raise TooLargeError(
                    f"{source}: at most {MOST_CDMS:,} CDMs and {MOST_CHARACTERS // 10**6} MB of their text may come"
                    " at once, so nothing was stored; send it in parts, or use the inbox"
                )
    return results


def _pairs(messages: list[Message]) -> set[str]:
    objects = [(message.cdm.object1.id, message.cdm.object2.id, message.cdm.simulated) for message in messages]
    return (
        set(object_pair(pd.DataFrame(objects, columns=["satellite_id", "other_id", "simulated"]))) if objects else set()
    )
