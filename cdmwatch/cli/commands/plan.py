"""The command that gives an event's burn options."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.options import LARGEST_ID, AsJson, open_home, parse_time
from cdmwatch.cli.output import print_json, remark
from services import phrases
from services.planning.results import DEFAULT_BURN_ERROR, Burn, Outcome


def plan(
    event: Annotated[int, typer.Argument(min=0, max=LARGEST_ID, help="Its number in the worklist.")],
    target_pc: Annotated[
        float | None, typer.Option(metavar="PC", help="The Pc to get under: 1e-6, or high_pc if that is less.")
    ] = None,
    burn_error: Annotated[
        float, typer.Option(metavar="SHARE", help="One sigma of a burn's size, as a share of it.")
    ] = DEFAULT_BURN_ERROR,
    burn_at: Annotated[
        datetime | None, typer.Option(parser=parse_time, metavar="TIME", help="With --dv-mm-s, try just this burn.")
    ] = None,
    dv_mm_s: Annotated[float | None, typer.Option(metavar="X", help="Positive along the velocity.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show along-track burns that would make an event safe."""
    from services.planning.plans import plan_burns
    from services.views.reading import view_event

    if (burn_at is None) != (dv_mm_s is None):
        raise InputError("--burn-at and --dv-mm-s go together")
    burn = Burn(burn_at, dv_mm_s) if burn_at and dv_mm_s is not None else None
    (engine, settings), now = open_home(), datetime.now(UTC)
    view = view_event(engine, settings, event, now)
    found = plan_burns(engine, view, now, target_pc, burn_error, burn)
    if as_json:
        print_json(found)
    else:
        from cdmwatch.cli.plan_text import print_plan

        burner = phrases.object_text(found.satellite_name, found.satellite_id)
        print(f"Event {view.event_id}: {phrases.pair_text(view)}{' (simulated)' * view.simulated}. Burns of {burner}.")
        print(f"TCA {phrases.time_text(found.tca)}; decide by {phrases.time_text(found.decide_by)}.\n")
        print_plan(found, view.policy)
    if found.outcome == Outcome.NOT_REACHED and not burn:
        remark("Error: no burn reaches the target.")
        raise typer.Exit(1)
