"""The alert history, and acknowledging."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, status

from cdmwatch.web.access import Home, Now, Operator
from cdmwatch.web.api.common import LARGEST_ID, USUAL_PAGE, AsJson, Body, Filtered, Id, Limit, Note, link_to_next
from db.views import AlertRow
from services.decisions import log
from services.views.paging import alerts_after, find_alert

router = APIRouter(prefix="/alerts", tags=["Alerts"])


class Acknowledgement(Body):
    note: Note | None = None


@router.get("", response_model=list[AlertRow])
def list_alerts(
    request: Request,
    home: Home,
    filters: Filtered,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID, description="The last alert_id that you have.")] = 0,
    limit: Limit = USUAL_PAGE,
) -> AsJson:
    """Alerts in the order of their ids. A client that always asks after the last id it was given misses none."""
    rows = alerts_after(home.engine, filters, after, limit + 1)
    return AsJson(rows[:limit], headers=link_to_next(request, after=rows[limit - 1].alert_id) if rows[limit:] else None)


@router.post("/{id}/ack", response_model=AlertRow)
def acknowledge(alert_id: Id, caller: Operator, home: Home, now: Now, body: Acknowledgement | None = None) -> AsJson:
    """Acknowledge an alert in the caller's name. That stops its reminders, but not those of a newer alert."""
    if not find_alert(home.engine, alert_id):
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"there is no alert {alert_id}")
    log.acknowledge(*home, [alert_id], caller.name, now, body.note if body else None)
    return AsJson(find_alert(home.engine, alert_id))
