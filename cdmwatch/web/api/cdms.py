"""Takes pushed CDMs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, status
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from cdmcore.errors import InputError
from cdmwatch.web.access import Home, Now, Operator
from cdmwatch.web.api.common import AsJson, Name
from services.push import Pushed, TooLargeError, push

router = APIRouter(tags=["CDMs"])

ANY_FILE = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


@router.post("/cdms", response_model=Pushed, openapi_extra={"requestBody": ANY_FILE})
async def push_cdms(
    request: Request,
    caller: Operator,
    home: Home,
    now: Now,
    name: Annotated[Name, Query(description="The file's name, for refusals to give.")] = "push",
) -> AsJson:
    """The body is a file in any form that `ingest` reads, whatever its Content-Type, or a multipart form of files.

    The answer comes once the CDMs are committed. Sending a CDM again adds nothing.
    If no CDM could be read, the status is 422.
    """
    files = [(f"{file_name} from {caller.name}", data) for file_name, data in await _files(request, name) if data]
    if not files:
        raise InputError("the body holds no file")
    try:
        pushed = await run_in_threadpool(push, *home, files, now)
    except TooLargeError as error:
        raise HTTPException(status.HTTP_413_CONTENT_TOO_LARGE, str(error)) from None
    if pushed.refused and not pushed.cdms_read:
        cause = f"no CDM could be read: {pushed.cdms[0].refusal}"
        return AsJson({"detail": cause} | vars(pushed), status.HTTP_422_UNPROCESSABLE_CONTENT)
    return AsJson(pushed)


async def _files(request: Request, name: str) -> list[tuple[str, bytes]]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return [(name, await request.body())]
    async with request.form() as form:
        return [
            (part.filename or field, await part.read()) if isinstance(part, UploadFile) else (field, part.encode())
            for field, part in form.multi_items()
        ]
