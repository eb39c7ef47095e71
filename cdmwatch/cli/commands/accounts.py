"""Commands that say who may use the console and the API."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from cdmwatch.cli.options import AsJson, open_home
from cdmwatch.cli.output import print_json, remark
from services.accounts.roles import Role
from services.phrases import time_text

users = typer.Typer(help="The people who may sign in to the console.", no_args_is_help=True)
tokens = typer.Typer(help="Bearer tokens, for programs that use the API.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As the log shows it.", show_default=False)]
WithRole = Annotated[Role, typer.Option(case_sensitive=False, help="A viewer reads, and an operator also acts.")]
FromStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@users.command("add")
def add_user(name: Name, role: WithRole = Role.OPERATOR, from_stdin: FromStdin = False) -> None:
    """Add a user, asking for the password."""
    from services.accounts import users as service

    service.add_user(open_home().engine, name, role, _password(from_stdin), datetime.now(UTC))
    print(f"Added the {role} {name}.")


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the users."""
    from cdmwatch.cli.tables import print_table
    from services.accounts import users as service

    found = service.list_users(open_home().engine, datetime.now(UTC))
    if as_json:
        print_json(found)
    elif found:
        rows = [(user.name, user.role, time_text(user.created_at), str(user.sessions)) for user in found]
        print_table(("Name", "Role", "Added", "Sessions"), rows)
    else:
        print("There is no user yet.")


@users.command("password")
def set_password(name: Name, from_stdin: FromStdin = False) -> None:
    """Set a new password, and end the user's sessions."""
    from services.accounts import users as service

    service.set_password(open_home().engine, name, _password(from_stdin))
    print(f"{name} has a new password, and is signed out everywhere.")


@users.command("role")
def set_role(name: Name, role: Annotated[Role, typer.Argument(case_sensitive=False)]) -> None:
    """Change a user's role, and end the user's sessions."""
    from services.accounts import users as service

    service.set_role(open_home().engine, name, role)
    print(f"{name} has the role {role}, and is signed out everywhere.")


@users.command("sign-out")
def sign_out(name: Name) -> None:
    """End all of a user's sessions, as when a phone is lost."""
    from services.accounts import users as service

    service.sign_out_everywhere(open_home().engine, name)
    print(f"{name} is signed out everywhere.")


@users.command("remove")
def remove_user(name: Name) -> None:
    """Remove a user. The log keeps the name."""
    from services.accounts import users as service

    service.remove_user(open_home().engine, name)
    print(f"Removed {name}.")


@tokens.command("add")
def add_token(
    name: Name,
    role: WithRole = Role.OPERATOR,
    days: Annotated[float | None, typer.Option(help="How long it lasts. By default, until it is removed.")] = None,
) -> None:
    """Make a token, and print it once."""
    from services.accounts import tokens as service

    print(service.add_token(open_home().engine, name, role, datetime.now(UTC), days))
    remark(f"That is the token of the {role} {name}. It can't be shown again.")


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens in force, by name."""
    from cdmwatch.cli.tables import print_table
    from services.accounts import tokens as service

    found = service.list_tokens(open_home().engine, datetime.now(UTC))
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (t.name, t.role, time_text(t.created_at), time_text(t.expires_at) if t.expires_at else "never")
            for t in found
        ]
        print_table(("Name", "Role", "Added", "Expires"), rows)
    else:
        print("There is no token.")


@tokens.command("remove")
def remove_token(name: Name) -> None:
    """Revoke a token at once."""
    from services.accounts import tokens as service

    service.remove_token(open_home().engine, name)
    print(f"Revoked the token {name}.")


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
