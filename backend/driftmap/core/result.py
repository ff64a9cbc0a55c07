"""What every kind of result offers: quantities, tables, figures and a summary.

The REST routes, the command and the dashboard's default page are built from these alone.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar

import xarray as xr
from pydantic import BaseModel, PlainValidator, TypeAdapter, WithJsonSchema, create_model
from pydantic import Field as Option

from driftmap.core.analysis import Analysis, Progress
from driftmap.core.effort import declare_heavy
from driftmap.core.errors import InputError
from driftmap.core.labels import is_synthetic, short_times
from driftmap.core.memo import Memo
from driftmap.core.paragraph import methods_paragraph
from driftmap.core.parameters import Parameters, choose
from driftmap.core.plotting import to_plotly
from driftmap.core.quantity import Average, Quantity
from driftmap.core.refusals import WORD

if TYPE_CHECKING:
    import plotly.graph_objects as go

Value = TypeVar("Value")
Asked = TypeVar("Asked", bound="Query")
Format = Literal["json", "binary", "csv", "nc"]
Word = Annotated[str, Option(pattern=WORD)]

KEPT_BYTES = 2**27
BYTES_PER_ENTRY = 2**14
ENTRIES_PER_RESULT = 32

_kept = Memo(KEPT_BYTES, lambda view: getattr(view, "nbytes", 0) + BYTES_PER_ENTRY)
_word = TypeAdapter(Word)


class JobId(str):
    """In a request, the job that stands for another result. The server opens it before the view runs."""


def _peer(value: Any) -> Any:
    return value if isinstance(value, Result) else JobId(_word.validate_python(value))


Peer = Annotated[Any, PlainValidator(_peer), WithJsonSchema(_word.json_schema())]
"""Another result of the same kind: the object in Python, and its job's id over REST."""


class Query(Parameters):
    """The options of a table or a figure: keywords in Python, and query parameters over REST."""

    def part(self, *models: type[BaseModel]) -> dict[str, Any]:
        """This query's values for the fields of some of its bases."""
        return {name: getattr(self, name) for model in models for name in model.model_fields}


class OfQuantities(Query):
    """A query that also takes the result's ``quantity_options``."""


@dataclass(frozen=True)
class ResultView:
    """A table or a figure. The first paragraph of ``compute``'s docstring describes it to users."""

    compute: Callable[[Any, Any], Any]
    """Takes the result and a query. A table gives xarray, or a dict if it has no ``formats``."""
    query: type[Query] = Query
    slow: bool = False
    """Whether it always takes long. Its answers are then cached, and on a server a worker computes them.

    Any other view goes to a worker too, once it starts a long pass over the data: see ``core.effort``.
    """
    available: Callable[[Any], bool] = lambda result: True
    formats: tuple[Format, ...] = ("json", "binary", "csv", "nc")
    streamed: bool = False
    """Whether it is lazy and of any size. Its routes then end in the format, as in ``export.nc``."""
    for_csv: Callable[[Any], Any] = lambda table: table
    """A table as its CSV file holds it."""
    download: str | None = None
    """Its file's name, if not the usual one: a format string over ``job`` and the table's attributes."""
    canvas: bool = False
    """Whether a figure is a map, which the dashboard draws on its canvas instead."""
    needs_point: bool = True
    """False if it takes ``lat`` and ``lon``, but has something to show without them."""
    cached: bool = False
    """Whether its answers are cached although it is quick."""

    @classmethod
    def of(cls, function: Callable[..., Any], query: type[Query] = Query, **options: Any) -> "ResultView":
        """The view of a plain function, which takes the result and then the query's fields by name."""

        def compute(result: Result, asked: Query) -> Any:
            return function(result, **asked.part(query))

        compute.__doc__ = function.__doc__
        return cls(compute, query, **options)

    @property
    def description(self) -> str:
        return " ".join((self.compute.__doc__ or "").split("\n\n")[0].split()).replace("``", "`")


@dataclass(frozen=True)
class Listing:
    """A small table for a terminal."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str | None = None


@dataclass(frozen=True)
class Remark:
    """A line that stands out in a terminal, in one of Rich's styles."""

    text: str
    style: str


ReportLine = str | Remark | Listing


class Result:
    """The base of every kind of result. ``table`` is what a job stores, and ``inputs`` what it read."""

    methods: ClassVar[tuple[type[Analysis], ...]]
    """The methods that give this kind of result, with the default first."""
    tables: ClassVar[Mapping[str, ResultView]] = {}
    figures: ClassVar[Mapping[str, ResultView]] = {}
    quantity_options: ClassVar[type[Query]] = Query
    """What some of its quantities take, such as a threshold."""
    prefix: ClassVar[str | None] = None
    """Where its routes are under ``/jobs/{id}``, if not at ``/`` and the kind's name."""
    description_route: ClassVar[str | None] = None
    """A path under ``/jobs/{id}`` that describes this kind of result, as ``/result`` does any."""
    spelling: ClassVar[Mapping[str, str]] = {}
    """The query parameters that its routes name otherwise than Python does."""
    command_options: ClassVar[type[Query]] = Query
    """What its command takes besides the reader's and the method's options, for ``report`` and ``save``."""
    needs_output: ClassVar[bool] = True
    """False if what its command prints is worth having without a file."""
    left_to_reader: ClassVar[tuple[str, ...]] = ()
    """The parameters that its command gives to the reader's options of the same name."""

    origin: Mapping[str, str] = {}
    """On a server: the job's ``name``, its ``dataset`` and ``dataset_id``, and the record of its input."""
    table: xr.Dataset
    inputs: tuple[xr.DataArray, ...] = ()

    def __init__(self, table: xr.Dataset, *inputs: xr.DataArray) -> None:
        self.table, self.inputs = table, inputs

    @classmethod
    def kind(cls) -> str:
        return cls.methods[0].kind

    @classmethod
    def path(cls) -> str:
        return f"/{cls.kind()}" if cls.prefix is None else cls.prefix

    @classmethod
    def query_of(cls, query: type[Asked]) -> type[Asked]:
        """A view's query as this kind of result takes it."""
        extended = issubclass(query, OfQuantities) and cls.quantity_options.model_fields
        return _joined(query, cls.quantity_options) if extended else query

    @classmethod
    def check_command(cls, inputs: Sequence[xr.DataArray], options: Any) -> None:
        """Refuse ``command_options`` that cannot work, before the analysis runs."""

    @property
    def name(self) -> str:
        """What a legend calls this result."""
        return self.origin.get("name") or self.table.attrs["method"]

    @property
    def method_type(self) -> type[Analysis]:
        return next(method for method in self.methods if method.name() == self.table.attrs["method"])

    @property
    def title(self) -> str:
        """What this result is, for the head of a file or a report."""
        return (
            f"{self.method_type.title} of {self.table.attrs.get('variable_long_name') or self.inputs[0].name}"
        )

    @property
    def heading(self) -> str:
        """The first line that its command prints."""
        step = self.table.attrs.get("step")
        return f"{self.title}{' (synthetic)' if self.synthetic else ''}{f', step {step}' if step else ''}"

    @property
    def synthetic(self) -> bool:
        return is_synthetic(self.table) or any(map(is_synthetic, self.inputs))

    @property
    def quantities(self) -> Mapping[str, Quantity]:
        """What can be mapped, by name. The first is the default."""
        return {}

    def quantity(self, query: Query) -> Quantity:
        """The quantity that a query names."""
        name = getattr(query, "quantity", None) or next(iter(self.quantities), None)
        return choose(self.quantities, name, self.spelling.get("quantity", "quantity"), "quantity")

    def computable(self, query: Query) -> list[Quantity]:
        """The quantities that a point, a box or an export holds."""
        return list(self.quantities.values())

    def field(self, quantity: Quantity, query: Query) -> xr.DataArray:
        """A quantity's whole array, with the query's options. Lazy if it is large."""
        options = {name: getattr(query, name) for name in quantity.options}
        return self.cached((quantity.name, *options.values()), lambda: quantity.compute(**options))

    def reduce(self, quantity: Quantity, query: Query, mean: Average) -> xr.DataArray:
        """Any ``mean`` of a quantity, over time or over cells, taken in the way that suits the quantity."""
        return quantity.average(mean) if quantity.average else mean(self.field(quantity, query))

    def summary(self) -> dict[str, str]:
        """The main findings and settings in words, by their labels."""
        return {}

    def methods_paragraph(self) -> str:
        """For a paper: the data, what was assumed, the method, its parameters, the version and references."""
        attrs = {**self.table.attrs, **self.origin}
        return methods_paragraph(self.method_type, attrs, self.described_inputs(), self.procedure())

    def described_inputs(self) -> tuple[xr.DataArray, ...]:
        """The data that the methods paragraph describes."""
        return self.inputs

    def procedure(self) -> list[str | None]:
        """What was done to the data, in sentences for the methods paragraph."""
        return [self.method_type.procedure, self.table.attrs.get("check")]

    def details(self) -> dict[str, Any]:
        """Facts for programs, which join this result's description over REST."""
        return {}

    def view(self, table: str, /, **options: Any) -> Any:
        """One of ``tables``, as its route gives it."""
        chosen = choose(self.tables, table, "table", "table")
        return self.answer(chosen, self.query_of(chosen.query).parse(**options))

    def view_for(self, table: str, query: Query, /, **more: Any) -> Any:
        """A table, with those of a figure's options that it takes."""
        taken = self.query_of(choose(self.tables, table, "table", "table").query).model_fields
        return self.view(table, **{name: value for name, value in query if name in taken} | more)

    def figure(self, name: str | None = None, /, **options: Any) -> dict[str, Any]:
        """One of ``figures`` as Plotly's JSON, which the dashboard draws. The default is the first."""
        shown = (name for name, view in self.figures.items() if view.available(self))
        chosen = choose(self.figures, name or next(shown, None), "figure", "figure")
        return self.draw(chosen, self.query_of(chosen.query).parse(**options))

    def plot(self, name: str | None = None, /, **options: Any) -> "go.Figure":
        """One of the result's charts as a Plotly figure, the same that the dashboard shows.

        Args:
            name: The chart, such as "map" or "series". The first of ``figures`` if omitted.
            **options: What it shows, such as ``quantity``, ``time``, ``season``, ``lat`` and ``lon``.
        """
        return to_plotly(self.figure(name, **options))

    def _ipython_display_(self) -> None:
        from IPython.display import display

        rows = "".join(
            f"<tr><th>{escape(key)}</th><td>{escape(text)}</td></tr>" for key, text in self.summary().items()
        )
        table = (
            f"<b>{escape(self.heading)}</b><table>{short_times(rows, self.table.attrs.get('step'))}</table>"
        )
        words = {"text/plain": self.heading, "text/html": table}
        display(words, raw=True)
        if any(view.available(self) for view in self.figures.values()):
            display(self.plot())

    def draw(self, view: ResultView, query: Query) -> dict[str, Any]:
        """A figure, with dates as short as the step allows, and marked if any result in it is synthetic."""
        given = [each for _, value in query for each in (value if isinstance(value, tuple) else [value])]
        figure = self.answer(view, query)
        title, meta, step = figure["layout"]["title"], figure["layout"]["meta"], self.table.attrs.get("step")
        title["text"], meta["note"] = short_times(title["text"], step), short_times(meta["note"], step)
        meta["synthetic"] |= any(each.synthetic for each in (self, *given) if isinstance(each, Result))
        return figure

    def answer(self, view: ResultView, query: Query) -> Any:
        """A table or figure, for a query that is already validated."""
        for name, value in query:
            if any(isinstance(each, JobId) for each in (value if isinstance(value, tuple) else [value])):
                raise InputError(f"In Python, {name} takes the other result itself, not a job's id.", name)
        if view.slow:
            declare_heavy()
        elif not view.cached:
            return view.compute(self, query)
        return self.kept(
            (view.compute, *query.part(self.query_of(view.query)).values()), lambda: view.compute(self, query)
        )

    def for_csv(self, view: ResultView, table: Any) -> Any:
        """A table as its CSV file holds it. A lead counts steps, so its heading must say how long one is."""
        table = view.for_csv(table)
        if "lead" not in table.coords:
            return table
        return table.assign_coords(
            lead=table["lead"].assign_attrs(units=f"steps of {self.table.attrs['step']}")
        )

    def report(self, options: Any) -> Iterator[ReportLine]:
        """What its command prints."""
        yield from (f"{label}: {text}" for label, text in self.summary().items())

    def save(self, path: Path, attrs: dict[str, Any], options: Any, progress: Progress) -> None:
        """Write its command's output, with ``attrs`` that record the input."""
        raise NotImplementedError

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What ``make`` gives, made once. For what is small or lazy; it lives as long as this result."""
        return self._cache(key, make)

    def kept(self, key: Sequence[Any], make: Callable[[], Value]) -> Value:
        """Like ``cached``, for large arrays, which must not be changed. All results share ``KEPT_BYTES``."""
        return _kept(_without_results((self, *key)), make)

    @cached_property
    def _cache(self) -> Memo:
        return Memo(ENTRIES_PER_RESULT)

    @cached_property
    def _identity(self) -> object:
        return object()


@cache
def _joined(query: type[Asked], options: type[Query]) -> type[Asked]:
    return create_model(query.__name__, __base__=(options, query))  # type: ignore[arg-type]


def _without_results(key: Any) -> Hashable:
    """A key that does not keep the results in it alive."""
    if isinstance(key, tuple | list):
        return tuple(map(_without_results, key))
    return key._identity if isinstance(key, Result) else key
