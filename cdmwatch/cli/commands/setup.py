"""Commands that are run once, when setting up."""

from importlib.resources import files
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.options import open_home


def init() -> None:
    """Write a commented settings file in the home folder."""
    from services.settings import SETTINGS_FILE_NAME, home_folder

    path = home_folder() / SETTINGS_FILE_NAME
    if path.exists():
        raise InputError(f"{path} is already there, and is left as it is")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)  # it will hold passwords
    path.write_bytes(files("services.settings").joinpath("template.toml").read_bytes())
    print(f"Wrote {path}")


def grant_reader(
    role: Annotated[str, typer.Argument(help="A PostgreSQL role; made if new.")] = "cdmwatch_reader",
) -> None:
    """Let a PostgreSQL role read the SQL views, and nothing else."""
    from db.roles import grant_views

    engine, _ = open_home()
    with engine.begin() as connection:
        grant_views(connection, role)
    print(f"The role {role} may read the views.")
