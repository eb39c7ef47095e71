"""Bearer tokens, for programs."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Engine

from cdmcore.errors import InputError
from db import accounts
from db.accounts import ACCOUNTS_LOCK
from db.dialect import writing
from services.accounts.credentials import Caller, Kind, checked_name, issue, login_of
from services.accounts.roles import Role

LONGEST_TOKEN_DAYS = 3660


@dataclass(frozen=True)
class ListedToken:
    name: str
    role: str
    created_at: datetime
    expires_at: datetime | None


def add_token(engine: Engine, name: str, role: Role, now: datetime, days: float | None = None) -> str:
    """Give a new token. Without `days` it lasts until it is removed."""
    caller = Caller(checked_name(name), role)
    if days is not None and not 0 < days <= LONGEST_TOKEN_DAYS:
        raise InputError(f"a token lasts more than 0 and at most {LONGEST_TOKEN_DAYS:,} days, not {days:g}")
    with writing(engine, ACCOUNTS_LOCK) as connection:
        if any(token.login == login_of(name) for token in accounts.credentials_of_kind(connection, Kind.TOKEN, now)):
            raise InputError(f"there is already a token {caller.name}; choose another name, or remove that one")
        return issue(connection, Kind.TOKEN, caller, now, timedelta(days=days) if days else None)


def list_tokens(engine: Engine, now: datetime) -> list[ListedToken]:
    with engine.connect() as connection:
        tokens = accounts.credentials_of_kind(connection, Kind.TOKEN, now)
    return [ListedToken(token.name, token.role, token.created_at, token.expires_at) for token in tokens]


def remove_token(engine: Engine, name: str) -> None:
    with engine.begin() as connection:
        if not accounts.delete_credentials(connection, [Kind.TOKEN], login_of(checked_name(name))):
            raise InputError(f"there is no token {name}; cdmwatch tokens list names them")
