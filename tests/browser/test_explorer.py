import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.browser.map_reading import assert_shows, drag, enter, position, shown, traces


@pytest.fixture
def job(demo_jobs):
    return demo_jobs["piecewise_linear"]


@pytest.fixture
def axes(server, job):
    return server.http.get(f"/jobs/{job}/axes").json()


def test_every_way_of_choosing_a_time_shows_that_map_on_the_same_colours(dashboard, server, job, axes):
    dashboard.expect_failure(422)
    page, times = dashboard.open(f"#/job/{job}"), axes["time"]
    figure, typed = page.locator("field-map"), page.get_by_label("Time", exact=True)
    expect(page.locator(".job-head")).to_contain_text(
        re.compile(r"Synthetic data.*Step\s*1 day.*K\s*8.*Window\s*5 steps.*Effective sample size\s*\d", re.S)
    )
    limits = shown(figure)["limits"]
    assert limits[0] == -limits[1]

    def is_at(index):
        expect(typed).to_have_value(times[index])
        dashboard.settle()
        assert_shows(figure, server, job, index=index)
        assert shown(figure)["limits"] == limits

    page.keyboard.press("ArrowRight")
    is_at(1)
    page.keyboard.press("Shift+ArrowRight")
    is_at(11)
    page.get_by_label("Time slider").fill("200")
    is_at(200)
    enter(typed, times[400].replace("-0", "/"))
    is_at(400)
    enter(typed, "1850-01-01")
    expect(page.locator("#toasts")).to_contain_text(f"from {times[0]} to {times[-1]}")
    page.go_back()
    is_at(200)
    page.get_by_role("button", name="Play").click()
    expect(typed).not_to_have_value(re.compile("|".join(times[200:203])))
    page.get_by_role("button", name="Pause").click()
    is_at(times.index(typed.input_value()))
    page.go_back()
    is_at(200)


@pytest.mark.slow
def test_a_late_answer_does_not_replace_a_newer_one(dashboard, server, job, axes):
    page, times = dashboard.open(f"#/job/{job}"), axes["time"]
    held = []
    page.route(re.compile(f"/map.*time={times[30]}"), lambda route: held.append(route))
    slider, figure = page.get_by_label("Time slider"), page.locator("field-map")
    slider.fill("30")
    slider.fill("60")
    expect(figure).to_contain_text(times[60])
    with page.expect_request_finished(lambda request: times[30] in request.url):
        held[0].continue_()
    dashboard.settle()
    assert_shows(figure, server, job, index=60)


@pytest.mark.slow
def test_each_period_and_quantity(dashboard, server, demo_jobs):
    job = demo_jobs["semiparametric"]
    page = dashboard.open(f"#/job/{job}")
    figure = page.locator("field-map")
    page.get_by_role("radio", name="Diffusion").check()
    for period, label, typed, query in [
        ("Average year", "Day of the year", "2-15", {"day_of_year": "02-15"}),
        ("Monthly mean", "Month", "oct", {"month": 10}),
        ("Seasonal mean", "Season", "jja", {"season": "JJA"}),
        ("Trend", None, None, {"statistic": "trend"}),
        ("Whole-period mean", None, None, {"statistic": "mean"}),
    ]:
        page.get_by_label("Period", exact=True).select_option(label=period)
        if label:
            enter(page.get_by_label(label, exact=True), typed)
        dashboard.settle()
        assert_shows(figure, server, job, coefficient="diffusion", **query)
    for name in ("skewness", "kurtosis", "true_drift"):
        page.get_by_label("Other quantity").select_option(name)
        dashboard.settle()
        assert_shows(figure, server, job, coefficient=name, statistic="mean")


@pytest.mark.slow
def test_the_address_holds_the_whole_view(dashboard, job):
    page = dashboard.open(f"#/job/{job}")
    figure = page.locator("field-map")
    whole = shown(figure)["view"]
    page.get_by_role("radio", name="Flux").check()
    page.get_by_label("Time slider").fill("45")
    page.get_by_text("Map style").click()
    enter(page.get_by_label("Colour from"), "-5")
    enter(page.get_by_label("Colour to"), "300")
    page.get_by_text("Map style").click()
    dashboard.settle()
    drag(page, figure, (50, -70), (20, -30))
    dashboard.settle()
    before = shown(figure)
    assert before["limits"] == [-5, 300]
    assert before["view"] == pytest.approx({"south": 20, "north": 50, "west": -70, "east": -30}, abs=0.5)
    area = figure.locator("canvas").bounding_box()
    assert area["width"] / area["height"] == pytest.approx(40 * np.cos(np.radians(35)) / 30, rel=0.03)

    page.reload()
    dashboard.settle()
    after = shown(figure)
    np.testing.assert_array_equal(after["values"], before["values"])
    assert (after["limits"], after["view"]) == (before["limits"], pytest.approx(before["view"], abs=1e-3))
    page.go_back()
    dashboard.settle()
    assert shown(figure)["view"] == whole


@pytest.mark.slow
def test_points_boxes_and_several_jobs(dashboard, server, demo_jobs, job, axes):
    dashboard.expect_failure(422)
    page = dashboard.open(f"#/job/{job}")
    figure, series = page.locator("field-map"), page.get_by_role("region", name="Series")
    row, column = 8, 12
    lat, lon = axes["lat"][row], axes["lon"][column]

    def drifts():
        dashboard.settle()
        return {one["name"]: one["y"] for one in traces(series.locator("plot-chart")) if one["yaxis"] == "y2"}

    def served(job, **where):
        return server.http.get(f"/jobs/{job}/series", params=where).json()

    page.mouse.click(*position(figure, lat, lon))
    readout = figure.locator(".map-readout strong").inner_text().split()[0].replace("−", "-")  # noqa: RUF001
    assert float(readout) == pytest.approx(shown(figure)["values"][row, column], rel=1e-3)
    series.get_by_label("Add a job").select_option(demo_jobs["nonparametric"])
    own, other = (served(demo_jobs[name], lat=lat, lon=lon) for name in ("piecewise_linear", "nonparametric"))
    assert list(drifts().values()) == [own["true_drift"], own["drift"], other["drift"]]
    errors = series.locator("tbody td:nth-child(2)").all_inner_texts()
    assert list(map(float, errors)) == pytest.approx([own["rmse"]["drift"], other["rmse"]["drift"]], rel=1e-2)

    page.get_by_role("radio", name="Average").check()
    drag(page, figure, (42, -50), (26, -30))
    box = dict(
        zip(
            ["south", "north", "west", "east"],
            series.get_by_label("Or a box").input_value().split(","),
            strict=True,
        )
    )
    assert list(drifts().values())[1] == served(job, **box)["drift"]
    expect(series).to_contain_text(re.compile(r"Mean of \d+ cells"))

    page.mouse.move(*position(figure, 20, -5))
    expect(figure.locator(".map-readout")).to_contain_text("Land")
    enter(series.get_by_label("Latitude"), "-40")
    enter(series.get_by_label("Longitude"), "-30")
    expect(series.get_by_role("alert")).to_contain_text("outside")


@pytest.mark.slow
def test_downloads_and_copied_code(dashboard, server, job, axes, monkeypatch):
    dashboard.context.grant_permissions(["clipboard-read", "clipboard-write"])
    time = axes["time"][9]
    page = dashboard.open(f"#/job/{job}?time={time}")
    figure = page.locator("field-map")
    values = shown(figure)["values"]

    picture = dashboard.download(figure.get_by_label("Download PNG")).read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert int.from_bytes(picture[16:20]) > 1800
    drawing = dashboard.download(figure.get_by_label("Download SVG")).read_text(encoding="utf-8")
    assert all(text in drawing for text in ("synthetic", time, "W m⁻²", "40°N", "data:image/png"))
    table = pd.read_csv(dashboard.download(figure.get_by_label("Download CSV")))
    assert "W m-2" in table.columns[2]
    np.testing.assert_allclose(table.iloc[:, 2], values.ravel(), rtol=1e-6)
    drawing = dashboard.download(page.locator("plot-chart").get_by_label("Download SVG"))
    assert "synthetic" in drawing.read_text(encoding="utf-8")

    page.get_by_role("button", name="Export").click()
    section = page.get_by_role("region", name="The map")
    with xr.open_dataset(dashboard.download(section.get_by_text("NetCDF")), engine="netcdf4") as saved:
        np.testing.assert_allclose(saved["drift"].squeeze(), values)
    record = page.get_by_role("region", name="Every step")
    record.get_by_label("Until").fill(time)
    with xr.open_dataset(dashboard.download(record.get_by_text("NetCDF")), engine="netcdf4") as saved:
        np.testing.assert_allclose(saved["drift"][-1], values)

    section.get_by_text("Copy as curl").click()
    command = page.evaluate("navigator.clipboard.readText()")
    assert server.token not in command
    assert server.http.get(command.split("'")[1]).headers["content-type"] == "application/x-netcdf"
    section.get_by_text("Copy as Python").click()
    monkeypatch.setenv("DRIFTMAP_TOKEN", server.token)
    names = {}
    exec(page.evaluate("navigator.clipboard.readText()"), names)
    np.testing.assert_allclose(names["view"]["drift"].squeeze(), values)


@pytest.mark.slow
def test_a_series_zooms_sets_the_time_and_saves_every_job(dashboard, server, demo_jobs, job, axes):
    page = dashboard.open(f"#/job/{job}?lat=30&lon=-45&with={demo_jobs['semiparametric']}")
    chart = page.locator("plot-chart")
    chart.scroll_into_view_if_needed()
    area = chart.locator(".nsewdrag").first.bounding_box()
    middle = area["y"] + area["height"] / 2
    page.mouse.move(area["x"] + 0.25 * area["width"], middle)
    page.mouse.down()
    page.mouse.move(area["x"] + 0.5 * area["width"], middle, steps=2)
    page.mouse.up()
    expect(page).to_have_url(re.compile("span=2001-07-0.,200"))
    dashboard.settle()
    times = traces(chart)[0]["x"]
    assert len(times) == pytest.approx(len(axes["time"]) / 4, abs=5)

    table = pd.read_csv(dashboard.download(chart.get_by_label("Download CSV")))
    assert [list(rows["time"]) for _, rows in table.groupby("job")] == [times, times]
    page.wait_for_timeout(300)  # sooner after the drag began, Plotly would count a double click and zoom out
    page.mouse.click(area["x"] + 0.5 * area["width"], middle)
    expect(page.get_by_label("Time", exact=True)).to_have_value(re.compile("2001-(09|10)"))
    page.get_by_role("button", name="Whole period").click()
    dashboard.settle()
    assert chart.evaluate("({plot}) => plot.layout.xaxis.range")[0] == axes["time"][0]


@pytest.mark.slow
def test_dates_are_read_as_the_server_reads_them(dashboard, server, job):
    dashboard.expect_failure(422)
    page = dashboard.open(f"#/job/{job}?time=20020301")
    figure, typed = page.locator("field-map"), page.get_by_label("Time", exact=True)
    assert_shows(figure, server, job, time="2002-03-01")
    for text, label in [("20010510", "2001-05-10"), ("2001/5/11", "2001-05-11"), ("2002.7", "2002-07-01")]:
        enter(typed, text)
        expect(typed).to_have_value(label)
        expect(figure).to_contain_text(label)
    enter(typed, "2001-04-31")
    expect(page.locator("#toasts")).to_contain_text("has no such date")
    expect(typed).to_have_value("2002-07-01")
