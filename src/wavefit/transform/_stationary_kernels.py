"""Loops of the translation-invariant transform. Every array is flat, and wraps round at its ends."""

from numba import uint64

from .._compile import kernel
from ..checks import Array

BLOCK = 2048  # outputs that stay in the first-level cache while all taps are added


@kernel
def _filter(x: Array, taps: Array, step: int, out: Array, start: int, fresh: bool) -> None:
    """Add ``sum_k taps[k] x[i + (k - len(taps) / 2) step]`` to one block of ``out``, or set it if ``fresh``.

    LLVM vectorises only a loop whose taps are spelt out, so they go four at a time, in runs that stop
    where one of them wraps round.
    """
    n, zero = len(x), x.dtype.type(0)
    end = min(start + BLOCK, n)
    for k in range(0, len(taps), 4):
        i, keep = start, k > 0 or not fresh
        while i < end:
            a = i + (k - len(taps) // 2) * step
            b, c, d = a + step, a + 2 * step, a + 3 * step
            if min(a, d) < 0 or max(a, d) >= n:
                a, b, c, d = a % n, b % n, c % n, d % n
            run = min(end - i, n - max(a, b, c, d))
            o, p, q, r, s = uint64(i), uint64(a), uint64(b), uint64(c), uint64(d)
            t, u = taps[k], taps[k + 1]
            if k + 2 == len(taps):
                for j in range(uint64(run)):
                    out[o + j] = (out[o + j] if keep else zero) + t * x[p + j] + u * x[q + j]
            else:
                v, w = taps[k + 2], taps[k + 3]
                for j in range(uint64(run)):
                    head = (out[o + j] if keep else zero) + t * x[p + j] + u * x[q + j]
                    out[o + j] = head + v * x[r + j] + w * x[s + j]
            i += run


@kernel
def analyze(x: Array, taps: Array, strides: Array, bands: Array, spare: Array) -> None:
    """Fill ``bands`` (level, band, place): band b is high-pass along the axes whose bits are set in b.

    Each level is a binary tree with one tier for each axis, walked depth first, so that ``spare`` needs one
    row for each tier. If ``bands`` has room for one band a level, only the low-pass branch is walked.
    """
    ndim = len(strides)
    for level in range(len(bands)):
        for band in range(0, bands.shape[1], 2):
            for axis in range(ndim):
                bit = ndim - 1 - axis
                if band % (2 << bit):
                    continue
                source = (
                    spare[axis - 1, (band >> (bit + 1)) & 1] if axis else bands[level - 1, 0] if level else x
                )
                for start in range(0, len(x), BLOCK):
                    for high in range(min(2, bands.shape[1])):
                        out = spare[axis, high] if bit else bands[level, band + high]
                        _filter(source, taps[high], strides[axis] << level, out, start, start >= 0)


@kernel
def synthesize(bands: Array, taps: Array, strides: Array, out: Array, spare: Array) -> None:
    """Walk the trees of `analyze` backwards. All low-pass bands but the deepest are overwritten."""
    ndim = len(strides)
    for level in range(len(bands) - 1, -1, -1):
        for band in range(0, bands.shape[1], 2):
            for axis in range(ndim - 1, -1, -1):
                bit = ndim - 1 - axis
                if (band + 2) % (2 << bit):
                    break
                target = (
                    spare[axis - 1, (band >> (bit + 1)) & 1]
                    if axis
                    else bands[level - 1, 0]
                    if level
                    else out
                )
                for start in range(0, len(out), BLOCK):
                    for high in range(2):
                        source = spare[axis, high] if bit else bands[level, band + high]
                        _filter(source, taps[high], -(strides[axis] << level), target, start, high == 0)
