"""The one validated record that every form of CDM is read into. It holds what the assessment uses."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from cdmcore.fleet import normal_object_id

FIRST_YEAR, LAST_YEAR = 1957, 2200  # from Sputnik to well inside what pandas can hold


def _in_utc(time: datetime) -> datetime:
    if not FIRST_YEAR <= time.year <= LAST_YEAR:
        raise ValueError(f"the year is not between {FIRST_YEAR} and {LAST_YEAR}")
    return time.astimezone(UTC)


UtcTime = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Size = Annotated[float, Field(ge=0)]
Radius = Annotated[float, Field(gt=0)]
Vector = tuple[float, float, float]
# Rows 4 to 6 of the RTN covariance's lower triangle, CRDOT_R to CNDOT_NDOT, in m**2/s and m**2/s**2.
VelocityCovariance = Annotated[tuple[float, ...], Field(min_length=15, max_length=15)]


class CdmObject(BaseModel):
    """One of the two objects, at the time of closest approach."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    id: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(normal_object_id)]
    name: str | None = None
    type: str | None = None
    ephemeris_name: str | None = None  # None for an orbit from the catalogue
    frame: str | None = None
    position_km: Vector | None = None
    velocity_km_s: Vector | None = None
    covariance_m2: tuple[float, float, float, float, float, float] | None = None  # RTN: RR, TR, TT, NR, NT, NN
    velocity_covariance: VelocityCovariance | None = None
    covariance_method: str | None = None  # CALCULATED, or DEFAULT where the provider assumed the values
    hbr_m: Radius | None = None
    exclusion_radius_m: Radius | None = None
    area_m2: Radius | None = None
    last_observed_at: UtcTime | None = None
    obs_used: Size | None = None
    residuals_accepted_percent: Size | None = None
    weighted_rms: Size | None = None
    sedr_w_kg: float | None = None
    manoeuvrable: bool | None = None
    operator: str | None = None
    contact_position: str | None = None
    phone: str | None = None  # CSpOC often puts a web address here, and in the email
    email: str | None = None


class Cdm(BaseModel):
    """A conjunction data message."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    message_id: str
    originator: str
    message_for: str | None = None
    created_at: UtcTime
    tca: UtcTime
    miss_distance_m: Size | None = None
    relative_speed_m_s: Size | None = None
    relative_position_m: Vector | None = None  # object 2 in the RTN frame of object 1
    pc: Annotated[float, Field(ge=0, le=1)] | None = None
    hbr_m: Radius | None = None  # of both objects together
    emergency: bool = False  # the provider marks it as meeting its emergency or alert criteria
    simulated: bool = False
    object1: CdmObject
    object2: CdmObject

    @model_validator(mode="after")
    def _says_something_of_the_pass(self) -> Self:
        has_states = self.object1.position_km and self.object2.position_km
        if self.pc is None and self.miss_distance_m is None and not has_states:
            raise ValueError("it has no collision probability, miss distance or state vectors")
        return self
