"""The alert rules: one pure function from an event's CDMs, its log and what was told, to what to tell now.

An assessment raises at most one alert, which tells what stands. Only an event with a burn can have more to tell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdmcore.fleet import Policy
from cdmcore.triage.alerts import Alert, told_level, told_risk
from cdmcore.triage.course import Course, Reading
from cdmcore.triage.levels import Level, Reason
from cdmcore.triage.status import (
    Action,
    BurnOutcome,
    Entry,
    Mute,
    Status,
    burn_outcome,
    last_burn_alert,
    last_decision,
    standing_burn,
    status_of,
)

REOPENING_RISE = 1 - 1e-9  # tenfold, in log10 Pc, allowing for rounding


class BeforeSettingsChanged(NamedTuple):
    level: Level
    newest_cdm_id: int  # CDMs are numbered as they are loaded


@dataclass(frozen=True, slots=True)
class Event:
    """What the rules know of an event beside its CDMs."""

    days_to_tca: float
    alerts: Sequence[Alert] = ()
    alert_count: int = 0  # with any that told nobody, and so are not in `alerts`
    log: Sequence[Entry] = ()
    mute: Mute | None = None
    forecast: Level | None = None
    inherited_watch: bool = False  # from an event that was merged into it
    was_assessed: bool = False
    was_inside_cutoff: bool = False  # at its last assessment
    had_burn: bool = False
    reminded_risk: float = math.inf  # told by a reminder since its last alert
    before_settings_changed: BeforeSettingsChanged | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    course: Course
    level: Level
    is_watched: bool
    status: Status
    has_burn: bool
    alert: Alert | None


def assess_event(cdms: Sequence[Reading], event: Event, policy: Policy, course: Course | None = None) -> Verdict:
    """Take all of an event's CDMs, in order of creation. A caller that has already followed them gives its `course`."""
    course = course or follow(cdms, event, policy)
    if event.days_to_tca <= policy.cutoff_days:
        course.pass_cutoff()
    is_watched, level = _is_watched(course, event), _level(course, event)
    burn = standing_burn(event.log)
    outcome = burn_outcome(burn, cdms, event.alerts) if burn else BurnOutcome()

    status = status_of(event.log, event.alerts, outcome, is_muted=False)
    reason = _change_of_level(course, event, level, policy, _is_due_to_settings(cdms, event, level, policy))
    reason = reason or _news_at_same_level(course, event, level, policy, status, outcome)
    alert = _alert(event, level, reason, _cdm_to_tell(reason, course, outcome)) if reason else None
    alerts = [*event.alerts, alert] if alert else event.alerts
    if burn and alert:  # a rise that is told now can outdate the low that bore the burn out
        outcome = burn_outcome(burn, cdms, alerts)
    status = status_of(event.log, alerts, outcome, _is_muted(event, level))
    return Verdict(course, level, is_watched, status, burn is not None, alert)


def follow(cdms: Sequence[Reading], event: Event, policy: Policy) -> Course:
    """A candidate that a decision has named counts in full from then on, so that no later decision lowers a level."""
    if named := {entry.ephemeris.lower() for entry in event.log if entry.ephemeris}:
        cdms = [
            cdm._replace(is_candidate=False) if named & {cdm.our_ephemeris, cdm.other_ephemeris} else cdm
            for cdm in cdms
        ]
    alerted = {alert.cdm_id for alert in event.alerts if not alert.is_about_our_ephemeris}
    reviewed = {alert.cdm_id for alert in event.alerts if alert.level == Level.REVIEW}
    return Course(policy.cutoff_days, alerted, reviewed).follow(cdms)


def alert_of_past_event(verdict: Verdict, event: Event) -> Alert | None:
    """An event that was over before we saw it gets one alert, as history: its forecast's, or else its ending's."""
    course = verdict.course
    if event.alerts:
        return None
    if event.forecast and course.latest_at_cutoff:
        return _alert(event, event.forecast, Reason.CUTOFF, course.latest_at_cutoff)
    if verdict.level > Level.LOW and not course.latest_at_cutoff and not event.was_assessed:
        return _alert(event, verdict.level, Reason.LATE_SIGHTING, course.leading.lead)
    return None


def _is_watched(course: Course, event: Event) -> bool:
    """A watch stands until TCA unless the level rises. After that it falls like any other level."""
    return event.inherited_watch or (event.forecast == Level.WATCH and course.peak_since_cutoff < Level.HIGH)


def _level(course: Course, event: Event) -> Level:
    return max(course.level, Level.WATCH) if _is_watched(course, event) else course.level


def _is_muted(event: Event, level: Level) -> bool:
    return event.mute is not None and event.mute.covers(level)


def _is_due_to_settings(cdms: Sequence[Reading], event: Event, level: Level, policy: Policy) -> bool:
    """Say whether the new settings, on the CDMs that were already known, moved the level the way that it has gone."""
    before, told = event.before_settings_changed, told_level(event.alerts)
    if before is None:
        return False
    course = follow([cdm for cdm in cdms if cdm.cdm_id <= before.newest_cdm_id], event, policy)
    if event.was_inside_cutoff:
        course.pass_cutoff()
    moved_to = _level(course, event)
    return moved_to < before.level if level < told else before.level < moved_to >= level


def _change_of_level(course: Course, event: Event, level: Level, policy: Policy, by_settings: bool) -> Reason | None:
    told, is_inside = told_level(event.alerts), event.days_to_tca <= policy.cutoff_days
    if level == told or (level > told and not is_inside and level < Level.CRITICAL):
        return None
    if by_settings:
        return Reason.SETTINGS
    if level < told:
        # After downtime, a fall can be followed by a new rise that is too early to announce. Then neither is told yet.
        if course.level > course.announced_level:
            return None
        return Reason.ALL_CLEAR if level == Level.LOW else Reason.DOWNGRADE
    if not is_inside:
        return Reason.EARLY_CRITICAL
    if level == Level.WATCH or (_has_reached_cutoff(course, event, policy) and level <= course.level_at_cutoff):
        return Reason.CUTOFF
    return Reason.ESCALATION if event.was_assessed or course.latest_at_cutoff else Reason.LATE_SIGHTING


def _news_at_same_level(
    course: Course, event: Event, level: Level, policy: Policy, status: Status, outcome: BurnOutcome
) -> Reason | None:
    if level == Level.LOW or level != told_level(event.alerts):
        return None
    if news := _news_of_burn(event, outcome):
        return news
    risk, is_inside = course.leading.lead.risk, event.days_to_tca <= policy.cutoff_days
    may_reopen = level == Level.CRITICAL or (level == Level.HIGH and is_inside and status != Status.OPEN)
    tenfold_risk = min(told_risk(event.alerts), event.reminded_risk) + REOPENING_RISE
    if may_reopen and risk >= max(tenfold_risk, policy.high_risk):
        before = event.before_settings_changed
        return Reason.SETTINGS if before and course.leading.lead.cdm_id <= before.newest_cdm_id else Reason.REOPENED
    # The cutoff is the time to decide, so it is told even after an early alert, unless someone has decided.
    if _has_reached_cutoff(course, event, policy) and status in (Status.OPEN, Status.ACKNOWLEDGED):
        return Reason.CUTOFF
    if event.alerts[-1].is_muted and not _is_muted(event, level):
        return Reason.UNMUTED
    told = last_burn_alert(event.alerts)
    return Reason.MITIGATED if outcome.borne_out_by and not (told and told.reason == Reason.MITIGATED) else None


def _news_of_burn(event: Event, outcome: BurnOutcome) -> Reason | None:
    told_of = {alert.cdm_id for alert in event.alerts if alert.asks_for_attention}
    told = max((cdm.severity for cdm in outcome.risen if cdm.cdm_id in told_of), default=(Level.LOW, -math.inf))
    if any(cdm.level > told[0] or cdm.risk >= told[1] + REOPENING_RISE for cdm in outcome.risen):
        return Reason.BURN_FAILED
    decision = last_decision(event.log)
    return Reason.BURN_CANCELLED if event.had_burn and decision and decision.action == Action.CANCELLED else None


def _has_reached_cutoff(course: Course, event: Event, policy: Policy) -> bool:
    """Say whether this is the first assessment since the cutoff, of an event that was known by then."""
    return event.days_to_tca <= policy.cutoff_days and not event.was_inside_cutoff and bool(course.latest_at_cutoff)


def _cdm_to_tell(reason: Reason, course: Course, outcome: BurnOutcome) -> Reading:
    if reason == Reason.BURN_FAILED:
        return max(outcome.risen, key=lambda cdm: cdm.severity)
    if reason == Reason.MITIGATED and outcome.borne_out_by:
        return outcome.borne_out_by
    return course.leading.lead


def _alert(event: Event, level: Level, reason: Reason, cdm: Reading) -> Alert:
    previous_level = told_level(event.alerts)
    return Alert(
        sequence=event.alert_count + 1,
        level=level,
        previous_level=previous_level,
        reason=reason,
        cdm_id=cdm.cdm_id,
        risk=cdm.risk,
        previous_cdm_id=cdm.previous_cdm_id,
        previous_risk=cdm.previous_risk,
        is_muted=_is_muted(event, max(level, previous_level)),
    )
