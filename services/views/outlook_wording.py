"""Puts an event's outlook and its next update into words."""

from datetime import timedelta

from cdmcore.fleet import Policy
from db.views import CdmRow
from services import phrases
from services.views.events import EventView, ListedEvent
from services.views.evidence import MATTERS_FROM_HIGH, PC_SOURCES, UNSOUND_3D_FLAGS
from services.views.outlook import Outlook

FAR_ABOVE_BY = 3.0
UNSOUND_FLAGS = {*UNSOUND_3D_FLAGS, "slow_pass"}
NO_OUTLOOK = "None: it takes a covariance and states from the CDM that sets the level."


def chances_cell(event: ListedEvent) -> str:
    """Give the chances of ending high and critical, for a table."""
    if event.chance_high is None or event.chance_critical is None:
        return ""
    return f"{rough_chance(event.chance_high)}, {rough_chance(event.chance_critical)}"


def rough_chance(chance: float) -> str:
    """Give no more digits than a fit to a few dozen events can bear, and never a certainty."""
    if chance > 0.99:
        return "over 99%"
    return phrases.chance_text(chance) if chance < 0.01 else f"{chance:.0%}"


def outlook_sentences(event: EventView) -> list[str]:
    """Give the chances, the range and any doubts. Give nothing for an event with no outlook."""
    if (outlook := event.outlook) is None:
        return []
    low_pc, high_pc = event.pc_text(outlook.final_risk_low), event.pc_text(outlook.final_risk_high)
    span = low_pc if low_pc == high_pc else f"from {low_pc} to {high_pc}"
    sentences = [_chances(outlook), f"Nine times in ten, a final Pc is {span}."]
    if outlook.chance_updates_stop:
        sentences.append(
            f"Updates stop early for {rough_chance(outlook.chance_updates_stop)} of such events, which clears nothing."
        )
    return [*sentences, *doubts(event.lead, event.policy)]


def outlook_in_brief(event: EventView) -> str | None:
    return " ".join([_chances(event.outlook), *doubts(event.lead, event.policy)]) if event.outlook else None


def _chances(outlook: Outlook) -> str:
    """Give them also if updates go on, lest the chance that the provider falls silent pass for one of safety."""
    goes_on = 1 - outlook.chance_updates_stop
    high, critical = (rough_chance(chance / goes_on) for chance in (outlook.chance_high, outlook.chance_critical))
    chances = f"high {rough_chance(outlook.chance_high)}, critical {rough_chance(outlook.chance_critical)}"
    if_followed = f" ({high} and {critical} if updates go on to the last day)" if goes_on < 1 else ""
    return f"Chance of ending {chances}{if_followed}."


def doubts(cdm: CdmRow, policy: Policy) -> list[str]:
    """Say why the outlook of this CDM may be too low."""
    sentences = []
    source, ours = cdm.pc_source, cdm.pc_computed or 0
    if source and cdm.pc and cdm.pc > FAR_ABOVE_BY * ours and cdm.pc >= MATTERS_FROM_HIGH * policy.high_pc:
        theirs, our_2d = (phrases.probability_text(pc, policy.thresholds) for pc in (cdm.pc, ours))
        sentences.append(
            f"It may be too low: {PC_SOURCES[source]} Pc of {theirs} is far above our 2D Pc of {our_2d}, "
            "whose geometry it rests on."
        )
    if unsound := [flag for flag in (cdm.flags or "").split(",") if flag in UNSOUND_FLAGS]:
        sentences.append(f"Don't rely on it: {', '.join(phrases.flag_words(','.join(unsound)))}.")
    return sentences


def next_update_text(event: EventView) -> str | None:
    if (update := event.next_update) is None:
        return None
    every = f"this series updates about every {phrases.duration_text(timedelta(hours=update.every_hours))}"
    if event.tca and update.due_at >= event.tca and not update.overdue:
        return f"none is due before TCA, as {every}"
    text = f"{'overdue since' if update.overdue else 'due about'} {phrases.time_text(update.due_at)}, as {every}"
    if update.before_decide_by is None:
        return text
    if not update.before_decide_by:
        return f"{text}; expect none before the deadline"
    return f"{text}; {update.before_decide_by:,} can come before the deadline{', if it resumes' * update.overdue}"
