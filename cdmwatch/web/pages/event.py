"""An event's page, its charts, its burn options and its original CDMs. Nothing here changes anything."""

import hashlib
import threading
from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from cachetools import LRUCache, cached
from fastapi import APIRouter, HTTPException, Query, Response, status
from markupsafe import Markup
from pydantic import BaseModel

from cdmcore.errors import InputError
from cdmwatch.web.pages.fields import Id, PathId, Words, typed_number, typed_time
from cdmwatch.web.pages.frame import Frame, Page
from services.pages.event_parts import Detail
from services.planning.plans import FINE_MAP, plan_burns, plan_or_reason
from services.planning.results import DEFAULT_BURN_ERROR, Burn, Plan
from services.views.events import EventView
from services.views.originals import read_original
from services.views.reading import views_by_id
from services.views.search import Paging

CDMS_PER_PAGE = 200
PARTS_KEPT = 64
PARTS_REDRAWN_EVERY_S = 120  # for the clock, and for the satellite's other events

router = APIRouter()


class EventQuery(BaseModel):
    seen: Id | None = None  # the newest alert when the page was loaded, which its forms answer
    done: Words = ""
    burn_at: Words = ""  # these two fill in the decision
    dv_mm_s: Words = ""


class BurnQuery(BaseModel):
    burn_at: Words = ""
    dv_mm_s: Words = ""
    target_pc: Words = ""
    error_percent: Words = ""


@router.get("/events/{event_id}")
def event(frame: Page, event_id: PathId, query: Annotated[EventQuery, Query()]) -> Response:
    view = find_event(frame, event_id)
    burn = {"form": "decide", "action": "planned", "burn_at": query.burn_at, "dv_mm_s": query.dv_mm_s}
    return event_page(frame, view, typed=burn if query.dv_mm_s else {}, seen=query.seen, done=query.done)


@router.get("/events/{event_id}/charts")
def charts(frame: Page, event_id: PathId) -> Response:
    """The charts and the burn options cost more than all the rest. So each has a page, which the event's draws in."""
    view = find_event(frame, event_id)
    return frame.page("charts.html", "worklist", view=view, charts=_drawn_charts(frame, view))


@router.get("/events/{event_id}/burns")
def burns(frame: Page, event_id: PathId, query: Annotated[BurnQuery, Query()]) -> Response:
    view, plan, problem = find_event(frame, event_id), None, None
    try:
        plan = _plan(frame, view, query)
    except InputError as error:
        problem = str(error)
    return frame.page(
        "burns.html",
        "worklist",
        status.HTTP_422_UNPROCESSABLE_CONTENT if problem else status.HTTP_200_OK,
        view=view,
        detail=Detail(view, plan),
        typed=query.model_dump(),
        problem=problem,
    )


@router.get("/events/{event_id}/cdms")
def cdms(frame: Page, event_id: PathId, page: Id = 1) -> Response:
    view = find_event(frame, event_id)
    paging = Paging.nearest(page, len(view.cdms), CDMS_PER_PAGE)
    return frame.page("cdms.html", "worklist", view=view, cdms=paging.of(view.cdms[::-1]), paging=paging)


@router.get("/events/{event_id}/cdms/{cdm_id}")
def original(frame: Page, event_id: PathId, cdm_id: PathId, download: bool = False) -> Response:
    view = find_event(frame, event_id)
    if not (cdm := view.cdm(cdm_id)):
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"event {event_id} has no CDM {cdm_id}")
    found = read_original(frame.home.engine, cdm_id)
    if found and download:
        headers = {"Content-Disposition": f'attachment; filename="cdm-{cdm_id}.txt"'}
        return Response(found.text, headers=headers, media_type="text/plain")
    return frame.page("original.html", "worklist", view=view, cdm=cdm, original=found)


def find_event(frame: Frame, event_id: int) -> EventView:
    if not (found := views_by_id(*frame.home, [event_id], frame.now)):
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"there is no event {event_id}")
    return found[event_id]


def event_page(
    frame: Frame,
    view: EventView,
    status_code: int = status.HTTP_200_OK,
    *,
    typed: Mapping[str, Any],
    problem: str | None = None,
    seen: int | None = None,
    done: str = "",
) -> Response:
    """`typed` fills in the form that it names, and `problem` says why that form was refused."""
    path, seen = f"/events/{view.event_id}", (view.alert_id or 0) if seen is None else seen
    return frame.at(path).page(
        "event.html",
        "worklist",
        status_code,
        live_url=f"{path}?seen={seen}",
        here=path,
        view=view,
        detail=Detail(view),
        edition=_edition(frame, view),
        seen=seen,
        typed={"form": None, "critical_too": False, **typed},
        problem=problem,
        done=done,
    )


def _edition(frame: Frame, view: EventView) -> str:
    """Give a text that changes whenever the event's charts or burn options should."""
    period = int(frame.now.timestamp()) // PARTS_REDRAWN_EVERY_S
    levels = [(series.level, series.lead_cdm_id, series.counts) for series in view.series]
    state = view.cdm_count, view.lead_cdm_id, view.risk, view.level, view.status, levels, view.policy, period
    return hashlib.sha256(repr(state).encode()).hexdigest()[:12]


def _part_key(frame: Frame, view: EventView) -> Hashable:
    return frame.home.engine, view.event_id, _edition(frame, view)


# With a condition, those who open one event at once wait for one drawing of it.
@cached(LRUCache(PARTS_KEPT), _part_key, condition=threading.Condition())
def _drawn_charts(frame: Frame, view: EventView) -> Markup:
    return frame.part("drawn_charts.html", detail=Detail(view))


@cached(LRUCache(PARTS_KEPT), _part_key, condition=threading.Condition())
def _default_plan(frame: Frame, view: EventView) -> Plan | str:
    return plan_or_reason(frame.home.engine, view, frame.now, FINE_MAP)


def _plan(frame: Frame, view: EventView, query: BurnQuery) -> Plan | str:
    if query == BurnQuery():
        return _default_plan(frame, view)
    burn_at, dv_mm_s = typed_time("the burn's time", query.burn_at), typed_number("the burn's size", query.dv_mm_s)
    if (burn_at is None) != (dv_mm_s is None):
        raise InputError("a burn needs both its time and its size")
    percent = typed_number("the burn error", query.error_percent)
    if percent is not None and not 0 <= percent <= 100:
        raise InputError(f"the burn error is from 0 to 100%, not {percent:g}")
    return plan_burns(
        frame.home.engine,
        view,
        frame.now,
        typed_number("the target Pc", query.target_pc),
        DEFAULT_BURN_ERROR if percent is None else percent / 100,
        Burn(burn_at, dv_mm_s) if burn_at and dv_mm_s is not None else None,
        FINE_MAP,
    )
