"""An alert, and what a history of alerts says that the engineer has been told."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cdmcore.triage.levels import Level, Reason


class Alert(NamedTuple):
    sequence: int  # counts from 1 within the event
    level: Level
    previous_level: Level
    reason: Reason
    cdm_id: int  # whose figures it gives
    risk: float
    previous_cdm_id: int | None
    previous_risk: float
    is_muted: bool = False

    @property
    def asks_for_attention(self) -> bool:
        """A fall or a burn that worked asks nothing new of the engineer, so an acknowledgement outlives it."""
        return self.level >= self.previous_level and self.reason != Reason.MITIGATED

    @property
    def is_rise(self) -> bool:
        return self.level > self.previous_level or self.reason == Reason.REOPENED

    @property
    def is_about_our_ephemeris(self) -> bool:
        """It gives the figures of our ephemeris with the burn, and not those that set the level."""
        return self.reason in (Reason.MITIGATED, Reason.BURN_FAILED)


def told_level(alerts: Sequence[Alert]) -> Level:
    return alerts[-1].level if alerts else Level.LOW


def told_risk(alerts: Sequence[Alert]) -> float:
    """Give the risk that the event was last told to have. Low figures of our own ephemeris don't lower it."""
    told = -math.inf
    for alert in alerts:
        risk = -math.inf if math.isnan(alert.risk) else alert.risk
        told = max(told, risk) if alert.is_about_our_ephemeris else risk
    return told
