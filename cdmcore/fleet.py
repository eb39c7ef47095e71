"""The operator's satellites, and the thresholds that apply to them."""

import math
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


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


class Satellite(BaseModel):
    """One of our satellites. A threshold left unset comes from the fleet's policy."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str | None = None
    radius_m: float | None = Field(None, gt=0, le=1000)
    critical_pc: float | None = None
    high_pc: float | None = None
    cutoff_days: float | None = None

    def policy(self, default: Policy) -> Policy:
        overrides = self.model_dump(include=set(Policy.model_fields), exclude_none=True)
        return Policy(**default.model_dump() | overrides)
