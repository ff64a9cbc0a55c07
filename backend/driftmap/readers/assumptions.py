"""What a reader assumed, in plain words, with the option that changes it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, TypeAdapter

if TYPE_CHECKING:
    import xarray as xr


class Assumption(BaseModel):
    """``option`` is the field of ``OpenOptions`` that changes it, and ``value`` what was taken for it."""

    model_config = ConfigDict(frozen=True)

    text: str
    option: str | None = None
    value: str | None = None


_LIST = TypeAdapter(list[Assumption])


def assumptions_of(dataset: "xr.Dataset") -> list[Assumption]:
    """What was assumed when a dataset was opened."""
    return _LIST.validate_json(dataset.attrs.get("assumptions", "[]"))


def with_assumptions(dataset: "xr.Dataset", assumptions: Iterable[Assumption]) -> "xr.Dataset":
    """The dataset with these assumptions added, each once. They are kept as JSON, which NetCDF can hold."""
    merged = list(dict.fromkeys([*assumptions_of(dataset), *assumptions]))
    return dataset.assign_attrs(assumptions=_LIST.dump_json(merged).decode())


class Notes(list[Assumption]):
    """The assumptions made so far while files are opened."""

    def add(self, text: str, option: str | None = None, value: object = None) -> None:
        self.append(Assumption(text=text, option=option, value=None if value is None else str(value)))
