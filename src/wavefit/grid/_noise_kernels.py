"""Loops that measure noise and find spikes."""

import numpy as np

from .._compile import kernel
from ..checks import Array


@kernel(sums=True)
def measure_patches(samples: Array, vectors: Array, groups: Array, counts: Array, out: Array) -> None:
    """For each row: its energy in each group of ``vectors`` and over all but the first; its mean; its ties.

    A matrix product would do, but would leave the BLAS threads spinning on the cores that the tiles need.
    """
    size, last = samples.shape[1], len(vectors) - 1
    for row in range(len(samples)):
        for k in range(0, len(vectors), 4):
            a, b, c, d = 0.0, 0.0, 0.0, 0.0
            p, q, r = min(k + 1, last), min(k + 2, last), min(k + 3, last)
            for i in range(size):
                x = samples[row, i]
                a, b = a + vectors[k, i] * x, b + vectors[p, i] * x
                c, d = c + vectors[q, i] * x, d + vectors[r, i] * x
            out[row, groups[k]] += a * a
            out[row, groups[p]] += b * b * (p > k)
            out[row, groups[q]] += c * c * (q > p)
            out[row, groups[r]] += d * d * (r > q)
        total, ties, level, count = samples[row, 0], 0, 0.0, 0.0
        for i in range(size - 1):
            total += samples[row, i + 1]
            ties += abs(samples[row, i + 1] - samples[row, i]) < 1e-14
        for group in range(len(counts)):
            level, count = level + counts[group] * out[row, group + 1], count + counts[group]
        out[row, -3], out[row, -2], out[row, -1] = level / count, total / size, ties / (size - 1)


@kernel
def fit_floor(
    high: Array, middles: Array, quiet: Array, n: float, counts: Array, models: Array, table: Array
) -> float:
    """The white part of the quiet rows' mean spectrum, or zero if the odds are that it has none.

    The models are averaged by Whittle's likelihood, in which the rows count as ``n`` whole patches.
    For each model, ``table`` has the sum of its logarithms, its prior charge, its white part, and its
    power at the middle frequencies.
    """
    power, middle = np.zeros(len(counts)), 0.0
    for row in quiet:
        middle += middles[row] / len(quiet)
        for b in range(len(counts)):
            power[b] += high[row, b] / len(quiet)
    middle *= 2 - len(quiet) / len(high)  # quiet rows were chosen for being low there
    total, least, floors, deviances = counts.sum(), np.inf, np.zeros(len(models)), np.empty(len(models))
    for m in range(len(models)):
        for b in range(len(counts)):
            floors[m] += counts[b] * power[b] / models[m, b] / total
        deviances[m] = n * (total * np.log(floors[m]) + table[m, 0]) + table[m, 1]
        # A power law goes on rising through the middle frequencies. Textures need not, so this counts little.
        excess = max(floors[m] * table[m, 3] / middle, 1.0)
        deviances[m] += min(n * total / 3 * (np.log(excess) + 1 / excess - 1), 10.0)
        least = min(least, deviances[m])
    floor, noisy, clean = 0.0, 0.0, 0.0
    for m in range(len(models)):
        odds = np.exp((least - deviances[m]) * 0.8)  # sharper than Bayes, or short records are underrated
        floor += odds * table[m, 2] * floors[m]
        noisy, clean = noisy + odds * table[m, 2], clean + odds * (1 - table[m, 2])
    floor = floor / (noisy + clean) if noisy > clean else 0.0
    for b in range(len(counts)):  # whatever the model, white noise is no stronger than the weakest bin
        spread = 2 / (9 * n * counts[b])  # of the cube root of a mean square, by Wilson and Hilferty
        floor = min(floor, power[b] / max(1 - spread - 3 * np.sqrt(spread), 0.01) ** 3)
    return floor


@kernel
def unevenness(levels: Array, tilts: Array, strides: Array) -> tuple[Array, int, float, float]:
    """The log levels of the patches in white regions; and over neighbours there, the number of pairs, their
    covariance and their variance. The arrays are a flattened lattice, NaN where a patch does not count.
    """
    n, reach = len(levels), 3 if len(strides) == 1 else 1
    tilts, logs = np.log(tilts), np.full(n, np.nan)
    for i in range(n):
        total, count = 0.0, 0
        for stride in strides:
            for j in range(i - reach * stride, i + reach * stride + 1, stride):
                if 0 <= j < n and tilts[j] > -np.inf:
                    total, count = total + min(tilts[j], 1.5), count + 1
        if tilts[i] < 1.1 and total < 0.2 * count:
            logs[i] = np.log(levels[i])
    pairs, mean, product, square = 0, 0.0, 0.0, 0.0
    for stride in strides:
        for i in range(n - stride):
            a, b = logs[i], logs[i + stride]
            if not np.isnan(a + b):
                pairs, mean = pairs + 1, mean + (a + b) / 2
                product, square = product + a * b, square + (a * a + b * b) / 2
    mean /= pairs
    return logs, pairs, product / pairs - mean * mean, square / pairs - mean * mean


@kernel
def quartiles(values: Array, offsets: Array, medians: Array, ranges: Array) -> None:
    """The median and the interquartile range of each value's neighbours, of which there are six or eight."""
    m, reach, width = len(offsets), offsets[-1], 256
    window = np.empty((m, width), values.dtype)
    for start in range(reach, len(values) - reach, width):
        n = min(width, len(values) - reach - start)
        for k in range(m):  # an insertion sort of many windows at once, which has no branches
            arriving, top = values[start + offsets[k] :], window[k]
            for i in range(n):
                top[i] = arriving[i]
            for j in range(k):
                row = window[j]
                for i in range(n):
                    row[i], top[i] = min(row[i], top[i]), max(row[i], top[i])
        for i in range(n):
            medians[start + i] = window[m // 2 - 1, i] / 2 + window[m // 2, i] / 2
            ranges[start + i] = (window[m - 2, i] - window[1, i]) / 2 + (window[m - 3, i] - window[2, i]) / 2
