"""Commands that work on files alone, with no database."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.options import AsCsv, AsJson, Paths, parse_time
from cdmwatch.cli.output import exit_if_refused, print_csv, print_json, remark, with_progress
from services import phrases

if TYPE_CHECKING:
    import pandas as pd

LARGEST_HBR_M = 10_000
LONGEST_HALF_WINDOW_S = 86_400


def inspect(
    paths: Paths,
    hbr: Annotated[float | None, typer.Option(metavar="METRES", help="The combined hard-body radius.")] = None,
    half_window: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time on each side of TCA that the 3D Pc covers.")
    ] = None,
    where: Annotated[bool, typer.Option("--where", help="With --json or --csv, add each file and line.")] = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Read CDMs and compute their risk, storing nothing."""
    from cdmcore.formats.files import find_files
    from cdmwatch.cli.tables import print_cdms
    from services.intake.inspection import inspect_files
    from services.settings import load_settings

    if hbr is not None and not 0 < hbr <= LARGEST_HBR_M:
        raise InputError(f"--hbr must be over 0 and at most {LARGEST_HBR_M:,} metres, not {hbr:g}")
    if half_window is not None and not 0 < half_window <= LONGEST_HALF_WINDOW_S:
        raise InputError(f"--half-window must be over 0 and at most {LONGEST_HALF_WINDOW_S:,} s, not {half_window:g}")
    files = with_progress(list(find_files(paths)), "Reading")
    settings = load_settings()
    cdms, refusals = inspect_files(files, settings, hbr, half_window)
    cdms = cdms if where else cdms.drop(columns=["source", "line"], errors="ignore")
    if as_json:
        print_json(_records(cdms))
    elif as_csv:
        print_csv(_records(cdms), list(cdms))
    elif len(cdms):
        print_cdms(_records(cdms), settings.thresholds)
    exit_if_refused(refusals)


def predict(
    file: Annotated[Path, typer.Argument(help="A CSV in ESA's Kelvins layout.", show_default=False)],
    model: Annotated[Path | None, typer.Option(help="A model file, instead of the shipped model.")] = None,
) -> None:
    """Forecast a Kelvins table's events as CSV, storing nothing."""
    from services.learning.prediction import predict_file
    from services.settings import load_settings

    forecasts, refusals = predict_file(file, load_settings(), model)
    print_csv(_records(forecasts), ("event_id", "level", "probability", "predicted_risk"))
    for note, count in forecasts["note"].value_counts().items():
        remark(f"{phrases.counted(count, 'event')}: {note}.")
    exit_if_refused(refusals)


def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets one file for each CDM.", show_default=False)],
    events: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    start: Annotated[
        datetime | None, typer.Option(parser=parse_time, metavar="TIME", help="The earliest TCA; else a past date.")
    ] = None,
) -> None:
    """Write simulated CDMs, marked as simulated."""
    from cdmcore.formats.writing import to_kvn
    from cdmcore.simulation.events import FIRST_TCA, simulate_events

    out.mkdir(parents=True, exist_ok=True)
    count = 0
    for cdms in with_progress(simulate_events(events, seed, start or FIRST_TCA), "Simulating", events):
        for cdm in cdms:
            (out / f"{cdm.message_id}.kvn").write_text(to_kvn(cdm), "utf-8")
        count += len(cdms)
    print(phrases.one_line(f"Wrote {count:,} simulated CDMs of {events:,} events to {out}."))


def _records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    import pyarrow as pa

    return pa.Table.from_pandas(frame, preserve_index=False).to_pylist()
