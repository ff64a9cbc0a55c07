"""The architecture page's example: one module and one registry line give routes, a command and a page."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import driftmap
from tests.browser.map_reading import shown
from tests.support.browser import Dashboard, chromium
from tests.support.server import Server

PAGE = (Path(__file__).resolve().parents[1] / "docs/architecture.md").read_text()
MODULE = re.search(r'^```python\n("""driftmap/fields/exceedances.py""".*?)^```', PAGE, re.M | re.S)[1]
LINE = re.search(r"^Kind\(.*", PAGE, re.M)[0]


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A server whose processes find the module, and the line at the end of ``KINDS``."""
    folder = tmp_path_factory.mktemp("new_kind")
    (folder / "exceedances.py").write_text(MODULE)
    line = LINE.replace("driftmap.fields.exceedances", "exceedances")
    (folder / "sitecustomize.py").write_text(f"from driftmap.kinds import KINDS, Kind\nKINDS.append({line})")
    server = Server(folder / "server", python_path=folder)
    try:
        yield server.start()
    finally:
        server.stop()


@pytest.fixture(scope="module")
def flux():
    return driftmap.synthetic.Demo(years=0.2, lat_points=9, lon_points=10).generate()["latent"]


@pytest.fixture(scope="module")
def jobs(extended, flux):
    dataset = extended.upload(flux)
    return [extended.run(dataset, "latent", "exceedances", threshold=level)["id"] for level in (100, 150)]


def share(flux, threshold):
    return (flux > threshold).mean("time").where(flux.notnull().any("time"))


def test_it_has_routes(extended, jobs, flux):
    client = driftmap.Client(extended.url, extended.token, progress=False)
    found = client.map(jobs[0], south=30, minus=jobs[1])
    np.testing.assert_allclose(
        found, (share(flux, 100) - share(flux, 150)).sel(lat=slice(30, None)), atol=1e-6
    )
    np.testing.assert_allclose(client.maps(jobs[0])["share"], share(flux, 100))
    described = client.describe(jobs[0])
    assert described["summary"] == {"Highest share": f"{share(flux, 100).max().item():.0%}"}
    assert {table["name"] for table in described["tables"]} == {"map", "zonal", "point", "limits", "export"}
    with pytest.raises(driftmap.InputError, match="whole period"):
        client.series(jobs[0], 30, -40)


def test_it_has_a_command(extended, flux, tmp_path):
    flux.to_netcdf(tmp_path / "flux.nc")
    command = [
        sys.executable,
        "-m",
        "driftmap",
        "exceedances",
        "flux.nc",
        "--threshold",
        "100",
        "-o",
        "out.nc",
    ]
    printed = subprocess.check_output(command, cwd=tmp_path, env=extended.env, text=True)
    assert "Exceedances of Latent heat flux (synthetic)" in printed
    np.testing.assert_allclose(xr.load_dataset(tmp_path / "out.nc")["share"], share(flux, 100))


@pytest.mark.slow
def test_it_has_a_page(extended, jobs, flux):
    with chromium() as browser:
        window = Dashboard(browser, extended.url, extended.token)
        page = window.open(f"#/job/{jobs[0]}")
        np.testing.assert_allclose(shown(page.locator("field-map"))["values"], share(flux, 100), rtol=1e-6)
        window.unfold("About the fit")
        text = page.locator("main").inner_text()
        assert "Highest share" in text
        assert "How often the cell is above the threshold." in text
        page.get_by_role("link", name="Compare").click()
        window.settle()
        difference = shown(page.locator("field-map").last)["values"]
        np.testing.assert_allclose(difference, share(flux, 100) - share(flux, 150), atol=1e-6)
        window.finish()
