"""How figures and names are worded, alike in the terminal, notifications, artifacts and the briefing."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from decimal import ROUND_DOWN, ROUND_UP, Context
from typing import TYPE_CHECKING

from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.cdm.flags import FLAG_MEANINGS
from cdmcore.errors import InputError

if TYPE_CHECKING:
    from db.views import AlertRow, Conjunction, EventSummary

STEADY_WITHIN = 0.1  # in log10 Pc, about 25%
TREND_ARROWS = {"rising": "↑", "falling": "↓", "steady": "→", None: ""}


def one_line(text: object) -> str:
    """Make a provider's text safe to show: no line breaks, terminal escapes or direction overrides."""
    if (line := str(text)).isprintable():
        return line
    return "".join(character if character.isprintable() else " " for character in line)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pc_text(risk: float | None, thresholds: Collection[float] = ()) -> str:
    return probability_text(None if risk is None else 10**risk, thresholds)


def probability_text(pc: float | None, thresholds: Collection[float] = ()) -> str:
    """Give two digits, or three where two would cross a threshold. With none given, any such as 1e-4 or 5e-5."""
    if pc is None:
        return "unknown"
    if pc <= 10**RISK_FLOOR:
        return "<1e-30"
    pc = float(f"{pc:.12g}")  # a Pc that has been through its logarithm is off in the last bits
    text = f"{pc:.1e}"
    if any((pc < limit) != (float(text) < limit) for limit in thresholds or [float(f"{pc:.0e}")]):
        away = Context(prec=3, rounding=ROUND_DOWN if float(text) > pc else ROUND_UP)
        text = f"{float(away.create_decimal(repr(pc))):.2e}"
    return text.replace("e-0", "e-").removesuffix("e+00")


def chance_text(probability: float) -> str:
    return "under 0.1%" if probability < 0.001 else f"{probability:.1%}"


def trend(risk: float | None, previous_risk: float | None) -> str | None:
    """Say how the risk moved with the last update, if there was one before it."""
    if risk is None or previous_risk is None:
        return None
    return "steady" if abs(risk - previous_risk) < STEADY_WITHIN else "rising" if risk > previous_risk else "falling"


def pc_with_trend(risk: float | None, previous_risk: float | None, thresholds: Collection[float] = ()) -> str:
    moved, now = trend(risk, previous_risk), pc_text(risk, thresholds)
    return f"{now} ({moved}, was {pc_text(previous_risk, thresholds)})" if moved else now


def pc_with_arrow(row: "EventSummary | AlertRow", thresholds: Collection[float] = ()) -> str:
    return f"{pc_text(row.risk, thresholds)} {TREND_ARROWS[trend(row.risk, row.previous_risk)]}".rstrip()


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


def read_time(text: str) -> datetime:
    """Read a time that a person typed, or copied from `time_text`."""
    try:
        time = datetime.fromisoformat(text.upper().strip().removesuffix("UTC").strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text[:40]!r} is not a time such as 2027-01-31T18:00 (UTC unless it says)") from None


def object_text(name: str | None, object_id: str | None, with_id: bool = False) -> str:
    return one_line(f"{name} ({object_id})" if with_id and name and name != object_id else name or object_id or "")


def pair_text(row: "Conjunction", with_ids: bool = False) -> str:
    if row.satellite_id is None:
        return one_line(f"Kelvins event {row.source_event_id}")
    ours = object_text(row.satellite_name, row.satellite_id, with_ids)
    return f"{ours} vs {object_text(row.other_name, row.other_id, with_ids)}"


def flag_words(flags: str | None) -> list[str]:
    return flags.replace("_", " ").split(",") if flags else []


def flag_sentences(flags: str | None) -> list[str]:
    return [FLAG_MEANINGS.get(flag, flag) for flag in flags.split(",")] if flags else []
