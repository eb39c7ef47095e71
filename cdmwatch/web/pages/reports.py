"""The handover, and the activity report."""

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from cdmwatch.web.pages.fields import Day, end_of, start_of
from cdmwatch.web.pages.frame import Page
from db.search import Search
from services.views.activity import Activity, chosen_period, view_activity
from services.views.activity_rows import activity_csv
from services.views.handover import view_handover
from services.views.search import find_events

LONGEST_HANDOVER_HOURS = 14 * 24
UNANSWERED_SHOWN = 10

router = APIRouter()


@router.get("/handover")
def handover(frame: Page, hours: Annotated[float, Query(gt=0, le=LONGEST_HANDOVER_HOURS)] = 12) -> Response:
    return frame.page(
        "handover.html",
        "handover",
        hours=hours,
        handover=view_handover(*frame.home, frame.now, hours),
        unanswered=find_events(*frame.home, frame.now, Search(unanswered=True), size=UNANSWERED_SHOWN),
    )


@router.get("/activity")
def activity(frame: Page, since: Day = None, until: Day = None) -> Response:
    report = _report(frame, start_of(since), end_of(until))
    first_day, last_day = report.period.since.date(), (report.period.until - timedelta.resolution).date()
    return frame.page("activity.html", "activity", report=report, first_day=first_day, last_day=last_day)


@router.get("/activity.csv")
def download_activity(frame: Page, since: Day = None, until: Day = None) -> Response:
    report = _report(frame, start_of(since), end_of(until))
    name = f"activity-{report.period.since:%Y-%m-%d}.csv"
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return Response(
        activity_csv(report).encode("utf-8-sig"),
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
        media_type="text/csv",
    )


def _report(frame: Page, since: datetime | None, until: datetime | None) -> Activity:
    """The form takes whole days, so the default period ends with today."""
    return view_activity(*frame.home, chosen_period(since, until or end_of(frame.now.date()), frame.now), frame.now)
