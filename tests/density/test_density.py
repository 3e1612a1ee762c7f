import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import wavefit as wf
from wavefit.density import fit_density, haar_density
from wavefit.density.bins import Coordinates, count


def rng(seed=0):
    return np.random.default_rng(seed)


def mixture(*parts, n=4000):
    """A sample from normal (share, mean, deviation) parts, and their density."""
    x = np.concatenate(
        [rng(k).normal(mean, sd, round(share * n)) for k, (share, mean, sd) in enumerate(parts)]
    )
    return x, lambda t: sum(share * stats.norm.pdf(t, mean, sd) for share, mean, sd in parts)


AWKWARD = {
    "two values": [1, 2],
    "three values": [0.3, 1.9, 2.4],
    "ten equal and three others": [5] * 10 + [4.3, 6.1, 9.77],
    "coin": rng().integers(0, 2, 1000),
    "counts": rng().poisson(3, 5000),
    "zipf": rng().zipf(1.8, 5000),
    "logs of counts": np.log1p(rng().poisson(5, 3000)),
    "zeros and a continuum": np.r_[np.zeros(500), rng().exponential(size=1000)],
    "almost constant": np.r_[np.zeros(50_000), 1.0, 2.5],
    "cauchy": rng().standard_cauchy(3000),
    "lognormal": rng().lognormal(0, 4, 3000),
    "fill values": np.r_[rng().normal(size=500), [1e36] * 10],
    "outlier": np.r_[rng().normal(size=500), 1e300],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_any_sample_gives_a_density_that_holds_it(name):
    x = np.asarray(AWKWARD[name], float)
    f, q = fit_density(x), np.linspace(0.001, 0.999, 200)
    assert np.isfinite(f.logpdf(np.r_[x, -1e308, 1e308])).all()
    assert_allclose(f.cdf([-np.inf, np.inf]), [0, 1], atol=1e-12)
    assert_allclose(f.cdf(f.ppf(q)), q, atol=1e-7)
    distinct, ties = np.unique(x, return_counts=True)
    between = (distinct[1:] + distinct[:-1]) / 2
    slack = 1.5 / np.sqrt(len(x)) + 0.8 * ties.max() / len(x)
    assert abs(f.cdf(between) - ties.cumsum()[:-1] / len(x)).max() < slack
    json.dumps(f.summary(), allow_nan=False)


@pytest.mark.parametrize("bounds", [None, (0, None), (-3, 50)])
@pytest.mark.parametrize("fit", [fit_density, haar_density])
def test_pdf_cdf_and_samples_agree(fit, bounds):
    f = fit(rng().gamma(2, size=30), bounds=bounds)
    x = np.linspace(max(f.support[0, 0], -300), min(f.support[0, 1], 300), 400_001)
    assert_allclose(np.cumsum(f(x)) * (x[1] - x[0]), f.cdf(x), atol=3e-4)
    assert f.cdf(x[-1]) == pytest.approx(1)
    assert stats.kstest(f.sample(20_000)[:, 0], f.cdf).pvalue > 0.001
    assert_array_equal(f.ppf([0, 1, 2, np.nan]), [*f.support[0], np.nan, np.nan])
    assert np.isnan([f.pdf(np.nan), f.cdf(np.nan)]).all()


def best_fixed_bandwidth_error(x, grid, truth):
    step = grid[1] - grid[0]
    spectrum = np.fft.rfft(np.histogram(x, np.r_[grid, grid[-1] + step] - step / 2)[0] / len(x) / step)
    omega = 2 * np.pi * np.fft.rfftfreq(len(grid), step)
    kernels = np.exp(-((omega * np.geomspace(0.003, 0.5, 30)[:, None]) ** 2) / 2)
    return ((np.fft.irfft(kernels * spectrum) - truth) ** 2).sum(axis=1).min()


@pytest.mark.parametrize(
    ("x", "pdf", "share"),
    [
        (*mixture((1, 0, 1), n=20_000), 1),
        (*mixture((2 / 3, 0, 1), (1 / 3, 0, 0.1), n=20_000), 0.8),
        (*mixture((0.5, 0, 1), *((0.1, k / 2 - 1, 0.1) for k in range(5)), n=20_000), 0.9),
        (rng().uniform(-1, 1, 20_000), stats.uniform(-1, 2).pdf, 0.5),
    ],
)
def test_sharper_than_the_best_fixed_bandwidth(x, pdf, share):
    grid = np.linspace(-5, 5, 8192)
    error = ((fit_density(x)(grid) - pdf(grid)) ** 2).sum()
    assert error < share * best_fixed_bandwidth_error(x, grid, pdf(grid))


@pytest.mark.parametrize(
    ("x", "pdf"),
    [
        mixture((0.5, 0, 1), (0.5, 1e9, 1)),
        mixture((0.8, 0, 1), (0.2, 0.7, 1e-5)),
        (rng().standard_cauchy(4000), stats.cauchy.pdf),
        (rng().lognormal(0, 3, 4000), stats.lognorm(3).pdf),
    ],
)
def test_many_scales_at_once(x, pdf):
    f = fit_density(x[::2])
    assert np.mean(np.log(pdf(x[1::2])) - f.logpdf(x[1::2])) < 0.08


@pytest.mark.parametrize(("n", "step"), [(500, 0.1), (200_000, 0.25), (200_000, 0.003)])
def test_rounding_makes_no_modes(n, step):
    f, t = fit_density(np.rint(rng().normal(size=n) / step) * step), np.linspace(-3, 3, 999)
    assert len(f.modes()) == 1 and f.rounding[0] == pytest.approx(step)
    assert abs(f(t) - stats.norm.pdf(t)).max() < 0.003 + 1.5 / np.sqrt(n)


def test_repeated_rows_are_not_peaks():
    x = rng().normal(size=400)
    assert len(fit_density(np.repeat(x, 20)).modes()) == 1
    assert len(fit_density(np.repeat(x.round(3), 20)).modes()) == 1


def test_weights():
    x, t = rng().normal(size=20_000), np.linspace(-2, 3, 101)
    tilted = fit_density(x, sample_weight=np.exp(x))
    assert abs(tilted(t) - stats.norm.pdf(t, 1)).max() < 0.03 and len(tilted.modes()) == 1
    assert_allclose(fit_density(x, sample_weight=1e300 * np.exp(x))(t), tilted(t), 1e-6)
    assert_allclose(fit_density(x, sample_weight=x > 0)(t), fit_density(x[x > 0])(t), 1e-6)
    values, frequencies = np.unique(rng().poisson(6, 3000), return_counts=True)
    table, rows = fit_density(values, sample_weight=frequencies), fit_density(values.repeat(frequencies))
    assert_allclose(table(values), rows(values), atol=0.005)


def test_known_bounds_are_kept_without_a_dip():
    f = fit_density(rng().uniform(2, 3, 5000), bounds=(2, 3))
    assert_allclose(f([1.999, 2, 2.5, 3, 3.001]), [0, 1, 1, 1, 0], rtol=0.08)
    assert f(np.linspace(2, 3, 10_001)).mean() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (86400, 1.7e9)])
@pytest.mark.parametrize("d", [1, 2])
def test_units_do_not_matter(scale, shift, d):
    X = rng().gamma(3, size=(1000, d)).cumsum(axis=1)
    moved = X * scale + shift
    assert_allclose(fit_density(moved).logpdf(moved) + d * np.log(scale), fit_density(X).logpdf(X), atol=1e-6)


@pytest.mark.parametrize("d", [2, 3])
def test_a_narrow_peak_on_a_correlated_hill_beats_a_kernel_estimate(d):
    hill, peak = (
        stats.multivariate_normal(cov=0.1 * np.eye(d) + 0.9),
        stats.multivariate_normal(cov=0.005 * np.eye(d)),
    )
    X = rng().permutation(np.r_[hill.rvs(4000, rng(1)), peak.rvs(2000, rng(2))])
    f = fit_density(X[500:])
    assert f.logpdf(X[:500]).mean() > stats.gaussian_kde(X[500:].T).logpdf(X[:500].T).mean() + 0.1
    draws = f.sample(100_000)
    assert_allclose(
        np.quantile(draws, [0.1, 0.5, 0.9], axis=0), np.quantile(X, [0.1, 0.5, 0.9], axis=0), atol=0.1
    )
    # Under f, the mean of any density over f is that density's integral, provided that f's own is 1.
    assert np.mean(hill.pdf(draws) / f(draws)) == pytest.approx(1, abs=0.03)


def test_counting_agrees_with_numpy_on_any_number_of_threads():
    X, weights = rng().standard_t(2, (2_200_000, 2)), rng(1).random(2_200_000)
    edges = [np.sinh(np.linspace(-12, 12, 60)), np.r_[-1e6, np.geomspace(1e-6, 1e6, 70)]]
    frame = Coordinates(np.zeros(2), np.ones(2), np.array([[1, 0], [0.5, 1.0]]), np.zeros(2))
    counts = count(X, weights, frame, edges, workers=1)
    assert_allclose(counts, np.histogramdd(X @ frame.shear.T, edges, weights=weights)[0], atol=1e-6)
    assert_array_equal(counts, count(X, weights, frame, edges, workers=2))


def test_theorem_1_the_haar_risk_falls_as_the_cube_root():
    t, sizes = (np.arange(4096) + 0.5) / 4096, 8 ** np.arange(2, 7)

    def risk(n):
        fits = (haar_density(np.sqrt(rng(seed).random(n)), bounds=(0, 1)) for seed in range(8))
        return np.sqrt(np.mean([(f(t) - 2 * t) ** 2 for f in fits]))

    assert np.polyfit(np.log(sizes), np.log([risk(n) for n in sizes]), 1)[0] == pytest.approx(
        -1 / 3, abs=0.03
    )


def test_nan_rows_are_counted_and_a_saved_density_is_the_same(tmp_path):
    X = rng().normal(size=(300, 2))
    f = fit_density(np.r_[X, [[np.nan, 1], [2, np.nan]]], bounds=[(-9, None), (None, None)])
    wf.save(f, tmp_path / "f.wfm")
    g = wf.load(tmp_path / "f.wfm")
    assert (g.n_samples, g.n_dropped) == (300, 2) and "NaN left out: 2" in repr(g)
    assert_array_equal(g.logpdf(X), f.logpdf(X))
    with pytest.raises(ValueError, match="one dimension"):
        g.cdf(0)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([], {}, "empty"),
        ([np.nan], {}, "empty"),
        ([3, 3, 3], {}, "constant"),
        ([1, 2, np.inf], {}, r"X\[2\] is infinite"),
        ([1, 2], {"sample_weight": [1, -1]}, "negative"),
        ([1, 2], {"sample_weight": [1]}, "one for each row"),
        ([1, 2], {"bounds": (0, 1.5)}, "outside the bounds"),
        ([1, 2], {"bounds": (3, 0)}, "low < high"),
        (np.eye(4), {}, "1 to 3 dimensions"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        fit_density(X, **options)
