"""A logarithm keeps its variable's name, so whatever draws or saves it says what it is."""

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap.series import surrogates
from driftmap.writers.spreadsheet import to_csv
from tests.support.lab import small_grid


@pytest.mark.slow
@pytest.mark.parametrize(("transform", "words"), [("log", "logarithm"), ("log_return", "log return")])
def test_figures_and_tables_say_so(server, transform, words):
    raw = np.exp(small_grid())
    raw["x"].attrs["units"] = "K"
    dataset = server.upload(raw, transform=[transform])["id"]
    job, place = server.run(dataset, method="nonparametric", K=3)["id"], {"lat": 35, "lon": -40}
    for route, query in ((f"datasets/{dataset}/figures/preview", {}), (f"jobs/{job}/figures/series", place)):
        answer = server.http.get(f"/{route}", params=query)
        assert answer.is_success, answer.text
        layout = answer.json()["layout"]
        titles = [axis["title"]["text"] for name, axis in layout.items() if name.startswith("yaxis")]
        assert f"x ({words})" in titles
    table = server.http.get(f"/jobs/{job}/series", params=place | {"format": "csv"}).text
    assert f"value ({words}) [1]" in table.splitlines()[0].split(",")


@pytest.mark.slow
def test_series_and_systems_say_so():
    values = np.random.default_rng(0).normal(size=(2, 300))
    data = xr.Dataset(
        {
            name: ("time", row, {"long_name": f"Logarithm of {name}"})
            for name, row in zip("xy", values, strict=True)
        },
        {"time": xr.date_range("2000", periods=300, freq="MS")},
    )
    system = driftmap.fit_system(data)
    figures = [driftmap.fit(data["x"], "km").plot(name) for name in ("drift", "events")]
    figures.append(driftmap.plot(driftmap.series.moving_mixture(data["x"]), "moving-value"))
    named = (
        "skill",
        "start-months",
        "contributions",
        "links",
        "growth-rates",
        "pattern",
        "phase-plane",
        "forecast",
    )
    for figure in [*figures, *map(system.plot, named)]:
        assert "x (logarithm)" in figure.to_json(), figure.layout.title.text
    assert "y (logarithm)" in system.equation().text
    assert "mean (logarithm)" in to_csv(system.view("forecast"))
    model = driftmap.fit(data["x"], "km")
    assert "level (logarithm)" in to_csv(model.return_levels(members=20))
    assert "mean_peak (logarithm)" in to_csv(model.events(members=20).drop_dims("time"))
    assert "member_0 (logarithm)" in to_csv(surrogates.as_columns(surrogates.as_dataset(model.simulate(5))))
