"""Pairs of objects that are muted."""

from fastapi import APIRouter
from pydantic import Field

from cdmwatch.web.access import Home, Now, Operator
from cdmwatch.web.api.common import AsJson, Body, Name, Note
from db.views import MuteRow
from services.decisions import mutes

router = APIRouter(prefix="/mutes", tags=["Mutes"])


class NewMute(Body):
    first_id: Name
    second_id: Name
    reason: Note
    days: float = Field(30, strict=True, gt=0, le=mutes.LONGEST_MUTE_DAYS)
    includes_critical: bool = Field(False, strict=True, description="Silence even a critical.")


@router.get("", response_model=list[MuteRow])
def list_mutes(home: Home, now: Now) -> AsJson:
    """The mutes in force."""
    return AsJson(mutes.list_mutes(home.engine, now))


@router.post("", response_model=list[MuteRow])
def mute(body: NewMute, caller: Operator, home: Home, now: Now) -> AsJson:
    """Mute a pair, by its catalogue numbers, and give the mutes in force."""
    mutes.mute(*home, (body.first_id, body.second_id), caller.name, body.reason, now, body.days, body.includes_critical)
    return list_mutes(home, now)


@router.delete("/{first_id}/{second_id}", response_model=list[MuteRow])
def unmute(first_id: Name, second_id: Name, caller: Operator, home: Home, now: Now) -> AsJson:
    """End a mute, and give those still in force. Whatever it silenced that still stands is sent."""
    mutes.unmute(*home, (first_id, second_id), caller.name, now)
    return list_mutes(home, now)
