"""Piecewise cubics through the nodes of a grid, in any dimension, that do not ring at a jump.

A cell is the cubic fixed by the values and slopes at its corners (Adini's element). Slopes are those of the
quartic through five nodes, unless a break lies among them; then they come from the smoother side.
"""

import numpy as np

from .._compile import kernel
from .._threads import map_jobs
from ..checks import Array, read_only

_JOB = 1 << 17  # nodes or points for one thread at a time
# Curvature that varies by more than this among neighbouring nodes marks a break. Around the inflection of
# a cubic it varies by 5.
_BREAK = 8.0


class Hermite:
    """The interpolant of ``values``, whose shape is the grid's and then one axis of outputs."""

    def __init__(self, values: Array, coords: tuple[Array, ...]) -> None:
        self.shape = read_only(np.array(values.shape[:-1]))
        self.values = read_only(np.ascontiguousarray(values).reshape(-1, values.shape[-1]))
        self.knots = read_only(np.concatenate(coords))
        # Slopes are held in units of peak / step, so that no units can overflow them.
        self.steps = read_only(np.array([(x[-1] - x[0]) / max(len(x) - 1, 1) or 1.0 for x in coords]))
        peaks = np.array([max(column.max(), -column.min()) for column in self.values.T], float)
        self.peaks = read_only(np.maximum(peaks, 1e-307))
        slopes = np.zeros((*self.values.shape, len(coords)), values.dtype)
        for axis, x in enumerate(coords):
            if len(x) > 1:
                self._differentiate(axis, np.diff(x) / self.steps[axis], slopes)
        self.slopes = read_only(slopes)

    def _differentiate(self, axis: int, widths: Array, slopes: Array) -> None:
        n = len(widths) + 1
        stride, n_lines = int(self.shape[axis + 1 :].prod()), len(self.values) // n
        batch = _JOB // n + 1

        def work(first: int) -> None:
            last = min(first + batch, n_lines)
            _fill_slopes(self.values, self.peaks, widths, stride, first, last, axis, slopes)

        map_jobs(work, range(0, n_lines, batch))

    def __call__(self, points: Array, gradient: bool = False) -> Array:
        """Values of shape (n, m, 1), or gradients of shape (n, m, d), at the n rows of ``points``."""
        out = np.zeros((len(points), len(self.peaks), len(self.shape) if gradient else 1))
        points = read_only(points)
        tables = self.values, self.slopes, self.peaks, self.shape, self.knots, self.steps

        def work(first: int) -> None:
            rows = slice(first, first + _JOB)
            _evaluate(*tables, points[rows], gradient, out[rows])

        map_jobs(work, range(0, len(points), _JOB))
        return out


@kernel
def _fill_slopes(
    values: Array, peaks: Array, widths: Array, stride: int, first: int, last: int, axis: int, out: Array
) -> None:
    """Slopes along the lines ``first`` to ``last`` of one axis, whose nodes are ``stride`` rows apart."""
    n = len(widths) + 1
    secants, bends, slopes = np.zeros(n + 3), np.zeros(n + 2), np.zeros(n)
    for line in range(first, last):
        start = line // stride * stride * n + line % stride
        for output in range(len(peaks)):
            for i in range(n - 1):
                row = start + i * stride
                rise = np.float64(values[row + stride, output]) - np.float64(values[row, output])
                secants[i] = rise / peaks[output] / widths[i]
            for i in range(1, n - 1):
                bends[i] = (secants[i] - secants[i - 1]) / (widths[i - 1] + widths[i])
            _line_slopes(widths, secants, bends, slopes)
            for i in range(n):
                out[start + i * stride, output, axis] = slopes[i]


@kernel
def _line_slopes(h: Array, d: Array, bends: Array, out: Array) -> None:
    """Slopes from the cells' widths and secants, and the second divided differences at the nodes."""
    n = len(out)
    for i in range(n):
        centre = max(min(i, n - 3), 2)
        slope = _polynomial_slope(h, d, bends, centre - 2, i)
        if n < 5:
            out[i] = slope
            continue
        lo = centre - 1 - (i > centre and n > 6)  # an edge node looks a step further inwards
        hi = centre + 1 + (i < centre and n > 6)
        # The floor on each side's roughness keeps an inflection on a slope from counting as a break.
        left = max(abs(bends[lo]), abs(bends[lo - 1]), 0.015 * abs(d[centre - 1]) / h[centre - 1])
        right = max(abs(bends[hi]), abs(bends[hi + 1]), 0.015 * abs(d[centre]) / h[centre])
        worst = max(abs(bends[centre - 1]), abs(bends[centre]), abs(bends[centre + 1]))
        left, right = left + 1e-6 * worst, right + 1e-6 * worst
        if worst > _BREAK * min(left, right):
            if i == centre:
                share = 1 / (1 + (left / right) ** 2)
                safe = share * (d[i - 1] + bends[i - 1] * h[i - 1]) + (1 - share) * (
                    d[i] - bends[i + 1] * h[i]
                )
            else:
                before, after = d[max(i - 1, 0)], d[min(i, n - 2)]
                safe = min(max(min(before, after), 0.0), max(before, after))  # the one nearer to zero
            slope += min(worst / (_BREAK * min(left, right)) - 1, 1.0) * (safe - slope)
        if i == centre:  # a cubic is monotone while its slopes stay under three secants
            limit = 3 * min(max(abs(d[i - 2]), abs(d[i - 1])), max(abs(d[i]), abs(d[i + 1])))
            slope = min(max(slope, -limit), limit)
        out[i] = slope


@kernel
def _polynomial_slope(h: Array, d: Array, bends: Array, k: int, i: int) -> float:
    """The slope at node i of Newton's polynomial through the five nodes from k, or as many as there are."""
    cells = min(len(h), 4)
    third = (bends[k + 2] - bends[k + 1]) / (h[k] + h[k + 1] + h[k + 2]) if cells > 2 else 0.0
    fourth = 0.0
    if cells > 3:
        tail = h[k + 1] + h[k + 2] + h[k + 3]
        fourth = ((bends[k + 3] - bends[k + 2]) / tail - third) / (h[k] + tail)
    offset = 0.0
    for j in range(k, i):
        offset += h[j]
    product, derivative, slope = 1.0, 0.0, 0.0
    differences = (d[k], bends[k + 1], third, fourth)
    for j in range(cells):
        derivative = derivative * offset + product
        product *= offset
        slope += differences[j] * derivative
        offset -= h[k + j]
    return slope


@kernel
def _locate(knots: Array, first: int, n: int, step: float, x: float) -> int:
    """The cell of x among n >= 2 knots from ``first``: at once if they are even, else by bisection."""
    low, high = first, first + n - 1
    guess = first + int(min(max((x - knots[first]) / step, 0.0), n - 2.0))
    if knots[guess] <= x <= knots[guess + 1]:
        return guess
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] <= x else (low, middle)
    return low


@kernel
def _evaluate(
    values: Array,
    slopes: Array,
    peaks: Array,
    shape: Array,
    knots: Array,
    steps: Array,
    points: Array,
    gradient: bool,
    out: Array,
) -> None:
    """Add up the corners of each point's cell. Beyond an edge, the slopes on that edge carry on."""
    d = len(shape)
    strides = np.zeros(d, np.int64)
    size = len(values)
    for a in range(d):
        size //= shape[a]
        strides[a] = size if shape[a] > 1 else 0
    # For each axis and each end of the cell: the linear weight, the cubic terms that multiply the corner's
    # value and its slope, and then the derivatives of those three.
    terms = np.zeros((d, 2, 6))
    for p in range(len(points)):
        base, first, unknown = 0, 0, 0.0
        for a in range(d):
            x, t, width, beyond = points[p, a], 0.0, 1.0, 0.0
            if np.isnan(x):
                unknown = np.nan
            elif shape[a] > 1:
                k = _locate(knots, first, shape[a], steps[a], x)
                base += (k - first) * strides[a]
                inside = min(max(x, knots[k]), knots[k + 1])
                t = (inside - knots[k]) / (knots[k + 1] - knots[k])
                width, beyond = (knots[k + 1] - knots[k]) / steps[a], (x - inside) / steps[a]
            first += shape[a]
            for end in range(2):
                u, sign = (1 - t, -1.0) if end else (t, 1.0)
                rate = sign / width if beyond == 0 and shape[a] > 1 else 0.0
                terms[a, end, 0] = 1 - u
                terms[a, end, 1] = u * (1 - 2 * u)
                terms[a, end, 2] = sign * width * u * (1 - u) + beyond
                terms[a, end, 3] = -rate
                terms[a, end, 4] = rate * (1 - 4 * u)
                terms[a, end, 5] = 1 - 2 * u
        for output in range(len(peaks)):
            origin, peak = np.float64(values[base, output]), peaks[output]
            for corner in range(1 << d):
                row, weight, cubic = base, 1.0, 1.0
                for a in range(d):
                    row += (corner >> a & 1) * strides[a]
                rise, tilt = (values[row, output] - origin) / peak, 0.0
                for a in range(d):
                    end = corner >> a & 1
                    weight *= terms[a, end, 0]
                    cubic += terms[a, end, 1]
                    tilt += terms[a, end, 2] * slopes[row, output, a]
                height = cubic * rise + tilt
                if not gradient:
                    out[p, output, 0] += weight * height
                    continue
                for a in range(d):
                    end = corner >> a & 1
                    change = terms[a, end, 3] * height
                    for b in range(d):
                        change *= terms[b, corner >> b & 1, 0] if b != a else 1.0
                    own = terms[a, end, 4] * rise + terms[a, end, 5] * slopes[row, output, a]
                    out[p, output, a] += change + weight * own
            for a in range(out.shape[2]):
                total = out[p, output, a] * peak
                out[p, output, a] = (total / steps[a] if gradient else origin + total) + unknown
