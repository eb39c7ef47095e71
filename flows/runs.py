"""What every flow shares: steps that run with or without Prefect, and a run that says what it did.

A flow's function also works when it is called plainly, as `flow.fn()`. That is how alerts go out while Prefect is
down. So a flow's work makes no call to Prefect's API: whatever is for the UI waits in its `Run` until the work is done.
"""

import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext, TagsContext, TaskRunContext
from prefect.states import Completed, Failed

from cdmcore.errors import InputError
from flows.alerts import publish_alerts_once
from services.faults import cause_of, is_outage
from services.home import open_service_home
from services.intake.ingest import Load
from services.jobs import record
from services.phrases import one_line

logger = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

NOTHING_DUE = "nothing was due"
LONGEST_NAME = 120
RETRY_DELAYS_S = [0.2, 0.5]


@dataclass
class Run:
    """What one run has done so far."""

    flow_name: str
    outcomes: dict[str, str] = field(default_factory=dict)  # a few words on each subject, for the run's name
    counts: Counter[str] = field(default_factory=Counter)
    loaded: Load | None = None
    alert_ids: list[int] = field(default_factory=list)
    artifacts: dict[str, Callable[[], None]] = field(default_factory=dict)
    alarms: list[str] = field(default_factory=list)  # these fail the run, though its work was done
    errors: list[Exception] = field(default_factory=list)  # work that is to be tried again
    # For the service, which takes over a run that Prefect holds up.
    waiting_since_s: float | None = field(default_factory=time.monotonic)  # None during a step
    steps_begun: int = 0
    is_taken_over: bool = False
    has_prefect_caught_up: bool = False
    should_end: threading.Event = field(default_factory=threading.Event)
    work_is_done: threading.Event = field(default_factory=threading.Event)


class _TakenOver(BaseException):
    """Ends the work in a run that Prefect started too late."""


current_run: ContextVar[Run] = ContextVar("current_run")
_held_back: dict[str, tuple[float, Callable[[], None]]] = {}  # the newest of each artifact that Prefect has not taken


def held_back_artifacts(older_than_s: float = 10) -> dict[str, Callable[[], None]]:
    """Give the artifacts that their own runs could not publish."""
    now_s = time.monotonic()
    return {key: publish for key, (at_s, publish) in _held_back.copy().items() if now_s - at_s >= older_than_s}


def reported(work: Callable[P, None]) -> Callable[P, State | None]:
    """Make a flow's function end in a state and a name that say what it did."""

    @wraps(work)
    def flow_function(*args: P.args, **kwargs: P.kwargs) -> State | None:
        context = FlowRunContext.get()
        run = current_run.get(None) or Run(context.flow.name if context and context.flow else work.__name__)
        token = current_run.set(run)
        try:
            # A task with tags would ask the API about concurrency limits before it starts.
            with suppress(_TakenOver), TagsContext(current_tags=set()), carrying_on():
                work(*args, **kwargs)
        finally:
            current_run.reset(token)
            if context is None or not run.is_taken_over:
                _held_back.update({key: (time.monotonic(), publish) for key, publish in run.artifacts.items()})
                run.work_is_done.set()
        if context is None:
            return None
        if run.is_taken_over:
            run.has_prefect_caught_up = True
            run.work_is_done.wait()
            get_run_logger().warning("Prefect was slow to answer, so the service did this run's work without waiting.")
        return _conclude(run, context)

    return flow_function


def step(name: str, retries: bool = True) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function a Prefect task, which is called plainly outside a flow run and inside another task."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def at_work(*args: P.args, **kwargs: P.kwargs) -> R:
            run = current_run.get()
            run.waiting_since_s, run.steps_begun = None, run.steps_begun + 1
            try:
                return function(*args, **kwargs)
            finally:
                run.waiting_since_s = time.monotonic()

        as_task = task(
            name=name,
            task_run_name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS_S) if retries else 0,
            retry_delay_seconds=RETRY_DELAYS_S,
            retry_condition_fn=lambda _task, _run, state: isinstance(state.data, Exception) and is_outage(state.data),
        )(at_work)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if FlowRunContext.get() is None or TaskRunContext.get():
                return function(*args, **kwargs)
            run = current_run.get()
            if run.is_taken_over:
                raise _TakenOver
            begun_before = run.steps_begun
            try:
                return as_task(*args, **kwargs)
            except Exception:
                if run.steps_begun > begun_before:
                    raise
                return at_work(*args, **kwargs)  # it was Prefect that failed

        return call

    return decorate


@contextmanager
def carrying_on() -> Iterator[None]:
    """Let the steps after this block run if it fails. The run then ends as failed, with the cause."""
    try:
        yield
    except Exception as error:
        run = current_run.get()
        run.errors.append(error)
        is_our_fault = not (is_outage(error) or isinstance(error, InputError))
        logger.error("%s | failed: %s", _prefix(run), cause_of(error), exc_info=is_our_fault)


def log(outcome: object, level: int = logging.INFO) -> None:
    """Log to the UI."""
    if FlowRunContext.get():
        get_run_logger().log(level, "%s", outcome)


def tell(outcome: object) -> None:
    """Log to the UI and to the service's terminal."""
    log(outcome)
    sys.stderr.write(f"{_prefix(current_run.get())} | {outcome}\n")


def alarm_on_timeout(flow: Any, flow_run: FlowRun, state: State) -> None:
    """A failure hook. A step records its own failure, but a timeout ends it before it can."""
    if state.name == "TimedOut":
        record(open_service_home().engine, flow.name, state.message)


def _prefix(run: Run) -> str:
    return f"{datetime.now(UTC):%H:%M:%S} | {run.flow_name}"


def _conclude(run: Run, context: FlowRunContext) -> State:
    assert context.flow_run
    faults = list(dict.fromkeys([*map(cause_of, run.errors), *run.alarms]))
    summary = "; ".join([*faults, *run.outcomes.values()]) or NOTHING_DUE
    flow_run = context.flow_run

    def name_run(name: str, tags: list[str]) -> None:
        context.client.update_flow_run(flow_run.id, name=one_line(name)[:LONGEST_NAME], tags=[*flow_run.tags, *tags])

    headline = publish_alerts_once(run.alert_ids, name_run) if run.alert_ids else None
    if not headline:
        name_run(f"{run.flow_name}: {summary}", [])
    for key, publish in run.artifacts.items():
        publish()
        if _held_back.get(key, (0, None))[1] is publish:
            _held_back.pop(key, None)
    if summary == NOTHING_DUE and not headline:
        get_run_logger().info("Nothing was due.")
    return Failed(message=summary) if faults else Completed(message=headline or summary)
