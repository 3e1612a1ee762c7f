"""The bound holds, and shape, dtype and special values come back, whatever the input."""

import os

import numpy as np
import pytest

from wavefit import compress, decompress
from wavefit.codec import arrays

DTYPES = [
    "f8",
    "f8",
    "f8",
    "f4",
    "f4",
    "f4",
    "f2",
    ">f4",
    "i1",
    "u1",
    "i2",
    ">u2",
    "i4",
    "u4",
    "i8",
    "u8",
    "?",
]
ROUNDS = int(os.environ.get("WAVEFIT_ROUNDS", 1))


def pattern(rng, shape):
    """Numbers in [-1, 1]: smooth, rough, stepped, digitised, sparse or of many magnitudes."""
    phase = sum(np.indices(shape, sparse=True)[i] * rng.uniform(0, 0.15) for i in range(len(shape)))
    wave, noise = np.sin(phase + np.zeros(shape) + 1), rng.uniform(-1, 1, shape)
    return rng.choice(
        [
            wave,
            wave,
            wave,
            0.99 * wave + 0.01 * noise,
            noise,
            np.sign(wave),
            (wave + (wave > 0.3)) / 2,
            np.round(wave, 2),
            wave * (wave > 0.5),
            noise**41,
            0 * wave,
        ]
    )


def random_array(rng):
    ndim = rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 6])
    longest = [1, 3000, 90, 36, 11, 1, 5][ndim]
    shape = tuple(rng.integers(1, longest + 1, ndim))
    dtype, unit = np.dtype(rng.choice(DTYPES)), pattern(rng, shape)
    if dtype.kind == "b":
        return np.asarray(unit > 0)
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        size = 2 ** rng.uniform(0, info.bits) - 1
        counts = np.array((unit + 1) * 0.4999 * size).astype(np.uint64)
        start = rng.choice(np.array([0, info.min % 2**64, (info.max - int(size)) % 2**64], np.uint64))
        return np.asarray(np.add(counts, start).astype(dtype))
    info = np.finfo(dtype)
    exponent = rng.choice([0, rng.uniform(info.minexp - info.nmant, info.maxexp), info.maxexp - 1e-3])
    offset = rng.choice([0, 0, 10 ** rng.uniform(0, 7)])
    values = np.array((unit + offset) / (1 + offset) * 2.0**exponent).astype(dtype)
    for special in rng.choice([np.nan, np.inf, -np.inf, -0.0, info.max, info.min], rng.choice([0, 0, 1, 3])):
        values[rng.random(shape) < rng.choice([0.002, 0.1, 0.9])] = special
    return values


def random_bound(rng, values):
    finite = values[np.isfinite(values)].astype(float)
    size, half_range = (abs(finite).max(), finite.max() / 2 - finite.min() / 2) if finite.size else (1, 1)
    rounding = float(np.finfo(values.dtype).eps) * size if values.dtype.kind == "f" else 1
    choices = [0, rounding * 2 ** rng.uniform(-3, 5), 10 ** rng.uniform(-320, 308), rng.integers(1, 9) / 2]
    return float(rng.choice(choices + 4 * [half_range * 10 ** rng.uniform(-6, 0)]))


def errors(values, restored):
    """The absolute errors of the finite samples. Python integers keep those of int64 exact."""
    assert (restored.shape, restored.dtype) == (values.shape, values.dtype)
    finite = np.isfinite(values)
    assert restored[~finite].tobytes() == values[~finite].tobytes()
    kind = np.longdouble if values.dtype.kind == "f" else object
    return abs(values[finite].astype(kind) - restored[finite].astype(kind))


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_no_sample_is_further_off_than_max_error(seed):
    rng = np.random.default_rng(seed)
    for _ in range(250):
        values = random_array(rng)
        bound = random_bound(rng, values)
        restored = decompress(compress(values, max_error=bound))
        assert (errors(values, restored) <= bound).all()
        assert bound or restored.tobytes() == values.tobytes()


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_rmse_bounds_the_whole_over_many_blocks(seed, monkeypatch):
    rng = np.random.default_rng(10_000 + seed)
    for _ in range(120):
        monkeypatch.setattr(arrays, "_BLOCK_SIZE", rng.choice([2**11, 2**19]))
        values = random_array(rng)
        bound = random_bound(rng, values)
        off = errors(values, decompress(compress(values, rmse=bound, workers=1))).astype(np.longdouble)
        assert not off.any() or np.mean((off / bound) ** 2) <= 1
