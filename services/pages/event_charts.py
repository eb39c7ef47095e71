"""An event's charts: its risk and its miss over time, and the encounter plane."""

import math
from collections.abc import Sequence
from dataclasses import replace

from matplotlib.ticker import MaxNLocator

from cdmcore.fleet import Policy
from db.views import CdmRow
from services.pages.plot import Axis, Plot
from services.phrases import pc_text
from services.views.outlook import Outlook

DECADES_UNDER_HIGH = 6  # lower risks sit on the chart's floor, which leaves room for those that matter
COMPONENTS = {"r": "Radial", "t": "Along-track", "n": "Cross-track"}
SIGMAS = (3, 2, 1)
KILOMETRES_FROM_M = 3000
AS_STATED = ("risk", "miss_distance_m")

Series = dict[str, list[CdmRow]]  # each series' CDMs, by the style that it is drawn in; the leading one is first


def time_axis(cdms: Sequence[CdmRow], policy: Policy, days_left: float | None) -> Axis:
    days = [0, policy.cutoff_days, days_left or 0, *(cdm.time_to_tca_days for cdm in cdms)]
    first, last = 1.04 * max(days), min(days)
    ticks = {day: f"{day:g}" if day else "TCA" for day in round_values(last, first, 8)}
    return Axis(first, last, ticks, "Days to TCA")


def risk_chart(
    series: Series, policy: Policy, days: Axis, days_left: float | None, outlook: Outlook | None = None
) -> Plot | None:
    risks = [cdm.risk for cdms in series.values() for cdm in cdms if cdm.risk is not None]
    if not risks:
        return None
    maxima = [risk for cdms in series.values() for _, risk in _over_time(cdms, "max_risk_estimate")]
    risks += [outlook.final_risk_low, outlook.final_risk_high] if outlook else []
    top = min(math.floor(max(policy.critical_risk, *risks, *maxima)) + 1, 0)
    floor = math.floor(max(min(*risks, policy.high_risk - 1), policy.high_risk - DECADES_UNDER_HIGH))
    ticks = {float(risk): f"1e{risk}" for risk in range(floor, top + 1, 1 + (top - floor) // 9)}
    if min(risks + maxima) < floor:
        ticks[floor] = f"≤1e{floor}"
    plot = Plot("Pc and maximum Pc over time", days, Axis(floor, top, ticks, "Pc"), 190)

    thresholds = {"high": policy.high_risk, "critical": policy.critical_risk}
    for (level, risk), ceiling in zip(thresholds.items(), (policy.critical_risk, top), strict=True):
        plot.area([(days.start, risk), (days.end, risk), (days.end, ceiling), (days.start, ceiling)], f"zone {level}")
        plot.line([(days.start, risk), (days.end, risk)], f"threshold {level}")
    _mark_times(plot, policy, days_left)
    times = {"cutoff": policy.cutoff_days} | ({} if days_left is None else {"now": days_left})
    plot.label_times(times)
    if outlook:
        _draw_fan(plot, series, outlook)
    for style, cdms in reversed(series.items()):
        plot.line(_over_time(cdms, "max_risk_estimate"), f"maximum {style}")
        plot.dots(_over_time(cdms, "max_risk_estimate")[-1:], f"hollow {style}")
        plot.line(_over_time(cdms, "risk"), f"track {style}")
        plot.dots(_over_time(cdms, "risk"), f"dot {style}")
    for level, risk in thresholds.items():
        plot.label_level(risk, level, level, times.values())
    return plot


def _draw_fan(plot: Plot, series: Series, outlook: Outlook) -> None:
    """Open from the CDM that sets the level to the range of the final Pc at TCA. Only its ends are forecast."""
    style, cdms = next(iter(series.items()))
    for day, risk in _over_time([cdm for cdm in cdms if cdm.cdm_id == outlook.cdm_id], "risk"):
        plot.band([(day, risk, risk), (0, outlook.final_risk_low, outlook.final_risk_high)], f"fan {style}")
        plot.ray((day, risk), (0, outlook.final_risk_median), f"median {style}")


def miss_charts(series: Series, policy: Policy, days: Axis, days_left: float | None) -> list[Plot]:
    """Draw each component of the miss with its band of one sigma, or the distance if that is all there is."""
    every_cdm = [cdm for cdms in series.values() for cdm in cdms]
    panels = [(f"miss_{axis}_m", f"miss_sigma_{axis}_m", name) for axis, name in COMPONENTS.items()]
    panels = [panel for panel in panels if _having(every_cdm, panel[0])]
    if not panels and _having(every_cdm, "miss_distance_m"):
        panels = [("miss_distance_m", "", "Miss distance")]

    plots = []
    for miss, sigma, name in panels:
        bands = {style: _band(cdms, miss, sigma) for style, cdms in series.items()}
        # An early or placeholder covariance would flatten all else, so only the newest sigmas set the scale.
        reach_m = [getattr(cdm, miss) for cdm in _having(every_cdm, miss)]
        reach_m += [edge for band in bands.values() for _, *edges in band[-3:] for edge in edges]
        x = days if miss == panels[-1][0] else replace(days, title="")
        plot = Plot(f"{name} over time", x, _distance_axis(reach_m, name, 3), 190 if len(panels) == 1 else 45)
        plot.line([(days.start, 0), (days.end, 0)], "zero")
        _mark_times(plot, policy, days_left)
        for style, band in reversed(bands.items()):
            plot.band(band, style)
            plot.line([(day, edge) for day, *edges in band[-1:] for edge in edges], f"track {style}")  # an error bar
            plot.line(_over_time(series[style], miss), f"track {style}")
            plot.dots(_over_time(series[style], miss)[-1:], f"dot {style}")
        plots.append(plot)
    return plots


def plane_chart(cdm: CdmRow, style: str) -> Plot | None:
    """Draw the encounter plane on the covariance's own axes, each to its own scale, as it is often 100 times longer."""
    if cdm.plane_sigma_major_m is None or not cdm.has_sound_states:
        return None
    miss_m = cdm.plane_miss_major_m or 0, cdm.plane_miss_minor_m or 0
    sigma_m = cdm.plane_sigma_major_m, cdm.plane_sigma_minor_m or 0
    radius_m = cdm.hbr_m or 0
    x, y = (
        _distance_axis([-radius_m, radius_m, miss - SIGMAS[0] * sigma, miss + SIGMAS[0] * sigma], name, 6)
        for miss, sigma, name in zip(miss_m, sigma_m, ("Long axis", "Short axis"), strict=True)
    )
    plot = Plot(f"The encounter plane, at a Pc of {pc_text(cdm.risk)}", x, y, 190)
    for count in SIGMAS:
        plot.ellipse(miss_m, (count * sigma_m[0], count * sigma_m[1]), f"band ring {style}")
    plot.dots([miss_m], f"dot {style}")
    plot.ellipse((0, 0), (radius_m, radius_m), "body", least_pixels=3)
    plot.label((0, 0), "satellite", "halo middle title", shift=(0, 15))
    plot.label(miss_m, "other object", "halo middle", shift=(0, -9))
    return plot


def _mark_times(plot: Plot, policy: Policy, days_left: float | None) -> None:
    for style, day in (("cutoff", policy.cutoff_days), ("now", days_left)):
        if day is not None:
            plot.line([(day, plot.y.start), (day, plot.y.end)], style)


def _distance_axis(values_m: Sequence[float], name: str, tick_count: int) -> Axis:
    low, high = min(0, *values_m), max(0, *values_m)
    margin = 0.09 * (high - low) or 1
    low, high = low - margin, high + margin
    unit, metres = ("km", 1000) if high - low >= KILOMETRES_FROM_M else ("m", 1)
    return Axis(low, high, {m: f"{m / metres:g}" for m in round_values(low, high, tick_count)}, f"{name}, {unit}")


def round_values(low: float, high: float, count: int) -> list[float]:
    values = MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(value) for value in values if low <= value <= high]


def _band(cdms: Sequence[CdmRow], miss: str, sigma: str) -> list[tuple[float, float, float]]:
    known = _having(_having(cdms, miss), sigma)
    return [
        (cdm.time_to_tca_days, getattr(cdm, miss) - getattr(cdm, sigma), getattr(cdm, miss) + getattr(cdm, sigma))
        for cdm in known
    ]


def _over_time(cdms: Sequence[CdmRow], column: str) -> list[tuple[float, float]]:
    return [(cdm.time_to_tca_days, getattr(cdm, column)) for cdm in _having(cdms, column)]


def _having(cdms: Sequence[CdmRow], column: str) -> list[CdmRow]:
    """Give the CDMs that have a value, unless it was worked out from states that are known to be wrong."""
    usable = [cdm for cdm in cdms if cdm.has_sound_states or column in AS_STATED]
    return [cdm for cdm in usable if getattr(cdm, column, None) is not None and math.isfinite(getattr(cdm, column))]
