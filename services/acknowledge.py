"""Records that someone has an alert in hand."""

from datetime import datetime

from sqlalchemy import Engine, insert, select, update

from cdmcore.columns import RISK_FLOOR
from cdmcore.errors import InputError
from db.dialect import writing
from db.tables import acknowledgements, alerts, cdms, events


def acknowledge(engine: Engine, alert_id: int, by: str, note: str | None, manoeuvred: bool, now: datetime) -> None:
    """Acknowledge an alert. Only acknowledging an event's newest stops the reminders."""
    with writing(engine) as connection:
        alert = connection.execute(select(alerts).where(alerts.c.alert_id == alert_id)).first()
        if alert is None:
            raise InputError(f"there is no alert {alert_id}; cdmwatch alerts lists them")
        is_its_event = events.c.event_id == alert.event_id
        event = connection.execute(select(events).where(is_its_event).with_for_update(key_share=True)).one()
        connection.execute(
            insert(acknowledgements).values(
                alert_id=alert_id, acknowledged_by=by, acknowledged_at=now, note=note, manoeuvred=manoeuvred
            )
        )
        if alert.sequence == event.alert_count:
            risk_now = connection.scalar(select(cdms.c.risk).where(cdms.c.cdm_id == event.lead_cdm_id))
            known_risk = max(risk for risk in (alert.risk, risk_now, RISK_FLOOR) if risk is not None)
            connection.execute(update(events).where(is_its_event).values(acknowledged_risk=known_risk))
