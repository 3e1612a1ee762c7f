"""Equivariance, round trips and thread counts, on seeded random shapes and units."""

import numpy as np
import pytest
from promises.jobs import assert_near

import wavefit as wf

seeded = pytest.mark.parametrize("seed", range(12))


def field(rng, size):
    """A noisy wave with a jump, of one to three axes and about ``size`` samples."""
    ndim = rng.integers(1, 4)
    shape = np.ceil(size ** (1 / ndim) * rng.uniform(0.6, 1.5, ndim)).astype(int)
    phase = sum(rng.uniform(2, 9) * axis / axis.size for axis in np.indices(shape, sparse=True))
    return np.sin(phase) + (phase > 3) + rng.normal(0, rng.uniform(0.02, 0.4), shape)


def units(rng):
    scale = rng.choice([-1, 1]) * 10 ** rng.uniform(-30, 30)
    return scale, scale * rng.normal(0, 100)


@seeded
def test_denoising_commutes_with_a_change_of_units(seed):
    rng = np.random.default_rng(seed)
    values, (scale, shift) = field(rng, 2000), units(rng)
    values[rng.random(values.shape) < 0.03 * (seed % 2)] = np.nan
    options = {"fill": True, "robust": seed % 3 == 0}
    assert_near(
        (wf.denoise(scale * values + shift, **options) - shift) / scale, wf.denoise(values, **options), 2e-3
    )


@seeded
def test_gradients_and_intervals_take_the_units_of_x_and_y(seed):
    rng = np.random.default_rng(seed)
    values, (scale, shift) = field(rng, 1000), units(rng)
    steps, origins = np.abs([units(rng) for _ in values.shape]).T
    coords = [
        origin + step * np.arange(n) for origin, step, n in zip(origins, steps, values.shape, strict=True)
    ]
    plain, moved = wf.fit_grid(values), wf.fit_grid(scale * values + shift, coords)
    X = rng.uniform(0, np.subtract(values.shape, 1), (50, values.ndim))
    assert_near(moved.gradient(origins + steps * X) * steps / scale, plain.gradient(X), 5e-3)
    ends = (np.array(moved.interval(origins + steps * X, 0.9)) - shift) / scale
    assert_near(np.sort(ends, axis=0), np.array(plain.interval(X, 0.9)), 2e-3)


@seeded
def test_the_transform_is_inverted_and_scales(seed):
    rng = np.random.default_rng(seed)
    values, (scale, _) = field(rng, 10 ** rng.uniform(0, 4)), units(rng)
    wavelet = str(rng.choice(["haar", "db3", "sym8", "bior4.4"]))
    options = {"boundary": ("interval", "periodic")[seed % 2], "level": (None, 1, 3)[seed % 3]}
    c = wf.dwt(scale * values, wavelet, **options)
    assert_near(c.array / scale, wf.dwt(values, wavelet, **options).array, 1e-11)
    assert_near(wf.idwt(c) / scale, values, 1e-11)


@seeded
def test_compression_is_inverted_within_its_bound(seed):
    rng = np.random.default_rng(seed)
    (scale, shift), dtype = units(rng), (np.float32, np.float64)[seed % 2]
    values = (scale * field(rng, 10 ** rng.uniform(0, 4)) + shift).astype(dtype)
    bound = abs(scale) * 10 ** rng.uniform(-6, 0)
    decoded = wf.decompress(wf.compress(values, max_error=bound))
    assert (decoded.dtype, decoded.shape) == (values.dtype, values.shape)
    assert abs(decoded.astype(float) - values).max() <= bound


LARGE = {
    "denoise": lambda values, workers: wf.denoise(values, workers=workers),
    "dwt": lambda values, workers: wf.dwt(values, workers=workers).array,
    "compress": lambda values, workers: wf.compress(values, max_error=0.1, workers=workers),
    "density": lambda values, workers: wf.density.fit_density(values.ravel(), workers=workers).pdf([0, 1]),
}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("seed", [0, 1, 11])  # three, two and one axes
def test_work_that_is_split_does_not_depend_on_the_threads(name, seed):
    values = field(np.random.default_rng(seed), 600_000).astype(np.float32)
    np.testing.assert_array_equal(LARGE[name](values, 1), LARGE[name](values, 3))
