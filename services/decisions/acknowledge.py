"""Records that someone has an alert in hand."""

from datetime import datetime

from sqlalchemy import Engine

from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.errors import InputError
from db.alerts import insert_acknowledgement, lock_event_of_alert, set_acknowledged_risk
from db.dialect import writing
from db.worklist import alerts_by_id, summaries_of


def acknowledge(engine: Engine, alert_id: int, by: str, note: str | None, manoeuvred: bool, now: datetime) -> int:
    """Acknowledge an alert, and give its event's id. Only acknowledging an event's newest stops the reminders."""
    with writing(engine) as connection:
        if (event_id := lock_event_of_alert(connection, alert_id)) is None:
            raise InputError(f"there is no alert {alert_id}; cdmwatch alerts lists them")
        insert_acknowledgement(
            connection, alert_id=alert_id, acknowledged_by=by, acknowledged_at=now, note=note, manoeuvred=manoeuvred
        )
        for event in summaries_of(connection, [event_id]):
            if event.alert_id == alert_id:
                risks = (alerts_by_id(connection, [alert_id])[alert_id].risk, event.risk, RISK_FLOOR)
                set_acknowledged_risk(connection, event_id, max(risk for risk in risks if risk is not None))
    return event_id
