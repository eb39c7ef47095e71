"""Chooses the combined hard-body radius, and says where it came from."""

import math
from collections.abc import Mapping

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.fleet import Satellite

MIN_OTHER_RADIUS_M = 1.0  # ESA gives no object a span under 2 m
LARGE_HBR_M = 200.0  # the space station, the largest thing in orbit, is 109 m across
DEFAULT_HBR_M = 20.0  # the largest that NASA's published cases use for a satellite in low orbit


def combined_radius(
    cdm: Cdm, ours: CdmObject, other: CdmObject, satellites: Mapping[str, Satellite]
) -> tuple[float, str]:
    our_m, other_m = (satellites[body.id].radius_m if body.id in satellites else None for body in (ours, other))
    if our_m or other_m:
        our_m = our_m or max(_radius(ours)[0], MIN_OTHER_RADIUS_M)
        return our_m + (other_m or max(_radius(other)[0], MIN_OTHER_RADIUS_M)), "settings"
    if cdm.hbr_m is not None:
        return cdm.hbr_m, "message"
    (first_m, first_source), (second_m, second_source) = _radius(cdm.object1), _radius(cdm.object2)
    if first_m and second_m:
        return first_m + second_m, " + ".join(sorted({first_source, second_source}))
    return max(DEFAULT_HBR_M, first_m + second_m + MIN_OTHER_RADIUS_M), "default"


def _radius(body: CdmObject) -> tuple[float, str]:
    """Prefer the operator's own figure. The area comes last, as it is often only a radar cross-section."""
    if body.hbr_m:
        return body.hbr_m, "object radius"
    if body.exclusion_radius_m:
        return body.exclusion_radius_m, "exclusion volume"
    return math.sqrt((body.area_m2 or 0) / math.pi), "area"
