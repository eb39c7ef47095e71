"""The forms that record what people did. Each names the alert that its page showed, and covers no newer one."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, status
from pydantic import BaseModel

from cdmcore.errors import InputError
from cdmcore.triage.status import BURNS, Action
from cdmwatch.web.access import Operator
from cdmwatch.web.pages.event import event_page, find_event
from cdmwatch.web.pages.fields import Id, Ids, PathId, Words, typed_number, typed_time
from cdmwatch.web.pages.frame import Frame, Page
from cdmwatch.web.redirects import see
from services.decisions import log, mutes
from services.decisions.log import Decision
from services.views.events import EventView

router = APIRouter()


class NewerAlertError(InputError):
    """Someone acted without having seen the event's newest alert, which the act would have answered."""


class Typed(BaseModel):
    note: str = ""


class Acknowledgement(Typed):
    alerts: Ids = []
    back: str = "/"


class DecisionForm(Typed):
    seen: Id
    action: Literal["planned", "flown", "cancelled", "accepted"]
    burn_at: str = ""
    dv_mm_s: str = ""
    ephemeris: str = ""


class MuteForm(Typed):
    seen: Id
    days: str = "30"
    critical_too: bool = False


class Unmute(BaseModel):
    first: Words
    second: Words
    back: str = "/"


@router.post("/acknowledge")
def acknowledge_chosen(frame: Page, user: Operator, form: Annotated[Acknowledgement, Form()]) -> Response:
    count = len(log.acknowledge(*frame.home, form.alerts, user.name, frame.now, form.note))
    return see(f"{form.back}{'&' if '?' in form.back else '?'}done={count}")


@router.post("/events/{event_id}/acknowledge")
def acknowledge(frame: Page, user: Operator, event_id: PathId, form: Annotated[Acknowledgement, Form()]) -> Response:
    def record() -> None:
        if not log.acknowledge(*frame.home, form.alerts, user.name, frame.now, form.note):
            raise InputError("no alert was chosen")

    return _submit(frame, event_id, "acknowledge", form, record)


@router.post("/events/{event_id}/decide")
def decide(frame: Page, user: Operator, event_id: PathId, form: Annotated[DecisionForm, Form()]) -> Response:
    def record() -> None:
        decision = Decision(Action(form.action), user.name, form.note)
        if decision.action in BURNS:  # for the other choices the page hides these fields, and still sends them
            burn = typed_time("the burn's time", form.burn_at), typed_number("the burn's size", form.dv_mm_s)
            decision = Decision(decision.action, user.name, form.note, *burn, form.ephemeris)
        _refuse_if_unseen(find_event(frame, event_id), form.seen)
        log.decide(*frame.home, event_id, decision, frame.now)

    return _submit(frame, event_id, "decide", form, record)


@router.post("/events/{event_id}/note")
def note(frame: Page, user: Operator, event_id: PathId, form: Annotated[Typed, Form()]) -> Response:
    def record() -> None:
        log.decide(*frame.home, event_id, Decision(Action.NOTE, user.name, form.note), frame.now)

    return _submit(frame, event_id, "note", form, record)


@router.post("/events/{event_id}/mute")
def mute(frame: Page, user: Operator, event_id: PathId, form: Annotated[MuteForm, Form()]) -> Response:
    def record() -> None:
        view, days = find_event(frame, event_id), typed_number("the mute's length", form.days) or 0
        _refuse_if_unseen(view, form.seen)
        pair = view.satellite_id or "", view.other_id or ""
        mutes.mute(*frame.home, pair, user.name, form.note, frame.now, days, form.critical_too)

    return _submit(frame, event_id, "mute", form, record)


@router.post("/unmute")
def unmute(frame: Page, user: Operator, form: Annotated[Unmute, Form()]) -> Response:
    mutes.unmute(*frame.home, (form.first, form.second), user.name, frame.now)
    return see(form.back)


def _refuse_if_unseen(view: EventView, seen_alert_id: int) -> None:
    if view.alert_id not in (None, seen_alert_id):
        raise NewerAlertError(f"alert {view.alert_id} came after the page was loaded; read it, then send this again")


def _submit(frame: Frame, event_id: int, name: str, form: Typed, record: Callable[[], None]) -> Response:
    """Record it, or give the page back as it stands now, with the cause and all that was typed."""
    try:
        record()
    except InputError as error:
        code = status.HTTP_409_CONFLICT if isinstance(error, NewerAlertError) else status.HTTP_422_UNPROCESSABLE_CONTENT
        typed = form.model_dump() | {"form": name}
        return event_page(frame, find_event(frame, event_id), code, typed=typed, problem=str(error))
    return see(f"/events/{event_id}?done={name}")
