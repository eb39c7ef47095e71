"""Adds, changes and removes the people who sign in."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, Engine

from cdmcore.errors import InputError
from db import accounts
from db.accounts import ACCOUNTS_LOCK, User
from db.dialect import writing
from services.accounts.credentials import Caller, Kind, checked_name, holder_of, issue, login_of
from services.accounts.passwords import hash_password
from services.accounts.roles import Role

FIRST_USER_LINK_LASTS = timedelta(hours=24)
NOBODY = Caller("", Role.VIEWER)


@dataclass(frozen=True)
class ListedUser:
    name: str
    role: str
    created_at: datetime
    sessions: int


def add_user(engine: Engine, name: str, role: Role, password: str, now: datetime) -> None:
    user = _new_user(name, role, password, now)
    with writing(engine, ACCOUNTS_LOCK) as connection:
        _add(connection, user)


def first_user_key(engine: Engine, now: datetime) -> str | None:
    """While there is no user, give a new secret that lets its holder make the first."""
    with writing(engine, ACCOUNTS_LOCK) as connection:
        if accounts.has_users(connection):
            return None
        return issue(connection, Kind.FIRST_USER, NOBODY, now, FIRST_USER_LINK_LASTS)


def add_first_user(engine: Engine, key: str, name: str, password: str, now: datetime) -> None:
    user = _new_user(name, Role.OPERATOR, password, now)
    with writing(engine, ACCOUNTS_LOCK) as connection:
        if not holder_of(connection, key, [Kind.FIRST_USER], now):
            raise InputError("this link has been used, or has expired")
        _add(connection, user)


def has_users(engine: Engine) -> bool:
    with engine.connect() as connection:
        return accounts.has_users(connection)


def list_users(engine: Engine, now: datetime) -> list[ListedUser]:
    with engine.connect() as connection:
        sessions = Counter(session.login for session in accounts.credentials_of_kind(connection, Kind.SESSION, now))
        users = accounts.all_users(connection)
    return [ListedUser(user.name, user.role, user.created_at, sessions[user.login]) for user in users]


def set_password(engine: Engine, name: str, password: str) -> None:
    password_hash = hash_password(password)
    with writing(engine, ACCOUNTS_LOCK) as connection:
        accounts.put_user(connection, replace(_signed_out(connection, name), password_hash=password_hash))


def set_role(engine: Engine, name: str, role: Role) -> None:
    with writing(engine, ACCOUNTS_LOCK) as connection:
        accounts.put_user(connection, replace(_signed_out(connection, name), role=role))


def sign_out_everywhere(engine: Engine, name: str) -> None:
    with writing(engine, ACCOUNTS_LOCK) as connection:
        _signed_out(connection, name)


def remove_user(engine: Engine, name: str) -> None:
    with writing(engine, ACCOUNTS_LOCK) as connection:
        accounts.delete_user(connection, _signed_out(connection, name).login)


def _new_user(name: str, role: Role, password: str, now: datetime) -> User:
    return User(login_of(name), checked_name(name), role, hash_password(password), now)


def _add(connection: Connection, user: User) -> None:
    if existing := accounts.find_user(connection, user.login):
        raise InputError(f"there is already a user {existing.name}; cdmwatch users password sets a new password")
    accounts.put_user(connection, user)
    accounts.delete_credentials(connection, [Kind.FIRST_USER], NOBODY.name)


def _signed_out(connection: Connection, name: str) -> User:
    """End all of a user's sessions, and give the user."""
    if not (user := accounts.find_user(connection, login_of(checked_name(name)))):
        raise InputError(f"there is no user {name}; cdmwatch users list names them")
    accounts.delete_credentials(connection, [Kind.SESSION, Kind.BROWSER], user.login)
    return user
