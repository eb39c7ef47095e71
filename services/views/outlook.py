"""What is still to come for an open event: how it may end, and when its next update is due."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from cdmcore.fleet import Policy
from cdmcore.triage.levels import UPDATE_SPAN_S
from db.views import CdmRow

logger = logging.getLogger(__name__)

GAPS_IN_RHYTHM = 6  # only the newest count, as providers screen more often when TCA nears
LATE_BY_GAPS = 0.25  # an update this much later than usual is overdue
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Outlook:
    """How an event may end, by one CDM. `cdmcore.risk.outlook` says what the figures mean."""

    cdm_id: int
    chance_high: float
    chance_critical: float
    chance_updates_stop: float
    final_risk_low: float
    final_risk_median: float
    final_risk_high: float


@dataclass(frozen=True)
class NextUpdate:
    """What the rhythm of the series that sets the level promises."""

    due_at: datetime
    every_hours: float
    overdue: bool
    before_decide_by: int | None  # how many more can come by then; None with no deadline ahead


def outlooks_of(leads: Sequence[tuple[CdmRow, Policy]]) -> Mapping[int, Outlook]:
    """Give the outlook of each of these CDMs that has one, by its event. Alerts wait on this, so it never raises."""
    by_thresholds = defaultdict(list)
    for cdm, policy in leads:
        if cdm.plane_sigma_major_m is not None:
            by_thresholds[policy.high_pc, policy.critical_pc].append(cdm)
    try:
        return {
            cdm.event_id: outlook
            for thresholds, cdms in by_thresholds.items()
            for cdm, outlook in zip(cdms, _outlooks(cdms, thresholds), strict=True)
            if math.isfinite(sum(vars(outlook).values()))
        }
    except Exception:
        logger.exception("The outlook failed, so it is left unknown.")
        return {}


def _outlooks(cdms: Sequence[CdmRow], thresholds: tuple[float, float]) -> list[Outlook]:
    from cdmcore.risk.outlook import Present, outlook_values  # only here, as the worklist must start quickly

    rows = outlook_values(Present.of_records(cdms), *thresholds).tolist()
    return [Outlook(cdm.cdm_id, *row) for cdm, row in zip(cdms, rows, strict=True)]


def next_update(series: Sequence[CdmRow], decide_by: datetime | None, now: datetime) -> NextUpdate | None:
    """Take one series' CDMs in order of creation. It has a rhythm once it has had two updates."""
    starts: list[datetime] = []
    for cdm in series:
        is_dated = "misdated" not in (cdm.flags or "")
        if (
            cdm.created_at
            and is_dated
            and (not starts or (cdm.created_at - starts[-1]).total_seconds() > UPDATE_SPAN_S)
        ):
            starts.append(cdm.created_at)
    if len(starts) < 2:
        return None
    last = starts[-1]
    gap = timedelta(seconds=median((b - a).total_seconds() for a, b in pairwise(starts[-GAPS_IN_RHYTHM - 1 :])))
    # An update that is only a little late may yet come. Those whose time is well past are not counted on.
    missed = max(math.floor((now - last) / gap - LATE_BY_GAPS), 0)
    count = max((decide_by - last) // gap - missed, 0) if decide_by and decide_by > now else None
    return NextUpdate(last + gap, round(gap / HOUR, 2), missed > 0, count)
