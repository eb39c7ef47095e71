"""What planning gives. It imports nothing heavy, so any presenter can lay it out."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import pairwise

from cdmcore.errors import InputError

DEFAULT_TARGET_PC = 1e-6
DEFAULT_BURN_ERROR = 0.05
MAP_FLOOR_OF_TARGET = 1e-4  # in a map, a Pc under this share of the target may be given as 0


class NoPlanError(InputError):
    """The event allows no burn options. The message says why."""


class Outcome(StrEnum):
    REACHED = "reached"
    NOT_NEEDED = "not_needed"  # our Pc is under the target with no burn
    NOT_REACHED = "not_reached"


@dataclass
class Burn:
    burn_at: datetime
    dv_mm_s: float  # positive along the velocity


@dataclass
class OtherEvent:
    """Another open event of the satellite. Each Pc is our own, and the highest of the event's series."""

    event_id: int
    other_id: str
    other_name: str | None
    tca: datetime
    pc_before: float | None  # None if no CDM of it has states and covariances, so it could not be checked
    pc: float | None
    worse: bool


@dataclass
class BurnOption(Burn):
    pc: float  # the higher of the next two
    pc_2d: float | None
    pc_3d: float | None
    miss_distance_m: float
    tca: datetime
    orbits_before_tca: float
    pc_other_series: float | None  # the highest, by this event's other current CDMs
    others: list[OtherEvent]

    @property
    def made_worse(self) -> list[OtherEvent]:
        return sorted((other for other in self.others if other.worse), key=lambda other: -(other.pc or 0))


@dataclass
class Wait:
    """The least burn that is left if one waits."""

    until: str  # "now", "deadline" or "last chance"
    burn_at: datetime
    dv_mm_s: float | None  # None if no burn then reaches the target


@dataclass
class BurnMap:
    burn_at: list[datetime]
    orbits_before_tca: list[float]
    dv_mm_s: list[float]
    pc: list[list[float | None]]  # a row for each time

    @property
    def skips_half_orbits(self) -> bool:
        """A long or coarse map has only times that are an odd number of half orbits before TCA."""
        return any(earlier - later > 0.75 for earlier, later in pairwise(self.orbits_before_tca))


@dataclass
class Plan:
    event_id: int
    satellite_id: str  # the one that burns
    satellite_name: str | None
    cdm_id: int
    series: str
    tca: datetime
    decide_by: datetime | None
    pc: float  # ours, with no burn
    target_pc: float
    burn_error: float
    outcome: Outcome
    summary: str
    options: list[BurnOption]  # least delta-v first
    waiting: list[Wait]
    map: BurnMap | None
    notes: list[str]

    def option_of(self, wait: Wait) -> BurnOption | None:
        return next((o for o in self.options if (o.burn_at, o.dv_mm_s) == (wait.burn_at, wait.dv_mm_s)), None)
