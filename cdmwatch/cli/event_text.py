"""One event in the terminal: where it stands, why, and how far to trust it."""

from datetime import datetime

from rich.text import Text

from cdmcore.triage.levels import REASON_MEANINGS, Reason
from cdmwatch.cli.tables import LEVEL_STYLES, console, print_table
from db.views import AlertRow
from db.worklist import Forecast, Vote
from services import phrases
from services.views.events import EventView
from services.views.explanations import why_no_forecast

PC_DIFFERS_BY = 1.1


def print_event(event: EventView, now: datetime) -> None:
    level = event.level or "not assessed yet"
    title = f" Event {event.event_id}: {phrases.pair_text(event, with_ids=True)}"
    console().print(Text.assemble((level.upper(), LEVEL_STYLES.get(level, "bold")), (title, "bold")))
    _say(*_standing(event, now))
    _print_cdms(event)
    _heading("Forecast at the cutoff")
    if event.forecast:
        _print_forecast(event.forecast, event.votes)
    else:
        _say(why_no_forecast(event))
    _heading("Alerts")
    _say(*[line for alert in event.alerts for line in _alert_lines(alert)] or ["None."])


def _standing(event: EventView, now: datetime) -> list[str]:
    lines = ["This event is simulated."] if event.simulated else []
    if event.tca:
        lines.append(f"TCA {phrases.time_text(event.tca)} ({phrases.time_left_text(event.tca, now)})")
    else:
        lines.append(f"From {event.source}")
    if event.level:
        lines.append(f"Pc {phrases.pc_with_arrow(event)}, miss {phrases.distance_text(event.miss_distance_m)}")
    if event.stale and event.data_age:
        lines.append(f"Stale: the newest CDM is {phrases.duration_text(event.data_age)} old.")
    return lines + phrases.flag_sentences(event.flags)


def _print_cdms(event: EventView) -> None:
    _heading("CDMs")
    numbers = {series: str(number) for number, series in enumerate(dict.fromkeys(c.series for c in event.cdms), 1)}
    rows = (
        (
            f"{cdm.created_at:%m-%d %H:%M}" if cdm.created_at else "",
            f"{cdm.time_to_tca_days:.2f} d",
            numbers[cdm.series],
            phrases.pc_text(cdm.risk),
            phrases.pc_text(cdm.max_risk_estimate),
            phrases.distance_text(cdm.miss_distance_m),
            ", ".join(phrases.flag_words(cdm.flags)),
        )
        for cdm in event.cdms
    )
    print_table(("Created UTC", "To TCA", "Series", "Pc", "Max Pc", "Miss", "Flags"), rows, wrapping=("Flags",))
    _say(*(f"Series {number}: {series}" for series, number in numbers.items() if series))
    lead = event.lead
    if lead.hbr_m:
        _say(f"Hard-body radius: {lead.hbr_m:.3g} m ({lead.hbr_source})")
    if lead.pc_computed is not None and (lead.pc_reported or 0) > PC_DIFFERS_BY * lead.pc_computed:
        _say(f"The Pc is the provider's. Ours is {lead.pc_computed:.1e}, and Max Pc goes with ours.")


def _print_forecast(forecast: Forecast, votes: list[Vote]) -> None:
    pc = phrases.pc_text(forecast.risk)
    _say(f"{forecast.level.capitalize()}. Stage one gave {forecast.stage_one_level}, on a Pc of {pc}.")
    if forecast.note:
        _say(f"Note: {forecast.note}.")
    if forecast.probability is not None:
        chance = phrases.chance_text(forecast.probability)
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


def _alert_lines(alert: AlertRow) -> list[str]:
    when = phrases.time_text(alert.raised_at)
    lines = [f"Alert {alert.alert_id}, {when}: {alert.level}, {REASON_MEANINGS[Reason(alert.reason)]}"]
    if alert.acknowledged_by:
        manoeuvred = ", manoeuvred" if alert.manoeuvred else ""
        note = f": {alert.note}" if alert.note else ""
        when = phrases.time_text(alert.acknowledged_at)
        lines.append(f"  acknowledged by {alert.acknowledged_by}, {when}{manoeuvred}{note}")
    return lines


def _heading(text: str) -> None:
    console().print(Text(f"\n{text}", "bold"))


def _say(*lines: str) -> None:
    for line in lines:
        console().print(Text(phrases.one_line(line)))
