"""Limits on the size and rate of requests. The counts are kept in memory, by each server for itself."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime, timedelta

from fastapi import HTTPException, status

LARGEST_UPLOAD_BYTES = 50_000_000
LARGEST_BODY_BYTES = 200_000  # of any other request; the longest note takes 120,000 as a form spells it

LONGEST_PAUSE = timedelta(minutes=5)
FAILURES_FORGOTTEN_AFTER = timedelta(hours=1)
MOST_SOURCES = 100_000


class TooManyError(HTTPException):
    def __init__(self, cause: str, wait: timedelta) -> None:
        seconds = math.ceil(wait.total_seconds())
        super().__init__(
            status.HTTP_429_TOO_MANY_REQUESTS, f"{cause}; try again in {seconds} s", {"Retry-After": str(seconds)}
        )


class RequestCounts:
    """Counts each caller's requests in the current minute."""

    def __init__(self) -> None:
        self._minute: datetime | None = None
        self._counts: Counter[Hashable] = Counter()

    def admit(self, caller: Hashable, per_minute: int, now: datetime) -> None:
        minute = now.replace(second=0, microsecond=0)
        if minute != self._minute:
            self._minute, self._counts = minute, Counter()
        self._counts[caller] += 1
        if self._counts[caller] > per_minute:
            raise TooManyError(f"the limit is {per_minute:,} requests a minute", minute + timedelta(minutes=1) - now)


@dataclass
class _Failures:
    count: int
    last_at: datetime


class FailedSignIns:
    """After a source's free tries it must pause: a second at first, and twice as long after each further failure."""

    def __init__(self) -> None:
        self._failures: dict[Hashable, _Failures] = {}  # the least recent is first

    def admit(self, free_tries: dict[Hashable, int], now: datetime) -> None:
        """Refuse if any of these sources must pause. Count the try as failed at once, or many could run together."""
        self._forget_old(now)
        pause = max(self._pause_left(source, free, now) for source, free in free_tries.items())
        if pause > timedelta(0):
            raise TooManyError("too many sign-ins have failed", pause)
        for source in free_tries:
            earlier = self._failures.pop(source, None)
            self._failures[source] = _Failures(earlier.count + 1 if earlier else 1, now)

    def take_back(self, source: Hashable) -> None:
        """Uncount one try, which succeeded."""
        if failures := self._failures.get(source):
            failures.count -= 1

    def forget(self, source: Hashable) -> None:
        self._failures.pop(source, None)

    def _pause_left(self, source: Hashable, free_tries: int, now: datetime) -> timedelta:
        failures = self._failures.get(source)
        if not failures or failures.count < free_tries:
            return timedelta(0)
        pause_s = min(2 ** (failures.count - free_tries), LONGEST_PAUSE.total_seconds())
        return failures.last_at + timedelta(seconds=pause_s) - now

    def _forget_old(self, now: datetime) -> None:
        while self._failures:
            source, oldest = next(iter(self._failures.items()))
            if len(self._failures) < MOST_SOURCES and now - oldest.last_at < FAILURES_FORGOTTEN_AFTER:
                return
            del self._failures[source]
