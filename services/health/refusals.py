"""Words the refusals that nobody has been told of, as each may be a CDM that matters."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row

from db import quarantine
from services.phrases import one_line
from services.settings import Settings

MOST_NAMED = 10
_TCA = re.compile(r"\bTCA\W{1,80}(\d{4}-[\d-]{3,5}[T ]\d\d:\d\d)")


def new_refusals(connection: Connection, settings: Settings, settled_by: datetime) -> list[Row[Any]]:
    """Leave out those of a file that is still in the inbox and was lately refused, as it may only be unfinished."""
    inbox = settings.inbox.as_uri() + "/"
    return [
        entry
        for entry in quarantine.untold_entries(connection)
        if entry.refused_at <= settled_by or not (entry.path or "").startswith(inbox)
    ]


def tell_of_refusals(connection: Connection, entries: Sequence[Row[Any]]) -> str:
    """Give the lines to add to an alarm, and note that these entries are told."""
    quarantine.mark_told(connection, [entry.quarantine_id for entry in entries])
    lines = [_describe(entry, quarantine.text_of(connection, entry.quarantine_id)) for entry in entries[-MOST_NAMED:]]
    if len(entries) > MOST_NAMED:
        lines.append(f"And {len(entries) - MOST_NAMED:,} more are new.")
    return "".join(f"\n{line}" for line in lines)


def _describe(entry: Row[Any], text: str | None) -> str:
    line = "" if entry.line is None else f", line {entry.line}"
    tca = f" (its TCA is {found[1]})" if (found := _TCA.search(text or "")) else ""
    return one_line(f"New: {entry.source}{line}: {entry.cause}{tca}")
