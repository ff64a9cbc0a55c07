"""Argon2 password hashes."""

from functools import cache
from threading import BoundedSemaphore

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_HASHER = PasswordHasher()
# Each hash takes 64 MiB, so a burst of sign-ins must queue rather than run at once.
_TURNS = BoundedSemaphore(2)


def hash_password(password: str) -> str:
    with _TURNS:
        return _HASHER.hash(password)


@cache
def _decoy_hash() -> str:
    return hash_password("no account has this hash")


def password_matches(password_hash: str | None, password: str) -> bool:
    """Takes as long without a hash as with one, so timing does not tell which names exist."""
    checked = password_hash or _decoy_hash()
    try:
        with _TURNS:
            return _HASHER.verify(checked, password) and bool(password_hash)
    except VerificationError:
        return False
