"""Burn options in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from cdmcore.fleet import Policy
from cdmwatch.cli.tables import console, print_table
from services import phrases
from services.planning import wording
from services.planning.results import BurnMap, BurnOption, Plan

_ROW_LABEL_EVERY = 5


def print_plan(plan: Plan, policy: Policy, every_option: bool = True) -> None:
    """Print the details first, so that what decides is what stays on the screen."""
    if every_option and plan.options:
        _print_options(sorted(plan.options, key=lambda option: option.burn_at), plan, policy)
    if plan.map:
        _say("", f"Pc by burn time and size in mm/s, with a burn error of {plan.burn_error:.0%}")
        print_table(*wording.map_as_table(plan.map, plan, policy))
        _say("")
        _print_map(plan.map, plan, policy)
    if plan.waiting:
        _say("")
        rows = (
            (
                wait.until.capitalize(),
                f"{wait.burn_at:%m-%d %H:%M:%S}",
                wording.dv_text(wait.dv_mm_s),
                wording.remarks(option, plan, policy) if (option := plan.option_of(wait)) else "",
            )
            for wait in plan.waiting
        )
        print_table(("When", "Burn UTC", "Least burn", "Remarks"), rows, wrapping=("Remarks",))
    _say("", plan.summary, *plan.notes)


def _print_options(options: Sequence[BurnOption], plan: Plan, policy: Policy) -> None:
    rows = (
        (
            f"{option.burn_at:%m-%d %H:%M:%S}",
            f"{option.orbits_before_tca:g}",
            wording.dv_text(option.dv_mm_s),
            wording.pc_text(option.pc, plan, policy),
            phrases.distance_text(option.miss_distance_m),
            wording.remarks(option, plan, policy),
        )
        for option in options
    )
    print_table(("Burn UTC", "Orbits", "Burn", "Pc", "Miss", "Remarks"), rows, wrapping=("Remarks",))


def _print_map(burn_map: BurnMap, plan: Plan, policy: Policy) -> None:
    def mark(pc: float | None) -> str:
        return "?" if pc is None else "." if pc < plan.target_pc else "#" if pc >= policy.critical_pc else "+"

    times = burn_map.burn_at
    width = max(64 // len(times), 1)
    for row, dv_mm_s in reversed(list(enumerate(burn_map.dv_mm_s))):
        label = "" if row % _ROW_LABEL_EVERY else wording.dv_text(dv_mm_s) if dv_mm_s else "no burn"
        _say(f"{label:>12} |" + "".join(mark(pcs[row]) * width for pcs in burn_map.pc))
    _say(f"{'':14}{times[0]:%m-%d %H:%M} " + f"{times[-1]:%m-%d %H:%M} UTC".rjust(width * len(times) - 12))
    _say(f"{'':14}# critical   + not under the target   . under the target")
    if burn_map.skips_half_orbits:
        _say(f"{'':14}{wording.ODD_HALF_ORBITS}")


def _say(*lines: str) -> None:
    console().print(Text("\n".join(map(phrases.one_line, lines))))
