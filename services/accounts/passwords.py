"""Passwords, hashed with Argon2id at the library's defaults, which are RFC 9106's for modest memory."""

import functools
import secrets
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from cdmcore.errors import InputError

SHORTEST_PASSWORD = 8
LONGEST_PASSWORD = 1000

_hasher = PasswordHasher()


def hash_password(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters")
    return _hasher.hash(_as_bytes(password))


def is_password(password: str, password_hash: str | None) -> bool:
    """With no hash it takes just as long, so that the delay doesn't tell which names exist."""
    try:
        return _hasher.verify(password_hash or _hash_of_nothing(), _as_bytes(password))
    except VerifyMismatchError:
        return False


@functools.cache
def _hash_of_nothing() -> str:
    return _hasher.hash(secrets.token_bytes())


def _as_bytes(password: str) -> bytes:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
