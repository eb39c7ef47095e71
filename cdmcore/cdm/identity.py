"""What a CDM is a copy of, which series it belongs to, and which of its objects is ours."""

import math
import struct
from collections.abc import Container
from hashlib import blake2b

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.fleet import normal_object_id

SAME_PROVIDER = {"CDM_PUBLIC": "CSPOC"}  # Space-Track's public rows are CSpOC's catalogue screenings, without states


def digest(cdm: Cdm) -> int:
    """Hash the record into 64 signed bits. Digests are stored, so what goes in, and its order, must never change."""
    texts = [cdm.message_id, cdm.originator, cdm.message_for]
    numbers = [cdm.created_at.timestamp(), cdm.tca.timestamp(), cdm.miss_distance_m, cdm.relative_speed_m_s, cdm.pc]
    numbers += [cdm.hbr_m, cdm.simulated, *(cdm.relative_position_m or [None])]
    for body in (cdm.object1, cdm.object2):
        texts += [body.id, body.name, body.type, body.ephemeris_name, body.frame]
        numbers += [*(body.position_km or [None]), *(body.velocity_km_s or [None]), *(body.covariance_m2 or [None])]
        numbers += [body.hbr_m, body.exclusion_radius_m, body.area_m2, body.obs_used, body.weighted_rms]
    # No number in a record is infinite, and adding zero turns -0.0 into 0.0.
    packed = struct.pack(f"<{len(numbers)}d", *[math.inf if number is None else number + 0.0 for number in numbers])
    content = "\n".join([text or "" for text in texts]).upper().encode() + packed
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


def series(cdm: Cdm) -> str:
    """Name the originator and each object's orbit source, such as `CSPOC: 20923 catalogue, 48911 ephemeris`."""
    sources = (
        f"{body.id} {'ephemeris' if body.ephemeris_name else 'catalogue'}" for body in (cdm.object1, cdm.object2)
    )
    originator = cdm.originator.upper()
    return f"{SAME_PROVIDER.get(originator, originator)}: {', '.join(sorted(sources))}"


def ours_is_second(cdm: Cdm, satellite_ids: Container[str]) -> bool:
    """Ours is the one in the settings, else the one the message is for, else a payload against something else."""
    first, second = cdm.object1, cdm.object2
    if (first.id in satellite_ids) != (second.id in satellite_ids):
        return second.id in satellite_ids
    if cdm.message_for and (is_for := _is_named(second, cdm.message_for)) != _is_named(first, cdm.message_for):
        return is_for
    return second.type == "PAYLOAD" and first.type not in ("PAYLOAD", None)


def _is_named(body: CdmObject, name: str) -> bool:
    return name.upper() == (body.name or "").upper() or normal_object_id(name) == body.id
