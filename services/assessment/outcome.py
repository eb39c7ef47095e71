"""What an assessment did."""

from collections import Counter
from dataclasses import dataclass, field

from cdmcore.triage.levels import Level
from services.phrases import counted


@dataclass
class Assessed:
    event_ids: set[int] = field(default_factory=set)
    forecasts: int = 0
    votes: int = 0
    alerts: Counter[Level] = field(default_factory=Counter)
    alert_ids: list[int] = field(default_factory=list)  # of the alerts that were queued to be sent
    muted: int = 0
    reminders: int = 0
    model_fault: str | None = None
    set_aside: dict[int, str] = field(default_factory=dict)  # why each of these events could not be assessed

    @property
    def events(self) -> int:
        return len(self.event_ids)

    @property
    def alerts_queued(self) -> int:
        return len(self.alert_ids)

    def include(self, other: "Assessed") -> "Assessed":
        self.event_ids |= other.event_ids
        self.forecasts += other.forecasts
        self.votes += other.votes
        self.alerts += other.alerts
        self.alert_ids += other.alert_ids
        self.muted += other.muted
        self.reminders += other.reminders
        self.model_fault = self.model_fault or other.model_fault
        self.set_aside |= other.set_aside
        return self

    def __str__(self) -> str:
        levels = ", ".join(
            f"{count:,} {str(level) if level else 'low'}" for level, count in sorted(self.alerts.items(), reverse=True)
        )
        made = f"{counted(self.forecasts, 'forecast')}, {counted(self.alerts.total(), 'alert')}"
        asides = {
            "Alerts on past events, which notify nobody": self.alerts.total() - self.alerts_queued - self.muted,
            "Muted": self.muted,
            "Reminders": self.reminders,
            "Events that could not be assessed (see cdmwatch status)": len(self.set_aside),
        }
        summary = f"Assessed {counted(self.events, 'event')}: {made}" + (f" ({levels})." if levels else ".")
        return " ".join([summary, *(f"{name}: {count:,}." for name, count in asides.items() if count)])
