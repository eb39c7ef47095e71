"""The command that scores an archive against the live rules."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cdmwatch.cli.commands.outlook import print_outlook_score, print_reliability
from cdmwatch.cli.options import AsJson
from cdmwatch.cli.output import check_folders, exit_if_refused, print_json, remark, with_progress

if TYPE_CHECKING:
    from services.learning.replay import Replay

ROWS = {
    "caught_at_cutoff": "Caught at the cutoff",
    "missed_at_cutoff": "Missed at the cutoff",
    "false_alarms_at_cutoff": "False alarms at the cutoff",
    "caught_by_tca": "Caught by TCA",
    "missed_by_tca": "Missed by TCA",
    "false_alarms_by_tca": "False alarms by TCA",
    "median_lead_hours": "Median lead time, hours",
    "mean_lead_hours": "Mean lead time, hours",
    "alerts": "Alerts of every kind",
    "alerts_per_satellite_week": "Alerts per satellite-week",
    "all_clears_reversed": "All-clears later reversed",
    "criticals_standing_at_tca": "Criticals standing at TCA",
}


def replay(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files, folders or archives. With none, the stored CDMs.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the outlook's reliability chart as HTML.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score past CDMs against the live rules, changing nothing."""
    from cdmcore.formats.files import find_files
    from services.learning.replay import replay_database, replay_files
    from services.settings import load_settings

    check_folders(report)
    settings, now = load_settings(), datetime.now(UTC)
    progress = partial(with_progress, description="Replaying")
    if paths:
        result, refusals = replay_files(settings, with_progress(list(find_files(paths)), "Reading"), now, progress)
    else:
        result, refusals = replay_database(settings, now, progress), []
    if as_json:
        print_json(result)
    elif result.events:
        _print_scorecard(result)
    else:
        print(f"There is no past event to replay; {result.events_still_to_come:,} are still to come.")
    if report:
        from services.pages.outlook_report import outlook_report

        report.write_text(outlook_report(result.outlook, result.simulated_events), "utf-8")
        remark(f"Wrote the outlook's report to {report}.")
    exit_if_refused(refusals, "The scorecard leaves out what was refused.")


def _print_scorecard(result: "Replay") -> None:
    from cdmwatch.cli.tables import console, print_table
    from services.views.outlook_scores import NOTHING_TO_SCORE

    outcomes = [event["ended_high"] for event in result.events]
    console().print(
        f"Replayed {result.cdm_count:,} CDMs of {len(outcomes):,} events with model {result.model_version}.\n"
        f"Ended high: {outcomes.count(True):,}. Ended low: {outcomes.count(False):,}."
        f" Ending unknown, so not scored: {outcomes.count(None):,}.\n"
    )
    cards = [asdict(card) for card in result.scorecards.values()]
    rows = [(title, *("unknown" if c[name] is None else f"{c[name]:,}" for c in cards)) for name, title in ROWS.items()]
    print_table(("", "cdmwatch", "Latest risk alone"), rows)
    weeks, by_reason = result.satellite_weeks, result.scorecards["cdmwatch"].alerts_by_reason
    print()
    print_table(
        ("Reason", "Alerts", "Per satellite-week"),
        (
            (reason.replace("_", " "), f"{count:,}", f"{count / weeks:.3g}" if weeks else "unknown")
            for reason, count in by_reason.items()
        ),
    )
    print()
    if result.outlook:
        print_outlook_score("The outlook", result.outlook)
        print_reliability(result.outlook)
    else:
        console().print(NOTHING_TO_SCORE)
    for caution in _cautions(result):
        console().print(f"\n{caution}")


def _cautions(result: "Replay") -> Iterator[str]:
    if result.simulated_events:
        yield f"{result.simulated_events:,} of the events are simulated, and say nothing of accuracy on real ones."
    if result.events_trained_on:
        yield (
            f"The model was trained on {result.events_trained_on:,} of these events, so this score is not out of fold"
            " and flatters it. cdmwatch evaluate gives a fair one."
        )
    if late := sum(bool(event["ended_high"]) and event["cutoff_level"] is None for event in result.events):
        yield f"Of the events that ended high, {late:,} had no CDM by the cutoff, and count only by TCA."
    if result.events_still_to_come:
        yield f"Left out, as their TCA is still to come: {result.events_still_to_come:,}."
    for note, count in result.notes.items():
        yield f"For {count:,} of the events, {note}."
