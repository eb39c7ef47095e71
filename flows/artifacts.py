"""What the flows publish in the Prefect UI."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run
from prefect.variables import Variable

from db.views import AlertRow
from services import phrases
from services.health.checks import Check
from services.intake.ingest import Load
from services.views.events import ListedEvent, by_pair
from services.views.explanations import remarks_of_passes
from services.views.outlook_wording import chances_cell

MOST_ROWS = 200


def publish_load(load: Load) -> None:
    refused = [(_as_text(refusal.source), refusal.line or "", _as_text(refusal.cause)) for refusal in load.refusals]
    _publish("load", str(load), ("File", "Line", "Cause"), refused)


def publish_health(checks: Sequence[Check], now: datetime) -> None:
    alarms = [check.name for check in checks if not check.ok]
    state = f"ALARM: {', '.join(alarms)}" if alarms else "Healthy"
    summary = f"{state}, as of {phrases.time_text(now)}"
    rows = [
        (_as_text(check.name), "ok" if check.ok else "**ALARM**", _as_text(check.detail))
        for check in sorted(checks, key=lambda check: check.ok)
    ]
    _show_in_variable("cdmwatch_health", summary)
    _publish("health", _as_text(summary), ("Check", "State", "Detail"), rows)


def publish_alerts(alerts: Sequence[AlertRow], headline: str) -> None:
    """The UI links each version of an artifact to its run, so this one leads to the run that last alerted."""
    rows = [
        (
            alert.alert_id,
            alert.event_id,
            alert.level,
            alert.reason.replace("_", " "),
            _as_text(phrases.pair_text(alert)),
            _unbroken(phrases.pc_with_arrow(alert)),
        )
        for alert in alerts
    ]
    summary = f"{_as_text(headline)}, at {phrases.time_text(max(alert.raised_at for alert in alerts))}."
    _show_in_variable("cdmwatch_last_alert", f"{headline}, from {flow_run.flow_name} run {flow_run.id}")
    _publish("last-alert", summary, ("Alert", "Event", "Level", "Reason", "Objects", "Pc"), rows)


def publish_retraining(outcome: str, facts: Mapping[str, str]) -> None:
    _publish("retraining", outcome, ("Fact", "Candidate"), [tuple(map(_as_text, fact)) for fact in facts.items()])


def publish_worklist(events: Sequence[ListedEvent], now: datetime) -> None:
    header = ("Event", "Level", "Objects", "TCA UTC", "Left", "Pc", "Ends high, critical", "Miss", "Age", "Remarks")
    rows = [
        (
            event.event_id,
            event.level or "not assessed",
            _as_text(phrases.pair_text(event)),
            _unbroken(f"{event.tca:%m-%d}") + f" {event.tca:%H:%M}",
            _unbroken(phrases.time_left_text(event.tca, now)),
            _unbroken(phrases.pc_with_arrow(event)),
            chances_cell(event),
            _unbroken(phrases.distance_text(event.miss_distance_m)),
            "" if event.data_age is None else _unbroken(phrases.duration_text(event.data_age)),
            _as_text(", ".join(remarks_of_passes([event, *others]))),
        )
        for event, *others in by_pair(events)
    ]
    _publish("worklist", f"Events that need attention at {phrases.time_text(now)}: {len(events):,}.", header, rows)


def _publish(key: str, summary: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Publish a table of Markdown cells. The UI shows the summary above it."""
    lines = [_row(header), _row("---" for _ in header), *map(_row, rows[:MOST_ROWS]), ""] if rows else [summary]
    if len(rows) > MOST_ROWS:
        lines.append(f"And {len(rows) - MOST_ROWS:,} more.")
    create_markdown_artifact("\n".join(lines), key=key, description=summary)


def _show_in_variable(name: str, text: str) -> None:
    """The UI's menu has no link to artifacts, so the two things that people look for first are variables too."""
    Variable.set(name, text, overwrite=True)


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _unbroken(figure: str) -> str:
    """Keep the UI's narrow columns from breaking a figure such as 1.0e-5 over two lines."""
    return figure.replace("-", "\N{NON-BREAKING HYPHEN}").replace(" ", "\N{NO-BREAK SPACE}").replace("<", "&lt;")


def _as_text(cell: str) -> str:
    """Escape Markdown, and part addresses with a word joiner, as the UI would turn even escaped ones into links."""
    text = re.sub(r":(?=//)|@|www", "\\g<0>\u2060", phrases.one_line(cell), flags=re.IGNORECASE)
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
