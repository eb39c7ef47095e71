"""What the templates of an event take, alike in the briefing and the console."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cdmcore.triage.levels import LEVEL_NAMES, REASON_MEANINGS
from services import phrases
from services.pages import event_charts
from services.pages.burn_chart import burn_chart
from services.pages.plot import Axis, Plot
from services.planning import wording
from services.planning.results import Plan
from services.views import evidence, explanations, outlook_wording
from services.views.events import EventView

MOST_CDMS_DRAWN = 300  # a week of updates from three providers, each sent twice, is about 130
SERIES_COLOURS = 6  # the styles s0 to s5 of event.css

WORDING: dict[str, Any] = {
    "burn_wording": wording,
    "components": event_charts.COMPONENTS,
    "evidence": evidence,
    "explanations": explanations,
    "levels": list(LEVEL_NAMES[::-1]),
    "outlook_wording": outlook_wording,
    "phrases": phrases,
    "reason_meanings": REASON_MEANINGS,
}


@dataclass
class Detail:
    """An event with its charts. Each is drawn only if a page shows it."""

    view: EventView
    burns: Plan | str | None = None  # or why there are none

    @property
    def why(self) -> str:
        return " ".join(explanations.why_this_level(self.view))

    @cached_property
    def series(self) -> event_charts.Series:
        cdms = self.view.cdms[-MOST_CDMS_DRAWN:]
        names = dict.fromkeys(cdm.series for cdm in (self.view.lead, *cdms))
        return {
            f"s{number % SERIES_COLOURS} n{number}": [cdm for cdm in cdms if cdm.series == name]
            for number, name in enumerate(names)
        }

    @cached_property
    def risk_chart(self) -> Plot | None:
        view = self.view
        return event_charts.risk_chart(self.series, view.policy, self._days, view.days_left, view.outlook)

    @cached_property
    def miss_charts(self) -> list[Plot]:
        return event_charts.miss_charts(self.series, self.view.policy, self._days, self.view.days_left)

    @cached_property
    def plane_chart(self) -> Plot | None:
        return event_charts.plane_chart(self.view.lead, next(iter(self.series)))

    @cached_property
    def burn_chart(self) -> Plot | None:
        plan = self.burns
        return burn_chart(plan, plan.map, self.view.policy) if isinstance(plan, Plan) and plan.map else None

    @cached_property
    def _days(self) -> Axis:
        return event_charts.time_axis(self.view.cdms[-MOST_CDMS_DRAWN:], self.view.policy, self.view.days_left)
