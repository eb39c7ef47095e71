"""What the flows publish in the Prefect UI."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from prefect.artifacts import create_markdown_artifact

from services import phrases
from services.ingest import Load
from services.phrases import Record

MOST_ROWS = 200


def publish_load(load: Load) -> None:
    refused = [(refusal.source, refusal.line or "", refusal.cause) for refusal in load.refusals]
    _publish("load", str(load), ("File", "Line", "Cause"), refused)


def publish_worklist(events: Sequence[Record], now: datetime) -> None:
    header = ("Event", "Level", "Objects", "TCA", "Left", "Pc", "Miss", "Remarks")
    rows = [
        (
            event["event_id"],
            event["level"] or "not assessed",
            phrases.pair_text(event),
            phrases.time_text(event["tca"]),
            phrases.time_left_text(event["tca"], now),
            phrases.pc_with_arrow(event),
            phrases.distance_text(event["miss_distance_m"]),
            ", ".join(phrases.remarks(event)),
        )
        for event in events
    ]
    _publish("worklist", f"{len(events):,} events need attention at {phrases.time_text(now)}.", header, rows)


def _publish(key: str, summary: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [summary, ""]
    if rows:
        lines += [_row(header), "|" + " --- |" * len(header), *map(_row, rows[:MOST_ROWS]), ""]
    if len(rows) > MOST_ROWS:
        lines.append(f"And {len(rows) - MOST_ROWS:,} more.")
    create_markdown_artifact("\n".join(lines), key=key, description=summary)


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(_as_text(cell) for cell in cells) + " |"


def _as_text(cell: object) -> str:
    """Escape Markdown, and part addresses with a word joiner, as the UI would turn even escaped ones into links."""
    text = re.sub(r":(?=//)|@|www", "\\g<0>\u2060", phrases.one_line(cell), flags=re.IGNORECASE)
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
