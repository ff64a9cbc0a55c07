"""Finished series jobs as results: their tables, figures and reports."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import xarray as xr
from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import Progress
from driftmap.core.effort import declare_heavy
from driftmap.core.labels import label, short_name
from driftmap.core.parameters import Seed
from driftmap.core.result import Listing, Query, ReportLine, Result, ResultView
from driftmap.figures.words import latitude, longitude
from driftmap.series import storage, summary
from driftmap.series.answers import views as answers
from driftmap.series.answers.views import FORMATS
from driftmap.series.charts import comparison, mixture
from driftmap.series.charts.comparison import ModelQuery
from driftmap.series.comparison import curves_of
from driftmap.series.methods import SCORED_FITS
from driftmap.series.mixtures import MovingMixture
from driftmap.series.model import Model
from driftmap.series.record import RECORD, record_in, with_record
from driftmap.series.source import as_modelled
from driftmap.series.surrogates import as_columns, as_dataset
from driftmap.writers.files import is_csv, write_table

ANOMALY = "A linear trend and any harmonic cycles were removed first."
SCORING = (
    "The density and autocorrelation of {:,} simulated runs were compared with the series' own, in sample "
    "and, where it was long enough, on a held-out half."
)


class SurrogateQuery(ModelQuery):
    members: int = Field(10, ge=1, le=limits.MAX_SURROGATE_MEMBERS)
    steps: int = Field(1000, ge=1, le=limits.MAX_SURROGATE_VALUES)
    seed: Seed = 0
    start: float | None = None
    observed: bool = Field(True, description="False gives the underlying process")


class ThinningQuery(Query):
    max_points: int | None = Field(None, ge=2, description="Keep only this many, evenly spaced")


def _model_file(result: "SeriesResult", query: ModelQuery) -> xr.Dataset:
    """One fitted model, as the file that ``driftmap.series.load`` and ``driftmap simulate`` read."""
    model = result.model(query.model)
    return model.to_dataset().assign_attrs(method=model.method)


def _surrogates(result: "SeriesResult", query: SurrogateQuery) -> xr.Dataset:
    """Synthetic series drawn from a fitted model, by the job's integration scheme."""
    cure = "Lower members or steps, or download the model and run driftmap simulate."
    values = query.members * query.steps
    limits.require_at_most(values, limits.MAX_SURROGATE_VALUES, "Values in the download", cure, "members")
    declare_heavy()
    model, scheme = result.model(query.model), result.table.attrs["scheme"]
    return as_dataset(
        model.simulate(query.steps, query.members, query.seed, scheme, query.start, query.observed)
    )


def _moving_mixture(result: "MixtureResult", query: ThinningQuery) -> xr.Dataset:
    """Drift, diffusion and the mixture's components through time."""
    stride = -(-result.table.sizes["time"] // query.max_points) if query.max_points else 1
    return result.table.isel(time=slice(None, None, stride)).compute()


class OneSeriesResult(Result):
    """What the results of one series share. Their routes stand directly under the job."""

    prefix = ""
    needs_output = False
    left_to_reader = ("start", "end")  # so that a transform sees only that period

    @property
    def heading(self) -> str:
        attrs = self.table.attrs
        marks = [mark for mark in ("anomaly", "synthetic") if attrs.get(mark) == "true"]
        name = short_name(attrs["variable"], attrs["variable_long_name"])
        return ", ".join([name, *marks, f"{attrs['increments']:,} increments of {attrs['step']}."])

    def summary(self) -> dict[str, str]:
        attrs = self.table.attrs
        name = f"{'The anomaly of ' * (attrs['anomaly'] == 'true')}{attrs['variable_long_name']}"
        place = f" at {latitude(attrs['lat'])} {longitude(attrs['lon'])}" if "lat" in attrs else ""
        months = f", {attrs['months']}" if "months" in attrs else ""
        return {"Series": name + place + months, "Increments": f"{attrs['increments']:,} of {attrs['step']}"}

    def described_inputs(self) -> tuple[xr.DataArray, ...]:
        """In Python the values travel in the table."""
        attrs = self.table.attrs
        record = record_in(self.table)
        if self.inputs or record is None:
            return self.inputs
        place = {axis: attrs[axis] for axis in ("lat", "lon") if axis in attrs}
        about = label(attrs["variable_long_name"], attrs["variable_units"])
        return (record.assign_coords(place).assign_attrs(about),)

    def procedure(self) -> list[str | None]:
        attrs = self.table.attrs
        months = f"Only {attrs['months']} of each year was used." if "months" in attrs else None
        return [months, ANOMALY if attrs["anomaly"] == "true" else None, *super().procedure()]

    def save(self, path: Path, attrs: dict[str, Any], options: Any, progress: Progress) -> None:
        write_table(self.table.assign_attrs(attrs), path, self.method_type.title)


class SeriesResult(OneSeriesResult):
    """Fits the four series models, checks and cross-validates them, and recommends one. --method fits just
    one, or moving_mixture. On a grid, --lat and --lon choose the point. The output is a NetCDF file of the
    models and all their curves, or a CSV file of the scores.

    ``table`` is what ``driftmap.series.compare`` returns.
    """

    methods = SCORED_FITS
    tables: ClassVar[Mapping[str, ResultView]] = {
        "comparison": ResultView(summary.comparison, cached=True, formats=("json",)),
        "scores": ResultView(summary.scores, formats=FORMATS, download="{job} scores"),
        "model.nc": ResultView(_model_file, ModelQuery, formats=("nc",), download="{job} {method} model"),
        "surrogates": ResultView(
            _surrogates,
            SurrogateQuery,
            formats=FORMATS,
            for_csv=as_columns,
            download="{job} {method} surrogates",
        ),
        **answers.TABLES,
    }
    figures: ClassVar[Mapping[str, ResultView]] = comparison.FIGURES | answers.FIGURES

    @cached_property
    def loaded(self) -> xr.Dataset:
        return self.table.compute()

    @cached_property
    def recorded(self) -> xr.Dataset:
        """The table with its record. A job does not store that, so it comes from the job's input."""
        if RECORD in self.table or not self.inputs:
            return self.loaded
        return with_record(self.loaded, as_modelled(self.inputs[0], self.table.attrs["anomaly"] == "true"))

    @property
    def has_record(self) -> bool:
        return RECORD in self.table or bool(self.inputs)

    def model(self, name: str | None = None) -> Model:
        """One of the fitted models: by default the recommended one."""
        name = storage.chosen_model(self.table, name)
        return self.cached(("model", name), lambda: Model.from_dataset(self.recorded, name))

    def summary(self) -> dict[str, str]:
        return super().summary() | summary.findings(self.loaded)

    def procedure(self) -> list[str | None]:
        attrs, model = self.table.attrs, self.model()
        scoring = SCORING.format(attrs["members"]) if "members" in attrs else None
        chosen = "recommended" if "recommended" in attrs else "fitted"
        return [*super().procedure(), scoring, f"The {chosen} model was {model.method}: {model.describe()}."]

    def details(self) -> dict[str, Any]:
        return summary.details(self.table) | {"value_title": comparison.value_title(self)}

    def report(self, options: Any) -> Iterator[ReportLine]:
        return summary.report(self.loaded)

    def save(self, path: Path, attrs: dict[str, Any], options: Any, progress: Progress) -> None:
        table = self.view("scores") if is_csv(path) else self.recorded.assign_attrs(attrs)
        write_table(table, path, self.method_type.title)


class ModelResult(SeriesResult):
    """One model with no scores, for its ``plot``, its display and its methods paragraph."""

    figures: ClassVar[Mapping[str, ResultView]] = {
        name: comparison.FIGURES[name] for name in ("drift", "diffusion", "potential", "kernel", "pawula")
    } | answers.FIGURES

    @classmethod
    def of(cls, model: Model) -> "ModelResult":
        about = model.labels.description(model.step) | {"increments": round(model.counts.sum())}
        attrs = {"anomaly": "false"} | model.attrs | about | {"method": model.method}
        if "parameters" in attrs:  # a comparison's are also those of other models
            own = model.estimator.options_type.model_fields
            given = json.loads(attrs["parameters"]).items()
            attrs["parameters"] = json.dumps({"method": model.method} | {k: v for k, v in given if k in own})
        parts = [curves_of({model.method: model}), model.to_dataset()]
        return cls(xr.merge(parts, combine_attrs="no_conflicts").assign_attrs(attrs))


class MixtureResult(OneSeriesResult):
    """A normal mixture of a series' increments, through time."""

    methods = (MovingMixture,)
    tables: ClassVar[Mapping[str, ResultView]] = {
        "moving-mixture": ResultView(
            _moving_mixture, ThinningQuery, cached=True, formats=FORMATS, download="{job}"
        )
    }
    figures = mixture.FIGURES

    def summary(self) -> dict[str, str]:
        return super().summary() | {"Window": f"{self.table.attrs['window']:,} increments"}

    def report(self, options: Any) -> Iterator[Listing]:
        table = self.table
        rows = [
            [name, *table[name].quantile([0.05, 0.5, 0.95]).values.tolist(), table[name].attrs["units"]]
            for name in ("drift", "diffusion")
        ]
        title = f"{int(table['drift'].count()):,} windows of {table.attrs['window']} increments"
        yield Listing(["Over time", "5%", "Median", "95%", "Units"], rows, title)
