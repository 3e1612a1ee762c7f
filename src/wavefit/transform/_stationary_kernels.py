"""Loops of the translation-invariant transform. Every array is flat, and wraps round at its ends."""

from typing import Any

import numpy as np

from .._compile import kernel
from ..checks import Array
from ._simd import LANES, add_scaled, address, at, load, store, zeros


@kernel
def _next_run(i: int, n: int, step: int, starts: Array) -> int:
    """Set where each tap reads for output ``i``, and return the number of outputs until one wraps round."""
    run = n - i
    for k in range(len(starts)):
        starts[k] = (i + (k - len(starts) // 2) * step) % n
        run = min(run, n - starts[k])
    return run


@kernel
def _split(x: Any, n: int, taps: Array, step: int, starts: Array, low: Any, high: Any, both: bool) -> None:
    """``low[i] = sum_k taps[0, k] x[i + (k - n_taps / 2) step]``, and ``high`` too if ``both``."""
    i = 0
    while i < n:
        run = _next_run(i, n, step, starts)
        for j in range(0, run, 2 * LANES):
            a = b = c = d = zeros(x)
            first, second = run - j, run - j - LANES
            for k in range(len(starts)):
                p, q = load(at(x, starts[k] + j), first), load(at(x, starts[k] + j + LANES), second)
                a, b = add_scaled(a, taps[0, k], p), add_scaled(b, taps[0, k], q)
                c, d = add_scaled(c, taps[1, k], p), add_scaled(d, taps[1, k], q)
            store(at(low, i + j), first, a)
            store(at(low, i + j + LANES), second, b)
            if both:
                store(at(high, i + j), first, c)
                store(at(high, i + j + LANES), second, d)
        i += run


@kernel
def _merge(low: Any, high: Any, n: int, taps: Array, step: int, starts: Array, x: Any) -> None:
    """The sum of ``low`` and ``high``, each filtered as in `_split`."""
    i = 0
    while i < n:
        run = _next_run(i, n, step, starts)
        for j in range(0, run, 2 * LANES):
            a = b = c = d = zeros(x)
            first, second = run - j, run - j - LANES
            for k in range(len(starts)):
                p, q = at(low, starts[k] + j), at(high, starts[k] + j)
                a, c = add_scaled(a, taps[0, k], load(p, first)), add_scaled(c, taps[1, k], load(q, first))
                p, q = at(p, LANES), at(q, LANES)
                b, d = add_scaled(b, taps[0, k], load(p, second)), add_scaled(d, taps[1, k], load(q, second))
            store(at(x, i + j), first, a + c)
            store(at(x, i + j + LANES), second, b + d)
        i += run


@kernel
def analyze(x: Array, taps: Array, strides: Array, bands: Array, spare: Array) -> None:
    """Fill ``bands`` (level, band, place): band b is high-pass along the axes whose bits are set in b.

    Each level is a binary tree with one tier for each axis, walked depth first, so that ``spare`` needs two
    rows for each tier. If ``bands`` has room for one band a level, only the low-pass branch is walked.
    """
    ndim, n, count, starts = len(strides), len(x), bands.shape[1], np.empty(taps.shape[1], np.int64)
    for level in range(len(bands)):
        rows = at(address(bands), level * count * n)
        root = at(rows, -count * n) if level else address(x)
        for band in range(0, count, 2):
            for axis in range(ndim):
                bit, tier = ndim - 1 - axis, at(address(spare), 2 * axis * n)
                if band % (2 << bit) == 0:
                    source = at(tier, ((band >> (bit + 1) & 1) - 2) * n) if axis else root
                    low = tier if bit else at(rows, band * n)
                    _split(source, n, taps, strides[axis] << level, starts, low, at(low, n), count > 1)


@kernel
def synthesize(bands: Array, taps: Array, strides: Array, x: Array, spare: Array) -> None:
    """Walk the trees of `analyze` backwards. All low-pass bands but the deepest are overwritten."""
    ndim, n, count, starts = len(strides), len(x), bands.shape[1], np.empty(taps.shape[1], np.int64)
    for level in range(len(bands) - 1, -1, -1):
        rows = at(address(bands), level * count * n)
        root = at(rows, -count * n) if level else address(x)
        for band in range(0, count, 2):
            for axis in range(ndim - 1, -1, -1):
                bit, tier = ndim - 1 - axis, at(address(spare), 2 * axis * n)
                if (band + 2) % (2 << bit):
                    break
                target = at(tier, ((band >> (bit + 1) & 1) - 2) * n) if axis else root
                low = tier if bit else at(rows, band * n)
                _merge(low, at(low, n), n, taps, -(strides[axis] << level), starts, target)
