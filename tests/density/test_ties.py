"""Whatever ties a sample has, the fitted distribution agrees with the sample's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from wavefit.density import fit_density
from wavefit.density.counts import match_margins

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


def rng(seed=0):
    return np.random.default_rng(seed)


def fahrenheit(z):
    return np.round(np.round(20 + 2 * z) * 1.8 + 32)


def centimetres(z):
    return np.round(np.round(67 + 4 * z) * 2.54)


def either(share, first, second):
    return np.where(rng(1).random(len(second)) < share, first, second)


def to_steps(x, steps, shares):
    step = rng(1).choice(steps, len(x), p=shares)
    return np.round(x / step) * step


# How a standard normal sample is recorded, and the coarsest step between its 5% and 95% quantiles.
COMBS = {
    "Celsius to Fahrenheit": (fahrenheit, 1.8),
    "inches to centimetres": (centimetres, 2.54),
    "pounds to kilograms": (lambda z: np.round(np.round(170 + 30 * z) * 0.4536, 1), 0.5),
    "one value in six missing": (lambda z: np.round(np.round(10 * z) * 1.2), 1.2),
    "logs of integers": (lambda z: np.log(np.ceil(np.exp(2 + z / 2))), 0.25),
    "heart rates from intervals": (lambda z: 60_000 / np.round(800 + 80 * z, -1), 1.3),
    "three precisions": (lambda z: to_steps(20 + 2 * z, [1, 0.5, 0.1], [0.3, 0.3, 0.4]), 1),
    "heaped ages": (lambda z: to_steps(45 + 12 * z, [1, 5, 10], [0.6, 0.25, 0.15]), 5),
    "half of them rounded": (lambda z: either(0.5, np.round(2 * z), 2 * z), 1),
    "a few not rounded": (lambda z: either(0.99, np.round(2 * z), 2 * z), 1),
    "two units": (lambda z: either(0.5, np.round(10 * z), np.round(4 * z) * 2.54), 2.54),
    "two float types": (lambda z: either(0.5, z.round(1), z.round(1).astype(np.float32)), 0.1),
    "an imputed mean": (lambda z: either(0.1, 0.037, np.round(2 * z)), 1),
}


@pytest.mark.parametrize("n", [2000, 20_000, 200_000])
@pytest.mark.parametrize("name", COMBS)
def test_a_comb_gives_one_hill_with_the_samples_quantiles(name, n):
    record, step = COMBS[name]
    x = record(rng().normal(size=n))
    f = fit_density(x)
    assert_allclose(f.ppf(LEVELS), np.quantile(x, LEVELS), atol=step + 2 * x.std() / np.sqrt(n))
    assert f.sample(50_000).std() == pytest.approx(x.std(), rel=0.06)
    assert len(f.modes()) == 1


def test_converted_values_give_the_density_that_was_measured():
    f, t = fit_density(fahrenheit(rng().normal(size=20_000))), np.linspace(55, 81, 200)
    assert_allclose(f.ppf([0.05, 0.95]), stats.norm.ppf([0.05, 0.95], 68, 3.6), atol=0.3)
    assert_allclose(f(t), stats.norm.pdf(t, 68, 3.6), atol=0.006)


def test_true_peaks_survive_a_comb():
    z = rng().normal(size=20_000)
    assert_allclose(fit_density(fahrenheit(either(0.5, z - 5, z))).modes(), [50, 68], atol=1)
    f = fit_density(either(0.2, -9999, fahrenheit(z)))
    assert_allclose(f.cdf([0, 68]), [0.2, 0.6], atol=0.02)


@pytest.mark.parametrize("name", ["Celsius to Fahrenheit", "logs of integers", "heaped ages"])
def test_tables_weights_and_bounds_on_a_comb(name):
    record, step = COMBS[name]
    x = record(rng().normal(size=20_000))
    kept, (values, frequencies) = x.copy(), np.unique(x, return_counts=True)
    for f in (
        fit_density(values, sample_weight=frequencies),
        fit_density(x, sample_weight=rng(2).uniform(0.5, 2, len(x))),
        fit_density(x, bounds=values[[0, -1]]),
    ):
        assert_allclose(f.ppf(LEVELS), np.quantile(x, LEVELS), atol=step)
        assert_array_equal(f.bounds, [values[[0, -1]]])
    assert_array_equal(x, kept)


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize(("record", "step"), [(centimetres, 2.54), (np.round, 1), (np.positive, 0.05)])
def test_combs_in_two_dimensions(record, step, correlation):
    z = rng().multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 20_000)
    X = np.c_[fahrenheit(z[:, 0]), record(z[:, 1])]
    draws = fit_density(X).sample(100_000)
    assert (abs(np.quantile(draws, LEVELS, 0) - np.quantile(X, LEVELS, 0)) < [1.8, step]).all()
    assert draws[:, 0].std() == pytest.approx(X[:, 0].std(), rel=0.05)
    assert np.cov(draws.T)[0, 1] == pytest.approx(np.cov(X.T)[0, 1], abs=0.05 * X.std(axis=0).prod())


@pytest.mark.parametrize(
    ("x", "slack"),
    [
        (rng().zipf(1.8, 300), 1),
        (100 * rng().integers(0, 10, 300) + rng(1).normal(size=300), 1),
        (rng().gamma(0.1, size=300), 1e-6),
        (rng().gamma(0.1, size=200_000), 1e-6),
        (either(0.4, 0, rng().exponential(size=3000)), 0.03),
        (rng().normal(size=3000).clip(-1, 1.5), 0.03),
        (to_steps(rng().lognormal(3.3, 0.7, 3000), [1, 5, 15, 30], [0.2, 0.4, 0.3, 0.1]), 8),
        (np.ceil(rng().lognormal(3, 0.7, 20_000)) - rng(1).choice([0, 0.01, 0.05, 0.5], 20_000), 0.5),
    ],
)
def test_the_kolmogorov_distance_is_what_chance_explains(x, slack):
    f, (values, ties) = fit_density(x), np.unique(x, return_counts=True)
    above, below = ties.cumsum() / len(x), (ties.cumsum() - ties) / len(x)
    distance = max((f.cdf(values - slack) - above).max(), (below - f.cdf(values + slack)).max())
    assert distance < 1.4 / np.sqrt(len(x))


def test_copied_rows_are_not_peaks():
    assert len(fit_density(rng().normal(size=10_000).repeat(20)).modes()) == 1
    assert len(fit_density(rng().normal(size=150).round(1).repeat(20)).modes()) == 1


def test_margins_are_matched_only_if_they_disagree():
    t = np.linspace(-8, 8, 200)
    counts, wide = (np.outer(stats.norm.pdf(t, 0, sd), stats.norm.pdf(t, 1, sd)) for sd in (1, 2))
    tilted = match_margins(wide, counts, 0.01)
    for axis in (0, 1):
        assert_allclose(*((a / a.sum()).sum(axis).cumsum() for a in (tilted, counts)), atol=0.045)
    assert_array_equal(match_margins(wide, counts, 0.5), wide)
