import numpy as np
import pytest
from joblib import parallel_config

import wavefit as wf
from wavefit.datasets import curve
from wavefit.scattered import Regression, fit_classifier, fit_table


def surface(X):
    return np.sin(4 * X[:, 0] * X[:, 1]) + X[:, 2]


rng = np.random.default_rng(0)
X, NEW = rng.random((300, 5)), rng.random((1000, 5))
y = surface(X) + 0.05 * rng.normal(size=300)


def rmse(f):
    return np.sqrt(np.mean((f(NEW) - surface(NEW)) ** 2))


@pytest.fixture(scope="module")
def model():
    return wf.fit(X, y)


def test_it_learns_the_function_and_its_inputs(model):
    assert rmse(model) < 0.02
    assert model.importances[3:].max() < 0.005 < model.importances[:3].min()
    assert model.importances.sum() == pytest.approx(1)
    assert "depth" in model.describe(["a", "b", "depth", "d", "e"])


def test_gradient_matches_differences_inside_and_outside(model):
    at = 3 * NEW[:50] - 1
    slopes = [(model(at + h) - model(at - h)) / 2e-6 for h in 1e-6 * np.eye(5)]
    np.testing.assert_allclose(model.gradient(at).T, slopes, atol=1e-6)


def test_far_outside_it_is_linear_and_unsure(model):
    far = np.outer([10, 20, 30], np.ones(5))
    assert np.diff(model(far), 2) == pytest.approx(0, abs=1e-9)
    assert np.ptp(model.interval(far[0])) > 10 * np.ptp(model.interval(X[0]))


@pytest.mark.parametrize(("a", "b"), [(1e3, -1e-4), (-1e-200, 1e300)])
def test_units_and_order_do_not_matter(model, a, b):
    other = wf.fit(a * (X[::-1] + 7), b * (y[::-1] - 2), workers=1)
    np.testing.assert_allclose(other(a * (NEW + 7)) / b + 2, model(NEW), atol=1e-7)


def test_workers_and_backends_do_not_matter(model):
    distributed = pytest.importorskip("distributed")
    cluster = {"processes": False, "n_workers": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.Client(protocol="tcp://", **cluster), parallel_config("dask"):
        spread = wf.fit(X, y)
    assert np.array_equal(spread(NEW), model(NEW))
    assert np.array_equal(wf.fit(X, y, workers=1)(NEW), model(NEW))


def test_a_file_gives_the_same_model(model, tmp_path):
    wf.save(model, tmp_path / "model.wfm")
    assert np.array_equal(wf.load(tmp_path / "model.wfm").interval(NEW), model.interval(NEW))


@pytest.mark.parametrize("n", [2, 3, 7, 40])
def test_constants_and_ramps_come_back(n):
    x, at = np.sort(rng.random(n)), np.linspace(-1, 2, 7)
    np.testing.assert_allclose(wf.fit(x, np.full(n, 3.5))(at), 3.5, atol=1e-12)
    np.testing.assert_allclose(
        wf.fit(np.column_stack([x, x * 0]), 2 * x - 1)(np.outer(at, [1, 1])), 2 * at - 1, atol=1e-6
    )


def test_missing_cells_and_targets(model):
    holed, targets = np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X), y.copy()
    targets[:4] = np.nan
    with pytest.warns(UserWarning, match="4 of 300 rows"):
        f = wf.fit(holed, targets)
    assert f.n_unlabelled == 4
    assert rmse(f) < 0.05
    assert np.ptp(f.interval([0.5, 0.5, np.nan, 0.5, 0.5])) > 2 * np.ptp(f.interval(np.full(5, 0.5)))
    assert np.isfinite(model(holed)).all()


def test_several_outputs_keep_their_type():
    f = wf.fit(X[:80, :2], np.float32([X[:80, 0] ** 2, X[:80, 1]]).T)
    np.testing.assert_allclose(f.gradient([[0.4, 0.6]]), [[[0.8, 0], [0, 1]]], atol=1e-3)
    assert f(NEW[:, :2]).shape == f.interval(NEW[:, :2])[0].shape == (1000, 2)
    assert f(NEW[:, :2]).dtype == np.float32


def test_weights_are_relative_and_zero_drops_a_row(model):
    f = wf.fit(np.vstack([X, NEW[:9]]), np.append(y, np.full(9, 99)), sample_weight=[1e3] * 300 + [0] * 9)
    np.testing.assert_allclose(f(NEW), model(NEW), atol=1e-7)


def test_repeats_of_few_distinct_rows_are_evidence():
    bits = np.random.default_rng(2).integers(0, 2, (400, 2))
    np.testing.assert_allclose(
        wf.fit(bits, bits[:, 0] ^ bits[:, 1])(bits), bits[:, 0] ^ bits[:, 1], atol=1e-3
    )


@pytest.mark.parametrize("kind", ["scattered", "clustered", "leverage"])
def test_a_quarter_of_outliers_is_set_aside(kind):
    points, targets, noise = X.copy(), y.copy(), np.random.default_rng(3).random((75, 5))
    targets[:75] += y.std() * (3 + 3 * noise[:, 0])
    if kind == "clustered":
        points[:75], targets[:75] = 0.5 + 0.1 * noise, 4 + 0.1 * noise[:, 0]
    if kind == "leverage":
        points[:75, 0], targets[:75] = 5 + noise[:, 0], y[:75]
    f = wf.fit(points, targets, robust=True)
    assert set(range(75)) <= set(f.outliers)
    assert len(f.outliers) <= 78
    assert rmse(f) < 0.03


def test_rows_beside_a_jump_are_not_outliers():
    rng = np.random.default_rng(7)
    points = rng.random((400, 2))
    targets = np.sin(6 * points[:, 0]) + (np.hypot(*points.T) < 0.8) + 0.05 * rng.normal(size=400)
    assert len(wf.fit(points, targets, robust=True).outliers) <= 1


def test_a_short_record_shows_its_quiet_stretch():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        t = rng.random(130)
        f = wf.fit(t, np.sin(5 * t) + np.where(t < 0.25, 0.02, 0.3) * rng.normal(size=130))
        assert np.ptp(f.interval(0.7)) > 4 * np.ptp(f.interval(0.1))


def test_intervals_follow_uneven_noise():
    def record(n, seed):
        rng = np.random.default_rng(seed)
        t = rng.uniform(0, 60, n)
        return t, -120 * np.exp(-(((t - 25) / 4) ** 2)) + np.where(t < 15, 2, 25) * rng.normal(size=n)

    t, observed = record(5000, 1)
    low, high = wf.fit(*record(1000, 0)).interval(t, 0.9)
    for part in t < 14, t > 16:
        assert 0.85 < np.mean((low < observed) & (observed < high), where=part) < 0.95


@pytest.mark.parametrize(
    ("name", "size", "mse"), [("F1", 7, 1e-8), ("F2", 8, 1e-8), ("F3", 8, 1e-6), ("ZB", 12, 1e-3)]
)
def test_one_network_of_the_papers_size(name, size, mse):
    (x, values), f = curve(name, 1000), fit_table(*curve(name, 101), n_wavelons=size, n_networks=1)
    assert (f.n_wavelons, f.n_networks) == (size, 1)
    assert np.mean((f(x) - values) ** 2) < mse


def test_gridded_rows_go_to_the_grid_engine():
    a, b = np.linspace(0, 1, 20), np.linspace(3, 5, 24)
    values = np.sin(3 * a[:, None] + b) + 0.1 * np.random.default_rng(4).normal(size=(20, 24))
    rows = np.stack(np.meshgrid(a, b, indexing="ij"), axis=-1).reshape(-1, 2)
    kept, gone = np.split(np.random.default_rng(5).permutation(480), [450])
    f = wf.fit(rows[kept], values.flat[kept])
    values.flat[gone] = np.nan
    np.testing.assert_allclose(f(rows), wf.fit_grid(values, (a, b))(rows))
    assert isinstance(wf.fit(rows[:100], rows[:100, 0]), Regression)


def test_probabilities_are_calibrated():
    def truth(X):
        logits = np.column_stack([0 * X[:, 0], 3 * np.sin(6 * X[:, 0]), 30 * (X[:, 1] - 0.5) ** 2 - 2])
        return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

    labels = (np.random.default_rng(6).random((1000, 1)) > truth(NEW).cumsum(axis=1)).sum(axis=1)
    f = fit_classifier(NEW[:, :2], labels)
    assert abs(f(X[:, :2]) - truth(X)).mean() < 0.04
    slope = (f(X[:9, :2] + np.array([1e-6, 0])) - f(X[:9, :2])) / 1e-6
    np.testing.assert_allclose(f.gradient(X[:9, :2])[..., 0], slope, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, y[1:]), {}, "300 rows but y has 299"),
        ((np.where(X[7, 2] == X, np.inf, X), y), {}, r"X\[7, 2\] is infinite"),
        ((X[:1], y[:1]), {}, "Too few rows"),
        ((X * np.nan, y), {}, "X holds no number"),
        ((X.T, y[:5]), {}, "300 columns, and a fit takes at most 256"),
        ((X, y), {"sample_weight": -np.ones(300)}, r"sample_weight\[0\] is negative"),
        ((X, y), {"method": "best"}, "Unknown method"),
        ((X, y), {"method": "grid"}, "lie on a grid"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        wf.fit(*arguments, **options)
