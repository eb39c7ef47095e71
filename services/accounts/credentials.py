"""Random secrets that are handed out once and stored as hashes, and the names that they stand for."""

import hashlib
import secrets
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, Engine

from cdmcore.errors import InputError
from db import accounts
from db.accounts import Credential
from services.accounts.roles import Role

LONGEST_NAME = 64
SECRET_BYTES = 32


class Kind(StrEnum):
    TOKEN = "token"
    SESSION = "session"
    BROWSER = "browser"  # shows that a browser has signed in before, and opens nothing
    FIRST_USER = "first user"
    DEMO = "demo"  # a session that a link can carry


@dataclass(frozen=True)
class Caller:
    """Who is signed in. The name is what the log records."""

    name: str
    role: Role

    @property
    def is_operator(self) -> bool:
        return self.role == Role.OPERATOR


def issue(connection: Connection, kind: Kind, caller: Caller, now: datetime, lasts: timedelta | None) -> str:
    """Store a new credential and give its secret, which can't be read again."""
    secret = "cdmw_" + secrets.token_urlsafe(SECRET_BYTES)  # the prefix lets a scanner find one that has leaked
    expires_at = now + lasts if lasts else None
    accounts.delete_expired(connection, now)
    accounts.insert_credential(
        connection, Credential(_hash(secret), kind, login_of(caller.name), caller.name, caller.role, now, expires_at)
    )
    return secret


def holder_of(connection: Connection, secret: str, kinds: Collection[Kind], now: datetime) -> Caller | None:
    found = accounts.find_credential(connection, _hash(secret), now)
    return Caller(found.name, Role(found.role)) if found and found.kind in kinds else None


def identify(engine: Engine, secret: str, kinds: Collection[Kind], now: datetime) -> Caller | None:
    """Give whom a secret stands for, if it is in force and of one of these kinds."""
    with engine.connect() as connection:
        return holder_of(connection, secret, kinds, now)


def revoke(engine: Engine, secret: str) -> None:
    with engine.begin() as connection:
        accounts.delete_credential(connection, _hash(secret))


def login_of(name: str) -> str:
    """Give the form in which names are compared, as a phone's keyboard adds capitals and spaces."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def is_name(text: str) -> bool:
    return 0 < len(text.strip()) <= LONGEST_NAME and text.strip().isprintable()


def checked_name(text: str) -> str:
    if not is_name(text):
        raise InputError(f"a name has 1 to {LONGEST_NAME} printable characters")
    return text.strip()


def _hash(secret: str) -> str:
    """A secret of 256 random bits can't be guessed, so it needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
