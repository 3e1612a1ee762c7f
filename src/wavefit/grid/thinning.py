"""Thinning the nodes of a one-dimensional fit wherever the record is oversampled.

The little noise that a fit lets through is nothing in its value, but the derivative divides it by the spacing
of the nodes. So means over ever wider cells are fitted too, and each such fit takes over wherever it loses
nothing that stands out from the noise. This is Lepski's rule, applied place by place.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .function import GridFunction
from .restoration import Settings, restore
from .tiles import InMemory

_FIRST, _RATIO = 8, 4  # samples in the narrowest cells, and cells in one of the next width
_FEWEST = 24  # nodes
_LEAK = 0.01  # the energy, in noise variances, by which two fits of noise may differ for each finer node
_STRETCH = 128  # samples on either side that tell the local noise
_MARGIN = 2  # cells beside a feature that keep the finer fit, and as many again over which it fades


class _Samples(NamedTuple):
    """Rising places, values, and the reciprocals of their variances."""

    x: Array
    y: Array
    precision: Array


class _Cells:
    """Samples grouped by their nearest node."""

    def __init__(self, nodes: Array, samples: _Samples) -> None:
        self.nodes, self.samples, self.bins = nodes, samples, nearest(nodes, samples.x)
        self.totals = self.sums(samples.precision)
        self.filled = self.totals > 0

    def sums(self, values: Array) -> Array:
        return np.bincount(self.bins, values, len(self.nodes))

    def means(self, values: Array) -> Array:
        """Weighted by precision, and NaN in an empty cell."""
        return self.sums(values * self.samples.precision) / np.where(self.filled, self.totals, np.nan)


def thin(f: GridFunction, x: Array, y: Array, weights: Array, settings: Settings) -> GridFunction:
    """``f``, smoother and on fewer nodes where its samples allow.

    ``x`` is sorted, ``y`` has NaN in its gaps, and a sample of weight 1 has the noise that ``f`` reports.
    """
    nodes, distinct = f.coords[0], x[np.append(True, x[1:] > x[:-1])]
    if not f.sigma or settings.network or len(distinct) < _FIRST * _RATIO * _FEWEST:
        return f
    quiet = Settings(1.0, "white", effort=settings.effort, workers=settings.workers, smooth=True)
    cells, bins = _slowly_spaced(distinct, quiet), nearest(nodes, x)
    values = f.values.reshape(len(nodes), -1).astype(float)
    spread = np.broadcast_to(f.spread, f.values.shape).reshape(values.shape).astype(float)
    kept = np.zeros(len(nodes), bool)
    for value, noise, column in zip(values.T, spread.T, y.reshape(len(y), -1).T, strict=True):
        zero, unit, used = value[0], noise.min(), ~np.isnan(column) & (weights > 0)
        if not unit or not used.any():
            kept[:] = True
            continue
        variances = (noise[bins[used]] / unit) ** 2
        # A brief dip in the measured noise is mostly chance, and would make its samples look remarkable.
        precision = weights[used] / np.maximum(variances, _window_means(variances, _STRETCH))
        samples = _Samples(x[used], (column[used] - zero) / unit, precision)
        g = _coarsened(GridFunction((value - zero) / unit, (nodes,)), samples, cells, quiet)
        if len(g.values) < len(nodes):
            value[:] = np.maximum(zero + unit * g(nodes), value.min() if f.noise == "poisson" else -np.inf)
        kept[nearest(nodes, g.coords[0])] = True
    even = len(np.asarray(f.spread)) == 1
    if not even:
        _keep_changes(spread, kept)
    thinned = values[kept].reshape(-1, *f.values.shape[1:]).astype(f.values.dtype)
    return replace(
        f, values=thinned, coords=(nodes[kept],), spread=f.spread if even else np.asarray(f.spread)[kept]
    )


def nearest(nodes: Array, x: Array) -> Array:
    """The index of the nearest node. Halfway between two it is the lower, whatever the rounding."""
    return np.searchsorted(nodes[:-1] + 0.50001 * np.diff(nodes), x)


def _slowly_spaced(distinct: Array, quiet: Settings) -> Array:
    """Nodes that follow the density of the samples, but not its chance ups and downs."""
    marks = _resampled(distinct, len(distinct) // _FIRST)
    logs = np.log(np.diff(marks) / (marks[-1] - marks[0]))
    around = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(logs, 2, "reflect"), 5), axis=1)
    # A hole says nothing about the spacing beside it, and gets a limited number of nodes.
    plain = np.where(logs > around + 1.5, around, logs)
    usual = restore(plain, replace(quiet, sigma=1.5 / _FIRST**0.5, effort="fast"), InMemory()).estimate
    places = np.append(0, np.cumsum(np.minimum(np.exp(logs - usual), 64)))
    return np.unique(np.interp(np.linspace(0, places[-1], round(places[-1]) + 1), places, marks))


def _resampled(nodes: Array, count: int) -> Array:
    return np.interp(np.linspace(0, len(nodes) - 1, count), np.arange(len(nodes)), nodes)


def _ladder(cells: Array) -> Iterator[Array]:
    while len(cells) >= _FEWEST:
        yield cells
        cells = _resampled(cells, len(cells) // _RATIO)


def _coarsened(f: GridFunction, samples: _Samples, cells: Array, quiet: Settings) -> GridFunction:
    """Blend in a fit on each set of nodes in turn, until one is too coarse nearly everywhere."""
    for nodes in _ladder(cells):
        x, y, precision = samples
        fine, first = f(x), nodes is cells
        if first:  # noise that is louder in some stretch than it was found to be must not pass for signal
            local = _window_means(np.minimum((y - fine) ** 2 * precision, 25), _STRETCH)
            precision = precision / np.maximum(local / 1.1, 1)
            samples = _Samples(x, y, precision)
        grouped = _Cells(nodes, samples)
        if np.count_nonzero(grouped.filled) < _FEWEST // 2:
            break
        # Coloured noise averages out more slowly than white.
        excess = max(float(np.nanquantile(abs(grouped.means(y - fine)) * grouped.totals**0.5, 0.68)), 1)
        gappy = first and len(f.values) > 1.5 * len(x)  # then the first fit has bumps and wiggles of its own
        coarse = _fit_cells(grouped, fine, excess, 0 if gappy else 0.5, quiet)
        share = _fine_share(
            grouped, fine, coarse(x), precision**0.5 / excess, first, quiet if gappy else None
        )
        if (share > 0).mean() > 0.8:
            break
        f, finer = _blend(f, coarse, share), f.coords[0]
        if len(x) > 2 * len(finer):  # means will do from here on, which keeps the time linear
            grouped = _Cells(finer, samples)
            moved = f(finer) + grouped.means(y - f(x))
            samples = _Samples(*(column[grouped.filled] for column in (finer, moved, grouped.totals)))
    return f


def _fit_cells(cells: _Cells, fine: Array, sigma: float, trust: float, quiet: Settings) -> GridFunction:
    """Denoise the mean of each cell, and mix in the means of the finer fit with the share ``trust``."""
    nodes, (x, y, _) = cells.nodes, cells.samples
    centres, first = np.unique((nodes + cells.means(x - nodes[cells.bins]))[cells.filled], return_index=True)
    # Samples are moved to their node along an outline, or a slope would turn their scatter into noise.
    outline = GridFunction(cells.means(fine)[cells.filled][first], (centres,))
    along, at_nodes = outline(x), outline(nodes)
    means, before = (at_nodes + cells.means(values - along) for values in (y, fine))
    usual = np.quantile(cells.totals[cells.filled], 0.3)
    settings = replace(quiet, sigma=sigma / usual**0.5)
    estimate = restore(means, settings, InMemory(), np.minimum(cells.totals / usual, 1)).estimate
    return GridFunction(estimate + trust * np.nan_to_num(before - estimate), (nodes,))


def _fine_share(
    cells: _Cells, fine: Array, coarse: Array, scale: Array, first: bool, witness: Settings | None
) -> Array:
    """The weight of the finer fit at each node, from both fits at the samples and 1 over their noise.

    With ``witness``, what the finer fit shows must be found again by denoising the coarse fit's residuals.
    """
    residuals = (cells.samples.y - coarse) * scale
    ratio = min(_FIRST, len(fine) / np.count_nonzero(cells.filled)) if first else _RATIO
    # Normal noise reaches 2 log n. The bar rises faster, as a false alarm's harm grows with n too.
    bar = 3 * np.log(max(len(cells.nodes) * ratio, _FEWEST)) - 3
    if first:  # what the first fit kept has stood out once already, and in a short record is likelier a jump
        bar = min(bar, max(2 * bar - 32, 8))
    heavy = max(_tail_energy(residuals) / bar, 1) if first else 1

    def share(*losses: Array) -> Array:
        return _faded(_stands_out(np.array([cells.sums(d**2) for d in losses]) / heavy, bar, _LEAK * ratio))

    loss = (fine - coarse) * scale
    if witness:
        confirmed = share(loss, restore(residuals, witness, InMemory()).estimate)
        if (confirmed > 0).mean() < 0.15:  # a busy record also has faint features, which the witness misses
            return confirmed
    return share(loss)


def _stands_out(energies: Array, bar: float, leak: float) -> Array:
    """The cells in windows of any width where every row of ``energies`` exceeds what noise explains.

    Narrow windows go first, and what they find does not count again in wider ones.
    """
    found = np.zeros(energies.shape[1], bool)
    for width in (2 << k for k in range(len(found).bit_length())):
        free = _window_sums(found, _MARGIN) == 0
        sums = np.min([_window_sums(row * free, width // 2) for row in energies], axis=0)
        loud = sums > bar - 2 * np.log(width) + leak * _window_sums(free, width // 2)
        found |= _window_sums(loud, width // 4) > 0
    return found


def _tail_energy(residuals: Array) -> float:
    """The square that the largest noise exceeds in one record of 100, by a Weibull tail fitted to it.

    Only residuals with quiet neighbours count, which leaves out features and is no bias for white noise.
    """
    around = _window_sums(residuals**2, 3) - residuals**2
    lone, n = abs(residuals[around <= np.median(around)]), len(residuals)
    usual, rare = np.quantile(lone, [0.9, 0.99]) if n >= 500 else (0, 0)
    if not usual:
        return 0.0
    power = min(np.log2(rare / usual), 1.5) - 3 / len(lone) ** 0.5  # less a standard error
    return float(rare * (np.log(100 * n) / np.log(100)) ** power) ** 2


def _window_sums(series: Array, reach: int) -> Array:
    sums = np.cumsum(np.pad(series, (reach + 1, reach)))
    return sums[2 * reach + 1 :] - sums[: len(series)]


def _window_means(series: Array, reach: int) -> Array:
    return _window_sums(series, reach) / _window_sums(np.ones(len(series)), reach)


def _faded(needed: Array) -> Array:
    """1 at and beside the needed cells, falling smoothly to 0."""
    near = np.pad(_window_sums(needed, 2 * _MARGIN) > 0, _MARGIN, "edge")
    window = np.hanning(2 * _MARGIN + 3)[1:-1]
    return np.convolve(near, window / window.sum(), "valid")


def _blend(fine: GridFunction, coarse: GridFunction, share: Array) -> GridFunction:
    """This share of ``fine`` at each coarse node. The fine nodes stay only where it is above 0."""
    (old,), (new,) = fine.coords, coarse.coords
    nodes = np.union1d(new[share == 0], old[share[nearest(new, old)] > 0])
    nodes = np.union1d(nodes, new[[0, -1]])
    smooth = coarse(nodes)
    return GridFunction(
        smooth + GridFunction(share, (new,))(nodes).clip(0, 1) * (fine(nodes) - smooth), (nodes,)
    )


def _keep_changes(spread: Array, kept: Array) -> None:
    """Halve the cells between kept nodes until those tell the spread to within a tenth."""
    index = np.arange(len(kept))
    while True:
        at = np.flatnonzero(kept)
        wrong = np.any([abs(np.interp(index, at, s[at]) - s) > 0.1 * s for s in spread.T], axis=0)
        cells = np.flatnonzero(np.logical_or.reduceat(wrong, at[:-1]))
        if not len(cells):
            return
        kept[(at[cells] + at[cells + 1]) // 2] = True
