"""A plan in words, alike in the terminal, the briefing and messages."""

from typing import TYPE_CHECKING

from cdmcore.fleet import Policy
from services import phrases
from services.planning.results import MAP_FLOOR_OF_TARGET, Burn, BurnMap, BurnOption, Outcome, Plan
from services.views.events import EventView

if TYPE_CHECKING:
    from db.conjunctions import StoredPass

MUST_BE_SCREENED = "These figures are two-body estimates. Have the provider screen a burn before you fly it."
ODD_HALF_ORBITS = "Only burns an odd number of half orbits before TCA are mapped."
PROVIDER_HIGHER_BY = 1.5  # CSpOC's square alone makes its Pc 1.27 times ours
WORSE_NAMED = 3
TABLE_TIMES = 6
TABLE_SHARES = (-1, -0.5, -0.2, 0, 0.2, 0.5, 1)  # of the map's largest burn


def dv_text(dv_mm_s: float | None) -> str:
    return "none will do" if dv_mm_s is None else f"{dv_mm_s:+,.6g} mm/s"


def burn_text(burn: Burn) -> str:
    return f"{dv_text(burn.dv_mm_s)} at {burn.burn_at:%Y-%m-%d %H:%M:%S} UTC"


def remarks(option: BurnOption, plan: Plan, policy: Policy) -> str:
    """Say what else the burn does, if anything."""
    worse = option.made_worse
    said = [f"makes event {other.event_id} worse: {pc_text(other.pc, plan, policy)}" for other in worse[:WORSE_NAMED]]
    if len(worse) > WORSE_NAMED:
        said.append(f"and {len(worse) - WORSE_NAMED} more")
    if (option.pc_other_series or 0) >= plan.target_pc:
        said.append(f"{pc_text(option.pc_other_series, plan, policy)} by this event's other CDMs")
    return "; ".join(said)


def pc_text(pc: float | None, plan: Plan, policy: Policy) -> str:
    return phrases.probability_text(pc, (plan.target_pc, *policy.thresholds))


def map_as_table(burn_map: BurnMap, plan: Plan, policy: Policy) -> tuple[list[str], list[list[str]]]:
    """Give a header and rows of Pc, for a few of the map's times and sizes."""
    middle = len(burn_map.dv_mm_s) // 2
    columns = [round(middle * (1 + share)) for share in TABLE_SHARES]
    # Rows at one point of the orbit show what time alone does.
    rows = [row for row, orbits in enumerate(burn_map.orbits_before_tca) if orbits % 1 == 0.5]
    rows = rows if len(rows) >= TABLE_TIMES / 2 else list(range(len(burn_map.burn_at)))
    rows = sorted({rows[round((len(rows) - 1) * step / (TABLE_TIMES - 1))] for step in range(TABLE_TIMES)})
    floor = MAP_FLOOR_OF_TARGET * plan.target_pc

    def cell(pc: float | None) -> str:
        return f"<{_short(floor)}" if pc is not None and pc < floor else pc_text(pc, plan, policy)

    sizes = [burn_map.dv_mm_s[column] for column in columns]
    header = ["Burn UTC", *(f"{dv_mm_s:+g}" if dv_mm_s else "0" for dv_mm_s in sizes)]
    return header, [
        [f"{burn_map.burn_at[row]:%m-%d %H:%M}", *(cell(burn_map.pc[row][column]) for column in columns)]
        for row in rows
    ]


def summary(plan: Plan, policy: Policy) -> str:
    target, pc = f"the target of {_short(plan.target_pc)}", pc_text(plan.pc, plan, policy)
    if plan.outcome == Outcome.NOT_NEEDED:
        return f"With no burn our Pc is {pc}, which is already under {target}."
    if plan.options and not plan.waiting:
        option, verdict = plan.options[0], "under" if plan.outcome == Outcome.REACHED else "NOT under"
        after = pc_text(option.pc, plan, policy)
        return f"{burn_text(option)} takes our Pc from {pc} to {after}, which is {verdict} {target}."
    if plan.outcome == Outcome.NOT_REACHED:
        return (
            f"No along-track burn of up to 1 m/s, at any half orbit that is left, brings our Pc of {pc} under {target}."
        )
    least = plan.options[0]
    said = f"The least burn that brings our Pc of {pc} under {target} is {burn_text(least)}"
    said += ", but it makes another event worse." if least.made_worse else "."
    sizes = {wait.until: wait.dv_mm_s for wait in plan.waiting}
    if "deadline" not in sizes:
        return said
    if (at_deadline := sizes["deadline"]) is None:
        return f"{said} At the deadline, no burn of up to 1 m/s will do."
    cost = f", {abs(at_deadline / now):.1f} times what it takes now" if (now := sizes.get("now")) else ""
    return f"{said} At the deadline it takes {dv_text(at_deadline)}{cost}."


def notes(plan: Plan, event: EventView, cdm: "StoredPass") -> list[str]:
    """Say what bears on how far to trust the plan."""
    said, others = [], plan.options[0].others if plan.options else []
    if event.lead_cdm_id not in (None, cdm.cdm_id):
        said.append(f"The CDM that sets the level can't be planned from, so this uses the newest of {cdm.series}.")
    if (reported := max(cdm.pc_reported or 0, event.lead.pc_reported or 0)) > max(
        PROVIDER_HIGHER_BY * plan.pc, plan.target_pc
    ):
        said.append(
            f"The provider's Pc, {pc_text(reported, plan, event.policy)}, is well over ours, and burns are sized "
            "by ours. By the provider's figures, a larger burn may be needed."
        )
    if cdm.needs_review and cdm.flags != "provider_emergency":
        said.append(f"The CDM's flags bear on every Pc here: {', '.join(phrases.flag_words(cdm.flags))}.")
    if "repeating_pass" in cdm.flags:
        said.append("The objects stay close, so a burn also moves passes on other orbits that no CDM covers.")
    if unchecked := [str(other.event_id) for other in others if other.pc is None]:
        said.append(f"NOT checked, for want of states and covariances: event {', '.join(unchecked)}.")
    if checked := len(others) - len(unchecked):
        said.append(f"Checked against the satellite's {phrases.counted(checked, 'other open event')}.")
    return [*said, MUST_BE_SCREENED] if plan.options else said


def _short(pc: float) -> str:
    return f"{pc:.2e}".replace(".00e", "e").replace("0e", "e").replace("e-0", "e-")
