"""One event's story in the terminal: where it stands, why, and how far to trust it."""

from datetime import datetime

from rich.text import Text

from cdmcore.geometry.flags import FLAG_MEANINGS
from cdmcore.triage.levels import REASON_MEANINGS
from cdmwatch.tables import LEVEL_STYLES, console, print_table
from services import phrases
from services.phrases import Record

PC_DIFFERS_BY = 1.1


def print_story(story: Record, now: datetime) -> None:
    level = story["level"] or "not assessed yet"
    title = f" Event {story['event_id']}: {phrases.pair_text(story, with_ids=True)}"
    console().print(Text.assemble((level.upper(), LEVEL_STYLES.get(level, "bold")), (title, "bold")))
    _say(*_standing(story, now))
    _print_cdms(story)
    _heading("Forecast at the cutoff")
    if story["forecast"]:
        _print_forecast(story["forecast"], story["votes"])
    else:
        _say(phrases.why_no_forecast(story))
    _heading("Alerts")
    _say(*[line for alert in story["alerts"] for line in _alert_lines(alert)] or ["None."])


def _standing(story: Record, now: datetime) -> list[str]:
    lines = ["This event is simulated."] if story["simulated"] else []
    if story["tca"]:
        lines.append(f"TCA {phrases.time_text(story['tca'])} ({phrases.time_left_text(story['tca'], now)})")
    else:
        lines.append(f"From {story['source']}")
    if story["level"]:
        lines.append(f"Pc {phrases.pc_with_arrow(story)}, miss {phrases.distance_text(story['miss_distance_m'])}")
    if story["stale"]:
        lines.append(f"Stale: the newest CDM is {phrases.duration_text(now - story['newest_cdm_at'])} old.")
    return lines + [FLAG_MEANINGS.get(flag, flag) for flag in phrases.flag_names(story)]


def _print_cdms(story: Record) -> None:
    _heading("CDMs")
    numbers = {
        series: str(number) for number, series in enumerate(dict.fromkeys(c["series"] for c in story["cdms"]), 1)
    }
    rows = (
        (
            f"{cdm['created_at']:%m-%d %H:%M}" if cdm["created_at"] else "",
            f"{cdm['time_to_tca_days']:.2f} d",
            numbers[cdm["series"]],
            phrases.pc_text(cdm["risk"]),
            phrases.pc_text(cdm["max_risk_estimate"]),
            phrases.distance_text(cdm["miss_distance_m"]),
            ", ".join(phrases.flag_names(cdm)).replace("_", " "),
        )
        for cdm in story["cdms"]
    )
    print_table(("Created UTC", "To TCA", "Series", "Pc", "Max Pc", "Miss", "Flags"), rows, wrapping=("Flags",))
    _say(*(f"Series {number}: {series}" for series, number in numbers.items() if series))
    newest = story["cdms"][-1]
    if newest["hbr_m"]:
        _say(f"Hard-body radius: {newest['hbr_m']:.3g} m ({newest['hbr_source']})")
    if newest["pc_computed"] is not None and (newest["pc_reported"] or 0) > PC_DIFFERS_BY * newest["pc_computed"]:
        _say(f"The newest Pc is the provider's. Ours is {newest['pc_computed']:.1e}, and Max Pc goes with ours.")


def _print_forecast(forecast: Record, votes: list[Record]) -> None:
    pc = phrases.pc_text(forecast["risk"])
    _say(f"{forecast['level'].capitalize()}. Stage one gave {forecast['stage_one_level']}, on a Pc of {pc}.")
    if forecast["note"]:
        _say(f"Note: {forecast['note']}.")
    if forecast["probability"] is not None:
        chance = phrases.chance_text(forecast["probability"])
        _say(f"Chance of ending high: {chance} (model {forecast['model_version']}).")
    if votes:
        _say(f"{sum(vote['vote'] for vote in votes)} of {len(votes)} members vote that it may turn high.")
        rows = (
            (v["member"], "yes" if v["vote"] else "no", f"{v['score']:.3f}", f"{v['threshold']:.3f}") for v in votes
        )
        print_table(("Member", "Vote", "Score", "Threshold"), rows)
    if similar := forecast["similar_events"]:
        _heading("Most similar past events")
        print_table(
            ("Event", "Similarity", "Pc at cutoff", "Final Pc"),
            (
                (past["label"], f"{past['similarity']:.2f}", *map(phrases.pc_text, (past["risk"], past["final_risk"])))
                for past in similar
            ),
            wrapping=("Event",),
        )


def _alert_lines(alert: Record) -> list[str]:
    when = phrases.time_text(alert["raised_at"])
    lines = [f"Alert {alert['alert_id']}, {when}: {alert['level']}, {REASON_MEANINGS[alert['reason']]}"]
    if alert["acknowledged_by"]:
        manoeuvred = ", manoeuvred" if alert["manoeuvred"] else ""
        note = f": {alert['note']}" if alert["note"] else ""
        when = phrases.time_text(alert["acknowledged_at"])
        lines.append(f"  acknowledged by {alert['acknowledged_by']}, {when}{manoeuvred}{note}")
    return lines


def _heading(text: str) -> None:
    console().print(Text(f"\n{text}", "bold"))


def _say(*lines: str) -> None:
    for line in lines:
        console().print(Text(phrases.one_line(line)))
