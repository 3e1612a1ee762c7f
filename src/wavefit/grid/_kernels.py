"""Loops of the denoiser: cutting tiles, shrinking bands and mixing a swarm's answers."""

from collections.abc import Callable

import numpy as np
from numba import uint64

from .._compile import jitable, kernel
from ..checks import Array
from ..shrinkage import wiener


@kernel
def extremes(values: Array) -> tuple[float, float, int]:
    """The lowest and the highest value, and the number of NaN, in one pass that has a lane for each of 64."""
    lows, highs, gaps = np.full(64, np.inf, values.dtype), np.full(64, -np.inf, values.dtype), 0
    for start in range(0, len(values), 64):
        for i in range(uint64(min(64, len(values) - start))):
            value = values[uint64(start) + i]
            lows[i], highs[i] = value if value < lows[i] else lows[i], value if value > highs[i] else highs[i]
            gaps += value != value
    low, high = np.inf, -np.inf
    for i in range(64):
        low, high = min(low, lows[i]), max(high, highs[i])
    return low, high, gaps


@kernel
def _mirror(i: int, n: int, ends: Array) -> tuple[int, float]:
    """The index that ``i`` mirrors, and the rise that keeps the slope at that end going for a while."""
    source = i % (2 * n)
    source = min(source, 2 * n - 1 - source)
    slope, reach = ends[int(i > 0), 0], ends[int(i > 0), 1]
    return source, slope * (i - source) / np.sqrt(1 + ((i - source) / reach) ** 2)


@kernel
def _rows(box: Array, ends: Array, margin: int) -> tuple[Array, Array]:
    """For each row of a box, where its mirror image starts in the array, and its rise.

    With a ``margin`` of 0 or more, the start is negative for rows in that margin or beyond the array.
    """
    shape, corner, size = box[0], box[1], box[2]
    count, stride = 1, shape[-1]
    for n in size[:-1]:
        count *= n
    starts, rises, done = np.zeros(count, np.int64), np.zeros(count), 1
    for axis in range(len(shape) - 2, -1, -1):
        for k in range(size[axis] - 1, -1, -1):
            i, rise = corner[axis] + k, 0.0
            if margin >= 0 and not (margin <= k < size[axis] - margin and i < shape[axis]):
                i = -(1 << 60) // stride
            elif not 0 <= i < shape[axis]:
                i, rise = _mirror(i, shape[axis], ends[axis])
            for row in range(done):
                starts[k * done + row], rises[k * done + row] = starts[row] + i * stride, rises[row] + rise
        done, stride = done * size[axis], stride * shape[axis]
    return starts, rises


@kernel
def cut(values: Array, box: Array, ends: Array, offset: float, unit: float, tile: Array) -> None:
    """Copy a box of flat ``values`` to the flat ``tile``, in other units, mirroring beyond the array.

    The rows of ``box`` are the array's shape, the box's corner and the box's shape.
    """
    n, first, width, scale = box[0, -1], box[1, -1], box[2, -1], 1 / unit
    inside, outside = min(max(-first, 0), width), max(min(n - first, width), 0)
    beyond = inside + width - outside
    places, columns, rises = np.empty(beyond, np.int64), np.empty(beyond, np.int64), np.empty(beyond)
    for j in range(beyond):
        places[j] = j if j < inside else j - inside + outside
        columns[j], rises[j] = _mirror(first + places[j], n, ends[-1])
    starts, lifts = _rows(box, ends, np.int64(-1))
    for row in range(len(starts)):
        start, lift = starts[row], lifts[row]
        source, target = uint64(start + first + inside), uint64(row * width + inside)
        for k in range(uint64(outside - inside)):
            tile[target + k] = (values[source + k] - offset) * scale + lift
        for j in range(beyond):
            value = (values[uint64(start + columns[j])] - offset) * scale
            tile[uint64(row * width + places[j])] = value + lift + rises[j]


@kernel
def paste(
    tile: Array, box: Array, ends: Array, margin: int, offset: float, unit: float, values: Array
) -> None:
    """The reverse of `cut`, for all of the tile but its margin and what lies beyond the array."""
    first, width = box[1, -1] + margin, box[2, -1]
    starts, count = _rows(box, ends, margin)[0], min(width - 2 * margin, box[0, -1] - first)
    for row in range(len(starts)):
        source, target = uint64(row * width + margin), uint64(starts[row] + first)
        for k in range(uint64(count if starts[row] >= 0 else 0)):
            values[target + k] = tile[source + k] * unit + offset


@kernel
def end_slope(lines: Array, sigma: float) -> tuple[float, float]:
    """The columns' mean slope, in units of ``sigma``, over the longest straight start; and its length."""
    slope, variance, length, total, moment = 0.0, np.inf, 1.0, 0.0, 0.0
    for i in range(len(lines)):
        value, n = 0.0, i + 1.0
        for j in range(lines.shape[1]):
            value += (lines[i, j] - lines[0, j]) / (sigma * lines.shape[1])
        total, moment = total + value, moment + i * value
        if n >= max(2 * length, 6) or n == len(lines):
            spread = (n * n - 1) * n / 12
            longer = (moment - total * i / 2) / spread
            if (longer - slope) ** 2 > 6 * variance:
                break
            slope, variance, length = longer, 1 / (spread * lines.shape[1]), n
    return (slope - 4 * variance / slope if slope * slope > 4 * variance else 0.0), length


@kernel(exact=True)  # or its cached copy would fuse other products than the fresh one, and round otherwise
def _gather_energy(g: Array, strides: Array, spacing: int, near: float, out: Array) -> None:
    """Each square, plus ``near`` times those of the neighbours in each direction, two directions a pass."""
    n, reach, real = len(g), 0, g.dtype.type
    for stride in strides:
        reach = max(reach, abs(stride) * spacing)
    reach = min(reach, n // 2) if near else n // 2
    for i in range(uint64(reach + 1)):
        out[i] = g[i] * g[i]
    for i in range(uint64(n - reach), uint64(n)):
        out[i] = g[i] * g[i]
    for k in range(0, len(strides) if 2 * reach + 1 < n else 0, 2):
        s, t = strides[k] * spacing, strides[min(k + 1, len(strides) - 1)] * spacing
        o, a, b = uint64(reach), uint64(reach - s), uint64(reach + s)
        c, d, weight = uint64(reach - t), uint64(reach + t), real(near if s != t else near / 2)
        for i in range(uint64(n - 2 * reach)):
            around = g[a + i] * g[a + i] + g[b + i] * g[b + i] + g[c + i] * g[c + i] + g[d + i] * g[d + i]
            out[o + i] = (out[o + i] if k else g[o + i] * g[o + i]) + weight * around


def _compile_shrink(stamp: int) -> Callable[..., None]:
    @kernel
    def shrink(
        bands: Array,
        guide: Array,
        strides: Array,
        scales: Array,
        floors: Array,
        rule: Array,
        precision: Array,
        activity: Array,
    ) -> None:
        """Shrink the details in place. Add the density of active neurons to ``activity``, unless it is empty.

        The odds that a coefficient is signal are u^4 + rule[2] u^2 + rule[1] u, where u is the energy in
        ``guide`` at its place and, weighted by rule[0], at the nearest places whose noise is independent.
        """
        n, real = bands.shape[2], bands.dtype.type
        linear, square, one = real(rule[1]), real(rule[2]), real(1 + 0 * stamp)
        work = np.empty(n, bands.dtype)
        for level in range(len(bands)):
            share = real(1 / (1 << len(strides) * (level + 1)))
            for band in range(1, bands.shape[1]):
                _gather_energy(guide[level, band], strides, 2 << level, rule[0], work)
                for i in range(len(precision)):
                    work[i] *= precision[i]
                d, scale, floor = bands[level, band], real(scales[level, band]), real(floors[level, band])
                for i in range(n):
                    u = work[i] * scale + floor
                    gain = wiener(one, u * (linear + u * (square + u * u)), one, np)
                    d[i] *= gain
                    if len(activity):
                        activity[i] += share * gain

    return shrink


shrink = _compile_shrink(jitable(wiener))


@kernel
def vote(estimate: Array, activity: Array, share: float, floor: float, total: Array, weights: Array) -> None:
    """Add an estimate to a weighted sum, with more weight where it needed fewer neurons."""
    real = total.dtype.type
    weight, least = real(share), real(floor)
    for i in range(uint64(len(total))):
        z = least / (least + activity[i])
        w = weight * (z * z) * (z * z)
        total[i] += w * estimate[i]
        weights[i] += w


@kernel
def minimise_on_simplex(quadratic: Array, linear: Array) -> Array:
    """The w >= 0 with sum 1 that minimises w'Qw + 2 l'w, by exact steps between pairs."""
    m = len(linear)
    w = np.full(m, 1 / m)
    for _ in range(100):
        for i in range(m):
            for j in range(i):
                slope = linear[i] - linear[j]
                for k in range(m):
                    slope += (quadratic[i, k] - quadratic[j, k]) * w[k]
                curvature = quadratic[i, i] + quadratic[j, j] - 2 * quadratic[i, j]
                step = min(max(-slope / curvature, -w[i]), w[j])
                w[i], w[j] = w[i] + step, w[j] - step
    return w
