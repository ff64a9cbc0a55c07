import numpy as np
import pytest
import xarray as xr

from driftmap import InputError, synthetic
from driftmap.axes.geography import land_mask
from driftmap.synthetic import grid

SMALL = {
    "demo": {"years": 2, "lat_points": 41, "lon_points": 46},
    "trigonometric": {"steps": 20},
    "seasonal": {"days": 300, "lat_points": 40, "lon_points": 40, "smoothing": 2},
    "series": {"process": "ou_asymmetric"},
}


@pytest.mark.parametrize("name", synthetic.GENERATORS)
def test_the_truth_leaves_noise_of_unit_variance(name):
    generator = synthetic.GENERATORS[name](**SMALL[name])
    dataset, dt = generator.generate(), 0.01 if name == "series" else 1
    assert all(dataset[each].attrs["synthetic"] == "true" for each in dataset)
    for each in generator.variables:
        data, truth = dataset[each], synthetic.true_coefficients(dataset[each])
        noise = (data.diff("time", label="lower") - truth["drift"] * dt) / (truth["diffusion"] * dt**0.5)
        noise = noise.where(truth["diffusion"] > 1e-4)
        assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.02)


def test_the_papers_first_step_by_hand():
    data = synthetic.Trigonometric().generate()["x"][0]
    swing = 0.4 * 0 + 0.3 * -0.5 + 0.2 * -0.5 + 0.1
    np.testing.assert_allclose(synthetic.true_coefficients(data)["drift"], -0.3 * swing * data, rtol=1e-5)
    assert (data.mean(), data.std()) == pytest.approx((1, 1), abs=0.03)


def test_the_demo_has_a_coast_a_current_and_seasons():
    demo = synthetic.Demo(**SMALL["demo"]).generate()
    latent = demo["latent"]
    assert (latent.isnull() == land_mask(demo["lat"].values, demo["lon"].values)).all()
    current, open_sea = latent.sel(lat=38, lon=-66), latent.sel(lat=44, lon=-20)
    assert current.mean() > 2 * open_sea.mean()
    by_season = current.groupby("time.season").mean()
    assert by_season.sel(season="DJF") > 1.5 * by_season.sel(season="JJA")
    xr.testing.assert_equal(demo["total"], demo["sensible"] + latent)
    assert synthetic.true_coefficients(demo["total"]) is None


def test_a_lazy_dataset_is_the_same_in_any_order(monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_VALUES", 7 * 1600)
    generator = synthetic.Seasonal(**SMALL["seasonal"])
    whole = generator.generate()["x"]
    monkeypatch.setattr(grid, "HELD_VALUES", 0)
    monkeypatch.setattr(grid, "MOST_CHECKPOINTS_VALUES", 10_000)
    lazy = generator.generate()["x"]
    for rows in (slice(200, 220), 3, slice(14, 21), slice(21, 23), [299, 100]):
        np.testing.assert_array_equal(lazy[rows], whole[rows])
    assert not whole.equals(generator.model_copy(update={"seed": 1}).generate()["x"])


def test_the_truth_of_a_selection():
    data = synthetic.Demo(**SMALL["demo"]).generate()["sensible"]
    point = {"lat": 20, "lon": 20, "time": slice(40, 90)}
    xr.testing.assert_allclose(
        synthetic.true_coefficients(data[point]), synthetic.true_coefficients(data)[point]
    )


def test_another_programs_attribute_is_no_truth():
    for text in ("GrADS", "3", '{"generator": "demo", "years": -1}'):
        assert synthetic.true_coefficients(xr.DataArray([1.0], name="x", attrs={"generator": text})) is None


def test_limits():
    with pytest.raises(InputError, match="coarser grid"):
        synthetic.Demo.parse(years=100, lat_points=1000)
    with pytest.raises(InputError, match="one weight for each"):
        synthetic.Trigonometric.parse(weights=[1])
    with pytest.raises(InputError, match="range of numbers"):
        synthetic.Trigonometric.parse(steps=1000, alpha=0.5, frequencies=[0], weights=[1])
