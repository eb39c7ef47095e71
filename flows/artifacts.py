"""What the flows publish in the Prefect UI."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from prefect.artifacts import create_markdown_artifact

from services import phrases
from services.intake.ingest import Load
from services.views.events import ListedEvent

MOST_ROWS = 200


def publish_load(load: Load) -> None:
    refused = [(_as_text(refusal.source), refusal.line or "", _as_text(refusal.cause)) for refusal in load.refusals]
    _publish("load", str(load), ("File", "Line", "Cause"), refused)


def publish_retraining(outcome: str, facts: Mapping[str, str]) -> None:
    _publish("retraining", outcome, ("Fact", "Candidate"), [tuple(map(_as_text, fact)) for fact in facts.items()])


def publish_worklist(events: Sequence[ListedEvent], now: datetime) -> None:
    header = ("Event", "Level", "Objects", "TCA UTC", "Left", "Pc", "Miss", "Age", "Remarks")
    rows = [
        (
            event.event_id,
            event.level or "not assessed",
            _as_text(phrases.pair_text(event)),
            _unbroken(f"{event.tca:%m-%d}") + f" {event.tca:%H:%M}",
            _unbroken(phrases.time_left_text(event.tca, now)),
            _unbroken(phrases.pc_with_arrow(event)),
            _unbroken(phrases.distance_text(event.miss_distance_m)),
            "" if event.data_age is None else _unbroken(phrases.duration_text(event.data_age)),
            ", ".join(event.remarks),
        )
        for event in events
    ]
    _publish("worklist", f"Events that need attention at {phrases.time_text(now)}: {len(events):,}.", header, rows)


def _publish(key: str, summary: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Publish a table of Markdown cells. The UI shows the summary above it."""
    lines = [_row(header), _row("---" for _ in header), *map(_row, rows[:MOST_ROWS]), ""] if rows else [summary]
    if len(rows) > MOST_ROWS:
        lines.append(f"And {len(rows) - MOST_ROWS:,} more.")
    create_markdown_artifact("\n".join(lines), key=key, description=summary)


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _unbroken(figure: str) -> str:
    """Keep the UI's narrow columns from breaking a figure such as 1.0e-5 over two lines."""
    return figure.replace("-", "\N{NON-BREAKING HYPHEN}").replace(" ", "\N{NO-BREAK SPACE}").replace("<", "&lt;")


def _as_text(cell: str) -> str:
    """Escape Markdown, and part addresses with a word joiner, as the UI would turn even escaped ones into links."""
    text = re.sub(r":(?=//)|@|www", "\\g<0>\u2060", phrases.one_line(cell), flags=re.IGNORECASE)
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
