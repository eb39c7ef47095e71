"""The operator's satellites, and the thresholds that apply to them."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

if TYPE_CHECKING:
    import pandas as pd


def normal_object_id(designator: str) -> str:
    """Spell an object's id one way, as providers pad catalogue numbers with zeros to different widths."""
    designator = designator.strip().upper()
    return designator.lstrip("0") or "0" if designator.isdigit() else designator


class Policy(BaseModel):
    """When an event is decided, and at which probabilities it matters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    critical_pc: float = Field(1e-4, gt=0, le=1)
    high_pc: float = Field(1e-6, gt=0, le=1)
    cutoff_days: float = Field(2.0, gt=0, le=30)
    critical_miss_m: float | None = Field(None, gt=0)  # a pass this close is critical whatever its Pc
    lead_hours: float = Field(12.0, ge=0, le=720)  # how long before TCA a burn must be decided
    manoeuvrable: bool = True

    @model_validator(mode="after")
    def _thresholds_are_ordered(self) -> Self:
        if self.high_pc > self.critical_pc:
            raise ValueError(f"high_pc ({self.high_pc:g}) is over critical_pc ({self.critical_pc:g})")
        return self

    @property
    def critical_risk(self) -> float:
        return math.log10(self.critical_pc)

    @property
    def high_risk(self) -> float:
        return math.log10(self.high_pc)

    @property
    def thresholds(self) -> tuple[float, float]:
        return self.high_pc, self.critical_pc

    def decide_by(self, tca: datetime) -> datetime | None:
        return tca - timedelta(hours=self.lead_hours) if self.manoeuvrable else None


class Satellite(BaseModel):
    """One of our satellites. A value left unset comes from the fleet's policy."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str | None = None
    radius_m: float | None = Field(None, gt=0, le=1000)
    critical_pc: float | None = None
    high_pc: float | None = None
    cutoff_days: float | None = None
    critical_miss_m: float | None = None
    lead_hours: float | None = None
    manoeuvrable: bool | None = None

    def policy(self, default: Policy) -> Policy:
        overrides = self.model_dump(include=set(Policy.model_fields), exclude_none=True)
        return Policy(**default.model_dump() | overrides)


class Fleet(BaseModel):
    """Every setting that a level depends on. All who share a database share these."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    policy: Policy = Policy()
    satellites: dict[str, Satellite] = Field(default_factory=dict)
    # An ephemeris whose name holds this was screened only to try a burn.
    candidate_pattern: str = "special|theoretical|hypothetical|candidate"

    @field_validator("candidate_pattern")
    @classmethod
    def _is_a_pattern(cls, pattern: str) -> str:
        try:
            matches_every_name = pattern and re.search(pattern, "")
        except re.error as error:
            raise ValueError(f"it is not a regular expression: {error}") from None
        if matches_every_name:
            raise ValueError("it matches every name, so no ephemeris could be critical")
        return pattern

    @field_validator("satellites")
    @classmethod
    def _keyed_by_normal_id(cls, satellites: dict[str, Satellite]) -> dict[str, Satellite]:
        by_id = {normal_object_id(designator): satellite for designator, satellite in satellites.items()}
        if len(by_id) < len(satellites):
            raise ValueError(f"a satellite is listed twice among {', '.join(satellites)}")
        return by_id

    @model_validator(mode="after")
    def _each_policy_is_valid(self) -> Self:
        for object_id, satellite in self.satellites.items():
            try:
                satellite.policy(self.policy)
            except ValidationError as error:
                raise ValueError(f"satellites.{object_id}: {explain(error)}") from None
        return self

    @property
    def thresholds(self) -> set[float]:
        """Every Pc at which some event changes level."""
        policies = (self.policy, *(satellite.policy(self.policy) for satellite in self.satellites.values()))
        return {pc for policy in policies for pc in policy.thresholds}

    def policy_for(self, *object_ids: str | None) -> Policy:
        """Give the policy of an event's objects; when both are ours, the more cautious value of each."""
        ours = [self.satellites[id_].policy(self.policy) for id_ in object_ids if id_ in self.satellites]
        if len(ours) < 2:
            return ours[0] if ours else self.policy
        return Policy(
            critical_pc=min(policy.critical_pc for policy in ours),
            high_pc=min(policy.high_pc for policy in ours),
            cutoff_days=max(policy.cutoff_days for policy in ours),
            critical_miss_m=max(policy.critical_miss_m or 0 for policy in ours) or None,
            lead_hours=max(policy.lead_hours for policy in ours),
            manoeuvrable=any(policy.manoeuvrable for policy in ours),
        )

    def by_policy(self, rows: "pd.DataFrame") -> Iterator[tuple[Policy, "pd.DataFrame"]]:
        """Split events or CDMs by the policy of their `satellite_id` and `other_id`."""
        ours = rows[["satellite_id", "other_id"]]
        ours = ours.where(ours.isin(list(self.satellites)), "")
        positions: dict[Policy, list[int]] = {}
        for pair, found in ours.groupby(["satellite_id", "other_id"]).indices.items():
            positions.setdefault(self.policy_for(*pair), []).extend(found)
        return ((policy, rows.iloc[sorted(found)]) for policy, found in positions.items())


def explain(error: ValidationError) -> str:
    """Name each bad setting and its fault, but never its value, which may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
        .replace("Value error, ", "")
        .replace("Extra inputs are not permitted", "no such setting")
        for fault in error.errors()
    )
