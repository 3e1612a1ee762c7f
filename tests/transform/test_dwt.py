import dataclasses
import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import pywt

import wavefit as wf
from wavefit.transform import _plan, decimated, filter_bank
from wavefit.transform.layout import find_layout
from wavefit.transform.steps import level_step

ORTHONORMAL = ["haar", "db2", "db4", "db10", "sym5", "sym8", "coif2"]
BIORTHOGONAL = ["cdf53", "cdf97", "bior1.3", "bior3.5", "bior5.5", "rbio2.4"]
BOUNDARIES = ["interval", "periodic"]
SHAPES = [
    ((65, 130), None),
    ((300, 9), None),
    ((9, 300), None),
    ((70, 5), 0),
    ((3, 40, 33, 2), (1, 2)),
    ((30, 3, 41), (0, -1)),
    ((24, 61, 26), None),
    ((2, 40, 1, 37), None),
    ((8, 9, 10, 11, 12), None),
    ((3, 270, 5, 2), (1, 2, 3)),
    ((2, 30, 70, 3), (1, 2)),
    ((9, 2, 300, 3, 7), (0, 2, 4)),
]


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def matrix(n, wavelet, **options):
    return wf.dwt(np.eye(n), wavelet, axes=0, **options).array


def slow_dwt(x, c):
    """Level by level and axis by axis, each a product with a dense matrix."""
    out, corner = x.copy(), list(x.shape)
    for level in range(1, max(c.levels) + 1):
        block = out[tuple(map(slice, corner))]
        for axis, levels in zip(c.axes, c.levels, strict=True):
            if level <= levels:
                step = level_step(filter_bank(c.wavelet), c.boundary, x.shape[axis], level, False, False)
                block[:] = np.moveaxis(np.tensordot(step.matrix(), block, (1, axis)), 0, axis)
                corner[axis] -= corner[axis] // 2
    return out


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("wavelet", ORTHONORMAL + BIORTHOGONAL)
def test_every_length_comes_back_exactly(wavelet, boundary):
    taps = len(filter_bank(wavelet).low)
    for n in [
        *range(min(3 * taps + 4, 40)),
        *range(3 * taps - 4, 3 * taps + 2),
        *range(6 * taps - 1, 6 * taps + 5),
    ]:
        x = noise(n)
        c = wf.dwt(x, wavelet, boundary=boundary)
        assert c.array.shape == x.shape
        np.testing.assert_allclose(wf.idwt(c), x, rtol=0, atol=1e-13)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("wavelet", [*ORTHONORMAL, "sym20"])
def test_the_matrix_is_orthonormal(wavelet, boundary):
    for n in 45, 131, 258:
        w = matrix(n, wavelet, boundary=boundary)
        np.testing.assert_allclose(w @ w.T, np.eye(n), rtol=0, atol=1e-14)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("wavelet", ["haar", "db4", "db10", "cdf97"])
@pytest.mark.parametrize(("shape", "axes"), SHAPES)
def test_any_shape_agrees_with_dense_matrices(shape, axes, wavelet, boundary):
    x = noise(*shape)
    for level in 1, None:
        c = wf.dwt(x, wavelet, level=level, axes=axes, boundary=boundary)
        np.testing.assert_allclose(c.array, slow_dwt(x, c), rtol=0, atol=1e-12)
        np.testing.assert_allclose(wf.idwt(c), x, rtol=0, atol=1e-12)


@pytest.mark.parametrize("wavelet", ORTHONORMAL + BIORTHOGONAL)
@pytest.mark.parametrize("shape", [(512,), (64, 48), (16, 8, 24)])
def test_periodic_is_pywavelets_periodization(shape, wavelet):
    x = noise(*shape)
    with warnings.catch_warnings(action="ignore"):  # that all coefficients feel the boundary
        theirs = pywt.wavedecn(x, filter_bank(wavelet).name, "periodization", level=3)
    c = wf.dwt(x, wavelet, level=3, boundary="periodic")
    np.testing.assert_allclose(c.array[c.coarse], theirs[0], atol=1e-9)
    for band in c.bands:
        np.testing.assert_allclose(c.array[band.index], theirs[-band.level][band.orientation], atol=1e-9)


@pytest.mark.parametrize("n", [40, 41])
@pytest.mark.parametrize(
    ("wavelet", "mode"), [("bior2.2", "reflect"), ("bior4.4", "reflect"), ("bior3.3", "symmetric")]
)
def test_biorthogonal_interval_is_symmetric_extension(wavelet, mode, n):
    x = noise(n)
    coarse, detail = pywt.dwt(np.pad(x, (20, 20 + n % 2), mode), wavelet, "periodization")
    expected = np.r_[coarse[10 : 10 + (n + 1) // 2], detail[10 : 10 + n // 2]]
    np.testing.assert_allclose(wf.dwt(x, wavelet, level=1).array, expected, atol=1e-10)


def test_interval_differs_from_periodic_only_at_the_ends():
    x = noise(200)
    interval, periodic = (wf.dwt(x, "db4", level=1, boundary=b).array.reshape(2, -1) for b in BOUNDARIES)
    np.testing.assert_allclose(interval[:, 4:-4], periodic[:, 4:-4], atol=1e-14)


def test_haar_is_the_usual_one_on_a_power_of_two():
    x = noise(64)
    np.testing.assert_allclose(wf.dwt(x, "haar").array, np.concatenate(pywt.wavedec(x, "haar")), atol=1e-14)


def test_an_odd_periodic_length_carries_its_last_sample():
    x = noise(41)
    odd, even = (wf.dwt(v, "db3", level=1, boundary="periodic").array for v in (x, x[:-1]))
    np.testing.assert_allclose(odd, np.insert(even, 20, x[-1]), atol=1e-15)


@pytest.mark.parametrize("wavelet", ORTHONORMAL)
@pytest.mark.parametrize("n", [37, 1000, 100_003])
def test_a_polynomial_needs_one_coefficient_for_each_power(wavelet, n):
    p = filter_bank(wavelet).moments
    c = wf.dwt(np.polynomial.chebyshev.chebval(np.linspace(-1, 1, n), np.ones(p)), wavelet).array
    assert abs(c[p:]).max() < 1e-14 * abs(c).max()


@pytest.mark.parametrize("wavelet", ["db4", "db10"])
def test_a_polynomial_that_holds_only_near_an_end_leaves_no_detail_there(wavelet):
    p, x = filter_bank(wavelet).moments, noise(100_003)
    x[:200] = x[-200:] = np.polynomial.chebyshev.chebval(np.linspace(-1, 1, 200), np.ones(p))
    c = wf.dwt(x, wavelet, level=2)
    for band in c.bands:
        assert abs(c.array[band.index][np.r_[: p + 5, -p - 5 : 0]]).max() < 1e-13


def test_the_final_block_is_ordered_by_roughness():
    roughness = (np.diff(matrix(300, "sym8")[8:38]) ** 2).sum(axis=1)
    assert (np.diff(roughness) > 0).all()


def test_edge_rows_are_pinned():
    # Saved models and compressed files rely on these being the same on every processor and in every release.
    x = np.cos(np.arange(1001.0) ** 2)
    found = [
        wf.dwt(x, wavelet).array @ np.sin(np.arange(1001.0)) for wavelet in ("haar", "sym4", "sym8", "db10")
    ]
    pinned = [-24.725810126253, 3.190255820841, 6.359182723846, 16.116190055203]
    np.testing.assert_allclose(found, pinned, rtol=0, atol=1e-10)


@pytest.mark.parametrize("wavelet", ["db3", "cdf97"])
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("shape", [(45, 70), (90, 11)])
def test_adjoints(wavelet, inverse, shape):
    x, y = noise(2, *shape)
    layout = find_layout(x.shape, wavelet, "interval", (0, 1), None)
    forward, backward = (_plan.plan(layout, x.dtype, inverse, adjoint) for adjoint in (False, True))
    assert np.vdot(forward(x, 1)[0], y) == pytest.approx(np.vdot(x, backward(y, 1)[0]), rel=1e-12)


@pytest.fixture
def eager_threads(monkeypatch):
    """Plans that share out even the least work, and that no other test inherits."""
    monkeypatch.setattr(_plan, "_THREAD_COST", 1024)
    monkeypatch.setattr(decimated, "plan", _plan.plan.__wrapped__)
    for name in "_analysis", "_synthesis":
        monkeypatch.setattr(decimated, name, getattr(decimated, name).__wrapped__)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "axes"), [*SHAPES, ((5001,), None), ((400, 300), None), ((5, 900), 1)])
def test_threads_do_not_change_a_bit(shape, axes, boundary):
    x = noise(*shape)
    for wavelet in "haar", "db4":
        one, many = (wf.dwt(x, wavelet, axes=axes, boundary=boundary, workers=k) for k in (1, 3))
        np.testing.assert_array_equal(one.array, many.array)
        np.testing.assert_array_equal(wf.idwt(one, workers=1), wf.idwt(one, workers=3))


def large_sum(_=None):
    return wf.dwt(noise(1100, 1000), workers=2).array.sum()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_safe_from_threads_and_after_fork():
    with ThreadPoolExecutor(3) as pool:
        (expected,) = set(pool.map(large_sum, range(3)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_sum).get(30) == expected


def test_bands_and_the_coarse_block_cover_the_array_once():
    c = wf.dwt(noise(3, 200, 20), axes=(1, 2))
    assert c.levels == (6, 2)
    assert [band.orientation for band in c.bands if band.level == 3] == ["d-"]
    count = np.zeros(c.array.shape)
    for index in c.coarse, *(band.index for band in c.bands):
        count[index] += 1
    assert (count == 1).all()


def test_kinds_of_input():
    x = np.arange(600.0).reshape(20, 30) ** 2 % 101
    x.flags.writeable = False
    expected = wf.dwt(x).array
    for same in x.astype(">f8"), x.astype(np.uint8), np.asfortranarray(x), x.tolist(), x.repeat(2, 1)[:, ::2]:
        np.testing.assert_array_equal(wf.dwt(same).array, expected, strict=True)
    single = wf.dwt(x.astype(np.float32))
    assert single.array.dtype == wf.idwt(single).dtype == np.float32
    np.testing.assert_allclose(wf.idwt(single), x, atol=1e-4)
    assert not np.shares_memory(wf.dwt(x, level=0).array, x)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("wavelet", ["haar", "db4", "cdf53"])
@pytest.mark.parametrize("shape", [(1,), (77,), (53, 8), (9, 2, 23)])
def test_a_nan_is_found_wherever_it_is(shape, wavelet, boundary):
    for level in 1, None:
        for position in np.ndindex(shape):
            x = np.ones(shape)
            x[position] = np.nan
            with pytest.raises(ValueError, match=rf"values\[{', '.join(map(str, position))}\] is NaN"):
                wf.dwt(x, wavelet, level=level, boundary=boundary)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, np.inf] * 20, {}, r"values\[1\] is infinite"),
        ([1e308] * 40, {}, "overflow"),
        (3.0, {}, "single number"),
        ([1j, 2], {}, "complex"),
        ([1, 2], {"wavelet": "db0"}, "Unknown wavelet 'db0'.*db1 to db38"),
        ([1, 2], {"boundary": "symmetric"}, "Unknown boundary.*interval, periodic"),
        ([1, 2], {"level": -1}, "level must be"),
        ([1, 2], {"level": 1.0}, "level must be"),
        ([1, 2], {"axes": 1}, "axes"),
        ([1, 2] * 9, {"workers": 0}, "workers must be"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wf.dwt(values, **options)


def test_bad_coefficients():
    c = wf.dwt(noise(64))
    with pytest.raises(TypeError, match="with_array"):
        wf.idwt(c.array)
    with pytest.raises(ValueError, match="must have the shape"):
        c.with_array(np.ones(63))
    for change in (
        {"levels": (9,)},
        {"levels": (1, 1)},
        {"levels": (-1,)},
        {"axes": (1,)},
        {"array": np.ones(8)},
    ):
        with pytest.raises(ValueError, match=r"levels|axes"):
            wf.idwt(dataclasses.replace(c, **change))
