import numpy as np
import pytest
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from driftmap import InputError
from driftmap.stats.mixture import fit_mixture, fit_mixtures

SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "heavy": lambda random, size: 30 * random.standard_t(3, size),
    "skewed": lambda random, size: random.lognormal(size=size),
    "two regimes": lambda random, size: random.normal(size=size) + 4 * (random.random(size) < 0.3),
}


def log_likelihood(mixture, samples):
    weight, mean, sigma = (part[..., None, :] for part in mixture[:3])
    return np.log((weight * norm.pdf(samples[..., None], mean, sigma)).sum(axis=-1)).mean()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("iterations", [1, 25])
def test_agrees_with_scikit_learn_from_the_same_start(iterations):
    sample = 50 + 10 * SHAPES["two regimes"](np.random.default_rng(0), 777)
    weight, mean, sigma = start = np.array([[0.5, 0.3, 0.2], [40, 60, 95], [10, 20, 8]])
    peer = GaussianMixture(
        3,
        tol=0,
        reg_covar=0,
        max_iter=iterations,
        weights_init=weight,
        means_init=mean[:, None],
        precisions_init=sigma[:, None, None] ** -2,
    ).fit(sample[:, None])
    fitted = fit_mixture(sample, start=start, tolerance=0, max_iterations=iterations)
    expected = [peer.weights_, peer.means_.ravel(), np.sqrt(peer.covariances_.ravel())]
    np.testing.assert_allclose(fitted[:3], expected, rtol=1e-4)
    assert fitted.log_likelihood == pytest.approx(peer.lower_bound_, abs=1e-5)
    assert (fitted.iterations, fitted.converged) == (iterations, False)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_is_as_likely_as_scikit_learns_fit(shape):
    samples = SHAPES[shape](np.random.default_rng(1), (40, 200))
    starts = 200 * np.arange(len(samples))
    fitted = fit_mixtures(samples.ravel(), starts, starts + 200)
    peer = np.mean([GaussianMixture(3, random_state=0).fit(s[:, None]).score(s[:, None]) for s in samples])
    assert log_likelihood(fitted, samples) > peer - 0.003
    assert fitted.converged.all()


def test_ties_keep_the_moments_and_a_width():
    sample = np.r_[np.zeros(960), np.random.default_rng(0).normal(size=40), np.nan]
    fitted = fit_mixture(sample)
    assert fitted.sigma.min() > 0
    assert fitted.weight @ (fitted.mean**2 + fitted.sigma**2) == pytest.approx(np.nanmean(sample**2), 1e-4)


def test_constant_and_empty_samples():
    fitted = fit_mixture([2.5] * 9)
    assert (fitted.weight.tolist(), fitted.mean[0], fitted.sigma.max()) == ([1, 0, 0], 2.5, 0)
    with pytest.raises(InputError, match="no valid values"):
        fit_mixture([np.nan])


def test_overlapping_groups_are_fitted_as_they_would_be_alone():
    values = SHAPES["two regimes"](np.random.default_rng(0), 2000)
    starts = np.arange(0, 1500, 300)
    together = fit_mixtures(values, starts, starts + 500)
    alone = [fit_mixture(values[start : start + 500]).mean for start in starts]
    np.testing.assert_allclose(together.mean, alone, rtol=1e-4)
