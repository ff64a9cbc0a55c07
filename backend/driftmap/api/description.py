"""What a job's result holds: all that a program or the dashboard needs to ask for any of it."""

import json
from collections.abc import Mapping
from typing import Any

from driftmap.axes import dates
from driftmap.core.result import Result, ResultView
from driftmap.fields.mapped import MappedResult
from driftmap.store.results import FinishedJob


def describe_result(job: FinishedJob) -> dict[str, Any]:
    return job.result.cached("description", lambda: _describe(job))


def _describe(job: FinishedJob) -> dict[str, Any]:
    result, attrs = job.result, job.result.table.attrs
    axes = result.template.coords if isinstance(result, MappedResult) else {}
    percentiles = result.percentiles() if isinstance(result, MappedResult) else {}
    quantities = [
        {
            field: getattr(quantity, field)
            for field in ("name", "label", "units", "scale", "meaning", "options")
        }
        | percentiles.get(name, {})
        for name, quantity in result.quantities.items()
    ]
    details = result.details()
    options = _options(result, details.pop("suggested", {}))
    along = {axis: axes[axis] for axis in ("lat", "lon", "time") if axis in axes and axes[axis].ndim}
    return {
        "kind": job.kind,
        "title": result.title,
        "path": result.path(),
        "spelling": result.spelling,
        "lat": along["lat"].values if "lat" in along else [],
        "lon": along["lon"].values if "lon" in along else [],
        "time": dates.labels(along["time"]) if "time" in along else [],
        "calendar": dates.calendar(along["time"]) if "time" in along else None,
        "step": attrs.get("step"),
        "flux": job.flux,
        "method": job.analysis.method,
        "parameters": json.loads(attrs["parameters"]),
        "dataset": job.dataset_id,
        "synthetic": job.synthetic,
        "summary": result.summary(),
        "methods_paragraph": result.methods_paragraph(),
        "quantities": quantities,
        "options": options,
        "tables": _listed(result, result.tables, ""),
        "figures": _listed(result, result.figures, "figures/"),
        **({f"{word}s": quantities} if (word := result.spelling.get("quantity")) else {}),
        **details,
    }


def _options(result: Result, suggested: Mapping[str, Any]) -> dict[str, Any]:
    units = result.table.attrs.get("variable_units", "")
    return {
        name: {
            "label": schema["title"],
            "type": schema.get("anyOf", [schema])[0].get("type", "string"),
            "units": units if schema.get("in_data_units") else "",
            "suggested": suggested.get(name),
        }
        for name, schema in result.quantity_options.model_json_schema()["properties"].items()
    }


def _listed(result: Result, views: Mapping[str, ResultView], folder: str) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "path": f"{result.path()}/{folder}{name}",
            "description": view.description,
            "formats": () if folder else view.formats,
            "streamed": view.streamed,
            "canvas": view.canvas,
            "needs_point": view.needs_point and "lat" in view.query.model_fields,
            "options": [result.spelling.get(each, each) for each in result.query_of(view.query).model_fields],
        }
        for name, view in views.items()
        if view.available(result)
    ]
