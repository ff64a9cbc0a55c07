from datetime import date

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import driftmap
from driftmap.axes.region import Region
from driftmap.cli.download import app
from driftmap.core.errors import DriftmapError, InputError
from driftmap.readers.producers.era5_download import download, missing_batches, parse_years, request_area

AREA = Region(40, 41, -30, -29)
GRID_NAME = "40_41_-30_-29_0.5deg"
TODAY = date(2025, 4, 3)


def fetch(folder, years="2019-2020", area=AREA, today=TODAY):
    download(folder, area, 0.5, parse_years(years, today), today, lambda _: None)


def test_the_command_asks_for_the_papers_data(store, tmp_path):
    store.failing_year = ["1979"]  # stop at the mask: a whole year of this region takes 340 MB
    CliRunner().invoke(
        app, ["era5", "--years", "1979-2022", "--region", "north-atlantic", "-o", str(tmp_path)]
    )
    (request,) = store.requests
    assert request["area"] == [80, -90, 0, 0]
    assert (request["grid"], request["variable"]) == ("0.5/0.5", ["land_sea_mask"])


def test_what_is_written_opens_as_masked_upward_fluxes(store, tmp_path):
    folder = tmp_path / "my fluxes"
    shown = CliRunner().invoke(
        app, ["era5", "--years", "2019-2020", "--region", "40,41,-30,-29", "-o", str(folder)]
    )
    assert f"driftmap import '{folder}'" in shown.output
    assert store.requests[1]["time"] == ["00:00", "06:00", "12:00", "18:00"]
    fluxes = driftmap.open(folder, step="1D")
    assert fluxes["latent"].shape == (731, 3, 3)
    np.testing.assert_allclose(fluxes["latent"][:, :, 1:], 100)
    np.testing.assert_allclose(fluxes["sensible"][:, :, 1:], 20)
    assert fluxes["latent"][:, :, 0].isnull().all()


@pytest.mark.parametrize("fault", ["failing_year", "cut_year"])
def test_a_second_run_asks_only_for_what_is_missing(store, tmp_path, fault):
    setattr(store, fault, ["2020"])
    with pytest.raises(DriftmapError, match="same command again"):
        fetch(tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
    setattr(store, fault, None)
    asked = len(store.requests)
    fetch(tmp_path)
    fetch(tmp_path)
    assert [request["year"] for request in store.requests[asked:]] == [["2020"]]


def test_a_batch_that_is_too_large_is_halved(store, tmp_path):
    store.most_months = 4
    fetch(tmp_path, "2019")
    assert [len(request["month"]) for request in store.requests[1:]] == [3, 3, 3, 3]
    assert missing_batches(tmp_path, GRID_NAME, parse_years("2019", TODAY), TODAY) == []


def test_only_published_months_are_asked_for_and_the_rest_later(store, tmp_path):
    fetch(tmp_path, "2025")
    assert store.requests[1]["month"] == ["01", "02"]
    (later,) = missing_batches(tmp_path, GRID_NAME, parse_years("2025", date(2026, 2, 1)), TODAY)
    assert later.months == tuple(range(3, 13))


def versions(folder):
    files = sorted(folder.glob("*-??.nc"))
    return {path.stem[-10:]: set(xr.load_dataset(path)["expver"].values.tolist()) for path in files}


@pytest.mark.parametrize("most_months", [12, 3])
def test_preliminary_months_are_fetched_again_once_they_are_final(store, tmp_path, most_months):
    store.final_until = "2024-12-01T07"
    fetch(tmp_path, "2024", today=date(2025, 2, 20))
    asked = len(store.requests)
    fetch(tmp_path, "2024", today=date(2025, 3, 20))
    assert (len(store.requests), versions(tmp_path)) == (asked, {"2024_01-12": {"0001", "0005"}})
    store.final_until, store.most_months = "2100", most_months
    fetch(tmp_path, "2024")
    assert list(versions(tmp_path).values()) == [{"0001"}] * (12 // most_months)
    assert driftmap.open(tmp_path).sizes["time"] == 4 * 366
    assert missing_batches(tmp_path, GRID_NAME, parse_years("2024", TODAY), TODAY) == []


def test_a_preliminary_file_stays_until_its_replacement_has_arrived(store, tmp_path):
    store.final_until = "2025"
    fetch(tmp_path, "2025")
    store.final_until, store.failing_year = "2100", ["2025"]
    with pytest.raises(DriftmapError, match="same command again"):
        fetch(tmp_path, "2025", today=date(2025, 7, 10))
    assert versions(tmp_path) == {"2025_01-02": {"0005"}}
    store.failing_year = None
    fetch(tmp_path, "2025", today=date(2025, 7, 10))
    assert versions(tmp_path) == {"2025_01-06": {"0001"}}


@pytest.mark.parametrize(
    ("sides", "expected"), [("170,-170", (170, 190)), ("350,10", (-10, 10)), ("-180,180", (-180, 179.5))]
)
def test_longitudes_are_asked_for_as_open_gives_them(sides, expected):
    assert request_area(Region.parse(f"0,10,{sides}"), 0.5) == (0, 10, *expected)


def test_a_folder_holds_one_grid(store, tmp_path):
    fetch(tmp_path, "2025")
    with pytest.raises(InputError, match="another region"):
        fetch(tmp_path, "2025", Region(40, 42, -30, -29))


@pytest.mark.parametrize(
    ("key", "message"), [(None, "No key"), ("12:ab", "retired"), ("wrong", "refused the key")]
)
def test_key_faults_say_where_to_get_one(store, tmp_path, monkeypatch, key, message):
    monkeypatch.setenv("CDSAPI_KEY", key) if key else monkeypatch.delenv("CDSAPI_KEY")
    with pytest.raises(InputError, match=f"{message}.*cdsapirc"):
        fetch(tmp_path)


def test_an_unaccepted_licence_says_where_to_accept_it(store, tmp_path):
    store.licence_accepted = False
    with pytest.raises(InputError, match=r"not accepted the ERA5 licence.*tab=download"):
        fetch(tmp_path)


@pytest.mark.parametrize("years", ["2022-1979", "1900", "2026", "last year", ""])
def test_bad_years(years):
    with pytest.raises(InputError, match="like 1979-2022"):
        parse_years(years, TODAY)
