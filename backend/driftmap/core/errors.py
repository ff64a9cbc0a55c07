"""Errors meant for the user. Each message names the cause and the cure."""

from collections.abc import Iterable


class DriftmapError(Exception):
    """A failure that the user can act on. ``field`` is the option or parameter at fault, if one is."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InputError(DriftmapError, ValueError):
    """The data or the parameters cannot be used as given."""


class LimitError(InputError):
    """The input is past a stated limit."""


class NotFoundError(DriftmapError):
    """Nothing has that identifier."""


class ConflictError(DriftmapError):
    """The request does not fit the present state of what it names."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, each once, and no more than can be read."""
    unique = list(dict.fromkeys(map(str, names)))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def no_such_variable(name: str, known: Iterable[object], field: str) -> InputError:
    return InputError(f"The data has no variable {name!r}. Choose one of: {listed(known, 60)}.", field)
