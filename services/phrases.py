"""How figures and names are worded, alike in the terminal, notifications, artifacts and the briefing."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from cdmcore.columns import RISK_FLOOR

STEADY_WITHIN = 0.1  # in log10 Pc, about 25%
TREND_ARROWS = {"rising": "↑", "falling": "↓", "steady": "→", "": ""}

Record = Mapping[Any, Any]


def one_line(text: object) -> str:
    """Make a provider's text safe to show: no line breaks, terminal escapes or direction overrides."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pc_text(risk: float | None) -> str:
    if risk is None:
        return "unknown"
    return "<1e-30" if risk <= RISK_FLOOR else f"{10**risk:.1e}".replace("e-0", "e-").removesuffix("e+00")


def chance_text(probability: float) -> str:
    return "under 0.1%" if probability < 0.001 else f"{probability:.1%}"


def trend(record: Record) -> str:
    """Say how the risk moved with the last update, or nothing if there was none before it."""
    if record["risk"] is None or record["previous_risk"] is None:
        return ""
    change = record["risk"] - record["previous_risk"]
    return "steady" if abs(change) < STEADY_WITHIN else "rising" if change > 0 else "falling"


def pc_with_arrow(record: Record) -> str:
    return f"{pc_text(record['risk'])} {TREND_ARROWS[trend(record)]}".rstrip()


def distance_text(distance_m: float | None) -> str:
    if distance_m is None:
        return "unknown"
    return f"{distance_m:.0f} m" if abs(distance_m) < 10_000 else f"{distance_m / 1000:.0f} km"


def duration_text(duration: timedelta) -> str:
    hours, minutes = divmod(max(int(duration.total_seconds() // 60), 0), 60)
    if hours >= 72:
        return f"{hours / 24:.1f} d"
    return f"{hours} h" if hours >= 2 else f"{hours * 60 + minutes} min"


def time_left_text(tca: datetime | None, now: datetime) -> str:
    return duration_text(tca - now) if tca and tca > now else "past"


def time_text(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC" if time else "unknown"


def object_text(record: Record, role: str, with_id: bool = False) -> str:
    """Name the record's `satellite` or `other` object."""
    name, object_id = record[f"{role}_name"], record[f"{role}_id"]
    return one_line(f"{name} ({object_id})" if with_id and name and name != object_id else name or object_id or "")


def pair_text(record: Record, with_ids: bool = False) -> str:
    if record["satellite_id"] is None:
        return one_line(f"Kelvins event {record['source_event_id']}")
    return f"{object_text(record, 'satellite', with_ids)} vs {object_text(record, 'other', with_ids)}"


def why_no_forecast(story: Record) -> str:
    cutoff_days = story["policy"]["cutoff_days"]
    if all(cdm["time_to_tca_days"] < cutoff_days for cdm in story["cdms"]):
        return f"None: the event was first seen less than {cutoff_days:g} days before TCA."
    return f"None yet: it is made {cutoff_days:g} days before TCA, from the CDMs created by then."


def flag_names(record: Record) -> list[str]:
    return record["flags"].split(",") if record["flags"] else []


def remarks(event: Record) -> list[str]:
    """List, in a word each, what bears on how far to trust an event's row."""
    marks = [mark for mark in ("simulated", "stale", "acknowledged") if event[mark]]
    return marks + flag_names(event)
