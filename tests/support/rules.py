"""Drives the pure alert rules as the service does, with no database. Every clock is in days before TCA."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from cdmcore.fleet import Policy
from cdmcore.triage.dating import dated
from cdmcore.triage.levels import Level
from cdmcore.triage.readings import readings_by_event
from cdmcore.triage.rules import Event, assess_event
from cdmcore.triage.status import Action, Entry
from cdmcore.triage.timeline import build_timeline
from tests.support.cdms import TCA, before

POLICY = Policy()
RISKS = {Level.LOW: -12.0, Level.REVIEW: np.nan, Level.HIGH: -5.5, Level.CRITICAL: -3.5}


def row(days, level, series="A", dated_days=None, **changes):
    """A stored CDM, received `days` before TCA and dated then too unless `dated_days` says otherwise."""
    created_days = days if dated_days is None else dated_days
    return {
        "event_id": 1,
        "series": series,
        "created_at": before(created_days),
        "received_at": before(days),
        "time_to_tca_days": created_days,
        "risk": RISKS[level],
        "needs_review": level == Level.REVIEW,
        "max_risk_estimate": np.nan,
        "max_risk_scaling": np.nan,
        "satellite_id": "1",
        "satellite_ephemeris": "" if series in "ABC" else series,
        "other_ephemeris": "",
    } | changes


def readings(rows):
    """Give each event's readings. A CDM's id is its row's position, from 1."""
    cdms = dated(pd.DataFrame(rows).assign(cdm_id=range(1, len(rows) + 1), digest=range(len(rows))))
    return readings_by_event(cdms, build_timeline(cdms, POLICY), POLICY)


class Watched:
    """Keeps what the service stores of one event between assessments, and makes its forecast once."""

    def __init__(self, ensemble_flags_it=False):
        self.ensemble_flags_it, self.event, self.rows, self.verdict = ensemble_flags_it, Event(99), [], None

    @property
    def history(self):
        return self.event.alerts

    def receive(self, *rows):
        self.rows += rows
        return self

    def get(self, days, level, **details):
        return self.receive(row(days, level, **details)).assess(days)

    def enter(self, days, action, ephemeris=None):
        entry = Entry(Action(action), TCA - timedelta(days=days), self.event.alert_count, ephemeris)
        self.event = replace(self.event, log=[*self.event.log, entry])

    def assess(self, days, cdms=None):
        cdms = cdms or readings(self.rows)[1]
        raised = self._triage(days, cdms)
        known = [cdm for cdm in cdms if cdm.days_to_tca >= POLICY.cutoff_days]
        if self.event.forecast is None and known and days <= POLICY.cutoff_days:
            floor = Level.WATCH if self.ensemble_flags_it else Level.LOW
            self.event = replace(self.event, forecast=max(known[-1].level, floor))
            raised += self._triage(days, cdms)
        return raised

    def _triage(self, days, cdms):
        self.verdict = assess_event(cdms, replace(self.event, days_to_tca=days), POLICY)
        raised = [self.verdict.alert] if self.verdict.alert else []
        self.event = replace(
            self.event,
            days_to_tca=days,
            alerts=[*self.event.alerts, *raised],
            alert_count=self.event.alert_count + len(raised),
            was_assessed=True,
            was_inside_cutoff=days <= POLICY.cutoff_days,
            had_burn=self.verdict.has_burn,
        )
        return [(alert.level, alert.reason) for alert in raised]
