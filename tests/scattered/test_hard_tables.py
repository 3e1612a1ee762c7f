"""Tied levels, empty stretches, and signal that looks like outliers."""

import warnings

import numpy as np
import pytest
from numpy.random import default_rng

import wavefit as wf
from wavefit.scattered import Network
from wavefit.scattered.refinement import Samples, refine
from wavefit.scattered.resolution import spacings

N, U = default_rng(0).normal(size=3000), default_rng(1).random(3000)


@pytest.mark.parametrize(("levels", "seed"), [(12, 0), (12, 3), (24, 3)])
def test_tied_levels_are_joined_smoothly(levels, seed):
    x = np.arange(3000) % levels / levels
    f = wf.fit(x, np.sin(6 * x) + 0.1 * default_rng(seed).normal(size=3000))
    at = np.linspace(0, x.max(), 500)
    np.testing.assert_allclose(f(at), np.sin(6 * at), atol=0.03)
    np.testing.assert_allclose(f.gradient(at), 6 * np.cos(6 * at), atol=0.8)


def test_a_designed_experiment_is_right_between_its_settings():
    def response(X):
        return np.sin(5 * X[:, 0]) * np.cos(3 * X[:, 1]) + X[:, 2] ** 2

    X, at = default_rng(2).integers(0, 7, (600, 3)) / 6, U.reshape(-1, 3)
    np.testing.assert_allclose(wf.fit(X, response(X) + 0.1 * N[:600])(at), response(at), atol=0.1)


@pytest.mark.parametrize("scale", [0.4, 0.12])
def test_refinement_keeps_a_wave_below_the_nyquist_frequency(scale):
    x = np.arange(60.0)[:, None] % 6
    plain = Samples.of(x, np.cos(3.3 * x[:, 0]))
    samples = Samples(plain.Z, plain.y, plain.weights, plain.offsets, spacing=spacings(x.T, 60))
    wave = refine(Network.tensor("cosine", [[0.0]], [[scale]]), samples, np.zeros(3), 50)
    assert abs(wave.parameters[2]) < np.pi


@pytest.mark.parametrize(("gap", "inputs"), [(1000, 1), (30, 1), (100, 2)])
def test_a_wide_empty_stretch_is_tame_and_unsure(gap, inputs):
    def rows(x):
        return np.column_stack([x, np.resize(U[::-1], len(x))])[:, :inputs]

    x = U + gap * (np.arange(3000) >= 1500)
    f = wf.fit(rows(x), np.sin(6 * x) + 0.1 * N)
    assert np.std(f(rows(x)) - np.sin(6 * x)) < 0.02
    assert abs(f(rows(np.r_[np.linspace(1, gap, 3000), 1 + 5 * U, gap - 5 * U]))).max() < 1.5
    low, high = f.interval(rows(np.linspace(2, gap - 1, 500)))
    assert (high - low).min() > 2
    np.testing.assert_allclose(np.ptp(f.interval(rows(x)), axis=0).mean(), 2 * 1.645 * 0.1, rtol=0.1)


def test_a_clean_plateau_is_signal():
    X = U[:1000].reshape(-1, 2)
    y = 0.5 * np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + 1.5 * (np.hypot(*(X - [0.4, 0.55]).T) < 0.3)
    f = wf.fit(X, y + 0.1 * N[:500], robust=True)
    assert len(f.outliers) <= 2
    assert f([0.4, 0.55]) == pytest.approx(0.5 * np.sin(1.2) + 0.55**2 + 1.5, abs=0.1)


@pytest.mark.parametrize("inputs", [1, 6])
@pytest.mark.parametrize("kind", ["plateau", "among good rows", "disagreeing"])
def test_a_region_is_signal_if_its_rows_agree_and_have_it_to_themselves(kind, inputs):
    X, chance = U[: 500 * inputs].reshape(500, -1), default_rng(2).random(500)
    lift = {"plateau": 5, "among good rows": 5 * (chance < 0.6), "disagreeing": 3 + 6 * chance}[kind]
    lift = lift * (abs(X[:, 0] - 0.7) < 0.1)
    f = wf.fit(X, np.sin(3 * X[:, -1]) + lift + 0.05 * N[:500], robust=True)
    assert len(np.setxor1d(f.outliers, np.flatnonzero(lift * (kind != "plateau")))) <= 2


def test_peaks_that_few_rows_trace_are_kept():
    rng = default_rng(0)
    x, at = rng.random(500), rng.random(3000)
    truth, values = (np.sqrt(t * (1 - t)) * np.sin(2.1 * np.pi / (t + 0.05)) for t in (at, x))
    y = values + 0.05 * rng.normal(size=500)
    y[:125] += y.std() * (3 + 3 * U[:125]) * np.sign(N[:125])
    f, clean = wf.fit(x, y, robust=True), wf.fit(x[125:], y[125:])
    assert np.count_nonzero(f.outliers >= 125) <= 2
    assert np.std(f(at) - truth) < 1.5 * np.std(clean(at) - truth)


def test_the_grid_engine_counts_its_gaps_without_a_warning():
    x = np.arange(500.0)
    with warnings.catch_warnings(action="error"):
        assert wf.fit(x, np.where(x % 50 == 7, np.nan, np.sin(x / 30) + 0.1 * N[:500])).n_gaps == 10
