"""A lane asks whether there is work, and does it as a flow run in this process. Prefect can't hold the work up."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from prefect import Flow, tags

from db.dialect import exclusively
from deployments.environment import SERVICE_TAG
from flows.runs import Run, current_run
from services.faults import cause_of, is_outage
from services.home import Home, open_home
from services.settings import Settings
from services.settings.last_good import settings_content, working_settings

logger = logging.getLogger(__name__)

LEAVE_PREFECT_ALONE_S = 5  # after it has failed to start a run
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 30
BUSY_WINDOW_S = 600
MOST_UNENDED_RUNS = 20  # a server that takes runs but never ends them must not cost a thread for each


class Launcher:
    """Runs flows through Prefect while it answers promptly, and as plain functions while it does not."""

    def __init__(self, patience_s: float, stopping: threading.Event) -> None:
        self.patience_s, self.stopping = patience_s, stopping
        self._unended: dict[threading.Thread, Run] = {}
        self._failed_at_s = -float("inf")

    @property
    def is_prefect_usable(self) -> bool:
        return len(self._unended) < MOST_UNENDED_RUNS and time.monotonic() - self._failed_at_s > LEAVE_PREFECT_ALONE_S

    @property
    def is_prefect_slow(self) -> bool:
        return any(run.is_taken_over and not run.has_prefect_caught_up for run in list(self._unended.values()))

    def run(self, flow: Flow[..., Any], **parameters: Any) -> Run:
        """Return once the work is done. Prefect may be told how it ended later, or never."""
        run = Run(flow.name, should_end=self.stopping)
        context = copy_context()
        context.run(current_run.set, run)
        if self.is_prefect_usable:
            arguments = self._run_in_prefect, flow, run, parameters
            thread = threading.Thread(target=context.copy().run, args=arguments, daemon=True)
            run.is_taken_over = self.is_prefect_slow  # nobody waits for it twice
            self._unended[thread] = run
            thread.start()
            while not run.is_taken_over and not run.work_is_done.wait(0.02) and thread.is_alive():
                if (since_s := run.waiting_since_s) and time.monotonic() - since_s > self.patience_s:
                    break
        if not run.work_is_done.is_set():
            run.is_taken_over = True
            context.run(flow.fn, **parameters)
        return run

    def let_runs_end(self) -> None:
        for thread in list(self._unended):
            thread.join(self.patience_s)

    def _run_in_prefect(self, flow: Flow[..., Any], run: Run, parameters: dict[str, Any]) -> None:
        try:
            with tags(SERVICE_TAG):
                flow(**parameters, return_state=True)
        except BaseException as error:  # Prefect raises some of its own signals as BaseException
            logger.debug("Prefect failed a run of %s: %s", flow.name, cause_of(error))
            self._failed_at_s = time.monotonic()
        finally:
            del self._unended[threading.current_thread()]


class LiveSettings:
    """The working settings, parsed again only when their file changes."""

    def __init__(self) -> None:
        self._content, self._settings = settings_content(), working_settings()

    def __call__(self) -> Settings:
        if (content := settings_content()) != self._content:
            self._content, self._settings = content, working_settings()
        return self._settings


@dataclass
class Lane:
    """One kind of work, which waits for no other kind."""

    name: str
    is_due: Callable[[Home, datetime], bool]
    work: Callable[[], Run]
    every_s: float
    rest_s: float = 0  # after a run, times the runs of the last ten minutes: the first is prompt, and a stream is paced
    stuck_after_s: float = 3900  # longer than its flow's timeout
    is_of_this_home: bool = False  # else one worker does it for all
    runs_at_start: bool = False
    turn_began_s: float = field(default_factory=time.monotonic)

    @property
    def is_stuck(self) -> bool:
        return time.monotonic() - self.turn_began_s > self.stuck_after_s

    def keep_going(self, settings: LiveSettings, stopping: threading.Event) -> None:
        failures, ran_at_s, pause_s = 0, deque[float](), 0.0
        while not stopping.wait(pause_s):
            self.turn_began_s, cpu_s = time.monotonic(), time.thread_time()
            try:
                run = self._take_turn(open_home(settings()), failures > 0 or self.runs_at_start)
                self.runs_at_start = False
                has_failed = bool(run and run.errors)
            except Exception as error:
                if not failures and not is_outage(error):  # the watchdog tells of a lost database
                    logger.exception("The service can't look for %s work.", self.name)
                run, has_failed = None, True
            failures = failures + 1 if has_failed else 0
            if failures:
                pause_s = min(FIRST_RETRY_S * 2 ** min(failures - 1, 10), LONGEST_RETRY_S)
            elif run:
                ran_at_s.append(time.monotonic())
                while ran_at_s[-1] - ran_at_s[0] > BUSY_WINDOW_S:
                    ran_at_s.popleft()
                pause_s = max(self.rest_s * len(ran_at_s), min(self.every_s, 0.1))
            else:  # where looking is costly, as with a long worklist, look less often
                pause_s = min(max(self.every_s, 100 * (time.thread_time() - cpu_s)), 3 * self.every_s)

    def _take_turn(self, home: Home, is_retry: bool) -> Run | None:
        """A retry runs even if nothing is due any more, as only a run that succeeds clears the failure."""
        if not is_retry and not self.is_due(home, datetime.now(UTC)):
            return None
        place = home.settings.home if self.is_of_this_home else ""
        with exclusively(home.engine, f"lane {self.name} {place}") as alone:
            if alone and (is_retry or self.is_due(home, datetime.now(UTC))):
                return self.work()
        return None
