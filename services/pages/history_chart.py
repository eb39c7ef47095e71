"""A satellite's events over time."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cdmcore.fleet import Policy
from cdmcore.triage.levels import Level
from db.satellites import Encounter
from services.pages.event_charts import DECADES_UNDER_HIGH, round_values
from services.pages.plot import Axis, Plot

DAY_S = timedelta(days=1).total_seconds()
HEIGHT = 150


def history_chart(encounters: Sequence[Encounter], policy: Policy, now: datetime) -> Plot | None:
    """Draw each event's Pc at its TCA. An event that was high or critical, and then fell, is a ring."""
    points = [(each.tca.timestamp() / DAY_S, each.risk, each.peak) for each in encounters if each.risk is not None]
    if not points:
        return None
    today, days = now.timestamp() / DAY_S, [day for day, _, _ in points]
    margin = max(0.04 * (max(days) - min(days)), 1)
    first, last = min(days) - margin, max(days) + margin
    spelling = "%Y-%m" if last - first > 365 else "%m-%d"
    dates = {day: datetime.fromtimestamp(day * DAY_S, UTC) for day in round_values(first, last, 5) if day.is_integer()}
    years = " to ".join(dict.fromkeys(str(pick(each.tca for each in encounters).year) for pick in (min, max)))
    x = Axis(first, last, {day: date.strftime(spelling) for day, date in dates.items()}, f"TCA, {years}")

    top = min(math.floor(max(policy.critical_risk, *(risk for _, risk, _ in points))) + 1, 0)
    floor = math.floor(policy.high_risk - DECADES_UNDER_HIGH)
    ticks = {float(risk): f"1e{risk}" for risk in range(floor, top + 1, 2)} | {floor: f"≤1e{floor}"}
    plot = Plot("Each event's Pc by its TCA", x, Axis(floor, top, ticks, "Pc"), HEIGHT)

    upright = [today] if first < today < last else []
    for day in upright:
        plot.line([(day, floor), (day, top)], "now")
        plot.label_times({"now": day})
    for level, risk in (("high", policy.high_risk), ("critical", policy.critical_risk)):
        plot.line([(first, risk), (last, risk)], f"threshold {level}")
        plot.label_level(risk, level, level, upright)
    for day, risk, peak in points:
        has_fallen = risk < policy.high_risk and (peak or 0) >= Level.HIGH
        plot.dots([(day, risk)], "hollow s0" if has_fallen else "dot s0")
    return plot
