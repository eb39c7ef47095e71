"""Commands that are run once, when setting up."""

from importlib.resources import files
from typing import Annotated

import typer

from cdmcore.errors import InputError
from cdmwatch.cli.options import open_home
from cdmwatch.cli.output import with_progress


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
        schema = grant_views(connection, role)
    print(f"The role {role} may read the views, in the schema {schema}.")


def copy_database(
    url: Annotated[str, typer.Argument(help="postgresql://user@host/name, or sqlite:///path. It must be empty.")],
) -> None:
    """Copy everything to an empty database. Stop the service first."""
    from services import copying
    from services.home import has_database
    from services.phrases import counted
    from services.settings import load_settings

    if not has_database(settings := load_settings()):
        raise InputError(f"there is no database in {settings.home} to copy")
    counts = copying.copy_database(
        open_home().engine, url, lambda batches, total: with_progress(batches, "Copying", total)
    )
    told = ", ".join(counted(counts[f"{name.lower()}s"], name) for name in ("CDM", "event", "alert"))
    print(f"Copied {told} and all that goes with them. Set database_url to use the copy.")
