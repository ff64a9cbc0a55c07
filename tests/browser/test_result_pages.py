"""Joint, cell and forecast jobs share the default page: boxes, differences, periods and copied code."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.browser.map_reading import assert_shows, drag, enter, served, shown, traces

pytestmark = pytest.mark.slow

# For each kind: the address of a quantity, the first job's parameters, and what differs in the second job's.
KINDS = {
    "joint": ({"quantity": "drift_x"}, {"K": 3, "window": 15}, {"K": 4}),
    "cells": ({"quantity": "noise"}, {}, {"season": "DJF"}),
    "forecast": ({"statistic": "std"}, {"start": "2002-06-25"}, {"harmonics": 1}),
}


@pytest.fixture(scope="module")
def dataset(server):
    return server.generate("demo", years=2, lat_points=9, lon_points=10)


@pytest.fixture(scope="module", params=KINDS)
def jobs(request, server, dataset):
    kind, (query, parameters, changed) = request.param, KINDS[request.param]
    first, second = (server.run(dataset, "latent", kind, **parameters | more)["id"] for more in ({}, changed))
    ((key, name),) = query.items()
    return SimpleNamespace(
        kind=kind,
        name=name,
        query=query,
        second=second,
        routes=[f"{job}/{kind}" for job in (first, second)],
        address=lambda tab="", more="": f"#/job/{first}{tab}?{key}={name}{more}",
    )


def test_a_box_gives_its_area_mean(dashboard, server, jobs):
    page = dashboard.open(jobs.address(more="&drag=box"))
    drag(page, page.locator("field-map"), (50, -60), (20, -30))
    dashboard.settle()
    sides = map(float, page.get_by_label("Or a box").input_value().split(","))
    box = dict(zip(["south", "north", "west", "east"], sides, strict=True))
    assert list(box.values()) == pytest.approx([20, 50, -60, -30], abs=0.5)
    if jobs.kind == "cells":
        expected = server.http.get(f"/jobs/{jobs.routes[0]}/point", params=box).json()["values"]["noise"]
        row = page.get_by_role("region", name="Values").get_by_role("row").nth(2)
        assert float(row.get_by_role("cell").nth(1).inner_text()) == pytest.approx(expected, rel=0.01)
    else:
        expected = server.http.get(f"/jobs/{jobs.routes[0]}/series", params=box).json()[jobs.name]
        (drawn,) = traces(page.get_by_role("region", name="Series").locator("plot-chart"))
        assert drawn["y"] == expected


def test_another_job_is_subtracted(dashboard, server, jobs):
    page = dashboard.open(jobs.address())
    page.get_by_role("link", name="Compare").click()
    page.get_by_label("B, to compare with").select_option(jobs.second)
    dashboard.settle()
    first, second = (served(server, route, **jobs.query) for route in jobs.routes)
    assert np.nanmax(np.abs(first - second)) > 0.01
    for figure, expected in zip(
        page.locator("field-map").all(), [first, second, first - second], strict=True
    ):
        np.testing.assert_allclose(shown(figure)["values"], expected, atol=1e-4)


def test_periods_and_the_code_that_fetches_them(dashboard, server, jobs, monkeypatch, tmp_path):
    dashboard.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page, route = dashboard.open(jobs.address()), jobs.routes[0]
    figure, period, when = page.locator("field-map"), page.get_by_label("Period", exact=True), {}
    if jobs.kind == "cells":
        expect(period).to_have_count(0)
    else:
        enter(page.get_by_label("Time", exact=True), "20020701")
        dashboard.settle()
        assert_shows(figure, server, route, **jobs.query, time="2002-07-01")
        period.select_option(label="Monthly mean")
        enter(page.get_by_label("Month", exact=True), "jul")
        dashboard.settle()
        assert_shows(figure, server, route, **jobs.query, month=7)
        period.select_option(label="Whole-period mean")
        enter(page.get_by_label("From", exact=True), "2002/7/3")
        dashboard.settle()
        when = {"over" if jobs.kind == "forecast" else "statistic": "mean", "start": "2002-07-03"}
    assert_shows(figure, server, route, **jobs.query, **when)
    values = shown(figure)["values"]
    for_limits = {"kind": "mean", "start": when["start"]} if when else {}
    limits = server.http.get(f"/jobs/{route}/limits", params=jobs.query | for_limits).json()
    assert shown(figure)["limits"] == [limits["low"], limits["high"]]

    def copied(section, language):
        section.get_by_text(f"Copy as {language}").click()
        return page.evaluate("navigator.clipboard.readText()")

    monkeypatch.setenv("DRIFTMAP_TOKEN", server.token)
    monkeypatch.chdir(tmp_path)
    page.get_by_role("button", name="Export").click()
    one, every = (
        page.get_by_role("region", name="The map"),
        page.get_by_role("region", name=re.compile("^Every")),
    )
    names = {}
    exec(copied(one, "Python"), names)
    np.testing.assert_allclose(names["view"][jobs.name], values, rtol=1e-6)
    (tmp_path / "map.nc").write_bytes(server.http.get(copied(one, "curl").split("'")[1]).content)
    np.testing.assert_allclose(xr.load_dataset("map.nc")[jobs.name], values, rtol=1e-6)
    table = pd.read_csv(dashboard.download(one.get_by_text("CSV")))
    (column,) = table.filter(regex=f"^{jobs.name}")
    np.testing.assert_allclose(table[column].dropna(), values[np.isfinite(values)], rtol=1e-5)

    if when:
        every.get_by_label("From").fill(when["start"])
    exec(copied(every, "Python"), {})
    for path in ("export.nc", dashboard.download(every.get_by_text("NetCDF"))):
        maps = xr.load_dataset(path, engine="netcdf4", decode_timedelta=False)[jobs.name]
        np.testing.assert_allclose(maps.mean("time") if when else maps, values, rtol=1e-4, atol=1e-4)
