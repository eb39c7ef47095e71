"""The outlook: what an event's last CDM is likely to say, from one CDM's geometry in the encounter plane.

One of three things happens by the last day before TCA. Updates stop. Or they go on with no new tracking, and the
geometry barely moves. Or new tracking shrinks the long sigma, and the miss moves by about the uncertainty removed.
Fixed nodes stand in for random draws, so a CDM always gets the same outlook.
"""

import functools
import logging
import math
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import expit, ndtr, ndtri, stdtrit

from cdmcore.arrays import Floats, Indices
from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.fleet import Policy

if TYPE_CHECKING:  # showing one event should not have to load pandas
    import pandas as pd

logger = logging.getLogger(__name__)

LAST_DAY = 1.0  # an event's outcome is known if its last CDM is within this many days of TCA
RANGE = {"final_risk_low": 0.05, "final_risk_median": 0.5, "final_risk_high": 0.95}
OUTLOOK_COLUMNS = ("chance_high", "chance_critical", "chance_updates_stop", *RANGE)
GEOMETRY_COLUMNS = ("plane_sigma_major_m", "plane_sigma_minor_m", "plane_miss_major_m", "plane_miss_minor_m", "hbr_m")
READ_COLUMNS = (*GEOMETRY_COLUMNS, "time_to_tca_days", "risk")
SHIPPED_FILE = "outlook.json"

# The parameters describe a CDM this far from TCA and with this short sigma, and are scaled from there.
TYPICAL_DAYS = 3.0
TYPICAL_SHORT_SIGMA_M = 100.0
# The fitted trends are not carried beyond the bulk of the histories that they were fitted on.
FITTED_DAYS = (1e-6, 8.0)
FITTED_SHORT_SIGMA_M = (20.0, 500.0)
LEAST_LONG_SIGMA_M = 50.0  # tracking took no long sigma in those histories much lower
LARGEST_SIZE_FACTOR = 100.0  # a Pc further over the geometry's than this is not down to a larger radius
ROWS_PER_BATCH = 128  # keeps the nodes in the processor's cache


class Parameters(BaseModel):
    """What is fitted to real histories. All are positive, and the defaults are where a fit starts."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    stop_odds: float = 0.5  # that no CDM comes in the last day
    stop_sigma_power: float = 0.7  # how they rise with the short sigma
    trackings: float = 1.5  # the expected number of times that the orbits are corrected before the last CDM
    trackings_time_power: float = 1.0
    trackings_sigma_power: float = 0.3  # a wide short sigma marks an object that is seldom seen
    long_ratio: float = 0.15  # the median final long sigma over the present one, after tracking
    long_ratio_spread: float = 1.0  # the deviation of its logarithm
    long_move: float = 0.8  # in long sigmas removed
    short_move: float = 0.7  # in short sigmas
    short_move_by_long: float = 0.005  # in long sigmas, as an error in drag also changes the height
    jitter: float = 0.2  # the move in sigmas with no new tracking


@functools.cache
def shipped_parameters() -> Parameters:
    return Parameters.model_validate_json(files("cdmcore.risk").joinpath(SHIPPED_FILE).read_bytes())


def outlook(cdms: "pd.DataFrame", policy: Policy, parameters: Parameters | None = None) -> "pd.DataFrame":
    """Give `OUTLOOK_COLUMNS` for each CDM, NaN where it has no geometry.

    A chance is that a CDM comes in the last day, and that the last one is at or over the threshold. The range is of
    that CDM's log10 Pc, if it comes.
    """
    values = outlook_values(Present.of(cdms), policy.high_pc, policy.critical_pc, parameters)
    return cdms[[]].assign(**dict(zip(OUTLOOK_COLUMNS, values.T, strict=True)))


@np.errstate(all="ignore")  # an absurd geometry runs through as NaN
def outlook_values(
    present: "Present", high_pc: float, critical_pc: float, parameters: Parameters | None = None
) -> Floats:
    values = np.full((len(present.risk), len(OUTLOOK_COLUMNS)), np.nan)
    for rows, futures, stops in _batches(present, parameters or shipped_parameters()):
        chances = [(1 - stops) * futures.chance_over(pc) for pc in (high_pc, critical_pc)]
        values[rows] = np.column_stack([*chances, stops, *futures.risk_quantiles(list(RANGE.values()))])
    return values


@np.errstate(all="ignore")
def chance_high(cdms: "pd.DataFrame", policy: Policy) -> Floats:
    """Give this figure alone, for the forecast. That is on the way to an alert, so a fault leaves it unknown."""
    chances = np.full(len(cdms), np.nan)
    try:
        for rows, futures, stops in _batches(Present.of(cdms), shipped_parameters()):
            chances[rows] = (1 - stops) * futures.chance_over(policy.high_pc)
    except Exception:
        logger.exception("The outlook failed, so it is left unknown.")
    return chances


def _batches(present: "Present", parameters: Parameters) -> Iterator[tuple[Indices, "Futures", Floats]]:
    """Give the rows that have a geometry, a few at a time, with their futures and the chance that updates stop."""
    known = np.flatnonzero(np.isfinite(present).all(axis=0).ravel())
    for start in range(0, len(known), ROWS_PER_BATCH):
        rows = known[start : start + ROWS_PER_BATCH]
        batch = present.take(rows)
        yield rows, Futures.of(batch, parameters), chance_updates_stop(batch, parameters)


class Present(NamedTuple):
    """What the outlook reads of each CDM, as columns shaped (CDM, 1)."""

    long_sigma_m: Floats
    short_sigma_m: Floats
    long_miss_m: Floats
    short_miss_m: Floats
    hbr_m: Floats
    days: Floats
    risk: Floats

    @classmethod
    def of(cls, cdms: "pd.DataFrame") -> "Present":
        columns = cdms.reindex(columns=list(READ_COLUMNS))  # a Kelvins table has no plane
        return cls(*columns.to_numpy(float).T[..., None])

    @classmethod
    def of_records(cls, cdms: Sequence[object]) -> "Present":
        return cls(*np.array([[getattr(cdm, name) for cdm in cdms] for name in READ_COLUMNS], float)[..., None])

    def take(self, rows: Indices) -> "Present":
        return Present(*(column[rows] for column in self))

    @property
    def relative_short_sigma(self) -> Floats:
        return self.short_sigma_m.clip(*FITTED_SHORT_SIGMA_M) / TYPICAL_SHORT_SIGMA_M


def chance_updates_stop(present: Present, parameters: Parameters) -> Floats:
    """Give the chance of no CDM in the last day. A wide short sigma lets the miss leave a thin screening volume."""
    odds = parameters.stop_odds * present.relative_short_sigma**parameters.stop_sigma_power
    return np.where(present.days < LAST_DAY, 0, odds / (1 + odds)).ravel()


def _lattice(count: int, generator: int) -> Floats:
    """Spread points evenly through the unit cube, by Korobov's rule."""
    return (np.outer(generator ** np.arange(3), np.arange(count)) % count + 0.5) / count


def _student_cdf(x: Floats) -> Floats:
    """Give the distribution of Student's t with 4 degrees of freedom, which has a closed form."""
    sine = x / np.sqrt(4 + x * x)
    return 0.5 + sine * (0.75 - 0.25 * sine * sine)


# Moves follow Student's t, as real covariances are too small in the tails.
_TRACKED, _UNTRACKED = _lattice(251, 46), _lattice(31, 12)
_TRACKED_COUNT, _UNTRACKED_COUNT = _TRACKED.shape[1], _UNTRACKED.shape[1]
_SHORT_MOVES, _LONG_MOVES = stdtrit(4, np.hstack([_TRACKED[:2], _UNTRACKED[:2]]))
_SHRINKAGES = ndtri(_TRACKED[2])


class Futures(NamedTuple):
    """The last CDMs that may come, shaped (CDM, node). The move of the long miss is left to be integrated exactly."""

    weight: Floats
    peak_log_pc: Floats  # the natural logarithm of the Pc if the long miss were zero
    width_m: Floats  # the sigma with which the Pc falls as the long miss grows
    long_miss_m: Floats
    long_move_m: Floats  # the scale of its move

    @classmethod
    def of(cls, present: Present, parameters: Parameters) -> "Futures":
        long_m, short_m, long_miss_m, short_miss_m, hbr_m, days, risk = present
        time = days.clip(*FITTED_DAYS) / TYPICAL_DAYS
        trackings = parameters.trackings * time**parameters.trackings_time_power
        untracked = np.exp(-trackings / present.relative_short_sigma**parameters.trackings_sigma_power)

        def by_node(if_tracked: Floats, if_untracked: Floats | float) -> Floats:
            values = np.empty((len(days), _TRACKED_COUNT + _UNTRACKED_COUNT))
            values[:, :_TRACKED_COUNT], values[:, _TRACKED_COUNT:] = if_tracked, if_untracked
            return values

        ratio = expit(np.log(parameters.long_ratio / time) + parameters.long_ratio_spread * _SHRINKAGES)
        ratio = np.maximum(ratio, np.minimum(np.maximum(short_m, LEAST_LONG_SIGMA_M) / long_m, 1))
        jitter = parameters.jitter * np.sqrt(time)
        removed = np.sqrt(1 - ratio**2 + jitter**2)
        short_move_m = np.hypot(parameters.short_move * short_m, parameters.short_move_by_long * long_m)
        final_short_miss_m = short_miss_m + by_node(short_move_m * removed, jitter * short_m) * _SHORT_MOVES
        peak_log_pc, width_m = _pc_curve(long_m * by_node(ratio, 1), short_m, final_short_miss_m, hbr_m)

        # The Pc that sets the level may be over this curve: a provider's, or the 3D Pc. With no new tracking it
        # stays so. With tracking, as much of the difference stays as a larger radius could explain.
        present_peak, present_width_m = _pc_curve(long_m, short_m, short_miss_m, hbr_m)
        excess = risk * math.log(10) - (present_peak - 0.5 * (long_miss_m / present_width_m) ** 2)
        excess = np.where(risk > RISK_FLOOR, excess, 0)
        return cls(
            weight=by_node((1 - untracked) / _TRACKED_COUNT, untracked / _UNTRACKED_COUNT),
            peak_log_pc=peak_log_pc + by_node(excess.clip(0, math.log(LARGEST_SIZE_FACTOR)), excess),
            width_m=width_m,
            long_miss_m=long_miss_m,
            long_move_m=long_m * by_node(parameters.long_move * removed, jitter),
        )

    def chance_over(self, pc: float) -> Floats:
        """Give the chance that the last CDM reaches this Pc, if it comes."""
        reach_m = self.width_m * np.sqrt(2 * np.maximum(self.peak_log_pc - math.log(pc), 0))
        near, far = (_student_cdf((side * reach_m - self.long_miss_m) / self.long_move_m) for side in (1, -1))
        return np.vecdot(self.weight, near - far).clip(0, 1)

    def risk_quantiles(self, shares: list[float]) -> list[Floats]:
        log_pc = self.peak_log_pc - 0.5 * ((self.long_miss_m + self.long_move_m * _LONG_MOVES) / self.width_m) ** 2
        order = np.argsort(log_pc, axis=1)
        below = np.take_along_axis(self.weight, order, axis=1).cumsum(axis=1)
        rows = np.arange(len(order))
        quantiles = (log_pc[rows, order[rows, (below < share).sum(axis=1)]] for share in shares)
        return [(quantile / math.log(10)).clip(RISK_FLOOR, 0) for quantile in quantiles]


def _pc_curve(long_m: Floats, short_m: Floats, short_miss_m: Floats, hbr_m: Floats) -> tuple[Floats, Floats]:
    """Approximate the Pc as a bell curve in the long miss, and give its log peak and its width.

    The hard body is taken as a square of the same area: exact across the short axis, and a blur along the long one.
    """
    half_side_m, distance_m = hbr_m * math.sqrt(math.pi) / 2, np.abs(short_miss_m)
    across = ndtr((half_side_m - distance_m) / short_m) - ndtr((-half_side_m - distance_m) / short_m)
    width_m = np.sqrt(long_m**2 + half_side_m**2 / 3)
    along = np.minimum(half_side_m * math.sqrt(2 / math.pi) / width_m, 1)
    return np.log(np.maximum(across * along, np.finfo(float).tiny)), width_m
