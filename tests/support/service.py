"""Drives the services with made-up CDMs and a made-up clock."""

from dataclasses import asdict
from datetime import timedelta

from cdmcore.triage.status import Action
from services.alerting.deliver import deliver
from services.assessment.assess import assess
from services.decisions.log import Decision, acknowledge, decide
from services.health.checks import check_health
from services.intake.ingest import ingest_files
from services.settings import load_settings
from services.views.reading import list_alerts, list_events, view_event
from tests.support.cdms import before, kvn, write


class Desk:
    """An operator's home and database. Its clock is set in days before the made-up TCA."""

    def __init__(self, engine, home):
        self.engine, self.home, self.now = engine, home, before(7)

    @property
    def settings(self):
        return load_settings()

    def configure(self, toml):
        (self.home / "settings.toml").write_text(toml)

    def at(self, days):
        self.now = before(days)
        return self

    def load(self, *texts):
        return self.load_file(write(self.home / "files", *texts))

    def load_file(self, *paths):
        return ingest_files(self.engine, self.settings, paths, self.now)

    def assess(self, **options):
        return assess(self.engine, self.settings, self.now, **options)

    def deliver(self):
        return deliver(self.engine, self.settings, self.now)

    def take(self, *texts):
        self.load(*texts)
        self.assess()
        return self.deliver()

    def get(self, days, pc, **options):
        """Take one CDM at the moment that it is created."""
        self.at(days).take(kvn(days, pc, **options))
        return self

    def wait(self, **time):
        self.now += timedelta(**time)
        self.assess()
        self.deliver()
        return self

    def ack(self, alert_id, by="ana", **options):
        acknowledge(self.engine, self.settings, [alert_id], by, self.now, **options)

    def decide(self, action, event_id=1, by="ana", **details):
        decide(self.engine, self.settings, event_id, Decision(Action(action), by, **details), self.now)
        self.deliver()

    def events(self, everything=True, **options):
        return list(map(asdict, list_events(self.engine, self.settings, self.now, everything=everything, **options)))

    def story(self, event_id=1):
        return asdict(view_event(self.engine, self.settings, event_id, self.now))

    def alerts(self):
        return [(alert.level, alert.reason) for alert in list_alerts(self.engine)]

    def alarms(self):
        checks = check_health(self.engine, self.settings, self.now)
        return {check.name: check.detail for check in checks if not check.ok}

    def sql(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None
