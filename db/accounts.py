"""Users, and the credentials that stand for a user or a program: sessions, tokens and links."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import starmap

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, or_, select

from db.dialect import put
from db.rows import read_rows, select_rows
from db.tables.accounts import credentials, users

ACCOUNTS_LOCK = "accounts"


@dataclass(frozen=True)
class User:
    login: str
    name: str
    role: str
    password_hash: str
    created_at: datetime


@dataclass(frozen=True)
class Credential:
    secret_hash: str
    kind: str
    login: str
    name: str
    role: str
    created_at: datetime
    expires_at: datetime | None


_IN_FORCE = select_rows(credentials, Credential).where(
    or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > bindparam("now"))
)
_BY_HASH = _IN_FORCE.where(credentials.c.secret_hash == bindparam("secret_hash"))  # built once, as every request asks


def all_users(connection: Connection) -> list[User]:
    return read_rows(connection, select_rows(users, User).order_by(users.c.login), User)


def find_user(connection: Connection, login: str) -> User | None:
    return next(iter(read_rows(connection, select_rows(users, User).where(users.c.login == login), User)), None)


def has_users(connection: Connection) -> bool:
    return connection.scalar(select(users.c.login).limit(1)) is not None


def put_user(connection: Connection, user: User) -> None:
    put(connection, users, **asdict(user))


def delete_user(connection: Connection, login: str) -> None:
    connection.execute(delete(users).where(users.c.login == login))


def insert_credential(connection: Connection, credential: Credential) -> None:
    connection.execute(insert(credentials).values(asdict(credential)))


def find_credential(connection: Connection, secret_hash: str, now: datetime) -> Credential | None:
    return next(starmap(Credential, connection.execute(_BY_HASH, {"secret_hash": secret_hash, "now": now}).all()), None)


def credentials_of_kind(connection: Connection, kind: str, now: datetime) -> list[Credential]:
    query = _IN_FORCE.where(credentials.c.kind == kind).order_by(credentials.c.login)
    return read_rows(connection, query.params(now=now), Credential)


def delete_credential(connection: Connection, secret_hash: str) -> None:
    _delete(connection, credentials.c.secret_hash == secret_hash)


def delete_credentials(connection: Connection, kinds: Collection[str], login: str) -> int:
    return _delete(connection, credentials.c.kind.in_(kinds) & (credentials.c.login == login))


def delete_expired(connection: Connection, now: datetime) -> None:
    _delete(connection, credentials.c.expires_at <= now)


def _delete(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.execute(delete(credentials).where(which)).rowcount
