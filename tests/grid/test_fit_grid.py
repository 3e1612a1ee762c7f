import numpy as np
import pytest

import wavefit as wf
from wavefit.grid import fit_record

X = np.linspace(0, 10, 3000)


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
    assert rmse(fit_record(x, y, sample_weight=sigma**-2)(X), np.sin(X)) < 0.01


def test_falling_coordinates_give_the_same_function():
    y, coords = np.random.default_rng(0).normal(size=(20, 30)).cumsum(0), [np.arange(20), np.arange(30)]
    turned = wf.fit_grid(y[::-1], [coords[0][::-1], coords[1]])
    np.testing.assert_array_equal(turned.values, wf.fit_grid(y, coords).values)
