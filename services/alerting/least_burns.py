"""The least burn that a critical's message gives. Neither its cost nor a fault in it may hold the message back."""

import logging
import time
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Engine

from cdmcore.triage.status import Status
from services.planning.results import NoPlanError
from services.planning.wording import burn_text
from services.views.events import EventView

logger = logging.getLogger(__name__)

MOST_DELAY_S = 0.5  # in a burst, the events with the latest TCAs then go without


def least_burns(engine: Engine, events: Iterable[EventView], now: datetime) -> dict[int, str]:
    """Word the least burn at the deadline, for each critical on which nobody has decided."""
    undecided = (Status.OPEN, Status.ACKNOWLEDGED)
    criticals = [event for event in events if event.level == "critical" and event.status in undecided]
    if not criticals:
        return {}
    from services.planning.plans import least_burn_at_deadline

    texts, started_s = {}, time.monotonic()
    for event in sorted(criticals, key=lambda event: event.tca or now):
        if time.monotonic() - started_s > MOST_DELAY_S:
            break
        try:
            burn = least_burn_at_deadline(engine, event, now)
        except NoPlanError:
            continue
        except Exception:
            logger.exception("No burn could be worked out for event %d, so its message goes without.", event.event_id)
            continue
        texts[event.event_id] = (
            f"{burn_text(burn)}, not yet screened or checked against other events"
            if burn
            else f"none was found; cdmwatch plan {event.event_id} says why"
        )
    return texts
