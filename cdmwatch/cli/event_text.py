"""One event in the terminal: where it stands, why, and how far to trust it."""

from datetime import datetime

from rich.text import Text

from cdmcore.triage.levels import REASON_MEANINGS, Reason
from cdmwatch.cli.plan_text import print_plan
from cdmwatch.cli.tables import LEVEL_STYLES, console, print_table
from db.views import AlertRow
from db.worklist import Forecast, Vote
from services import phrases
from services.planning.results import Plan
from services.views import evidence, explanations, outlook_wording
from services.views.events import EventView

MAX_PC_FOOTNOTE = "* Max Pc is that of our 2D Pc, and here the provider's Pc or our 3D Pc is higher."


def print_event(event: EventView, now: datetime, burns: Plan | str | None = None) -> None:
    level = event.level or "not assessed yet"
    title = f" Event {event.event_id}: {phrases.pair_text(event, with_ids=True)}"
    console().print(Text.assemble((level.upper(), LEVEL_STYLES.get(level, "bold")), (title, "bold")))
    _say(*_standing(event, now))
    if event.level and event.days_left:
        _heading("Outlook")
        _say(*outlook_wording.outlook_sentences(event) or [outlook_wording.NO_OUTLOOK])
    _print_series(event)
    _print_cdms(event)
    _print_objects(event)
    if burns:
        _heading("Burn options")
        _print_burns(burns, event)
    _heading("Forecast at the cutoff")
    if event.forecast:
        _print_forecast(event.forecast, event.votes, event.chance_of_rising)
    else:
        _say(explanations.why_no_forecast(event))
    _heading("Alerts")
    _say(*[_alert_line(alert) for alert in event.alerts] or ["None."])
    if event.log:
        _heading("Log")
        _say(*map(explanations.entry_text, event.log))


def _standing(event: EventView, now: datetime) -> list[str]:
    lines = ["This event is simulated."] if event.simulated else []
    if event.tca:
        lines.append(f"TCA {phrases.time_text(event.tca)} ({phrases.time_left_text(event.tca, now)})")
    else:
        lines.append(f"From {event.source}")
    if event.level:
        lines.append(
            f"Pc {phrases.pc_with_arrow(event, event.policy.thresholds)}, miss {explanations.miss_text(event.lead)}"
        )
    labelled = {
        "Decide by": explanations.deadline_text(event, now),
        "Next update": outlook_wording.next_update_text(event),
        "Status": explanations.status_text(event) if event.needs_attention or event.log else None,
        "This pair": explanations.passes_text(event, [other.event_id for other in event.other_passes]),
    }
    lines += [f"{label}: {text}" for label, text in labelled.items() if text]
    return [*lines, " ".join(explanations.why_this_level(event)), *phrases.flag_sentences(event.flags)]


def _print_series(event: EventView) -> None:
    if named := [series for series in event.series if series.series]:  # a Kelvins event's has no name
        _heading("Series")
        _say(*(explanations.series_text(series, event.policy.thresholds) for series in named))


def _print_cdms(event: EventView) -> None:
    _heading("CDMs")
    numbers = {series: str(number) for number, series in enumerate(dict.fromkeys(c.series for c in event.cdms), 1)}
    rows = (
        (
            f"{cdm.created_at:%m-%d %H:%M}" if cdm.created_at else "",
            f"{cdm.time_to_tca_days:.2f} d",
            numbers[cdm.series],
            event.pc_text(cdm.risk),
            evidence.maximum_text(cdm, event.policy) + "*" * evidence.is_over_maximum(cdm),
            phrases.distance_text(cdm.miss_distance_m),
            ", ".join(phrases.flag_words(cdm.flags)),
        )
        for cdm in event.cdms
    )
    print_table(("Created UTC", "To TCA", "Series", "Pc", "Max Pc", "Miss", "Flags"), rows, wrapping=("Flags",))
    _say(*[MAX_PC_FOOTNOTE] * evidence.any_over_maximum(event.cdms))
    _say(*(f"Series {number}: {series}" for series, number in numbers.items() if series))
    lead = event.lead
    if lead.hbr_m:
        _say(f"Hard-body radius: {lead.hbr_m:.3g} m ({lead.hbr_source})")
    _say(*filter(None, [evidence.pc_sources(lead, event.policy)]))


def _print_objects(event: EventView) -> None:
    if facts := evidence.object_facts(event.objects, event.lead):
        _heading("Objects")
        names = [phrases.object_text(body.name, body.object_id) or body.role.capitalize() for body in event.objects]
        print_table(("", *names), facts, wrapping=names)


def _print_burns(burns: Plan | str, event: EventView) -> None:
    if isinstance(burns, str):
        _say(burns)
    else:
        print_plan(burns, event.policy, every_option=False)
        _say(*[f"Every option: cdmwatch plan {event.event_id}"] * bool(burns.options))


def _print_forecast(forecast: Forecast, votes: list[Vote], chance_of_rising: float | None) -> None:
    pc = phrases.pc_text(forecast.risk)
    _say(f"{forecast.level.capitalize()}. Stage one gave {forecast.stage_one_level}, on a Pc of {pc}.")
    if forecast.note:
        _say(f"Note: {forecast.note}.")
    if chance_of_rising is not None:
        chance = phrases.chance_text(chance_of_rising)
        _say(f"Chance of ending high: {chance} (model {forecast.model_version}).")
    if votes:
        _say(f"{sum(vote.vote for vote in votes)} of {len(votes)} members vote that it may turn high.")
        rows = ((v.member, "yes" if v.vote else "no", f"{v.score:.3f}", f"{v.threshold:.3f}") for v in votes)
        print_table(("Member", "Vote", "Score", "Threshold"), rows)
    if similar := forecast.similar_events:
        _heading("Most similar past events")
        print_table(
            ("Event", "Similarity", "Pc at cutoff", "Final Pc"),
            (
                (past["label"], f"{past['similarity']:.2f}", *map(phrases.pc_text, (past["risk"], past["final_risk"])))
                for past in similar
            ),
            wrapping=("Event",),
        )


def _alert_line(alert: AlertRow) -> str:
    what = f"{alert.level}, {REASON_MEANINGS[Reason(alert.reason)]}{' (muted)' if alert.muted else ''}"
    return f"Alert {alert.alert_id}, {phrases.time_text(alert.raised_at)}: {what}"


def _heading(text: str) -> None:
    console().print(Text(f"\n{text}", "bold"))


def _say(*lines: str) -> None:
    for line in lines:
        console().print(Text(phrases.one_line(line)))
