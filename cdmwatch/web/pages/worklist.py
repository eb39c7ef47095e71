"""The worklist, with its filters and search."""

import re
import threading
from collections.abc import Hashable
from typing import Annotated, Literal

from cachetools import TTLCache, cached
from fastapi import APIRouter, Query, Response
from markupsafe import Markup
from pydantic import BaseModel

from cdmcore.triage.levels import Level
from cdmcore.triage.status import Status
from cdmwatch.web.pages.fields import Day, Id, OrBlank, Words, end_of, start_of
from cdmwatch.web.pages.frame import Frame, Page
from cdmwatch.web.redirects import see
from db.search import Scope, Search
from services.views.search import (
    Found,
    Totals,
    count_in_each_scope,
    event_of_alert,
    find_events,
    latest_news,
    open_totals,
)

MESSAGE_ID = re.compile(r"(?:alert|reminder)[- ]([0-9]{1,18})(?:-[a-z0-9]+)?", re.IGNORECASE)
UNANSWERED = "unanswered"
READINGS_KEPT = 32

router = APIRouter()


class WorklistQuery(BaseModel, frozen=True):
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
    found, totals, table = _read(frame, query)
    return frame.page(
        "worklist.html",
        "worklist",
        live_url=frame.here_with(),
        query=query,
        statuses=list(Status),
        found=found,
        totals=totals,
        table=table,
        in_scope=count_in_each_scope(engine, query.search) if query.q else None,
    )


def _reading_key(frame: Frame, query: WorklistQuery) -> Hashable:
    engine, second = frame.home.engine, frame.now.replace(microsecond=0)
    return engine, query, frame.user.role, second, latest_news(engine)


@cached(TTLCache(READINGS_KEPT, ttl=1), _reading_key, condition=threading.Condition())
def _read(frame: Frame, query: WorklistQuery) -> tuple[Found, Totals, Markup]:
    """Those who ask in the same second share one reading, unless an alert or an entry in a log came between."""
    found = find_events(*frame.home, frame.now, query.search, query.page)
    selectable = frame.user.is_operator and query.show != Scope.PAST
    return found, open_totals(frame.home.engine), frame.part("drawn_table.html", found=found, selectable=selectable)
