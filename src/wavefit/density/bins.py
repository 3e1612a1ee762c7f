"""Where a sample's bins lie along one axis, and counting the points in them."""

import math
from typing import NamedTuple

import numpy as np

from .._compile import kernel
from .._threads import map_jobs
from ..checks import Array, read_only

_JOB = 1 << 21  # rows for one thread at a time
_CORE = 8.0  # the interquartile ranges on each side of the median where a table finds the bin
_BLOCK = 1024  # rows that stay in cache
_CROWD = 16  # a bin is crowded with this many points, if that is also this many times its share
_USUAL_LENGTH = 2.5  # of a stretched axis whose tails are light
_RULER = np.linspace(-17, 17, 1025)  # stretched, it reaches beyond FARTHEST
#: Points that lie more interquartile ranges than this from the median count as lying here.
FARTHEST = 1e50


def find_rounding(distinct: Array) -> float:
    """The step of the lattice that nearly all of these rising values lie on, or 0."""
    gaps = distinct[1:] - distinct[:-1]
    small = np.partition(gaps, len(gaps) // 20)[len(gaps) // 20]
    step = gaps[abs(gaps - small) < small / 4].mean()
    multiples = np.minimum(gaps, 1e9 * float(step)) / step
    on_lattice = (abs(multiples - np.rint(multiples)) < 0.1) & (multiples > 0.5)
    return float(step) if np.count_nonzero(on_lattice) >= 0.95 * len(gaps) else 0.0


class Stretch(NamedTuple):
    """A smooth rising map under which even bins suit a sample.

    Around each of its ``centers`` it is linear over that centre's width, and then grows ever more slowly,
    so that heavy tails and far outliers take few bins.
    """

    centers: Array
    widths: Array

    def __call__(self, z: Array) -> Array:
        return 3 * np.arcsinh(np.arcsinh((z - self.centers[:, None]) / self.widths[:, None]) / 3).sum(axis=0)

    def invert(self, u: Array) -> Array:
        if len(self.centers) == 1:
            return self.centers + self.widths * _unstretch(u)
        table = np.unique(self.centers[:, None] + self.widths[:, None] * _unstretch(_RULER))
        z = np.interp(u, self(table), table)
        for _ in range(3):  # each pass adds the last answer to the table
            table = np.union1d(table, z)
            z = np.interp(u, self(table), table)
        return z


def _unstretch(u: Array) -> Array:
    return np.sinh(3 * np.sinh(u.clip(_RULER[0], _RULER[-1]) / 3))


class Axis(NamedTuple):
    """What is known of one input."""

    pilot: Array  # a sorted subsample that holds the least and the greatest value
    distinct: Array  # the same without ties
    limits: Array  # known bounds, or infinite
    step: float  # of rounding, or 0

    def lattice_edges(self, n_bins: int, n: int) -> Array | None:
        """One bin for each rounded value, if that takes at most ``n_bins``."""
        first, span = self.distinct[0], self.distinct[-1] - self.distinct[0]
        if not self.step or span > (n_bins + 0.5) * self.step:
            return None
        cells = max(round(span / self.step), 1)
        places = (self.distinct - first) * (cells / span)
        if abs(places - np.rint(places)).max() > 0.25:
            return None
        margin = 1 + math.ceil(cells * _margin(n))
        edges = first + (np.arange(-margin, cells + margin + 2) - 0.5) * (span / cells)
        low, high = max(edges[0], self.limits[0]), min(edges[-1], self.limits[1])
        return np.r_[low, edges[(edges > low + self.step / 4) & (edges < high - self.step / 4)], high]

    def stretched_edges(self, n_bins: int, n: int, most: int, reach: float) -> Array:
        """Bins that are even under a `Stretch`, which gains a centre wherever one bin is crowded.

        There are ``n_bins`` if the tails are light, and up to ``most`` otherwise. They end at most ``reach``,
        stretched, beyond the bulk of the sample.
        """
        points = self.pilot if self.step else self.distinct  # no finer bin can part a single value
        center, spread = quartile_frame(self.distinct)
        stretch = Stretch(np.array([center]), np.array([max(3 * spread, 4 * self.step)]))
        while True:
            edges = self._even_edges(stretch, n_bins, n, most, reach)
            cuts = np.searchsorted(points, edges)
            sizes = (cuts[1:] - cuts[:-1]) * (edges[1:] - edges[:-1] > 1.5 * self.step)
            fullest = sizes.argmax()
            if (
                sizes[fullest] < max(_CROWD, min(_CROWD / n_bins, 0.3) * len(points))
                or len(stretch.centers) > 7
            ):
                return edges
            center, spread = quartile_frame(points[cuts[fullest] : cuts[fullest + 1]])
            stretch = Stretch(
                np.r_[stretch.centers, center],
                np.r_[stretch.widths, max(spread, 4 * self.step, 1e-11 * abs(center), 1e-100)],
            )

    def _even_edges(self, stretch: Stretch, n_bins: int, n: int, most: int, reach: float) -> Array:
        outliers = max(len(self.pilot) // 200, len(self.pilot) > 8)
        marks = np.concatenate(
            [self.pilot[[0, -1, outliers, -1 - outliers]], self.limits.clip(-FARTHEST, FARTHEST)]
        )
        first, last, bulk_low, bulk_high, floor, ceiling = stretch(marks)
        first, last = max(first, bulk_low - reach), min(last, bulk_high + reach)
        margin = min(last - first, _USUAL_LENGTH) * _margin(n) + self.step / stretch.widths[0]
        low, high = max(first - margin, floor), min(last + margin, ceiling)
        count = min(n_bins * max((high - low) / _USUAL_LENGTH, 1), most)
        if self.step:  # bins narrower than the rounding would show it
            count = min(count, (high - low) * stretch.widths.min() / self.step)
        edges = stretch.invert(np.linspace(low, high, max(round(count), 4) + 1))
        edges[0], edges[-1] = (
            marks[4] if low == floor else edges[0],
            marks[5] if high == ceiling else edges[-1],
        )
        return edges[np.r_[True, np.diff(edges) > 4 * np.spacing(abs(edges[1:]))]]  # room for a centre


def _margin(n: int) -> float:
    """The empty room on each side of n points, as a share of their range."""
    return 0.13 + 1.5 / n


def distinct_values(rising: Array) -> Array:
    return rising[np.concatenate([[True], rising[1:] > rising[:-1]])]


def quartile_frame(rising: Array) -> tuple[float, float]:
    """The median and the interquartile range of sorted values."""
    n = len(rising)
    return rising[(n - 1) // 2] / 2 + rising[n // 2] / 2, rising[-1 - (n - 1) // 4] - rising[(n - 1) // 4]


class Coordinates(NamedTuple):
    """The coordinates that are binned: ``shear @ ((x - center) / scale + jitter * u)``, u even on ±1/2."""

    center: Array
    scale: Array
    shear: Array
    jitter: Array


def count(
    X: Array, weights: Array | None, frame: Coordinates, edges: list[Array], workers: int | None = None
) -> Array:
    """The weight in each bin. A point beyond the edges counts in the outermost bin."""
    shape = np.array([len(row) - 1 for row in edges])
    table = np.full((len(edges), shape.max() + 1), np.inf)  # each bin's upper edge, and none for the last
    size = 4 * table.shape[1]  # so that a cell of the guide seldom holds two edges
    guides, spans = np.empty((len(edges), size + 1), np.int32), np.empty((len(edges), 2))
    for axis, row in enumerate(edges):
        table[axis, : len(row) - 2] = row[1:-1]
        spans[axis] = low, high = max(row[0], -_CORE), min(row[-1], _CORE)
        cells = np.floor((row[1:-1].clip(low, high) - low) * (size / (high - low))).astype(int)
        guides[axis] = np.bincount(cells + 1, minlength=size + 2).cumsum()[:-1]
    X, weights = read_only(X), read_only(np.empty(0) if weights is None else weights)

    def work(first: int) -> Array:
        counts, rows = np.zeros(shape.prod()), slice(first, first + _JOB)
        _count(X[rows], weights[rows], *frame, table, shape, guides, spans, counts)
        return counts

    return np.sum(map_jobs(work, range(0, len(X), _JOB), workers), axis=0).reshape(shape)


@kernel
def _count(
    X: Array,
    weights: Array,
    center: Array,
    scale: Array,
    shear: Array,
    jitter: Array,
    table: Array,
    shape: Array,
    guides: Array,
    spans: Array,
    counts: Array,
) -> None:
    """Work through blocks of rows one axis at a time, so that all but the table look-up is vectorised."""
    z, bins = np.empty((len(shape), _BLOCK)), np.empty(_BLOCK, np.uint64)
    for first in range(0, len(X), _BLOCK):
        size = min(_BLOCK, len(X) - first)
        rows = X[first : first + size]
        for a in range(len(shape)):
            shift, unit = center[a], scale[a]
            for i in range(size):
                z[a, i] = min(max((rows[i, a] - shift) / unit, -FARTHEST), FARTHEST)
            if jitter[a]:
                for i in range(size):
                    z[a, i] += jitter[a] * (_scrambled(3 * (first + i) + a) - 0.5)
        for a in range(len(shape) - 1, 0, -1):
            for b in range(a):
                for i in range(size):
                    z[a, i] += shear[a, b] * z[b, i]
        for i in range(size):
            bins[i] = 0
        for a in range(len(shape)):
            uppers, guide, n_bins = table[a], guides[a], np.uint64(shape[a])
            low, last = spans[a, 0], len(guide) - 1.0
            rate = last / (spans[a, 1] - low)
            for i in range(size):
                k = np.uint64(guide[np.uint64(int(min(max((z[a, i] - low) * rate, 0.0), last)))])
                k += np.uint64(z[a, i] >= uppers[k])
                if z[a, i] >= uppers[k]:
                    k = np.uint64(np.searchsorted(uppers, z[a, i], side="right"))
                bins[i] = bins[i] * n_bins + k
        for i in range(size):
            counts[bins[i]] += weights[first + i] if len(weights) else 1.0


@kernel
def _scrambled(index: int) -> float:
    """A number in [0, 1) that looks random and depends only on ``index``: a multiplicative hash."""
    bits = np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits >> np.uint64(11)) / 2.0**53
