"""What can be wrong with assessments, for the health checks."""

from sqlalchemy import Connection

from db.due import faults

MOST_NAMED = 3


def set_aside_fault(connection: Connection) -> str | None:
    if not (causes := [f"event {event_id}: {fault}" for event_id, fault in faults(connection).items()]):
        return None
    return f"{len(causes):,} can't be assessed, so their levels are out of date: " + "; ".join(causes[:MOST_NAMED])
