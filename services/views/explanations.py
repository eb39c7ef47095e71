"""Says in sentences why an event stands as it does."""

from datetime import timedelta

from services import phrases
from services.views.events import EventView


def why_this_level(event: EventView) -> list[str]:
    policy, days_left = event.policy, event.days_left
    level, risk = event.level, event.risk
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
    elif level == "watch" and event.cutoff_level == "watch":
        sentences = [f"Pc is {pc}, but at the cutoff the ensemble's majority voted that it may pass {high_pc}."]
    elif level == "low":
        sentences = [f"Pc {pc} is under the high-risk threshold of {high_pc}."]
    elif risk is None:
        sentences = ["Its Pc is unknown, which is never taken for low."]
    else:
        sentences = [f"Pc is {pc}, but one of the last two updates can't be trusted: see the data quality."]
    if event.cutoff_level not in (None, level):
        sentences.append(f"At the cutoff it was {event.cutoff_level}.")
    if days_left is not None and days_left > policy.cutoff_days:
        wait = phrases.duration_text(timedelta(days=days_left - policy.cutoff_days))
        sentences.append(f"The cutoff is in {wait}; until then, only critical raises an alert.")
    return sentences


def why_no_forecast(event: EventView) -> str:
    cutoff_days = event.policy.cutoff_days
    if all(cdm.time_to_tca_days < cutoff_days for cdm in event.cdms):
        return f"None: the event was first seen less than {cutoff_days:g} days before TCA."
    return f"None yet: it is made {cutoff_days:g} days before TCA, from the CDMs created by then."
