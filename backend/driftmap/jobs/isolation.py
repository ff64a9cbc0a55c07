"""Running a function in a process of its own, so that a crash in a C library ends only that."""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import signal
from collections.abc import Callable
from functools import partial
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from threading import Lock, Thread
from time import monotonic
from types import SimpleNamespace
from typing import Any, TypeVar

from driftmap.core.analysis import Progress
from driftmap.core.errors import DriftmapError
from driftmap.jobs.failures import explain

Outcome = TypeVar("Outcome")

TICK_SECONDS = 0.25
LONGEST_SILENCE_SECONDS = 3600

# Children fork from a process that has the libraries loaded and runs no threads: quick and safe.
_context = multiprocessing.get_context("forkserver")


def preload(modules: list[str]) -> None:
    _context.set_forkserver_preload(modules)
    multiprocessing.forkserver.ensure_running()


def run_isolated(function: Callable[[Progress], Outcome], on_tick: Progress) -> Outcome:
    """``on_tick`` gets the function's latest progress a few times a second, and may raise to stop it."""
    receiver, sender = _context.Pipe(duplex=False)
    process = _context.Process(target=_child, args=(function, sender))
    with receiver:
        with sender:
            process.start()
        try:
            return _listen(receiver, on_tick)
        except EOFError:
            process.join()
            code = process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise DriftmapError(
                f"The reader crashed ({cause}). The file is probably damaged, or too large for the "
                "server's memory. Download or export it again."
            ) from None
        finally:
            process.kill()
            process.join()


def _listen(receiver: Connection, on_tick: Progress) -> Any:
    fraction, heard, ticked = 0.0, monotonic(), monotonic()
    while monotonic() - heard < LONGEST_SILENCE_SECONDS:
        if receiver.poll(TICK_SECONDS):
            kind, value = receiver.recv()
            if kind == "outcome":
                return value
            if kind == "error":
                raise DriftmapError(*value)
            if kind == "log":
                logging.getLogger(value.name).handle(value)
            else:
                fraction, heard = value, monotonic()
        if monotonic() - ticked >= TICK_SECONDS:
            on_tick(fraction)
            ticked = monotonic()
    raise DriftmapError("The reader made no progress for an hour. The file may be damaged: export it again.")


def _child(function: Callable[[Progress], Any], sender: Connection) -> None:
    # A stop that is meant for the worker must not look like a crash. The child ends when the worker does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    sending = Lock()

    def send(kind: str, value: Any) -> None:
        with sending:
            sender.send((kind, value))

    logging.root.handlers = [QueueHandler(SimpleNamespace(put_nowait=partial(send, "log")))]
    logging.captureWarnings(True)
    try:
        send("outcome", function(partial(send, "progress")))
    except Exception as error:
        explained = explain(error)
        send("error", (str(explained), explained.field))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
