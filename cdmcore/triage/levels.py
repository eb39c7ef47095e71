"""How much attention an event needs, and why an alert is raised."""

from enum import IntEnum, StrEnum

UPDATE_SPAN_S = 3600  # providers send mirrored copies and reissues of one screening within minutes
QUIET_SERIES_S = 24 * 3600  # a series this far behind another has been superseded, unless it was announced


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
    SETTINGS = "settings"
    MITIGATED = "mitigated"
    BURN_FAILED = "burn_failed"
    BURN_CANCELLED = "burn_cancelled"
    UNMUTED = "unmuted"


REASON_MEANINGS = {
    Reason.EARLY_CRITICAL: "critical before the cutoff",
    Reason.CUTOFF: "the level at the cutoff",
    Reason.LATE_SIGHTING: "first seen inside the cutoff",
    Reason.ESCALATION: "the level rose",
    Reason.DOWNGRADE: "two sound updates in a row were lower",
    Reason.ALL_CLEAR: "two sound updates in a row were low",
    Reason.REOPENED: "Pc has risen tenfold since it was last told",
    Reason.SETTINGS: "the settings or cdmwatch itself changed, not the CDMs",
    Reason.MITIGATED: "our ephemeris with the burn screens low",
    Reason.BURN_FAILED: "our ephemeris with the burn does not screen low",
    Reason.BURN_CANCELLED: "the burn was cancelled",
    Reason.UNMUTED: "the pair's mute no longer covers it",
}
