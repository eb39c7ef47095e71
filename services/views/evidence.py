"""Says in words where a CDM's Pc comes from, and what is known of each object."""

from collections.abc import Iterable
from datetime import timedelta

from cdmcore.cdm.flags import REVIEW_FLAGS
from cdmcore.fleet import Policy
from db.views import CdmRow, ObjectRow
from services import phrases

AGREE_WITHIN = 1.2
FAR_LOWER_BY = 2.0
MATTERS_FROM_HIGH = 0.01  # under this share of the high-risk threshold, a difference between Pcs is not news
MAX_PC_SLACK = 0.001  # in log10 Pc; the maximum is found by a search
# With any of these, a low 3D Pc is no comfort, and is not offered as one.
UNSOUND_3D_FLAGS = {*REVIEW_FLAGS, "states_disagree", "zero_covariance"} - {"provider_emergency"}
PC_SOURCES = {"reported": "the provider's", "3d": "our 3D", "2d": "our 2D"}
MANOEUVRABLE = {True: "yes", False: "no", None: None}


def pc_sources(cdm: CdmRow, policy: Policy) -> str | None:
    """Say which Pc counts, and what the others are."""
    known, source = cdm.pcs, cdm.pc_source
    if source is None:
        return None
    if list(known) == ["reported"]:
        return "Pc is the provider's; we could not check it."
    *first, last = (
        f"{PC_SOURCES[name]} {phrases.probability_text(pc, policy.thresholds)}" for name, pc in known.items()
    )
    said = f"Pc is the highest of {', '.join(first)} and {last}" if first else f"Pc is {last}"
    stands_out = first and all(known[source] > AGREE_WITHIN * pc for name, pc in known.items() if name != source)
    said += f", so it is {PC_SOURCES[source]}." if stands_out else "."
    return said if "reported" in known else f"{said} The provider gave none."


def curvature(cdm: CdmRow, policy: Policy) -> str | None:
    """Say when the 3D Pc tells another story than the rest."""
    if cdm.pc_3d is None or cdm.pc is None or cdm.pc < MATTERS_FROM_HIGH * policy.high_pc:
        return None
    if FAR_LOWER_BY * cdm.pc_3d < cdm.pc and UNSOUND_3D_FLAGS.isdisjoint((cdm.flags or "").split(",")):
        figure = phrases.probability_text(cdm.pc_3d, policy.thresholds)
        return f"Our 3D Pc, on curved orbits, is far lower: {figure}. The level goes by the higher."
    if cdm.pc_3d > AGREE_WITHIN * max(cdm.pc_reported or 0, cdm.pc_computed or 0):
        return "The level goes by our 3D Pc: the pass is too slow or too uncertain along the track for the 2D formula."
    return None


def is_over_maximum(cdm: CdmRow) -> bool:
    return (
        cdm.risk is not None and cdm.max_risk_estimate is not None and cdm.risk > cdm.max_risk_estimate + MAX_PC_SLACK
    )


def any_over_maximum(cdms: Iterable[CdmRow]) -> bool:
    return any(map(is_over_maximum, cdms))


def maximum_text(cdm: CdmRow, policy: Policy) -> str:
    """Give the maximum Pc. Within the search's slack it is the Pc itself, so that rounding can't put it lower."""
    if cdm.max_risk_estimate is None or cdm.risk is None or is_over_maximum(cdm):
        return phrases.pc_text(cdm.max_risk_estimate, policy.thresholds)
    return phrases.pc_text(max(cdm.max_risk_estimate, cdm.risk), policy.thresholds)


def why_over_maximum(cdm: CdmRow) -> str | None:
    return f"of our 2D Pc; {PC_SOURCES[cdm.pc_source]} is higher" if is_over_maximum(cdm) and cdm.pc_source else None


def object_facts(objects: list[ObjectRow], cdm: CdmRow) -> list[tuple[str, ...]]:
    """Give a label and a text for each object, for whatever is known of either."""
    each = [_facts(body, cdm) for body in objects]
    labels = [label for label in next(iter(each), {}) if any(facts[label] for facts in each)]
    return [(label, *(phrases.one_line(facts[label] or "not given") for facts in each)) for label in labels]


def _facts(body: ObjectRow, cdm: CdmRow) -> dict[str, str | None]:
    seen_at, sigmas_m = body.last_observed_at, (body.sigma_r_m, body.sigma_t_m, body.sigma_n_m)
    # A CDM gives a span in which the last observation lies, and this is its end.
    age = cdm.created_at - seen_at if seen_at and cdm.created_at else timedelta()
    before = f", {phrases.duration_text(age)} or more before the CDM" if age >= timedelta(hours=1) else ""
    contacts = dict.fromkeys(filter(None, (body.contact_position, body.phone, body.email)))  # often one address thrice
    # An owner's ephemeris gives zeros for what it doesn't know.
    fit = [
        body.obs_used and f"{body.obs_used:,.0f} observations",
        body.residuals_accepted_percent and f"{body.residuals_accepted_percent:.4g}% accepted",
        body.weighted_rms and f"weighted RMS {body.weighted_rms:.3g}",
    ]
    return {
        "Type": body.type and body.type.lower(),
        "Manoeuvrable": MANOEUVRABLE[body.manoeuvrable],
        "Operator": body.operator,
        "Contacts": "; ".join(contacts),
        "Orbit": f"ephemeris {body.ephemeris}" if body.ephemeris else "catalogue" if body.object_id else None,
        "Last observed": f"by {phrases.time_text(seen_at)}{before}" if seen_at else None,
        "Fit": ", ".join(part for part in fit if isinstance(part, str)),
        "Sigmas R, T, N": ", ".join(map(phrases.distance_text, sigmas_m)) if None not in sigmas_m else None,
    }
