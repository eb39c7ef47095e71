"""The command that fits and measures the outlook, and the table of its scores, which `replay` prints too."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cdmwatch.cli.options import AsJson
from cdmwatch.cli.output import check_folders, print_json, remark, with_progress

if TYPE_CHECKING:
    from cdmcore.scoring.outlook_scores import OutlookScore


def fit_outlook(
    file: Annotated[Path, typer.Argument(help="A CSV of updates with their encounter geometry.", show_default=False)],
    out: Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the parameters.")] = None,
    scores: Annotated[bool, typer.Option(help="Also score it out of fold, which takes several more fits.")] = True,
    as_json: AsJson = False,
) -> None:
    """Fit the outlook's parameters to real histories, and score it."""
    from services.learning import outlook
    from services.phrases import one_line
    from services.settings import load_settings

    check_folders(out)
    progress = partial(with_progress, description="Fitting without each part")
    fitted = outlook.fit_outlook(file, load_settings().policy, with_scores=scores, progress=progress)
    if out:
        out.write_text(fitted.parameters.model_dump_json(indent=2) + "\n", "utf-8")
        remark(f"Wrote the parameters to {out}.")
    if as_json:
        by_part = {name: asdict(score) for name, score in fitted.scores.items()}
        print_json({"parameters": fitted.parameters.model_dump(), "scores": by_part})
        return
    print(*(f"{name} = {value:g}" for name, value in fitted.parameters), sep="\n")
    for name, score in fitted.scores.items():
        print()
        print_outlook_score(one_line(name), score)


def print_outlook_score(title: str, score: "OutlookScore") -> None:
    from cdmcore.scoring.outlook_scores import FIGURES
    from cdmwatch.cli.tables import console, print_table
    from services.views.outlook_scores import score_sentences

    console().print(f"{title}: {' '.join(score_sentences(score))}")
    rows = (
        (heading, *(text for level in score.levels.values() for text in level.figures[name].text(number_format)))
        for name, (heading, number_format) in FIGURES.items()
    )
    print_table(("", *(text for level in score.levels for text in (f"Ends {level}", "95% interval"))), rows)


def print_reliability(score: "OutlookScore") -> None:
    from cdmwatch.cli.tables import print_table

    rows = (
        (name, f"{group.mean_chance:.1%}", *group.share_happened.text(".1%"), f"{group.updates:,}", f"{group.events:,}")
        for name, level in score.levels.items()
        for group in level.reliability
    )
    print()
    print_table(("Ends", "Chance given", "Happened", "95% interval", "Updates", "Events"), rows)
