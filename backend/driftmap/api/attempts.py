"""The limit on wrong passwords."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from time import time

from fastapi import HTTPException, Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from driftmap.core import limits
from driftmap.store.accounts import login_of

PER_NAME = RateLimitItemPerMinute(limits.MAX_ATTEMPTS_PER_NAME, limits.ATTEMPT_MINUTES, namespace="name")
PER_ADDRESS = RateLimitItemPerMinute(
    limits.MAX_ATTEMPTS_PER_ADDRESS, limits.ATTEMPT_MINUTES, namespace="address"
)

_limiter = FixedWindowRateLimiter(MemoryStorage())


@contextmanager
def password_attempt(request: Request, name: str) -> Iterator[None]:
    """Count an attempt before it is checked, so that parallel ones count too. Success clears the name."""
    address = request.client.host if request.client else ""
    for limit, key in ((PER_ADDRESS, address), (PER_NAME, login_of(name))):
        if not _limiter.hit(limit, key):
            seconds = max(1, ceil(_limiter.get_window_stats(limit, key).reset_time - time()))
            raise HTTPException(
                429,
                f"Too many attempts to sign in. Try again in {ceil(seconds / 60)} min.",
                headers={"Retry-After": str(seconds)},
            )
    yield
    clear_lockout(name)


def clear_lockout(name: str) -> None:
    _limiter.clear(PER_NAME, login_of(name))
