"""The briefing: one HTML page of what needs the engineer now, why, and how far to trust it."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import Engine

from cdmcore.columns import RISK_FLOOR
from cdmcore.fleet import Policy
from cdmcore.geometry.flags import FLAG_MEANINGS
from cdmcore.triage.levels import REASON_MEANINGS, Reason
from services import phrases
from services.health import check_health
from services.phrases import Record
from services.reports import event_charts
from services.reports.page import COLOURS, render
from services.reports.plot import Plot
from services.settings import Settings
from services.worklist import (
    NO_FILTERS,
    Filters,
    count_open_events,
    event_stories,
    event_story,
    list_alerts,
    list_events,
)

MOST_LISTED = 200
MOST_DETAILED = 25
MOST_CDMS_DRAWN = 300  # a week of updates from three providers, each sent twice, is about 130
CLEARED_WITHIN = timedelta(hours=24)
SERIES_COLOURS = [colour for colour in COLOURS if colour != COLOURS[1]]  # vermilion would read as a level


@dataclass(frozen=True)
class Detail:
    story: Record
    why: str
    lead: Record  # the CDM that sets the level
    series: event_charts.Series
    risk_chart: Plot | None
    miss_charts: list[Plot]
    plane_chart: Plot | None


def write_briefing(
    engine: Engine,
    settings: Settings,
    now: datetime,
    path: Path,
    filters: Filters = NO_FILTERS,
    everything: bool = False,
    event_ids: Sequence[int] = (),
) -> int:
    """Write the briefing of the worklist, or of just `event_ids`, and give the number of its events."""
    if event_ids:
        chosen = (event_story(engine, settings, event_id, now) for event_id in event_ids)
        events = stories = list({story["event_id"]: story for story in chosen}.values())
    else:
        events = list_events(engine, settings, now, filters, everything)
        stories = event_stories(engine, settings, [event["event_id"] for event in events[:MOST_DETAILED]], now)
    page = render(
        "briefing.html",
        now=now,
        selection=_selection(filters, everything, event_ids),
        is_narrowed=bool(event_ids) or filters != NO_FILTERS,
        events=events[:MOST_LISTED],
        event_count=len(events),
        open_count=count_open_events(engine),
        coming=Counter(event["level"] for event in events if _needs_attention(event)),
        simulated_count=sum(event["simulated"] for event in events),
        cleared=[] if event_ids else _cleared(engine, filters, now, events),
        details={story["event_id"]: _detail(story) for story in stories},
        checks=check_health(engine, settings, now),
        colours=SERIES_COLOURS,
        components=event_charts.COMPONENTS,
        flag_meanings=FLAG_MEANINGS,
        reason_meanings=REASON_MEANINGS,
        phrases=phrases,
        risk_of=lambda pc: math.log10(pc) if pc else RISK_FLOOR,
    )
    _replace(path, page)
    return len(events)


def _needs_attention(event: Record) -> bool:
    return event["closed_at"] is None and event["level"] != "low" and not (event["archived"] and not event["level"])


def _selection(filters: Filters, everything: bool, event_ids: Sequence[int]) -> list[str]:
    """Say how this page differs from the whole worklist, so that a part is never taken for it."""
    if event_ids:
        return ["only the events asked for"]
    parts = (
        everything and "low and past events too",
        filters.satellite and f"only {phrases.one_line(filters.satellite)}",
        filters.min_level and f"only {filters.min_level!s} and above",
        filters.since and f"TCA from {phrases.time_text(filters.since)}",
        filters.until and f"TCA up to {phrases.time_text(filters.until)}",
    )
    return [part for part in parts if isinstance(part, str) and part]


def _cleared(engine: Engine, filters: Filters, now: datetime, listed: Sequence[Record]) -> Sequence[Record]:
    """Find the events that have lately left the worklist, as their absence needs explaining too."""
    newest = {a["event_id"]: a for a in list_alerts(engine, Filters(filters.satellite, since=now - CLEARED_WITHIN))}
    for event in listed:
        newest.pop(event["event_id"], None)
    return [alert for alert in newest.values() if alert["reason"] == Reason.ALL_CLEAR][-MOST_DETAILED:]


def _detail(story: Record) -> Detail:
    policy, cdms = Policy(**story["policy"]), story["cdms"][-MOST_CDMS_DRAWN:]
    days_left = None if story["hours_to_tca"] is None else max(story["hours_to_tca"] / 24, 0)
    speaks = (story["risk"], story["miss_distance_m"])
    lead = next((cdm for cdm in reversed(cdms) if (cdm["risk"], cdm["miss_distance_m"]) == speaks), cdms[-1])
    names = dict.fromkeys(cdm["series"] for cdm in (lead, *cdms))
    series = {
        f"s{number % len(SERIES_COLOURS)} n{number}": [cdm for cdm in cdms if cdm["series"] == name]
        for number, name in enumerate(names)
    }
    days = event_charts.time_axis(cdms, policy, days_left)
    return Detail(
        story,
        " ".join(_why(story, policy, days_left)),
        lead,
        series,
        event_charts.risk_chart(series, policy, days, days_left),
        event_charts.miss_charts(series, policy, days, days_left),
        event_charts.plane_chart(lead, next(iter(series))),
    )


def _why(story: Record, policy: Policy, days_left: float | None) -> list[str]:
    level, risk = story["level"], story["risk"]
    pc, high_pc = phrases.pc_text(risk), phrases.pc_text(policy.high_risk)
    if level is None:
        return ["It has not been assessed yet."]
    if level in ("critical", "high"):
        name, threshold = (
            ("manoeuvre", policy.critical_risk) if level == "critical" else ("high-risk", policy.high_risk)
        )
        limit = f"the {name} threshold of {phrases.pc_text(threshold)}"
        if risk is None or risk < threshold:
            return [f"Pc is now {pc}, but it was over {limit}, and a fall counts only when two CDMs in a row show it."]
        sentences = [f"Pc {pc} is at or over {limit}."]
    elif level == "watch" and story["cutoff_level"] == "watch":
        sentences = [f"Pc is {pc}, but at the cutoff the ensemble's majority voted that it may pass {high_pc}."]
    elif level == "low":
        sentences = [f"Pc {pc} is under the high-risk threshold of {high_pc}."]
    elif risk is None:
        sentences = ["Its Pc is unknown, which is never taken for low."]
    else:
        sentences = [f"Pc is {pc}, but one of the last two updates can't be trusted: see the data quality."]
    if story["cutoff_level"] not in (None, level):
        sentences.append(f"At the cutoff it was {story['cutoff_level']}.")
    if days_left is not None and days_left > policy.cutoff_days:
        wait = phrases.duration_text(timedelta(days=days_left - policy.cutoff_days))
        sentences.append(f"The cutoff is in {wait}; until then, only critical raises an alert.")
    return sentences


def _replace(path: Path, page: str) -> None:
    """Swap the whole file in at once, so that a reader never sees half a page."""
    if path.exists() and not path.is_file():  # such as a pipe
        path.write_text(page, "utf-8")
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(page, "utf-8")
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
