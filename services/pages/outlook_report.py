"""One HTML page of how the outlook did on past events: its figures, and a reliability chart for each level."""

from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from cdmcore.scoring.outlook_scores import FIGURES, LevelScore, OutlookScore
from services.pages.page import COLOURS, chart_style, inline_svg, render
from services.views import outlook_scores as wording

LEAST_SHARE_DRAWN = 0.001  # lower ones, and zero, sit on the chart's edge


def outlook_report(score: OutlookScore | None, simulated_events: int) -> str:
    with chart_style():
        charts = {name: _reliability_chart(name, level) for name, level in score.levels.items()} if score else {}
    return render(
        "outlook.html", score=score, charts=charts, figures=FIGURES, simulated_events=simulated_events, wording=wording
    )


def _reliability_chart(name: str, level: LevelScore) -> Markup:
    figure = Figure(figsize=(4.4, 4), layout="constrained")
    axes, limits = figure.subplots(), (LEAST_SHARE_DRAWN, 1)
    axes.plot(limits, limits, ":", color="grey")
    for group in level.reliability:
        share = group.share_happened
        values = group.mean_chance, share.value, share.low, share.high
        said, seen, low, high = (max(value or 0, LEAST_SHARE_DRAWN) for value in values)
        axes.plot([said, said], [low, high], color=COLOURS[0], clip_on=False)
        axes.plot(said, seen, "o", color=COLOURS[0], clip_on=False)
        axes.annotate(f"{group.events:,}", (said, seen), xytext=(5, 4), textcoords="offset points")
    axes.set(xscale="log", yscale="log", xlim=limits, ylim=limits)
    axes.set(xlabel=f"Chance given of ending {name}", ylabel="Share that did")
    percent = FuncFormatter(lambda share, _: f"{'≤' if share <= LEAST_SHARE_DRAWN else ''}{100 * share:g}%")
    axes.xaxis.set_major_formatter(percent)
    axes.yaxis.set_major_formatter(percent)
    return inline_svg(figure, f"Reliability of the chance of ending {name}")
