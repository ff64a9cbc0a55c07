"""Heavy work makes itself known here, so that a server can hand it to a worker, which follows its progress.

Outside ``only_light`` and ``followed``, as in the library, none of this has any effect.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Report = Callable[[int, int], None]
"""Takes how many shards of a pass over the data are done, and how many it has. It may raise to stop it."""

MOST_LIGHT_SHARDS = 4

_only_light = ContextVar("only_light", default=False)
_report: ContextVar[Report | None] = ContextVar("report", default=None)


class HeavyWork(BaseException):
    """It is no error, so nothing that handles errors catches it."""


def declare_heavy() -> None:
    """Call it before work that reads the whole record, or takes more than a moment in another way."""
    if _only_light.get():
        raise HeavyWork


def as_pass(shards: Iterable[Item]) -> tuple[Iterable[Item], Callable[[int], None]]:
    """The shards of one pass, which is heavy if they are many, and a function to tell how many are done."""
    report = _report.get()
    if not report and not _only_light.get():
        return shards, lambda done: None
    listed = list(shards)
    if len(listed) > MOST_LIGHT_SHARDS:
        declare_heavy()
    return listed, lambda done: report(done, len(listed)) if report else None


@contextmanager
def only_light() -> Iterator[None]:
    """In this block, heavy work raises ``HeavyWork`` before it begins."""
    with _set(_only_light, True):
        yield


@contextmanager
def followed(report: Report) -> Iterator[None]:
    with _set(_report, report):
        yield


@contextmanager
def _set(variable: ContextVar[Item], value: Item) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
