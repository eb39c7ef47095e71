"""Signs a user in."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Engine

from db import accounts
from db.accounts import ACCOUNTS_LOCK
from db.dialect import writing
from services.accounts.credentials import Caller, Kind, is_name, issue, login_of
from services.accounts.passwords import is_password
from services.accounts.roles import Role

BROWSER_KNOWN_FOR = timedelta(days=365)
DEMO_LASTS = timedelta(days=1)


class SignedIn(NamedTuple):
    session_secret: str
    browser_secret: str


def sign_in(engine: Engine, name: str, password: str, now: datetime, lasts: timedelta) -> SignedIn | None:
    with engine.connect() as connection:
        user = accounts.find_user(connection, login_of(name)) if is_name(name) else None
    if not is_password(password, user.password_hash if user else None) or not user:
        return None
    caller = Caller(user.name, Role(user.role))
    with writing(engine, ACCOUNTS_LOCK) as connection:
        if accounts.find_user(connection, user.login) != user:  # changed while the password was being checked
            return None
        return SignedIn(
            issue(connection, Kind.SESSION, caller, now, lasts),
            issue(connection, Kind.BROWSER, caller, now, BROWSER_KNOWN_FOR),
        )


def demo_key(engine: Engine, now: datetime) -> str:
    """Give the secret of a link that opens a demo's console with no password."""
    with engine.begin() as connection:
        return issue(connection, Kind.DEMO, Caller("demo", Role.OPERATOR), now, DEMO_LASTS)
