"""Ctrl-C in a user's own program or notebook."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Raise again a ``KeyboardInterrupt`` that was swallowed inside, as netCDF4 and finalizers do."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    interrupts: list[KeyboardInterrupt] = []

    def interrupt(*_: object) -> None:
        interrupts.append(KeyboardInterrupt())
        raise interrupts[-1]

    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupts:
            raise interrupts[-1] from None
