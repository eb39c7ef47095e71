"""Settings of the running service: its schedules and its health checks."""

from datetime import UTC, datetime, timedelta

from pydantic import Field, SecretStr, field_validator

from services.settings.section import Section


class Health(Section):
    feed_quiet_hours: float = Field(24, gt=0)
    feeds: dict[str, float] = Field(default_factory=dict)  # originator: the hours it may stay quiet
    overdue_minutes: float = Field(10, gt=0)
    heartbeat_url: SecretStr | None = None


class Schedules(Section):
    """How often Prefect runs each flow unasked. The service does not wait for these: they are its safety net."""

    ingest_seconds: float = Field(900, ge=5)
    assess_seconds: float = Field(900, ge=5)
    notify_seconds: float = Field(900, ge=5)
    retrain_cron: str = "0 3 * * 0"

    @field_validator("retrain_cron")
    @classmethod
    def _is_cron(cls, line: str) -> str:
        from cronsim import CronSim, CronSimError

        try:
            CronSim(line, datetime.now(UTC))
        except CronSimError:
            raise ValueError(f"{line!r} is not a cron line such as '0 3 * * 0'") from None
        return line

    @property
    def intervals(self) -> dict[str, timedelta]:
        """The flows that an alert passes through, and how often each runs."""
        seconds = {"ingest": self.ingest_seconds, "assess": self.assess_seconds, "notify": self.notify_seconds}
        return {name: timedelta(seconds=value) for name, value in seconds.items()}
