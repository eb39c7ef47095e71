"""Commands that train, score and choose models."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.options import AsJson, open_home
from cdmwatch.cli.output import check_folders, exit_if_refused, print_json, remark, with_progress

if TYPE_CHECKING:
    from cdmcore.ensemble.model import Ensemble
    from cdmcore.ensemble.recipe import Recipe
    from cdmcore.fleet import Policy
    from services.learning.evaluate import Evaluation
    from services.learning.models import Listing
    from services.learning.training_data import TrainingData
    from services.settings import Settings

File = Annotated[
    Path | None,
    typer.Argument(help="A CSV in ESA's Kelvins layout; else the database's closed events.", show_default=False),
]
Pool = Annotated[bool, typer.Option("--pool", help="Use the database's closed events as well as the file's.")]
Simulated = Annotated[bool, typer.Option("--simulated", help="Use the database's simulated events, not its real ones.")]
Seed = Annotated[int | None, typer.Option(min=0, max=2**30, help="Instead of the seed in the settings.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the HTML training report.")]

models = typer.Typer(rich_markup_mode=None)


def train(
    file: File = None,
    pool: Pool = False,
    simulated: Simulated = False,
    seed: Seed = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Train on everything, and only write this file.")
    ] = None,
    report: Report = None,
) -> None:
    """Train a model. It goes live only if it is no worse than the live one."""
    from services.learning import retrain
    from services.settings import load_settings

    check_folders(out, report)
    settings = load_settings()
    policy = _stored_policy() if file is None or pool or not out else settings.policy
    data, recipe = _gather(policy, file, pool, simulated), _recipe(settings, seed)
    candidate: Ensemble | None
    if out:
        candidate = retrain.train(data, policy, recipe)
        out.write_bytes(candidate.to_bytes())
        print(f"Wrote model {candidate.version} to {out}.")
    else:
        outcome = retrain.retrain(open_home()[0], data, policy, recipe, datetime.now(UTC))
        candidate = outcome.candidate
        print(outcome)
    for heading, fact in candidate.card.facts().items() if candidate else ():
        print(f"  {heading}: {fact}")
    if report:
        _cross_validate(data, policy, recipe, 1, report)


def evaluate(
    file: File = None,
    pool: Pool = False,
    simulated: Simulated = False,
    seed: Seed = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many times to repeat the folds.")] = 5,
    report: Report = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Train nothing: score a model on this labelled Kelvins CSV.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="With --test: event_id and true_risk.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="VERSION|FILE", help="With --test: this model, not the live one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score the ensemble beside its controls. Out of fold, or on a test file."""
    from services.learning.evaluate import evaluate_model
    from services.settings import load_settings

    if test and (file or pool or simulated or report):
        raise InputError("--test scores one model on one file, so it takes no FILE, --pool, --simulated or --report")
    if not test and (labels or model):
        raise InputError("--labels and --model go with --test FILE")
    check_folders(report)
    settings = load_settings()
    if test:
        evaluation = evaluate_model(_named_model(model), test, labels, settings.policy)
    else:
        policy = _stored_policy() if file is None or pool else settings.policy
        data = _gather(policy, file, pool, simulated)
        evaluation = _cross_validate(data, policy, _recipe(settings, seed), seeds, report)
    if as_json:
        print_json(evaluation.as_json())
    else:
        _print_evaluation(evaluation)


def download_esa(
    url: Annotated[str | None, typer.Option(help="A mirror, instead of Zenodo.")] = None,
    sha256: Annotated[str | None, typer.Option(help="The archive's hash, if it is not ESA's own.")] = None,
) -> None:
    """Download ESA's full Kelvins set. Checks its 221 MB, and loads its training events."""
    from services.intake.ingest import ingest_files
    from services.learning import esa_download as esa

    engine, settings = open_home()
    remark("Credit: ESA Space Debris Office, doi:10.5281/zenodo.4463683. Downloading and unpacking...")
    tables = esa.download_esa(settings.home / "esa", url or esa.ESA_URL, sha256 or esa.ESA_SHA256)
    load = ingest_files(engine, settings, [tables[esa.TRAINING_FILE]], datetime.now(UTC))
    print(load)
    remark("To train on them: cdmwatch train")
    if esa.TEST_FILE in tables and esa.TEST_LABELS_FILE in tables:
        remark(f"To test: cdmwatch evaluate --test {tables[esa.TEST_FILE]} --labels {tables[esa.TEST_LABELS_FILE]}")
    exit_if_refused(load.refusals)


@models.callback(invoke_without_command=True)
def _models(context: typer.Context, as_json: AsJson = False) -> None:
    """List models, promote one, or roll back."""
    if context.invoked_subcommand is None:
        list_models(as_json)


@models.command("list")
def list_models(as_json: AsJson = False) -> None:
    """List the shipped model and those trained here."""
    from cdmwatch.cli.tables import print_table
    from services.learning import models as service

    listings = service.list_models(open_home()[0])
    if as_json:
        print_json([_record(listing) for listing in listings])
        return
    rows = (
        (
            listing.version,
            "live" if listing.live else "",
            f"{listing.trained_at:%Y-%m-%d}" if listing.trained_at else "shipped",
            f"{listing.scores['caught_at_budget']:.0f}/{listing.card.anomalies}" if listing.card else "DAMAGED",
            f"{listing.scores['roc_auc']:.3f}",
            listing.note or "",
        )
        for listing in listings
    )
    print_table(("Version", "", "Trained", "Caught", "AUC", "Note"), rows, wrapping=("Note",))


@models.command()
def promote(
    version: Annotated[str, typer.Argument(help='The start of its version, or "shipped".', show_default=False)],
    force: Annotated[bool, typer.Option("--force", help="Allow a simulated model, or one that can't vote.")] = False,
) -> None:
    """Make a model live, with no trial."""
    from services.learning import models as service

    engine, policy = open_home()[0], _stored_policy()
    print(f"Model {service.promote(engine, version, policy, datetime.now(UTC), force=force)} is live.")


@models.command()
def rollback() -> None:
    """Return to the model that was live before this one."""
    from services.learning import models as service

    print(f"Model {service.roll_back(open_home()[0], datetime.now(UTC))} is live again.")


def _recipe(settings: "Settings", seed: int | None) -> "Recipe":
    return settings.training if seed is None else settings.training.model_copy(update={"seed": seed})


def _stored_policy() -> "Policy":
    from services.fleet import fleet_to_learn_by

    engine, settings = open_home()
    with engine.connect() as connection:
        return fleet_to_learn_by(connection, settings).policy


def _gather(policy: "Policy", file: Path | None, pool: bool, simulated: bool) -> "TrainingData":
    from services.learning.training_data import data_from_database, data_from_file, pooled

    if file is None:
        data = data_from_database(open_home()[0], policy, simulated=simulated or None)
        if data.events.empty:
            raise InputError(
                f"there is nothing to train on among {data.source}. Load past events with `cdmwatch ingest` or "
                "`cdmwatch download-esa`, or name a Kelvins file"
            )
        return data
    if simulated:
        raise InputError("--simulated takes the database's simulated events, so it takes no FILE")
    data = data_from_file(file, policy)
    return pooled(data_from_database(open_home()[0], policy, simulated=False), data) if pool else data


def _cross_validate(
    data: "TrainingData", policy: "Policy", recipe: "Recipe", seeds: int, report: Path | None
) -> "Evaluation":
    from services.learning.evaluate import evaluate_recipe

    progress = partial(with_progress, description="Training on each fold")
    evaluation = evaluate_recipe(data, policy, recipe, seeds, for_report=bool(report), progress=progress)
    if report:
        from services.pages.training_report import training_report

        report.write_text(training_report(evaluation), "utf-8")
        remark(f"Wrote the training report to {report}.")
    return evaluation


def _named_model(name: str | None) -> "Ensemble":
    from cdmcore.ensemble.model import Ensemble
    from services.learning.models import find_ensemble, live_ensemble

    if name and Path(name).is_file():
        return Ensemble.from_bytes(Path(name).read_bytes())
    with open_home()[0].connect() as connection:
        return find_ensemble(connection, name) if name else live_ensemble(connection)


def _record(listing: "Listing") -> dict[str, Any]:
    card = listing.card.model_dump(exclude={"scores"}) if listing.card else {}
    return card | {name: value for name, value in vars(listing).items() if name != "card"} | {"damaged": not card}


def _print_evaluation(evaluation: "Evaluation") -> None:
    from cdmcore.scoring.comparison import FIGURES, MAIN_FIGURES
    from cdmwatch.cli.tables import print_table
    from services.phrases import one_line

    print(*map(one_line, [evaluation.summary, *evaluation.warnings]), sep="\n")
    for name, (heading, number_format) in FIGURES.items():
        differences = evaluation.comparison.differences if name in MAIN_FIGURES else {}
        rows = (
            (
                system,
                *figures[name].text(number_format),
                "{} ({})".format(*differences[system][name].text("+" + number_format)) if system in differences else "",
            )
            for system, figures in evaluation.comparison.figures.items()
        )
        print()
        print_table((f"{heading:24}", "", "95% interval", "Ensemble less this" if differences else ""), rows)
    print("\nLower is better for MSE and L. Weighted L estimates L on ESA's test set; on that set itself, read L.")
    for choice, count in evaluation.recipes_chosen.items():
        print(f"Chosen in {count} of the folds: {choice}.")
    if evaluation.pair_f1 is not None:
        print(f"F1 on balanced held-out pairs, the published measure: {evaluation.pair_f1:.2f}.")
