"""``model.equation()``."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap.series.equation import Jumps
from driftmap.series.paper import read_calcium


def terms(formula):
    return {(term["of"], term["term"]): term for term in formula.to_dict()["terms"]}


def assert_recovered(formula, truth):
    found = terms(formula)
    assert found.keys() == truth.keys()
    for key, value in truth.items():
        assert found[key]["coefficient"] == pytest.approx(value, abs=3.5 * found[key]["standard_error"])
        assert found[key]["standard_error"] < 0.15 * abs(value)


WELL = {("F", "x"): 1, ("F", "x^3"): -1, ("b^2", "1"): 0.25}


@pytest.mark.parametrize("method", ["km", "hybrid"])
def test_the_double_well_is_recovered(process, method):
    assert_recovered(driftmap.fit(process("double_well", 200_000), method).equation(), WELL)


@pytest.mark.slow
def test_noise_that_depends_on_the_state_is_recovered(process):
    model = driftmap.fit(process("double_well_multiplicative", 200_000))
    assert_recovered(model.equation(), WELL | {("b^2", "x^2"): 0.25})


def test_a_kernel_models_terms_are_those_of_least_squares(sampled_ou):
    x = sampled_ou(0.05, 20_000)
    (slope,), (left,), *_ = np.linalg.lstsq(x[:-1, None], np.diff(x) / 0.05)
    found = terms(driftmap.fit(x, "km", dt=0.05).equation())["F", "x"]
    assert found["coefficient"] == pytest.approx(slope, rel=0.01)
    assert found["standard_error"] == pytest.approx(np.sqrt(left / x.size / (x @ x)), rel=0.05)


def test_a_series_far_from_zero_is_written_about_its_mean(sampled_ou):
    model = driftmap.fit(xr.DataArray(288 + sampled_ou(0.05, 20_000), name=r"\input{T}"), "km", dt=0.05)
    formula = model.equation()
    assert list(terms(formula)) == [("F", "y"), ("b^2", "1")]
    assert f"y = x - {model.mean:.3f}".rstrip("0") in formula.latex
    assert r"x is \input{T}" in formula.text
    assert "input" not in formula.latex
    assert ("F", "1") in terms(model.equation(centre=287, degree=1))
    with pytest.raises(driftmap.InputError, match="far outside"):
        model.equation(centre=1e300)


def test_a_random_walk_has_no_drift():
    formula = driftmap.fit(np.random.default_rng(0).standard_normal(2000).cumsum(), "km").equation()
    assert "F = 0\n" in formula.text
    assert "tell any term of F from 0" in formula.text


def test_an_angle_has_sines_and_jumps_are_named(sampled_ou):
    model = driftmap.fit(sampled_ou(0.05, 20_000), "km", dt=0.05)
    period = np.ptp(model.states)
    curves = {
        "drift_table": -np.sin(2 * np.pi * model.states / period),
        "diffusion_table": 1 + 0 * model.states,
    }
    formula = replace(model, method="hybrid", period=period, jumps=Jumps(2, 0, 1), **curves).equation(
        centre=0
    )
    assert_recovered(formula, {("F", "sin(y)"): -1, ("b^2", "1"): 1})
    assert formula.text.startswith("dx = F dt + b dW + J dN")


@pytest.mark.slow
def test_the_standard_errors_are_the_scatter_between_records(process):
    found = [terms(driftmap.fit(process("double_well", 30_000, seed)).equation()) for seed in range(40)]
    assert np.mean([each.keys() == WELL.keys() for each in found]) >= 0.9
    for key, value in WELL.items():
        scores = [
            (each[key]["coefficient"] - value) / each[key]["standard_error"] for each in found if key in each
        ]
        assert np.std(scores) == pytest.approx(1, abs=0.3)
        assert abs(np.mean(scores)) < 1  # the splines' smoothing shrinks the drift a little


@pytest.mark.slow
def test_terms_that_miss_the_drawn_curve_say_so(real_data):
    # Calcium's noise peaks between the two states, far above the few terms that the record supports.
    model = driftmap.fit(read_calcium(real_data / "tables" / "ngrip-seierstad-2014.xlsx"))
    assert "of the mean square of b^2" in str(model.equation())
