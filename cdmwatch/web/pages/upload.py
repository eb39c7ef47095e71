"""Takes files of CDMs, and shows what was read and what was refused."""

from fastapi import APIRouter, Response, UploadFile, status

from cdmwatch.web.access import Operator
from cdmwatch.web.limits import LARGEST_UPLOAD_BYTES
from cdmwatch.web.pages.frame import Frame, Page
from services.push import Pushed, TooLargeError, push
from services.views.search import events_by_id

MOST_ROWS = 200

router = APIRouter()


@router.get("/upload")
def upload_form(frame: Page) -> Response:
    return _page(frame)


@router.post("/upload")
def upload(frame: Page, user: Operator, files: list[UploadFile]) -> Response:
    named = [(f"{file.filename} from {user.name}", file.file.read()) for file in files if file.filename]
    if not named:
        return _page(frame, status.HTTP_422_UNPROCESSABLE_CONTENT, problem="no file was chosen")
    try:
        return _page(frame, pushed=push(*frame.home, named, frame.now))
    except TooLargeError as error:
        return _page(frame, status.HTTP_413_CONTENT_TOO_LARGE, problem=str(error))


def _page(
    frame: Frame, status_code: int = status.HTTP_200_OK, pushed: Pushed | None = None, problem: str | None = None
) -> Response:
    receipts = pushed.cdms if pushed else []
    return frame.page(
        "upload.html",
        "upload",
        status_code,
        pushed=pushed,
        problem=problem,
        refused=[receipt for receipt in receipts if receipt.refusal],
        read=[receipt for receipt in receipts if not receipt.refusal],
        events=events_by_id(*frame.home, frame.now, {receipt.event_id for receipt in receipts if receipt.event_id}),
        most_rows=MOST_ROWS,
        most_bytes=LARGEST_UPLOAD_BYTES,
    )
