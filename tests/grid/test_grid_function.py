import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline

from wavefit.grid.function import GridFunction


def mesh(coords):
    return np.stack(np.meshgrid(*coords, indexing="ij"), axis=-1)


def uneven(n, seed=0):
    return np.cumsum(np.random.default_rng(seed).uniform(0.5, 1.5, n)) / n


@pytest.mark.parametrize("x", [np.linspace(0, 1, 1024), np.linspace(0, 1, 40), uneven(200)])
def test_as_accurate_as_the_not_a_knot_spline_up_to_the_edges(x):
    y, t = np.sin(7 * x) + np.exp(x), np.linspace(x[0], x[-1], 5001)
    f, spline = GridFunction(y, (x,)), CubicSpline(x, y)
    truth, slope = np.sin(7 * t) + np.exp(t), 7 * np.cos(7 * t) + np.exp(t)
    assert abs(f(t) - truth).max() <= abs(spline(t) - truth).max()
    assert abs(f.gradient(t) - slope).max() <= abs(spline(t, 1) - slope).max()
    assert_allclose(f(x), y, atol=1e-15)


def test_fourth_order_in_two_dimensions():
    points = np.random.default_rng(0).uniform(size=(2000, 2))

    def error(n):
        coords = (np.linspace(0, 1, n),) * 2
        surface = lambda p: np.sin(4 * p[..., 0]) * np.cos(3 * p[..., 1] + p[..., 0])  # noqa: E731
        return abs(GridFunction(surface(mesh(coords)), coords)(points) - surface(points)).max()

    assert error(80) < min(error(40) / 12, 2e-7)


@pytest.mark.parametrize("shape", [(1,), (2,), (3,), (4,), (9,), (1, 7), (2, 3), (5, 1, 8), (3, 4, 2, 6)])
def test_a_plane_is_exact_inside_and_outside(shape):
    coords = tuple(uneven(n, n) for n in shape)
    tilt = np.arange(1.0, len(shape) + 1) * (np.array(shape) > 1)
    f = GridFunction(mesh(coords) @ tilt + 5, coords)
    points = np.random.default_rng(1).uniform(-1, 2, (300, len(shape)))
    assert_allclose(f(points), points @ tilt + 5, atol=1e-11)
    assert_allclose(f.gradient(points), np.broadcast_to(tilt, points.shape), atol=1e-11)


@pytest.mark.parametrize("at", range(1, 12))
@pytest.mark.parametrize("midway", [0, 0.1, 0.5])
def test_a_jump_does_not_ring(at, midway):
    x, t = np.arange(12.0), np.linspace(0, 11, 1101)
    step = (x >= at) + midway * (x == at - 1)
    values = GridFunction(step, (x,))(t)
    assert values.min() > -0.005 and values.max() < 1.005


def test_slopes_beside_a_jump_are_those_of_each_side():
    x = np.linspace(0, 1, 101)
    f = GridFunction(np.sin(3 * x) + (x > 0.305), (x,))
    t = np.r_[np.linspace(0, 0.2999, 300), np.linspace(0.3101, 1, 700)]
    assert_allclose(f.gradient(t), 3 * np.cos(3 * t), atol=2e-3)


def test_the_rim_of_a_disc_does_not_ring():
    coords = (np.linspace(-1, 1, 41),) * 2
    f = GridFunction(np.linalg.norm(mesh(coords), axis=-1) < 0.61, coords)
    values = f(np.random.default_rng(0).uniform(-1, 1, (50_000, 2)))
    assert values.min() > -0.01 and values.max() < 1.01


def test_jacobians_match_finite_differences_on_rough_data_inside_and_outside():
    rng = np.random.default_rng(2)
    f = GridFunction(rng.normal(size=(7, 6, 8, 2)), (uneven(7), uneven(6), uneven(8)))
    points = rng.uniform(-0.2, 1.3, (200, 3))
    differences = [(f(points + h) - f(points - h)) / 2e-7 for h in 1e-7 * np.eye(3)]
    assert_allclose(f.gradient(points), np.stack(differences, axis=-1), atol=1e-5)


@pytest.mark.parametrize(("sx", "sy"), [(1e-300, 1e-300), (1e300, 1e300), (1.0, 1e300), (1e-3, 1e-300)])
def test_units_do_not_matter(sx, sy):
    x, t = uneven(50), np.linspace(-0.5, 1.5, 400)
    y = np.sin(9 * x) + (x > 0.5)
    f, g = GridFunction(y, (x,)), GridFunction(y * sy, (x * sx,))
    assert_allclose(g(t * sx) / sy, f(t), atol=1e-11)
    assert_allclose(g.gradient(t * sx) * (sx / sy), f.gradient(t), atol=1e-9)


def test_shapes_gaps_and_precision():
    x = np.arange(8.0)
    f = GridFunction(np.sin(x).astype(np.float32), (x,))
    assert f.values.dtype == f([1.5]).dtype == np.float32
    assert np.shape(f(1.5)) == np.shape(f.gradient(1.5)) == ()
    assert f(np.ones((4, 1))).shape == (4,) and f.gradient(np.ones((4, 1))).shape == (4, 1)
    assert f([]).shape == (0,)
    for result in (f([1, np.nan]), f.gradient([1, np.nan]), *f.interval([1, np.nan])):
        assert_array_equal(np.isnan(result), [False, True])
    assert json.loads(json.dumps(f.summary()))["grid"] == [8]


def test_many_points_are_shared_among_threads():
    x, t = np.arange(5.0), np.linspace(0, 4, 300_000)
    assert_allclose(GridFunction(x**2, (x,))(t), t**2, atol=1e-13)


def test_the_interval_follows_a_coarse_map_of_the_spread_and_stays_level_outside():
    x = np.linspace(0, 1, 30)
    f = GridFunction(np.zeros((30, 2)), (x,), spread=[[1, 10], [3, 10]])
    low, high = f.interval([-1, 0.5, 2], 0.6826894921)
    assert_allclose(high, [[1, 10], [2, 10], [3, 10]], rtol=1e-8)
    assert_allclose(low, -high)
    assert_allclose(GridFunction(np.zeros((30, 2)), (x,), [1, 2]).interval(0.3)[1], [1.6449, 3.2897], 1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], ([0, 1],)), r"coords\[0\] must have shape"),
        (([1, 2, 3], ([0, 1, 1],)), "must rise"),
        (([1, np.nan], ([0, 1],)), "NaN"),
        ((np.ones((2, 2, 2)), ([0, 1],)), "one axis for each"),
        (([1, 2], ([0, 1],), [1, 2, 3]), "spread"),
        (([1, 2], ([0, 1],), -1), "negative"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        GridFunction(*arguments)
