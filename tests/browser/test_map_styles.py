"""Projections, colours, contours and animations, checked against formulas and the served values."""

import re
import struct

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.browser.map_reading import enter, shown, traces

pytestmark = pytest.mark.slow

LAT, LON = np.arange(-85.0, 90, 10), np.arange(-175.0, 180, 10)


@pytest.fixture(scope="module")
def globe(server, tmp_path_factory):
    """Synthetic months whose values are the latitude, with a little noise and one empty cell."""
    values = LAT[:, None] + np.random.default_rng(0).normal(0, 0.01, (24, LAT.size, LON.size))
    values[:, 11, 20] = np.nan
    time = xr.date_range("1991-01-01", periods=24, freq="MS") + np.timedelta64(372, "h")
    data = xr.DataArray(values, {"time": time, "lat": LAT, "lon": LON}, attrs={"synthetic": "true"})
    path = tmp_path_factory.mktemp("globe") / "globe.nc"
    data.rename("x").to_netcdf(path)
    return (
        f"#/job/{server.run(server.upload(path, mask='none'), 'x', 'local')['id']}/explore?coefficient=value"
    )


def on_screen(figure, x, y):
    """Where a point of the projection's plane is."""
    figure.locator(".map-surface").scroll_into_view_if_needed()
    area, (across, up) = (
        figure.locator(".map-surface").bounding_box(),
        figure.evaluate("({plane}) => [plane.x, plane.y]"),
    )
    left, top = (x - across[0]) / np.ptp(across), (up[1] - y) / np.ptp(up)
    return area["x"] + left * area["width"], area["y"] + top * area["height"]


def colour_at(figure, lat, lon):
    return figure.evaluate(
        """(map, [lon, lat]) => {
          const { place, x, y } = map.plane, canvas = map.querySelector("canvas"), at = place(lon, lat);
          const left = (at[0] - x[0]) / (x[1] - x[0]), top = (y[1] - at[1]) / (y[1] - y[0]);
          const pixel = canvas.getContext("2d").getImageData(left * canvas.width, top * canvas.height, 1, 1);
          return [...pixel.data];
        }""",
        [lon, lat],
    )


LAMBDA, PHI = np.radians([55, 45])
NEAR = 1 + np.cos(PHI) * np.cos(LAMBDA)
TEXTBOOK = {  # Snyder (1987), for 45N 55E on a unit sphere; Robinson's from his table
    "north": np.tan(np.pi / 4 - PHI / 2) * np.array([np.sin(LAMBDA), -np.cos(LAMBDA)]),
    "lambert": np.sqrt(2 / NEAR) * np.array([np.cos(PHI) * np.sin(LAMBDA), np.sin(PHI)]),
    "robinson": np.array([0.8962 * LAMBDA, 0.5571 * 1.3523 / 0.8487]),
}


@pytest.mark.parametrize("projection", TEXTBOOK)
def test_a_click_on_a_projection_finds_the_cell_that_the_formula_puts_there(dashboard, globe, projection):
    page = dashboard.open(globe)
    figure = page.locator("field-map")
    flat = colour_at(figure, 45, 55)
    page.get_by_text("Map style").click()
    page.get_by_label("Projection").select_option(projection)
    page.get_by_text("Map style").click()
    dashboard.settle()
    page.mouse.click(*on_screen(figure, *TEXTBOOK[projection]))
    expect(page).to_have_url(re.compile(f"(?=.*projection={projection}).*lat=45&lon=55"))
    assert colour_at(figure, 45, 55) == flat
    assert figure.evaluate("({plane}) => plane.at({x: 0.06, y: 0.06})") is None
    drawing = dashboard.download(figure.get_by_label("Download SVG")).read_text(encoding="utf-8")
    assert (drawing.count("<image"), "°N</text>" in drawing) == (1, True)


def test_values_past_the_limits_have_colours_of_their_own(dashboard, globe):
    figure = dashboard.open(f"{globe}&min=-46&max=46").locator("field-map")
    colours = [tuple(colour_at(figure, lat, 55)) for lat in (-75, -55, -45, 45, 55, 75)]
    assert (colours[0], colours[4], len(set(colours))) == (colours[1], colours[5], 4)
    dashboard.open(f"{globe}&min=-46&max=46&colours=magma")
    assert tuple(colour_at(figure, 45, 55)) not in colours


def test_contours_lie_at_their_values_and_do_not_ring_an_empty_cell(dashboard, globe):
    figure = dashboard.open(f"{globe}&contours=true&min=-50&max=50").locator("field-map")
    lines = [trace for trace in traces(figure) if (trace["name"] or "").startswith("contour")]
    assert len(lines) == 5
    for line in lines:
        lat = np.array(line["y"], float)
        np.testing.assert_allclose(lat[np.isfinite(lat)], float(line["name"].split()[1]), atol=0.1)


def test_monthly_data_shows_months_and_the_values_at_the_cursor(dashboard, globe):
    page = dashboard.open(f"{globe}&lat=45&lon=55")
    enter(page.get_by_label("Time", exact=True), "1992-03")
    figure = page.locator("field-map")
    expect(figure.locator(".figure-title")).to_have_text(re.compile(r"1992-03\s*$"))
    expect(page.get_by_label("Time", exact=True)).to_have_value("1992-03")
    expect(page.locator(".at-cursor")).to_contain_text("1992-03")
    printed = float(page.locator(".at-cursor strong").first.inner_text())
    assert printed == pytest.approx(shown(figure)["values"][13, 23], abs=0.006)


def test_an_animation_has_the_frames_and_the_speed_asked_for(dashboard, globe):
    page = dashboard.open(f"{globe}&projection=robinson")
    page.get_by_label("Download GIF").click()
    page.get_by_label("Frames", exact=True).fill("3")
    gif = dashboard.download(page.get_by_role("button", name="Save")).read_bytes()
    delays = re.findall(rb"\x21\xf9\x04.(..)\x00\x00\x2c", gif, re.S)
    assert (gif[:6], [struct.unpack("<H", each)[0] for each in delays]) == (b"GIF89a", [20] * 3)
