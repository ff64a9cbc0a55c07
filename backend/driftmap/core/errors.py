"""Errors meant for the user. Each message names the cause and the cure."""

from collections.abc import Iterable

from pydantic import ValidationError
from pydantic_core import ErrorDetails


class DriftmapError(Exception):
    """A failure that the user can act on. ``field`` is the option or parameter at fault, if one is."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InputError(DriftmapError, ValueError):
    """The data or the parameters cannot be used as given."""

    @classmethod
    def from_validation(cls, error: ValidationError) -> "InputError":
        problems = [(".".join(map(str, item["loc"])), _in_words(item)) for item in error.errors()]
        message = "; ".join(f"{field}: {text}" if field else text for field, text in problems)
        return cls(message, field=problems[0][0] or None)


def _in_words(problem: ErrorDetails) -> str:
    if problem["type"] == "extra_forbidden":
        return "No such option here; it may belong to another method. Leave it out, or check its spelling"
    return problem["msg"].removeprefix("Value error, ")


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
