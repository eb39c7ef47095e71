"""The alert rules: one pure function of an event's state, its CDMs and the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cdmcore.triage.levels import Level, Reason

REOPENING_RISE = 1.0  # in log10 Pc


class Reading(NamedTuple):
    """What an event looked like once one more CDM was in."""

    cdm_id: int
    time_to_tca_days: float
    is_copy: bool
    lead_cdm_id: int  # the CDM that speaks for the event; level and risk are its own
    level: Level
    risk: float
    previous_risk: float  # the event's risk one update earlier, for the trend
    held_level: Level = Level.LOW  # the highest of each current series' last two updates


@dataclass(frozen=True, slots=True)
class State:
    announced: Level = Level.LOW  # what the engineer was last told
    last_cdm_id: int | None = None  # the newest CDM triaged so far
    forecast_announced: bool = False
    watching: bool = False
    acknowledged_risk: float | None = None  # set while the standing alert is acknowledged


class Alert(NamedTuple):
    level: Level
    previous_level: Level
    reason: Reason
    reading: Reading


def advance(
    state: State, readings: Sequence[Reading], forecast: Level | None, days_to_tca: float, cutoff_days: float
) -> tuple[State, list[Alert]]:
    """Take an event through the CDMs it has not seen, in order of creation; run again, this changes nothing.

    `readings` covers all its CDMs. `forecast` is the stored forecast's level, if there is one by now.
    """
    inside_cutoff = days_to_tca <= cutoff_days or forecast is not None
    # The newest CDM already seen is read again, as an older one of another series may have arrived since.
    start = next((index for index, reading in enumerate(readings) if reading.cdm_id == state.last_cdm_id), 0)
    at_cutoff = max((index for index, item in enumerate(readings) if item.time_to_tca_days >= cutoff_days), default=0)
    # So is the update before it, if that came late and would have alerted: one lower CDM does not undo it.
    if (earlier := _first_of_update(readings, start) - 1) >= 0 and readings[earlier].level > state.announced:
        would_alert = earlier >= at_cutoff if inside_cutoff else readings[earlier].level == Level.CRITICAL
        start = earlier if would_alert else start
    alerts: list[Alert | None] = []
    if forecast is not None and not state.forecast_announced:
        state, alert = _announce_forecast(state, readings, max(start, at_cutoff), forecast, on_time=start <= at_cutoff)
        alerts.append(alert)
        start = max(start, at_cutoff)
    for index in range(start, len(readings)):
        state, alert = _triage(state, readings, index, inside_cutoff)
        alerts.append(alert)
    return replace(state, last_cdm_id=readings[-1].cdm_id), [alert for alert in alerts if alert]


def for_the_record(before: State, after: State, alerts: list[Alert], readings: Sequence[Reading]) -> list[Alert]:
    """Reduce the alerts of an event that is already over to one: its forecast's or, lacking a forecast, its end's."""
    if after.forecast_announced or before.last_cdm_id is not None or after.announced == Level.LOW:
        return [alert for alert in alerts if alert.reason == Reason.CUTOFF]
    return [Alert(after.announced, Level.LOW, Reason.LATE_SIGHTING, readings[-1])]


def current_level(state: State, readings: Sequence[Reading]) -> Level:
    """Give the level to show, which before the cutoff may be higher than any that was announced."""
    return max(state.announced, readings[-1].level)


def _announce_forecast(
    state: State, readings: Sequence[Reading], index: int, forecast: Level, on_time: bool
) -> tuple[State, Alert | None]:
    """Raise the cutoff's alert. A forecast made after later CDMs were triaged can only add a watch."""
    state = replace(state, forecast_announced=True, watching=forecast == Level.WATCH)
    if not on_time or forecast == Level.LOW:
        return state, None
    level = max(forecast, min(state.announced, _held_level(state, readings, index)))
    return _announce(state, level, Reason.CUTOFF, readings[index])


def _triage(state: State, readings: Sequence[Reading], index: int, inside_cutoff: bool) -> tuple[State, Alert | None]:
    reading = readings[index]
    if state.watching and reading.level > Level.WATCH:
        state = replace(state, watching=False)
    level = max(reading.level, Level.WATCH) if state.watching else reading.level
    if level > state.announced and (inside_cutoff or level == Level.CRITICAL):
        return _announce(state, level, _reason_for_rise(state, index, level, inside_cutoff), reading)
    if state.announced == Level.LOW:
        return state, None
    if (held := _held_level(state, readings, index)) < state.announced:
        return _announce(state, held, Reason.ALL_CLEAR if held == Level.LOW else Reason.DOWNGRADE, reading)
    has_worsened = state.acknowledged_risk is not None and reading.risk >= state.acknowledged_risk + REOPENING_RISE
    if has_worsened and reading.level == state.announced >= (Level.HIGH if inside_cutoff else Level.CRITICAL):
        return _announce(state, state.announced, Reason.REOPENED, reading)
    return state, None


def _reason_for_rise(state: State, index: int, level: Level, inside_cutoff: bool) -> Reason:
    if not inside_cutoff:
        return Reason.EARLY_CRITICAL
    if level == Level.WATCH:
        return Reason.CUTOFF
    first_sight = index == 0 and state.last_cdm_id is None and not state.forecast_announced
    return Reason.LATE_SIGHTING if first_sight else Reason.ESCALATION


def _held_level(state: State, readings: Sequence[Reading], index: int) -> Level:
    """Give the lowest level that two updates in a row bear out; neither a copy nor another series is a second."""
    first_of_update = _first_of_update(readings, index)
    if first_of_update == 0:
        return max(state.announced, readings[index].level)
    floor = Level.WATCH if state.watching else Level.LOW
    last_two = readings[first_of_update - 1 : index + 1]
    return max(floor, readings[index].held_level, *(reading.level for reading in last_two))


def _first_of_update(readings: Sequence[Reading], index: int) -> int:
    while readings[index].is_copy:
        index -= 1
    return index


def _announce(state: State, level: Level, reason: Reason, reading: Reading) -> tuple[State, Alert]:
    alert = Alert(level, state.announced, reason, reading)
    # A fall asks nothing new of the engineer, so an acknowledgement outlives it.
    acknowledged_risk = state.acknowledged_risk if reason == Reason.DOWNGRADE else None
    return replace(state, announced=level, acknowledged_risk=acknowledged_risk), alert
