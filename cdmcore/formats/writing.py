"""Writes a record as a KVN message that reads back as the same record."""

from collections.abc import Sequence
from datetime import datetime

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.formats.keywords import CONTACTS, COVARIANCE, POSITION, RELATIVE_POSITION, VELOCITY, VELOCITY_COVARIANCE


def to_kvn(cdm: Cdm) -> str:
    """Write what the record holds, in the standard's order; it has no force models."""
    only_first_has_velocity_terms = cdm.object1.velocity_covariance and not cdm.object2.velocity_covariance
    return "".join(
        [
            _line("CCSDS_CDM_VERS", "1.0"),
            _line("COMMENT SIMULATED", "YES, this is not a real conjunction" if cdm.simulated else None),
            "COMMENT MEETS EMERGENCY CRITERIA\n" if cdm.emergency else "",
            _line("CREATION_DATE", cdm.created_at),
            _line("ORIGINATOR", cdm.originator),
            _line("MESSAGE_FOR", cdm.message_for),
            _line("MESSAGE_ID", cdm.message_id),
            _line("COMMENT HBR", cdm.hbr_m, "m"),
            _line("TCA", cdm.tca),
            _line("MISS_DISTANCE", cdm.miss_distance_m, "m"),
            _line("RELATIVE_SPEED", cdm.relative_speed_m_s, "m/s"),
            _lines(RELATIVE_POSITION, cdm.relative_position_m),
            _line("COLLISION_PROBABILITY", cdm.pc),
            *_object_lines("OBJECT1", cdm.object1),
            *_object_lines("OBJECT2", cdm.object2),
            # Without these lines the message would look cut off.
            _lines(VELOCITY_COVARIANCE, None) if only_first_has_velocity_terms else "",
        ]
    )


def _object_lines(label: str, body: CdmObject) -> list[str]:
    return [
        _line("OBJECT", label),
        _line("OBJECT_DESIGNATOR", body.id),
        _line("OBJECT_NAME", body.name),
        _line("OBJECT_TYPE", body.type),
        *(_line(keyword, getattr(body, field)) for field, keyword in CONTACTS.items()),
        _line("EPHEMERIS_NAME", body.ephemeris_name or "NONE"),
        _line("COVARIANCE_METHOD", body.covariance_method),
        _line("MANEUVERABLE", {True: "YES", False: "NO", None: None}[body.manoeuvrable]),
        _line("REF_FRAME", body.frame),
        _line("COMMENT Exclusion Volume Radius", body.exclusion_radius_m, "m"),
        _line("TIME_LASTOB_END", body.last_observed_at),
        _line("OBS_USED", None if body.obs_used is None else repr(body.obs_used).removesuffix(".0")),
        _line("RESIDUALS_ACCEPTED", body.residuals_accepted_percent, "%"),
        _line("WEIGHTED_RMS", body.weighted_rms),
        _line("COMMENT Operator Hard Body Radius", body.hbr_m, "m"),
        _line("AREA_PC", body.area_m2, "m**2"),
        _line("SEDR", body.sedr_w_kg, "W/kg"),
        _lines(POSITION, body.position_km),
        _lines(VELOCITY, body.velocity_km_s),
        _lines(COVARIANCE, body.covariance_m2),
        _lines(VELOCITY_COVARIANCE, body.velocity_covariance) if body.velocity_covariance else "",
    ]


def _line(keyword: str, value: str | float | datetime | None, unit: str = "") -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        value = value.isoformat(timespec="microseconds").removesuffix("+00:00")
    elif isinstance(value, str):
        value = " ".join(value.split())  # a line break would start a keyword of its own
    return f"{keyword} = {value} [{unit}]\n" if unit else f"{keyword} = {value}\n"


def _lines(units: dict[str, str], values: Sequence[float] | None) -> str:
    """Write an unknown vector as NaN, since leaving it out would look like a cut-off message."""
    written: Sequence[object] = values or ["NaN"] * len(units)
    return "".join(
        f"{keyword} = {value} [{unit}]\n" for (keyword, unit), value in zip(units.items(), written, strict=True)
    )
