"""Says in sentences why an event stands as it does."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from cdmcore.triage.status import Action, Status
from db.views import AlertRow, CdmRow, EventSummary, LogEntry
from services import phrases
from services.phrases import distance_text, duration_text, time_text
from services.views import evidence
from services.views.events import EventView, ListedEvent, SeriesView

MOST_PASSES_NAMED = 8
STATUS_MEANINGS = {
    Status.OPEN: "nobody has it in hand",
    Status.ACKNOWLEDGED: "someone has seen it",
    Status.PLANNED: "a burn is planned, and no CDM on our ephemeris bears it out yet",
    Status.FLOWN: "a burn was made, and no CDM on our ephemeris bears it out yet",
    Status.MITIGATED: "our ephemeris with the burn screens low",
    Status.ACCEPTED: "there will be no burn",
    Status.MUTED: "the pair is muted",
}


def why_this_level(event: EventView) -> list[str]:
    if event.level is None:
        return ["It has not been assessed yet."]
    sentences = [
        _cause_of_level(event),
        *filter(None, [evidence.curvature(event.lead, event.policy)]),
        *why_it_stands(event),
    ]
    if event.cutoff_level not in (None, event.level):
        sentences.append(f"The forecast at the cutoff was {event.cutoff_level}.")
    if event.days_left is not None and event.days_left > event.policy.cutoff_days:
        wait = duration_text(timedelta(days=event.days_left - event.policy.cutoff_days))
        sentences.append(f"The cutoff is in {wait}; until then, only critical raises an alert.")
    return sentences


def _cause_of_level(event: EventView) -> str:
    policy, lead, pc = event.policy, event.lead, event.pc_text(event.risk)
    if event.level == "low":
        return f"Pc {pc} is under the high-risk threshold of {event.pc_text(policy.high_risk)}."
    if event.level == "watch":
        high = event.pc_text(policy.high_risk)
        return f"Pc is {pc}, but at the cutoff the ensemble's majority voted that it may pass {high}."
    if event.level == "review":
        return cause_of_review(event, lead)
    name, threshold = (
        ("manoeuvre", policy.critical_risk) if event.level == "critical" else ("high-risk", policy.high_risk)
    )
    if event.risk is not None and event.risk >= threshold:
        return f"Pc {pc} is at or over the {name} threshold of {event.pc_text(threshold)}."
    return cause_beside_pc(event, lead) or f"Pc is {pc}, and the level has not been shown to have fallen."


def cause_beside_pc(event: EventView, cdm: CdmRow) -> str | None:
    """Say why a CDM makes its event high or critical although its Pc is under the threshold, if that is so."""
    policy = event.policy
    if policy.critical_miss_m and cdm.miss_distance_m is not None and cdm.miss_distance_m <= policy.critical_miss_m:
        return f"The miss is within the critical distance of {distance_text(policy.critical_miss_m)}."
    if cdm.risk is not None and cdm.risk < policy.high_risk <= (cdm.max_risk_estimate or policy.high_risk - 1):
        most = event.pc_text(cdm.max_risk_estimate)
        return f"Pc fell to {event.pc_text(cdm.risk)} on poor tracking, and could be up to {most}."
    return None


def cause_of_review(event: EventView, cdm: CdmRow) -> str:
    if (series := event.series_of(cdm)) and series.candidate:
        return f"Only a candidate ephemeris, screened to try a burn, is not low: its Pc is {event.pc_text(cdm.risk)}."
    if cdm.risk is None:
        return "Its Pc is unknown, which is never taken for low."
    return f"Pc is {event.pc_text(cdm.risk)}, but it can't be trusted: {', '.join(phrases.flag_words(cdm.flags))}."


def why_it_stands(event: EventView) -> list[str]:
    """Say why later or other CDMs have not lowered the level."""
    series = event.series_of(event.lead)
    if series is None or series.level == "low":
        return []
    sentences = []
    if series.awaits_second_update:
        sentences.append("Its series has had one lower update; a fall needs a second sound one in a row.")
    latest = event.cdm(series.latest_cdm_id)
    if latest and latest is not event.lead:
        doubts = "" if series.awaits_second_update else ", ".join(phrases.flag_words(latest.flags))
        why = (
            ""
            if series.awaits_second_update
            else f", but can't lower the level ({doubts or 'it came within the hour'})"
        )
        sentences.append(f"Its latest CDM gives {event.pc_text(latest.risk)}{why}.")
    if series.stale and series.heard_at and series.age_hours:
        sentences.append(f"{_silence(event, series, series.heard_at)} Silence clears nothing.")
    return sentences


def _silence(event: EventView, series: SeriesView, heard_at: datetime) -> str:
    quiet = f"{phrases.one_line(series.originator)} has been quiet on this series for {age_text(series)}"
    if any(other.heard_at and other.heard_at > heard_at for other in event.series):
        return f"{quiet}, while other series went on."
    if series.provider_heard_at and series.provider_heard_at > heard_at + timedelta(hours=1):
        return f"{quiet}, though it has screened other events since."
    return f"{quiet}."


def series_text(series: SeriesView, thresholds: Collection[float] = ()) -> str:
    """Give a series' name, level, Pc, trend and age, in one line."""
    facts = [series.level, f"Pc {phrases.pc_with_trend(series.risk, series.previous_risk, thresholds)}"]
    facts += [f"{age_text(series)} old"] if series.age_hours is not None else []
    return f"{phrases.one_line(series.series)}: " + ", ".join(facts + series_marks(series))


def series_marks(series: SeriesView) -> list[str]:
    marks = {"sets the level": series.sets_level, "a burn option": series.candidate, "superseded": not series.counts}
    return [mark for mark, holds in marks.items() if holds]


def age_text(series: SeriesView) -> str:
    return duration_text(timedelta(hours=series.age_hours or 0))


def miss_text(cdm: CdmRow) -> str:
    """Give the radial miss beside the distance, as it is the best known part and the one that a burn changes."""
    if cdm.miss_r_m is None or not cdm.has_sound_states:
        return distance_text(cdm.miss_distance_m)
    sigma = "" if cdm.miss_sigma_r_m is None else f" ± {distance_text(cdm.miss_sigma_r_m)}"
    return f"{distance_text(cdm.miss_distance_m)}, radial {distance_text(cdm.miss_r_m)}{sigma}"


def what_changed(cdm: CdmRow, before: CdmRow | None) -> str | None:
    """Compare a CDM with its series' update before, but for Pc, which has its trend."""
    if before is None:
        return None
    figures = {
        "miss": "miss_distance_m",
        "radial miss": "miss_r_m",
        "radial sigma": "miss_sigma_r_m",
        "along-track sigma": "miss_sigma_t_m",
        "hard-body radius": "hbr_m",
    }
    texts = {name: [distance_text(getattr(each, column)) for each in (before, cdm)] for name, column in figures.items()}
    return "; ".join(f"{name} {was} to {now}" for name, (was, now) in texts.items() if was != now) or None


def deadline_text(event: EventSummary, now: datetime) -> str | None:
    if event.decide_by is None or event.closed_at:
        return None
    left = f"in {duration_text(event.decide_by - now)}" if event.decide_by > now else "which has passed"
    return f"{time_text(event.decide_by)}, {left}"


def status_text(event: EventView) -> str:
    text = f"{event.status}: {STATUS_MEANINGS[Status(event.status)]}"
    if mute := event.mute:
        but = "" if event.status == Status.MUTED else "; the pair is muted, but for criticals,"
        text += f"{but} until {time_text(mute.ends_at)} ({phrases.one_line(f'{mute.made_by}: {mute.reason}')})"
    return text


def passes_text(event: EventSummary, other_ids: list[int]) -> str | None:
    if not event.passes or event.passes < 2:
        return None
    named = ", ".join(map(str, other_ids[:MOST_PASSES_NAMED])) + (" and more" if other_ids[MOST_PASSES_NAMED:] else "")
    summed = f"{event.passes} passes, summed Pc {phrases.probability_text(event.summed_pc)}"
    return f"{summed}; see also {named}" if named else summed


def remarks_of_passes(passes: Sequence[ListedEvent], with_alerts: bool = False) -> list[str]:
    """Give the remarks of a worklist row that stands for these passes of one pair, the most urgent first."""
    first, others = passes[0], [other.event_id for other in passes[1:]]
    unanswered = [str(event.alert_id) for event in passes if event.needs_acknowledging]
    alerts = [f"alert {number}" for number in unanswered[:MOST_PASSES_NAMED]] if with_alerts else []
    source = [f"from {first.lead_series.partition(':')[0]}"] if first.stale and first.lead_series else []
    return [*alerts, *first.remarks, *source, *filter(None, [passes_text(first, others)])]


def in_order(story: Iterable[AlertRow | LogEntry]) -> list[AlertRow | LogEntry]:
    """Put alerts and entries of the log in the order that they happened."""

    def place(item: AlertRow | LogEntry) -> tuple[datetime, int, bool]:
        if isinstance(item, AlertRow):
            return item.raised_at, item.alert_id, False
        return item.made_at, item.alert_id or 0, True  # after the alert that it answers, and before any that it causes

    return sorted(story, key=place)


def action_text(entry: LogEntry) -> str:
    what = f"acknowledged alert {entry.alert_id}" if entry.action == Action.ACKNOWLEDGED else entry.action
    burn = [
        *([] if entry.dv_mm_s is None else [f"{entry.dv_mm_s:+g} mm/s"]),
        *([f"at {time_text(entry.burn_at)}"] if entry.burn_at else []),
        *([f"ephemeris {entry.ephemeris}"] if entry.ephemeris else []),
    ]
    return phrases.one_line(", ".join([what, *burn]))


def entry_text(entry: LogEntry) -> str:
    text = action_text(entry) + (f": {entry.note}" if entry.note else "")
    return phrases.one_line(f"{time_text(entry.made_at)}, {entry.made_by}: {text}")


def why_no_forecast(event: EventView) -> str:
    cutoff_days = event.policy.cutoff_days
    if all(cdm.time_to_tca_days < cutoff_days for cdm in event.cdms):
        return f"None: the event was first seen less than {cutoff_days:g} days before TCA."
    return f"None yet: it is made {cutoff_days:g} days before TCA, from the CDMs created by then."
