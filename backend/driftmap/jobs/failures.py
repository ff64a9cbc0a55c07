"""What a failure in a worker means to the user, and waiting out the failures that are not theirs."""

import errno
import logging
from collections.abc import Callable
from time import sleep
from typing import TypeVar

from sqlalchemy.exc import InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from driftmap.core.errors import DriftmapError

Outcome = TypeVar("Outcome")

DATABASE_DOWN = (OperationalError, InterfaceError, InternalError, PoolTimeoutError)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
RETRY_SECONDS = 1

log = logging.getLogger(__name__)


def explain(error: Exception) -> DriftmapError:
    if isinstance(error, DriftmapError):
        return error
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return DriftmapError(
            f"The server's disk is full ({error.strerror}). "
            "Delete datasets or jobs, or free space in another way, then try again."
        )
    if isinstance(error, MemoryError):
        return DriftmapError("The worker ran out of memory. Choose a smaller region or a shorter period.")
    log.error("Unexpected error", exc_info=error)
    return DriftmapError(
        f"Driftmap met an unexpected error ({type(error).__name__}: {error}). "
        "Try again; if it returns, report it with the server's log."
    )


def with_retries(transaction: Callable[[], Outcome]) -> Outcome:
    """Repeat a transaction until the database takes it, so that finished work outlasts a restart."""
    while True:
        try:
            return transaction()
        except DATABASE_DOWN as error:
            log.warning("Waiting for the database: %s", first_line(error))
            sleep(RETRY_SECONDS)


def first_line(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
