"""What a JSON webhook gets beside the text. Within a version, fields are only ever added."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from db.outbox import Message
from services.alerting.compose import AlertMessage

VERSION = 1
OF_THE_ALERT = ("alert_id", "raised_at", "level", "previous_level", "reason", "miss_distance_m")
OF_THE_EVENT = (
    *("event_id", "satellite_id", "satellite_name", "other_id", "other_name", "tca", "simulated"),
    *("level", "pc", "miss_distance_m", "status", "decide_by", "needs_acknowledging", "chance_high", "chance_critical"),
)


def fields_of(messages: Sequence[AlertMessage], health: Sequence[Message]) -> dict[str, Any]:
    alarms = [
        {"message_id": message.message_id, "kind": message.kind, "name": message.alarm_name, "text": message.text}
        for message in health
    ]
    fields = {"version": VERSION, "alerts": list(map(_alert_fields, messages)), "health": alarms}
    return to_jsonable_python(fields, inf_nan_mode="null")


def _alert_fields(message: AlertMessage) -> dict[str, Any]:
    alert = message.alert
    return {
        "message_id": message.message_id,
        "kind": message.kind,
        **{name: getattr(alert, name) for name in OF_THE_ALERT},
        "pc": None if alert.risk is None else float(f"{10**alert.risk:.6g}"),
        "event": {name: getattr(message.event, name) for name in OF_THE_EVENT},
    }
