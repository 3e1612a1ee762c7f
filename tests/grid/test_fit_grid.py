import numpy as np
import pytest

import wavefit as wf
from wavefit.grid import fit_record

X = np.linspace(0, 10, 3000)
INSIDE = np.linspace(0.02, 0.98, 50_001)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def test_a_gappy_sine_has_a_good_value_and_derivative():
    truth, errors = np.sin(3 * X) + 0.2 * X, []
    for rng in map(np.random.default_rng, range(6)):
        y = np.where(rng.random(3000) < 0.05, np.nan, truth + rng.normal(0, 0.3, 3000))
        y[1200:1230] = np.nan
        f = wf.fit_grid(y, [X])
        errors.append([rmse(f(X), truth), rmse(f.gradient(X), 3 * np.cos(3 * X) + 0.2)])
    assert (np.mean(errors, axis=0) < [0.04, 0.2]).all()


def record(n, even):
    rng = np.random.default_rng(0)
    return rng, np.linspace(0, 1, n) if even else rng.random(n)


def slope_errors(f, at=INSIDE):
    return f.gradient(at) - 6 * np.cos(6 * at)


@pytest.mark.parametrize("even", [True, False])
def test_more_samples_give_a_better_derivative_and_no_larger_model(even):
    errors = []
    for n in 2000, 30_000, 200_000:
        rng, x = record(n, even)
        f = fit_record(x, rng.normal(np.sin(6 * x), 0.1))
        errors.append(rmse(slope_errors(f), 0))
        assert abs(slope_errors(f)).max() < 1
        assert f(1.1) == pytest.approx(np.sin(6) + 0.6 * np.cos(6), abs=0.25)
        assert f.n_parameters < 300
    assert (np.array(errors) < [0.25, 0.08, 0.055]).all()
    assert errors == sorted(errors, reverse=True)


def test_default_coordinates_are_thinned_too():
    y = np.random.default_rng(0).normal(np.sin(X), 0.1)
    np.testing.assert_array_equal(wf.fit_grid(y).values, wf.fit_grid(y, np.arange(3000)).values)


@pytest.mark.parametrize("even", [True, False])
def test_a_jump_and_a_narrow_peak_survive_beside_a_smooth_derivative(even):
    def truth(x):
        return np.sin(6 * x) + (x > 0.3) + np.exp(-(((x - 0.7) / 0.0005) ** 2))

    rng, x = record(30_000, even)
    f, near = fit_record(x, rng.normal(truth(x), 0.1)), np.linspace(0.699, 0.701, 201)
    assert f(near).max() == pytest.approx(truth(0.7), abs=0.1)
    assert near[f(near).argmax()] == pytest.approx(0.7, abs=1e-4)
    assert f(0.3002) - f(0.2998) == pytest.approx(1, abs=0.15)
    assert rmse(slope_errors(f, INSIDE[(abs(INSIDE - 0.3) > 0.08) & (abs(INSIDE - 0.7) > 0.08)]), 0) < 0.15


def test_a_ripple_weaker_than_the_noise_is_not_thinned_away():
    rng, x = record(30_000, True)
    ripple = 0.08 * np.sin(3000 * x)
    f = fit_record(x, rng.normal(np.sin(6 * x) + ripple, 0.1))
    assert np.mean((f(x) - np.sin(6 * x)) * ripple) > 0.7 * np.mean(ripple**2)


def test_thinning_costs_a_busy_record_with_dropped_samples_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    x = np.sort(rng.choice(16_000, 8000, replace=False)).astype(float)
    beats = [(60, 8, 0.6), (92, 2, -0.7), (100, 3, 7), (108, 2, -1.2), (200, 20, 0.5)]  # place, width, height
    truth = sum(height * np.exp(-(((x % 290 - place) / width) ** 2) / 2) for place, width, height in beats)
    y = rng.normal(truth, 0.3)
    thinned = rmse(fit_record(x, y)(x), truth)
    monkeypatch.setattr("wavefit.grid.records.thin", lambda f, *_: f)
    assert thinned < 1.02 * rmse(fit_record(x, y)(x), truth)


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("kind", ["heavy-tailed", "growing", "spiky"])
def test_noise_that_is_not_normal_and_even_leaves_the_derivative_smooth(kind, even):
    rng, x = record(30_000, even)
    noise = {
        "heavy-tailed": rng.laplace(0, 0.07, len(x)),
        "growing": rng.normal(0, 0.02 + 0.2 * x),
        "spiky": rng.normal(0, 0.1, len(x)) + (rng.random(len(x)) < 0.01) * rng.uniform(1, 2, len(x)),
    }[kind]
    assert rmse(slope_errors(fit_record(x, np.sin(6 * x) + noise, robust=kind == "spiky")), 0) < 0.15


def test_each_output_is_thinned_by_itself_and_keeps_its_interval():
    rng, x = record(30_000, False)
    truth = np.column_stack([np.sin(6 * x), 100 * np.sin(900 * x)])
    seen, new = rng.normal(truth, [0.1, 5], (2, *truth.shape))
    f = fit_record(x, seen)
    assert rmse(f.gradient(INSIDE)[:, 0, 0], 6 * np.cos(6 * INSIDE)) < 0.1
    assert rmse(f(x)[:, 1], truth[:, 1]) < 2
    low, high = f.interval(x, 0.9)
    np.testing.assert_allclose(((low < new) & (new < high)).mean(axis=0), 0.9, atol=0.03)


def test_a_thinned_fit_does_not_depend_on_units():
    rng, x = record(10_000, False)
    y = rng.normal(np.sin(6 * x) + (x > 0.5), 0.1)
    other = fit_record(1e-200 * (x + 3), -1e200 * (y + 7))
    np.testing.assert_allclose(other(1e-200 * (x + 3)) / -1e200 - 7, fit_record(x, y)(x), atol=1e-4)


def test_a_jump_of_six_times_the_noise_rises_within_five_samples():
    at = np.searchsorted(X, 7)
    fits = [
        wf.fit_grid(np.random.default_rng(k).normal(np.sin(X) + 1.5 * (X > 7), 0.25), [X]) for k in range(8)
    ]
    assert np.mean([f(X[at + 2]) - f(X[at - 3]) for f in fits]) > 0.85 * 1.5


def test_a_jump_stays_sharp():
    truth = np.sin(X) + 2 * (X > 4)
    f = wf.fit_grid(truth + np.random.default_rng(0).normal(0, 0.2, 3000), [X])
    assert abs(f(X) - truth)[abs(X - 4) > 0.007].max() < 0.3


@pytest.mark.parametrize("shape", [(121, 131), (41, 43, 45)])
def test_the_gradient_of_a_noisy_field_is_within_a_few_percent_and_worse_at_its_faces(shape):
    coords = [np.linspace(0, 2, n) for n in shape]
    nodes = np.stack(np.meshgrid(*coords, indexing="ij"), -1)
    phase = nodes.sum(axis=-1)
    f = wf.fit_grid(np.sin(2 * phase) + np.random.default_rng(0).normal(0, 0.1, shape), coords)
    errors = f.gradient(nodes) - 2 * np.cos(2 * phase)[..., None]
    assert rmse(errors[(slice(8, -8),) * len(shape)], 0) < 0.1
    assert rmse(errors, 0) < 0.25


def test_the_interval_follows_the_noise_and_widens_away_from_the_data():
    rng, sigma = np.random.default_rng(0), 0.05 + 0.05 * X
    seen, new = np.sin(X) + sigma * rng.standard_normal((2, 3000))
    f = wf.fit_grid(seen, [X])
    low, high = f.interval(X, 0.9)
    for half in np.split((low < new) & (new < high), 2):
        assert 0.87 < half.mean() < 0.93
    low, high = f.interval([12.0, 30.0], 0.9)
    assert (low < np.sin([12, 30])).all()
    assert (high > np.sin([12, 30])).all()


@pytest.mark.parametrize(
    "place",
    [lambda u: 10 * u, lambda u: 10 * u**2, lambda u: np.round(10 * u, 2), lambda u: 9 * u + (u > 0.7)],
)
def test_peaks_of_an_uneven_unsorted_record_keep_their_height_and_place(place):
    def truth(x):
        return np.sin(x) + 5 * np.exp(-(((x - 4) / 0.04) ** 2))

    rng = np.random.default_rng(0)
    x = place(rng.random(10_000))
    f, near = wf.fit(x, truth(x) + rng.normal(0, 0.2, len(x)), method="grid"), np.linspace(3.9, 4.1, 201)
    assert rmse(f(x), truth(x)) < 0.04
    assert f(near).max() == pytest.approx(truth(4), abs=0.2)
    assert near[f(near).argmax()] == pytest.approx(4, abs=0.006)
    assert f.sigma == pytest.approx(0.2, rel=0.12)


def test_a_record_lists_its_outliers_by_row():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 5000)
    y = np.column_stack([np.sin(x), np.cos(x)]) + rng.normal(0, 0.1, (5000, 2))
    y[[17, 4000], [0, 1]] += 5
    outliers = fit_record(x, y, robust=True).outliers
    assert {17, 4000} <= set(outliers)
    assert len(outliers) < 15


def test_rows_of_little_weight_count_little():
    rng = np.random.default_rng(0)
    x, sigma = rng.uniform(0, 10, 6000), np.resize([0.05, 1.0], 6000)
    y = np.sin(x) + sigma * rng.standard_normal(6000)
    f = fit_record(x, y, sample_weight=sigma**-2)
    assert rmse(f(X), np.sin(X)) < 0.01
    low, high = f.interval(X, 0.9)
    assert np.median(high - low) == pytest.approx(2 * 1.645 * np.median(sigma**-2) ** -0.5, rel=0.15)


def test_falling_coordinates_give_the_same_function():
    y, coords = np.random.default_rng(0).normal(size=(20, 30)).cumsum(0), [np.arange(20), np.arange(30)]
    turned = wf.fit_grid(y[::-1], [coords[0][::-1], coords[1]])
    np.testing.assert_array_equal(turned.values, wf.fit_grid(y, coords).values)
