"""The terminal's tables. Each fits 80 columns, and shows a provider's text as text."""

import os
import sys
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cdmwatch.cli.output import Record
from db.views import AlertRow
from services import phrases
from services.views.events import ListedEvent, by_pair
from services.views.explanations import remarks_of_passes

LEVEL_STYLES = {"critical": "bold white on red", "high": "bold red", "watch": "bold yellow", "review": "bold magenta"}
STYLES = LEVEL_STYLES | {"ALARM": "bold white on red", "ok": "green"}
WRAPPED_ROWS = 60  # Rich takes a millisecond to lay out a row, so longer piped tables are padded plainly
PIPED_WIDTH = 200


def console() -> Console:
    screen = Console(markup=False, emoji=False, highlight=False)
    if not sys.stdout.isatty() and "COLUMNS" not in os.environ:
        screen.width = PIPED_WIDTH
    return screen


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], wrapping: Sequence[str] = ()) -> None:
    """Print a table in which only the `wrapping` columns give way to a narrow screen."""
    cells = [[phrases.one_line(cell) for cell in row] for row in rows]
    if len(cells) > WRAPPED_ROWS and not sys.stdout.isatty():
        _print_padded([list(header), *cells])
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0))
    for name in header:
        table.add_column(Text(phrases.one_line(name)), no_wrap=name not in wrapping, overflow="fold")
    for row in cells:
        table.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
    console().print(table)


def print_events(events: Sequence[ListedEvent], now: datetime, thresholds: Collection[float] = ()) -> None:
    """Print a row for each event, or one for all the open passes of a pair."""
    rows = (
        (
            event.event_id,
            event.level or "new",
            phrases.pair_text(event),
            phrases.time_left_text(event.tca, now),
            phrases.time_left_text(event.decide_by, now) if event.decide_by and not event.closed_at else "",
            phrases.pc_with_arrow(event, thresholds) if event.level else "",
            phrases.distance_text(event.miss_distance_m) if event.level else "",
            "" if event.data_age is None else phrases.duration_text(event.data_age),
            ", ".join(remarks_of_passes([event, *others], with_alerts=True)),
        )
        for event, *others in by_pair(events)
    )
    header = ("Event", "Level", "Objects", "Left", "Decide", "Pc", "Miss", "Age", "Remarks")
    print_table(header, rows, wrapping=("Objects", "Remarks"))


def print_alerts(alerts: Sequence[AlertRow], thresholds: Collection[float] = ()) -> None:
    rows = (
        (
            alert.alert_id,
            f"{alert.raised_at:%m-%d %H:%M}",
            alert.event_id,
            alert.level,
            alert.reason.replace("_", " "),
            phrases.pair_text(alert) + _aside(alert),
            phrases.pc_with_arrow(alert, thresholds),
            alert.acknowledged_by or "",
        )
        for alert in alerts
    )
    header = ("Alert", "Raised UTC", "Event", "Level", "Reason", "Objects", "Pc", "Ack")
    shown = len(header) if any(alert.acknowledged_by for alert in alerts) else -1
    print_table(header[:shown], (row[:shown] for row in rows), wrapping=("Objects", "Ack"))


def print_cdms(cdms: Sequence[Record], thresholds: Collection[float] = ()) -> None:
    rows = (
        (
            " vs ".join(phrases.object_text(cdm[f"{role}_name"], cdm[f"{role}_id"]) for role in ("satellite", "other")),
            f"{cdm['tca']:%Y-%m-%d %H:%M}",
            phrases.distance_text(cdm["miss_distance_m"]),
            *(
                "none" if pc is None else phrases.probability_text(pc, thresholds)
                for pc in (cdm["pc_reported"], cdm["pc_computed"], cdm["pc_3d"])
            ),
            cdm["level"],
            ", ".join(["simulated"] * cdm["simulated"] + phrases.flag_words(cdm["flags"])),
        )
        for cdm in cdms
    )
    print_table(
        ("Objects", "TCA UTC", "Miss", "Their Pc", "2D Pc", "3D Pc", "Level", "Flags"), rows, ("Objects", "Flags")
    )


def print_refused(entries: Sequence[Record]) -> None:
    """Print plain lines, so that paths stay whole and can be copied."""
    for entry in entries:
        place = f"{entry['source']}, line {entry['line']}" if entry["line"] else entry["source"]
        print(phrases.one_line(f"{entry['quarantine_id']}. {place}: {entry['cause']}"))
        if entry["path"] and not entry["source"].startswith(entry["path"]):
            print(phrases.one_line(f"   The file is now {entry['path']}"))


def _aside(alert: AlertRow) -> str:
    marks = (
        ["simulated"] * alert.simulated
        + ["muted"] * alert.muted
        + ["past"] * bool(alert.tca and alert.tca <= alert.raised_at)
    )
    return f" ({', '.join(marks)})" if marks else ""


def _print_padded(rows: list[list[str]]) -> None:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    print("\n".join(" ".join(map(set_cell_size, row, widths)).rstrip() for row in rows))
