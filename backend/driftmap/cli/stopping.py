"""How a command ends on Ctrl-C, on a scheduler's SIGTERM, and when its terminal closes."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import RLock, Thread
from types import FrameType

SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def handling_stops(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Handle the signals that ask for a stop, unless they are ignored, as under ``nohup``."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {
        stop: signal.signal(stop, handler) for stop in stops if signal.getsignal(stop) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for stop, earlier in before.items():
            signal.signal(stop, earlier)


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """On a stop, remove the unfinished files and end the process.

    ``KeyboardInterrupt`` would not do: libraries swallow it in their callbacks, and it waits for a running
    kernel. Python's handlers wait too, so a thread also watches for the signal.
    """
    from driftmap.core.files import remove_unfinished

    first = RLock()

    def stop(number: int, _frame: object) -> None:
        first.acquire()  # whichever thread comes second waits here for the end
        try:
            remove_unfinished()
            with suppress(OSError):  # the terminal may be gone
                os.write(2, f"{SHOW_CURSOR if sys.stderr.isatty() else ''}\nStopped.\n".encode())
        finally:
            os._exit(128 + number)

    def watch() -> None:
        with os.fdopen(heard, "rb", buffering=0) as signals:
            while received := signals.read(1):
                if signal.getsignal(received[0]) is stop:
                    stop(received[0], None)

    heard, told = os.pipe()
    os.set_blocking(told, False)
    Thread(target=watch, daemon=True).start()
    earlier = signal.set_wakeup_fd(told)
    try:
        with handling_stops(stop):
            yield
    finally:
        signal.set_wakeup_fd(earlier)
        os.close(told)
