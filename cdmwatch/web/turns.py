"""Orders the requests of a busy server.

Python runs one thread at a time, so requests that run together only slow each other, and unevenly. A pushed CDM among
ten readers would take several times as long to alert.
"""

import asyncio
import time
from collections.abc import Callable

from starlette.types import ASGIApp, Receive, Scope, Send

from cdmwatch.web.access import READING_METHODS
from cdmwatch.web.gate import UPLOAD_PATHS

READS_AT_ONCE = 2  # so that one runs while the other waits for the database
LONGEST_TURN_S = 0.1
PUSH_GOES_FIRST_FOR_S = 1.0


class Turns:
    """Reads take turns in the order of their arrival, and give way to pushes. No change waits for a turn."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._turns = asyncio.Semaphore(READS_AT_ONCE)
        self._pushes: set[asyncio.Future[None]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") in READING_METHODS:
            await self._wait_for_turn()
            ended = _ending_within(LONGEST_TURN_S, lambda _: self._turns.release())
        elif scope.get("path") in UPLOAD_PATHS:
            self._pushes.add(ended := _ending_within(PUSH_GOES_FIRST_FOR_S, self._pushes.discard))
        else:
            return await self.app(scope, receive, send)
        try:
            await self.app(scope, receive, send)
        finally:
            ended.cancel()

    async def _wait_for_turn(self) -> None:
        """The time for giving way counts from the read's arrival, so that a stream of pushes can't starve it."""
        gives_way_until_s = time.monotonic() + PUSH_GOES_FIRST_FOR_S
        await self._turns.acquire()
        if self._pushes:
            await asyncio.wait(self._pushes.copy(), timeout=gives_way_until_s - time.monotonic())


def _ending_within(seconds: float, on_end: Callable[[asyncio.Future[None]], object]) -> asyncio.Future[None]:
    """Time a request's precedence. A slow request goes on afterwards, but holds up no other."""
    timer = asyncio.create_task(asyncio.sleep(seconds))
    timer.add_done_callback(on_end)
    return timer
