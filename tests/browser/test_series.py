import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from benchmarks.bench_measured import CASES
from driftmap import series
from driftmap.synthetic.processes import PROCESSES

pytestmark = pytest.mark.slow

FIGURES = [
    "paths",
    "Density (PDF)",
    "(ACF)",
    "Drift",
    "Diffusion",
    "Potential",
    "Memory kernel",
    "Memory left",
    "Pawula",
    "Stationary",
]


def finished(dashboard):
    expect(dashboard.page.get_by_role("heading", name="Scores")).to_be_visible()
    dashboard.settle()


def test_a_built_in_process_from_choice_to_surrogates(dashboard):
    page = dashboard.open("#/series")
    dashboard.check_accessibility()
    form = page.get_by_role("form", name="A built-in process")
    form.get_by_label("Process").select_option("double_well_coloured")
    form.get_by_label("Length").select_option("10000")
    form.get_by_role("button").click()
    finished(dashboard)
    expect(page.get_by_role("heading", name=re.compile("^Use hybrid"))).to_be_visible()
    expect(page.get_by_text("Synthetic data")).to_be_visible()
    expect(page.get_by_role("figure")).to_have_count(2)
    dashboard.unfold(
        "Observed and simulated", "Inside the models", "Residual checks", "Passage times", "Surrogates"
    )
    for label in FIGURES:
        expect(
            page.get_by_role("figure", name=label).first.locator(".scatterlayer .trace").first
        ).to_be_attached()

    page.get_by_text("Held-out half", exact=True).click()
    expect(page.get_by_role("figure", name="Density (PDF), held-out half")).to_be_visible()
    page.get_by_role("group", name="Answers and bands from").get_by_text("mz").click()
    for label, band in (("(ACF), held-out half", "90% of mz runs"), ("Drift", "90% band of mz")):
        expect(page.get_by_role("figure", name=label)).to_contain_text(band)
    page.go_back()
    expect(page.get_by_role("figure", name="Drift")).to_contain_text("90% band of hybrid")
    times = page.get_by_role("group", name="Mean first-passage times")
    before = times.inner_text()
    page.get_by_label("To", exact=True).fill("0")
    page.keyboard.press("Enter")
    expect(times).not_to_have_text(before, use_inner_text=True)

    form = page.get_by_role("form", name="Surrogates")
    form.get_by_label("Steps").fill("25")
    table = pd.read_csv(dashboard.download(form.get_by_role("button", name="CSV")))
    assert table.filter(like="member_").shape == (25, 10)
    assert xr.load_dataset(dashboard.download(form.get_by_role("button", name="NetCDF")), engine="netcdf4")[
        "surrogate"
    ].shape == (10, 25)
    assert (
        series.load(dashboard.download(form.get_by_role("button", name="The model itself"))).method
        == "hybrid"
    )


def test_a_models_answers(dashboard, server, monkeypatch):
    job = server.run(server.generate("series", process="double_well", steps=50_000), "x", "km", members=2)
    page = dashboard.open(f"#/job/{job['id']}?open=events,warning,passages")
    finished(dashboard)
    expect(page.get_by_role("region", name="Equation")).to_contain_text(re.compile(r"F = .* x - .* x\^3"))
    expect(page.get_by_role("group", name="Mean first-passage times")).to_contain_text("The record")
    expect(page.get_by_text("The restoring rate shows no trend.")).to_be_visible()
    for label in (
        "events above",
        "Return levels of high",
        "Restoring rate through time",
        "Noise through time",
    ):
        expect(page.get_by_role("figure", name=label).locator(".scatterlayer .trace").first).to_be_attached()
    dashboard.check_accessibility()

    page.get_by_role("group", name="Values").get_by_text("Below").click()
    page.get_by_label("Threshold").fill("-1.5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Events")).to_contain_text("Events below \N{MINUS SIGN}1.5")
    expect(page.get_by_role("figure", name="Return levels of low")).to_be_visible()
    page.locator("details", has_text="Events and return levels").get_by_role("button", name="Export").click()
    export = page.get_by_role("region", name="The events")
    listed = pd.read_csv(dashboard.download(export.get_by_role("button", name="CSV")))
    assert listed.filter(like="peak").squeeze().max() < -1.5
    dashboard.context.grant_permissions(["clipboard-write"])
    monkeypatch.setenv("DRIFTMAP_TOKEN", server.token)
    export.get_by_text("Copy as Python").click()
    exec(export.locator("pre").inner_text(), names := {})
    np.testing.assert_allclose(names["view"]["peak"], listed.filter(like="peak").squeeze())


def test_an_uploaded_series_and_its_moving_mixture(dashboard, server):
    values = PROCESSES["ou"].generate(2000).values
    table = xr.Dataset({"level": ("time", values)}, {"time": pd.date_range("2000", periods=2000)})
    dataset = server.upload(table, name="<b>Gauge</b>")
    server.upload(table.rename(level="height"))
    page = dashboard.open("#/series")
    form = page.get_by_role("form", name="An uploaded series")
    expect(form.get_by_label("Variable")).to_have_value("height")
    form.get_by_label("Dataset").select_option(dataset["id"])
    expect(form.get_by_label("Variable")).to_have_value("level")
    form.get_by_role("button").click()
    finished(dashboard)
    expect(page.get_by_role("heading", level=1)).to_have_text("Models of <b>Gauge</b>")
    page.get_by_role("button", name="Follow it through time").click()
    expect(page.get_by_role("figure", name="Weights").locator(".point").first).to_be_attached()


def test_a_link_from_a_map_models_the_anomaly_and_land_is_explained(dashboard, server):
    grid = server.generate("demo", years=2, lat_points=9, lon_points=10, seed=1)
    link = f"#/series?dataset={grid['id']}&flux=latent"
    page = dashboard.open(f"{link}&lat=40&lon=-50")
    finished(dashboard)
    expect(page.get_by_text(re.compile("The anomaly of .* 40°N 50°W"))).to_be_visible()
    dashboard.open(
        f"{page.url[page.url.index('#') :]}?model=none&sample=none&start=none&open=runs,passages,none"
    )
    expect(page.get_by_role("figure", name="Density (PDF), in sample")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    dashboard.expect_failure(422)
    dashboard.open(f"{link}&lat=40&lon=-90")
    expect(page.get_by_role("alert")).to_contain_text("it may be land")


def test_a_series_at_uneven_times_is_modelled_from_its_dataset(dashboard, server):
    values = CASES["uneven times"](np.random.default_rng(0), 2000)
    noisy = values + np.random.default_rng(1).normal(0, 0.3, values.size)
    dataset = server.upload(noisy.to_dataset(name="proxy"))
    page = dashboard.open(f"#/datasets/{dataset['id']}")
    page.get_by_role("link", name="Model this series").click()
    finished(dashboard)
    expect(page.get_by_role("heading", name=re.compile("^Use hybrid.*observation noise"))).to_be_visible()
    expect(page.get_by_text("The times are uneven.")).to_be_visible()
    dashboard.unfold("Surrogates")
    form, steps = page.get_by_role("form", name="Surrogates"), []
    for runs in ("As observed", "The underlying process"):
        form.get_by_label("Runs").select_option(label=runs)
        table = pd.read_csv(dashboard.download(form.get_by_role("button", name="CSV")))
        steps.append(table.filter(like="member_").diff().var().mean())
    assert steps[0] - steps[1] == pytest.approx(2 * 0.3**2, rel=0.3)


def job_in_sight(dashboard, server):
    return server.http.get("/jobs/" + re.search(r"#/job/(\w+)", dashboard.page.url)[1]).json()


def test_further_jobs_keep_the_step_and_the_period(dashboard, server):
    values = xr.Dataset({"x": ("time", PROCESSES["ou"].generate(2000).values)}, {"time": np.arange(2000)})
    first = server.run(server.upload(values), "x", "km", dt=0.25, end="1500", members=2, bootstrap=0)
    for button, heading in (("Compare all four", "All four series"), ("Follow it through", "Moving mixture")):
        page = dashboard.open(f"#/job/{first['id']}")
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        parameters = job_in_sight(dashboard, server)["parameters"]
        assert (parameters["dt"], parameters["end"]) == (0.25, "1500")


def test_model_this_point_keeps_the_maps_variable_season_and_period(dashboard, server):
    grid = server.generate("demo", years=3, lat_points=9, lon_points=10, seed=2)
    joint = server.run(grid, "latent", "joint", K=3, window=15)["id"]
    cells = server.run(grid, "total", "cells", season="DJF", end="2002")["id"]
    for address, expected, increments in (
        (
            f"{joint}?quantity=drift_y&period=season&season=JJA&start=2002",
            ["sensible", "JJA", "2002", None],
            182,
        ),
        (f"{cells}?quantity=noise", ["total", "DJF", None, "2002"], 177),
    ):
        page = dashboard.open(f"#/job/{address}&lat=40&lon=-50")
        page.get_by_role("link", name="Model this point").click()
        finished(dashboard)
        job = job_in_sight(dashboard, server)
        assert [job["flux"], *(job["parameters"][key] for key in ("months", "start", "end"))] == expected
        expect(page.get_by_text(f"{increments} increments")).to_contain_text(expected[1])


def test_an_answer_does_not_overwrite_what_is_being_typed(dashboard, server):
    job = server.run(server.generate("series", process="ou", steps=2000), "x", "km", members=2)
    page, held = dashboard.open(f"#/job/{job['id']}"), []
    page.route("**/passage*", lambda route: held.append(route))
    with page.expect_request("**/passage*"):
        page.get_by_role("heading", name="Passage times").click()
    target = page.get_by_label("To", exact=True)
    target.press_sequentially("0.")
    held[0].continue_()
    expect(page.get_by_role("group", name="Mean first-passage times")).to_be_visible()
    target.press_sequentially("25")
    expect(target).to_have_value("0.25")


def test_an_angle_has_events_and_no_return_levels(dashboard, server):
    angles = np.random.default_rng(0).normal(0, 15, 2000).cumsum() % 360
    data = server.upload(xr.Dataset({"heading": ("time", angles)}, {"time": np.arange(2000)}))
    job = server.run(data, "heading", "hybrid", period=360, members=2)
    page = dashboard.open(f"#/job/{job['id']}?open=events")
    expect(page.get_by_role("figure", name="events above")).to_be_visible()
    expect(page.get_by_role("figure", name="Return levels")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
