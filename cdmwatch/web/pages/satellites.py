"""The fleet, and each satellite's history."""

from fastapi import APIRouter, HTTPException, Response, status

from cdmcore.fleet import normal_object_id
from cdmwatch.web.pages.fields import Id, Words
from cdmwatch.web.pages.frame import Page
from db.search import Scope, Search
from services.pages.history_chart import history_chart
from services.views.satellites import list_satellites, satellite_history
from services.views.search import Paging, find_events

SATELLITES_PER_PAGE = 250
EVENTS_SHOWN = 15

router = APIRouter()


@router.get("/satellites")
def satellites(frame: Page, page: Id = 1) -> Response:
    found = list_satellites(frame.home.engine)
    paging = Paging.nearest(page, len(found), SATELLITES_PER_PAGE)
    return frame.page("satellites.html", "satellites", satellites=paging.of(found), paging=paging)


@router.get("/satellites/{satellite_id:path}")
def satellite(frame: Page, satellite_id: Words) -> Response:
    satellite_id = normal_object_id(satellite_id)
    if not satellite_id or not (history := satellite_history(frame.home.engine, satellite_id)):
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"no event and no setting has the object {satellite_id}")
    lists = {
        str(scope): find_events(*frame.home, frame.now, Search(scope, satellite_id=satellite_id), size=EVENTS_SHOWN)
        for scope in (Scope.OPEN, Scope.PAST)
    }
    chart = history_chart(history.encounters, history.satellite.policy, frame.now)
    return frame.page("satellite.html", "satellites", history=history, chart=chart, lists=lists)
