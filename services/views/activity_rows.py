"""An activity report as one table for a spreadsheet. The column `record` says what each row is."""

import io
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from cdmcore.triage.levels import LEVEL_NAMES
from services.views.activity import Activity, Recorded
from services.views.exports import write_csv

COLUMNS = (
    *("record", "satellite_id", "satellite_name", "simulated", "level", "count", "event_id", "other_id", "other_name"),
    *("alert_id", "action", "made_by", "made_at", "burn_at", "dv_mm_s", "ephemeris", "note"),
    *("originator", "since", "until", "minutes"),
)


def activity_csv(report: Activity) -> str:
    text, blank = io.StringIO(), dict.fromkeys(COLUMNS)
    write_csv(text, (blank | values | {"record": record} for record, values in _records(report)), COLUMNS)
    return text.getvalue()


def _records(report: Activity) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "period", report.period._asdict()
    for satellite in report.satellites:
        for level in (*LEVEL_NAMES[::-1], None):
            if count := satellite.by_peak_level[level]:
                yield "events", vars(satellite) | {"satellite_name": satellite.name, "level": level, "count": count}
    yield from (("decision", _flat(each)) for each in report.decisions)
    yield from (("burn", _flat(each)) for each in report.burns)
    for answer in report.answers:
        alert, entry = answer.alert, answer.entry
        timing = {"since": alert.raised_at, "until": entry and entry.made_at, "minutes": _minutes(answer.wait)}
        who = {"action": entry and entry.action, "made_by": entry and entry.made_by, "note": None}
        yield "alert", vars(alert) | timing | who
    for feed in report.feeds:
        yield "feed", {"originator": feed.originator, "count": feed.cdms, "minutes": _minutes(feed.longest_quiet)}
        for gap in feed.gaps:
            yield "gap", {"originator": feed.originator, "minutes": _minutes(gap.until - gap.since), **gap._asdict()}


def _flat(recorded: Recorded) -> dict[str, Any]:
    return vars(recorded.event) | vars(recorded.entry)


def _minutes(duration: timedelta | None) -> float | None:
    return None if duration is None else round(duration / timedelta(minutes=1), 1)
