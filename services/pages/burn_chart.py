"""The map of Pc against burn time and size."""

from datetime import datetime, timedelta
from itertools import groupby

from cdmcore.fleet import Policy
from services.pages.event_charts import round_values
from services.pages.plot import Axis, Plot, Point
from services.planning.results import BurnMap, Plan

HEIGHT = 190
HOUR = timedelta(hours=1)


def burn_chart(plan: Plan, burn_map: BurnMap, policy: Policy) -> Plot:
    """Shade the burns that leave the event critical or over the target, and mark the least ones that clear it."""

    def hours(time: datetime) -> float:
        return (plan.tca - time) / HOUR

    def level(pc: float | None) -> str | None:
        return (
            "review"
            if pc is None
            else None
            if pc < plan.target_pc
            else "critical"
            if pc >= policy.critical_pc
            else "high"
        )

    times, sizes = _edges(list(map(hours, burn_map.burn_at))), _edges(burn_map.dv_mm_s)
    x = Axis(
        times[0],
        0,
        {hour: f"{hour:g}" if hour else "TCA" for hour in round_values(0, times[0], 7)},
        "Hours to TCA at the burn",
    )
    ticks = {size: f"{size:+g}" if size else "0" for size in round_values(burn_map.dv_mm_s[0], burn_map.dv_mm_s[-1], 6)}
    plot = Plot("Pc against burn time and size", x, Axis(sizes[0], sizes[-1], ticks, "mm/s"), HEIGHT)

    times[-1] = 0 if times[-1] < 1.01 * (times[-2] - times[-1]) else times[-1]
    boxes: dict[str | None, list[tuple[Point, Point]]] = {}
    for column, pcs in enumerate(burn_map.pc):
        row = 0
        for name, run in groupby(map(level, pcs)):
            first, row = row, row + len(list(run))
            boxes.setdefault(name, []).append(((times[column], sizes[first]), (times[column + 1], sizes[row])))
    for name, corners in boxes.items():
        plot.boxes(corners, f"cells {name or 'low'}")
    plot.line([(x.start, 0), (x.end, 0)], "zero")
    if plan.decide_by and 0 < (deadline := hours(plan.decide_by)) < x.start:
        plot.line([(deadline, sizes[0]), (deadline, sizes[-1])], "cutoff")
        plot.label_times({"deadline": deadline})
    shown = [option for option in plan.options if sizes[0] <= option.dv_mm_s <= sizes[-1]]
    if burn_map.skips_half_orbits:  # a burn at another point of the orbit would stand on the wrong colour
        shown = [option for option in shown if option.orbits_before_tca in burn_map.orbits_before_tca]
    for style, is_worse in (("option", False), ("option worse", True)):
        plot.dots([(hours(each.burn_at), each.dv_mm_s) for each in shown if bool(each.made_worse) == is_worse], style)
    return plot


def _edges(centres: list[float]) -> list[float]:
    step = (centres[-1] - centres[0]) / (len(centres) - 1) if centres[1:] else -centres[0]
    return [centres[0] + step * (number - 0.5) for number in range(len(centres) + 1)]
