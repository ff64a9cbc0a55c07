"""Sparse selection, and equations as text and LaTeX."""

import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from driftmap.stats.selection import select_terms
from driftmap.stats.terms import Formula, Symbol, Term, TermSum, measured


def select(design, y, **options):
    return select_terms(design.T @ design, design.T @ y, y @ y, y.size, **options)


@pytest.mark.parametrize("seed", range(5))
def test_the_selection_is_the_best_subset_with_its_least_squares_errors(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, 300)
    design, y = x[:, None] ** np.arange(6), x - x**3 + random.standard_normal(x.size)

    def bic(subset):
        left = np.linalg.lstsq(design[:, subset], y)[1][0]
        return y.size * np.log(left) + len(subset) * np.log(y.size)

    best = list(min((subset for k in range(1, 7) for subset in combinations(range(6), k)), key=bic))
    found, (coefficients, (left,), *_) = select(design, y), np.linalg.lstsq(design[:, best], y)
    assert np.flatnonzero(found.kept).tolist() == best
    assert_allclose(found.coefficients[best], coefficients)
    covariance = left / (y.size - len(best)) * np.linalg.inv(design[:, best].T @ design[:, best])
    assert_allclose(found.standard_errors[best], np.sqrt(np.diag(covariance)))
    assert not found.coefficients[~found.kept].any()


def test_forced_terms_stay_and_empty_or_repeated_ones_do_not_enter():
    x, other, noise = np.random.default_rng(0).standard_normal((3, 500))
    design = np.column_stack([1e-9 * other, x, x, 0 * x])
    found = select(design, 2 * x + noise, forced=[0])
    assert (found.kept[0], found.kept[1:3].sum(), found.kept[3]) == (True, 1, False)
    assert found.residual_variance == pytest.approx(1, abs=0.15)
    assert not select(design, noise).kept.any()
    assert select(design, 2 * x).coefficients.sum() == pytest.approx(2)


def test_an_equation_is_written_both_ways():
    terms = [Term(-1.0234, 0.021, {}), Term(2.5e7, 3e5, {"x": 3, "sea level": 1, "y": 0})]
    formula = Formula([TermSum(Symbol.format("d%s/dt", r"\dot{%s}", "x"), terms)], ["Per day."])
    assert str(formula) == 'dx/dt = - (1.023 ± 0.021) + (2.500 ± 0.030)e7 x^3 "sea level"\nPer day.'
    assert r"(2.500 \pm 0.030) \times 10^{7}\,x^{3}\,\text{sea level}" in formula.latex
    assert [term["term"] for term in formula.to_dict()["terms"]] == ["1", 'x^3 "sea level"']
    assert TermSum(Symbol.of("F"), []).written().text == "F = 0"


@given(st.text(alphabet="a1 \n\\{}$%&#_^~<", min_size=2))
def test_a_name_cannot_leave_its_latex_text(name):
    inside = Symbol.of(name).latex.removeprefix(r"\text{").removesuffix("}")
    assert re.fullmatch(r"([a1 ]|\\[{}$%&#_]|\\text[a-z]+\{\})*", inside)


@given(st.floats(1e-30, 1e30), st.floats(1e-4, 10))
def test_rounding_loses_little_of_the_error(value, share):
    size, error, exponent = re.fullmatch(r"\((.*) ± (.*)\)(.*)", measured(value, share * value).text).groups()
    assert_allclose(
        [float(size + exponent), float(error + exponent)], [value, share * value], atol=0.06 * share * value
    )
