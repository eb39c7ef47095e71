"""Settings of who is told, and how often."""

from typing import Literal

from pydantic import Field, SecretStr, field_validator

from services.settings.section import Section


class Route(Section):
    """Where some of the notifications go."""

    url: SecretStr
    satellites: tuple[str, ...] = ()  # ids or names; none means all
    min_level: Literal["review", "watch", "high", "critical"] = "review"
    after_minutes: float | None = Field(None, gt=0, le=10_080)  # hears only of criticals unacknowledged by then
    health: bool = Field(default_factory=lambda route: route.get("after_minutes") is None)

    @field_validator("min_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: object) -> str:
        return str(level).lower()


class Alerts(Section):
    reminder_hours: float = Field(2, gt=0)
    digest_over: int = Field(3, ge=1)
    stale_hours: float = Field(24, gt=0)
