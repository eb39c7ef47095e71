"""Results go to standard output; progress and remarks go to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from cdmcore.errors import InputError
from services.phrases import one_line
from services.views.exports import json_ready, write_csv

if TYPE_CHECKING:
    from cdmcore.formats.results import Refusal

MOST_REFUSALS_SHOWN = 20

Record = Mapping[str, Any]
Step = TypeVar("Step")


def remark(text: str) -> None:
    typer.echo(one_line(text), err=True)


def with_progress(steps: Iterable[Step], description: str, total: int | None = None) -> Iterable[Step]:
    """Show a bar while a person is watching."""
    if not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, description, total, console=Console(stderr=True), transient=True)


def print_json(value: Any) -> None:
    """Print JSON, an array with an item to a line."""
    encode = json.JSONEncoder(default=json_ready).encode
    if isinstance(value, list) and value:
        print("[\n" + ",\n".join(map(encode, value)) + "\n]")
    else:
        print(json.dumps(value, default=json_ready, indent=2))


def print_csv(records: Iterable[Record], fields: Sequence[str]) -> None:
    write_csv(sys.stdout, records, fields)


def check_folders(*outputs: Path | None) -> None:
    """Refuse now, not after minutes of training."""
    for path in outputs:
        if path and not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")


def exit_if_refused(refusals: Sequence["Refusal"], advice: str = "") -> None:
    if not refusals:
        return
    for refusal in refusals[:MOST_REFUSALS_SHOWN]:
        remark(f"Refused: {refusal}")
    if len(refusals) > MOST_REFUSALS_SHOWN:
        remark(f"And {len(refusals) - MOST_REFUSALS_SHOWN:,} more.")
    if advice:
        remark(advice)
    raise typer.Exit(1)
