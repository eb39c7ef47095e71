"""Lists, retries and dismisses what was refused."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from sqlalchemy import Engine

from cdmcore.errors import InputError
from cdmcore.formats.files import Result, read_bytes, read_file
from cdmcore.formats.results import Refusal
from db import quarantine
from services.intake.ingest import Load, ingest
from services.settings import Settings


def list_refused(engine: Engine) -> list[dict[str, Any]]:
    with engine.connect() as connection:
        entries = quarantine.open_entries(connection)
    return [
        entry._asdict() | {"path": entry.path and os.fsdecode(unquote_to_bytes(urlsplit(entry.path).path))}
        for entry in entries
    ]


def retry(engine: Engine, settings: Settings, now: datetime) -> Load:
    """Read each refused file again, as it may have been mended; where it is gone, read the text that was kept."""
    entries = list_refused(engine)
    files = {path for path in {entry["path"] for entry in entries} if path and Path(path).is_file()}
    sources: list[tuple[Path | None, Iterable[Result]]] = [
        (Path(path), read_file(Path(path))) for path in sorted(files)
    ]
    mended, still_refused = [], []
    for entry in (entry for entry in entries if entry["path"] not in files):
        results = list(read_bytes(entry["source"], entry["text"].encode())) if entry["text"] else []
        if results and not any(isinstance(result, Refusal) for result in results):
            sources.append((None, results))
            mended.append(entry["quarantine_id"])
        else:
            still_refused.append(Refusal(entry["source"], entry["line"], entry["cause"], None))
    load = ingest(engine, settings, sources, now)
    with engine.begin() as connection:
        quarantine.resolve_entries(connection, mended, now)
    load.refusals += still_refused
    return load


def dismiss(engine: Engine, entry_ids: Sequence[int] | None, now: datetime) -> int:
    """Stop reporting the given entries, or all with None."""
    open_ids = {entry["quarantine_id"] for entry in list_refused(engine)}
    if unknown := set(entry_ids or ()) - open_ids:
        raise InputError(f"the quarantine has no open entry {min(unknown)}")
    with engine.begin() as connection:
        return quarantine.resolve_entries(connection, entry_ids or open_ids, now)
