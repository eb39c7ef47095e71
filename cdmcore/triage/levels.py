"""How much attention an event needs, and why an alert is raised."""

from enum import IntEnum, StrEnum


class Level(IntEnum):
    """Levels in rising order of urgency. They are stored and shown by their lower-case names."""

    LOW = 0
    REVIEW = 1
    WATCH = 2
    HIGH = 3
    CRITICAL = 4

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def named(cls, name: str) -> "Level":
        return cls[name.upper()]


LEVEL_NAMES = tuple(str(level) for level in Level)


class Reason(StrEnum):
    EARLY_CRITICAL = "early_critical"
    CUTOFF = "cutoff"
    LATE_SIGHTING = "late_sighting"
    ESCALATION = "escalation"
    DOWNGRADE = "downgrade"
    ALL_CLEAR = "all_clear"
    REOPENED = "reopened"


REASON_MEANINGS = {
    Reason.EARLY_CRITICAL: "critical before the cutoff",
    Reason.CUTOFF: "the forecast at the cutoff",
    Reason.LATE_SIGHTING: "first seen inside the cutoff",
    Reason.ESCALATION: "the level rose",
    Reason.DOWNGRADE: "two CDMs in a row were lower",
    Reason.ALL_CLEAR: "two CDMs in a row were low",
    Reason.REOPENED: "Pc has risen tenfold since it was acknowledged",
}
