"""The worklist, one event, and what is decided about it."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, status
from pydantic import Field

from cdmcore.triage.status import Action
from cdmwatch.web.access import Home, Now, Operator
from cdmwatch.web.api.common import (
    LARGEST_ID,
    USUAL_PAGE,
    AsJson,
    Body,
    Filtered,
    Id,
    Limit,
    Name,
    Note,
    Time,
    link_to_next,
)
from services.decisions import log
from services.views.events import EventView, ListedEvent
from services.views.paging import has_event, page_of_events
from services.views.reading import views_by_id

router = APIRouter(prefix="/events", tags=["Events"])


class NewDecision(Body):
    action: Literal["planned", "flown", "cancelled", "accepted"]
    note: Note | None = None
    burn_at: Time | None = None
    dv_mm_s: float | None = Field(None, strict=True, description="Positive along the velocity.")
    ephemeris: Name | None = Field(None, description="The name of the one screened with this burn.")


class NewNote(Body):
    note: Note


@router.get("", response_model=list[ListedEvent])
def list_events(
    request: Request,
    home: Home,
    now: Now,
    filters: Filtered,
    everything: Annotated[bool, Query(alias="all", description="Add low and past events.")] = False,
    limit: Limit = USUAL_PAGE,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID, description="Rows to skip.")] = 0,
) -> AsJson:
    """The worklist, most urgent first. Times filter on TCA. While there are more rows, the Link header has the next."""
    rows = page_of_events(*home, now, filters, everything, offset, limit + 1)
    return AsJson(rows[:limit], headers=link_to_next(request, offset=offset + limit) if rows[limit:] else None)


@router.get("/{id}", response_model=EventView)
def show_event(event_id: Id, home: Home, now: Now) -> AsJson:
    """One event in full. The id of an event that was merged leads to the one that took it in."""
    return AsJson(_view(home, event_id, now))


@router.post("/{id}/decisions", response_model=EventView)
def decide(event_id: Id, body: NewDecision, caller: Operator, home: Home, now: Now) -> AsJson:
    """Record a decision in the caller's name. It sets the event's status, and never its level."""
    decision = log.Decision(Action(body.action), caller.name, body.note, body.burn_at, body.dv_mm_s, body.ephemeris)
    return _record(home, event_id, decision, now)


@router.post("/{id}/notes", response_model=EventView)
def add_note(event_id: Id, body: NewNote, caller: Operator, home: Home, now: Now) -> AsJson:
    """Add a note to the event's log, in the caller's name."""
    return _record(home, event_id, log.Decision(Action.NOTE, caller.name, body.note), now)


def _record(home: Home, event_id: int, decision: log.Decision, now: Now) -> AsJson:
    if not has_event(home.engine, event_id):
        raise _not_found(event_id)
    return AsJson(_view(home, log.decide(*home, event_id, decision, now), now))


def _view(home: Home, event_id: int, now: Now) -> EventView:
    if not (found := views_by_id(*home, [event_id], now)):
        raise _not_found(event_id)
    return found[event_id]


def _not_found(event_id: int) -> HTTPException:
    return HTTPException(status.HTTP_404_NOT_FOUND, f"there is no event {event_id}")
