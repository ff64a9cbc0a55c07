"""What a finished comparison found: as tables, in words for a page, and as lines for a terminal."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from driftmap.core.labels import synthetic_mark
from driftmap.core.result import Listing, Query, Remark, ReportLine, Result
from driftmap.series import storage
from driftmap.series.models import ESTIMATORS
from driftmap.synthetic import true_coefficients
from driftmap.synthetic.processes import STEP


def comparison(result: Result, _: Query) -> xr.Dataset:
    """Every curve and score of a series job, and its recommendation."""
    curves = storage.without_models(result.table).compute().assign_attrs(notes=notes(result.table))
    attrs = curves.attrs
    if result.inputs and "lat" not in attrs and attrs["step_size"] == STEP:
        (series,) = result.inputs
        states = xr.DataArray(curves["x"].values, dims="time", name=series.name, attrs=series.attrs)
        truth = true_coefficients(states) or xr.Dataset()
        return curves.assign({f"true_{name}": ("x", known.values) for name, known in truth.items()})
    return curves


def scores(result: Result, _: Query) -> xr.Dataset:
    """The errors of each model's density and autocorrelation, in sample and on the held-out half."""
    scores = result.table[["pdf_error", "acf_error", "pdf_spread", "acf_spread", "diverged"]].compute()
    return scores.drop_attrs(deep=False).assign_attrs(synthetic_mark(result.table))


def notes(table: xr.Dataset) -> list[str]:
    return table.attrs.get("notes", "").splitlines()


def findings(table: xr.Dataset) -> dict[str, str]:
    described = dict(table["description"].to_series())
    found = {"Recommendation": table.attrs.get("recommendation"), "Notes": " ".join(notes(table))}
    return described | {label: text for label, text in found.items() if text}


def details(table: xr.Dataset) -> dict[str, Any]:
    held = {name: ESTIMATORS[name] for name in storage.models_in(table)}
    return {
        "models": {name: {"title": each.title, "colour": each.colour} for name, each in held.items()},
        "default_model": storage.chosen_model(table),
    }


def report(table: xr.Dataset) -> Iterator[ReportLine]:
    rows = []
    for name in table["model"].values:
        own = table.sel(model=name)
        failed = own["failed_checks"].item()
        yield f"  {name}: {own['description'].item()}." + f" It {failed}." * bool(failed)
        errors = (*own["pdf_error"].values, *own["acf_error"].values)
        rows.append([name, *(f"{error:.1e}" if error == error else None for error in errors)])
    headings = ["Model", "PDF in sample", "PDF held out", "ACF in sample", "ACF held out"]
    yield Listing(headings, rows, f"\nMean squared errors of {table.attrs['members']} members")
    yield from (Remark(note, "yellow") for note in notes(table))
    if "recommendation" in table.attrs:
        yield Remark(table.attrs["recommendation"], "bold")
