"""The worklist, with its filters and search."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from cdmcore.triage.levels import Level
from cdmcore.triage.status import Status
from cdmwatch.web.pages.fields import Day, Id, OrBlank, Words, end_of, start_of
from cdmwatch.web.pages.frame import Page, see
from db.search import Scope, Search
from services.views.search import count_in_each_scope, event_of_alert, find_events, open_totals

MESSAGE_ID = re.compile(r"(?:alert|reminder)[- ]([0-9]{1,18})(?:-[a-z0-9]+)?", re.IGNORECASE)
UNANSWERED = "unanswered"

router = APIRouter()


class WorklistQuery(BaseModel):
    show: Scope = Scope.ATTENTION
    q: Words = ""
    level: Annotated[Literal["critical", "high", "watch", "review", "low"] | None, OrBlank] = None
    status: Annotated[Status | Literal["unanswered"] | None, OrBlank] = None
    satellite: Words = ""
    since: Day = None
    until: Day = None
    page: Id = 1
    done: Id | None = None  # how many alerts were just acknowledged

    @property
    def search(self) -> Search:
        return Search(
            Scope.OPEN if (self.show, self.level) == (Scope.ATTENTION, "low") else self.show,
            self.q,
            self.satellite,
            Level.named(self.level) if self.level else None,
            self.status if isinstance(self.status, Status) else None,
            self.status == UNANSWERED,
            start_of(self.since),
            end_of(self.until),
        )

    @property
    def narrowed_by(self) -> list[str]:
        """Say how the list is narrowed, so that a part is never taken for the whole."""
        parts = (
            self.q and f"“{self.q}”",
            self.level and f"{'peak ' * (self.show == Scope.PAST)}level {self.level}",
            self.status and ("an alert not acknowledged" if self.status == UNANSWERED else f"status {self.status}"),
            self.satellite and f"object {self.satellite}",
            self.since and f"TCA from {self.since}",
            self.until and f"TCA up to {self.until}",
        )
        return [part for part in parts if isinstance(part, str) and part]


@router.get("/")
def worklist(frame: Page, query: Annotated[WorklistQuery, Query()]) -> Response:
    engine = frame.home.engine
    if (message := MESSAGE_ID.fullmatch(query.q)) and (event_id := event_of_alert(engine, int(message[1]))):
        return see(f"/events/{event_id}")
    return frame.page(
        "worklist.html",
        "worklist",
        live_url=frame.here_with(),
        query=query,
        statuses=list(Status),
        found=find_events(*frame.home, frame.now, query.search, query.page),
        totals=open_totals(engine),
        in_scope=count_in_each_scope(engine, query.search) if query.q else None,
    )
