"""Pictures of a density beside its sample."""

from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..checks import Array
from ._style import DATA, FIT, as_columns, dots, label, panels, thinned
from .variables import Names, Variable, as_variables


def density(f: Any, X: ArrayLike, *, inputs: Names = None, sample_weight: ArrayLike | None = None) -> Figure:
    """A density over a histogram and rug of the sample ``X``, or as contours for each pair of columns."""
    X = as_columns(X, "X")
    weights = np.ones(len(X)) if sample_weight is None else as_columns(sample_weight, "sample_weight", len(X))
    complete = ~np.isnan(X).any(axis=1)
    X, weights = X[complete], weights.ravel()[complete]
    variables = as_variables(inputs, X.shape[1], "x", "inputs")
    pairs = list(combinations(range(X.shape[1]), 2))
    figure, grid = panels(1, len(pairs) or 1, (5.5 * len(pairs) + 1, 5) if pairs else (9, 4.6))
    if not pairs:
        _over_histogram(grid[0, 0], f, X[:, 0], weights, variables[0])
        return figure
    lines = [np.linspace(*_window(column), 240 if len(pairs) == 1 else 80) for column in X.T]
    heights = f(np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1))
    for axes, (i, j) in zip(grid[0], pairs, strict=True):
        others = tuple(k for k in range(len(lines)) if k not in (i, j))
        marginal = heights.sum(axis=others) * np.prod([lines[k][1] - lines[k][0] for k in others])
        across, up = variables[i].drawn(lines[i]), variables[j].drawn(lines[j])
        levels = np.linspace(0, marginal.max(), 13)[1:]
        shade = axes.contourf(across, up, marginal.T, levels, cmap="Blues", vmin=-2 * levels[0])
        rows = thinned(len(X))[:: max(1, min(len(X), 20_000) // 1000)]
        dots(axes, variables[i].drawn(X[rows, i]), variables[j].drawn(X[rows, j]), scalex=False, scaley=False)
        figure.colorbar(shade, label="density", format="{x:.2g}")
        label(axes.xaxis, variables[i])
        label(axes.yaxis, variables[j])
    return figure


def _window(values: Array) -> tuple[float, float]:
    """The range to show: all of the sample, unless its tails would squeeze the rest out of sight."""
    least, low, high, most = np.quantile(values, [0, 0.05, 0.95, 1])
    reach = high - low or most - least
    least, most = max(least, low - reach), min(most, high + reach)
    return least - 0.08 * (most - least), most + 0.08 * (most - least)


def _over_histogram(axes: Axes, f: Any, x: Array, weights: Array, variable: Variable) -> None:
    low, high = _window(x)
    levels = np.unique(x)
    width = (high - low) / np.clip(2.5 * np.sqrt(len(x)), 10, 200)
    # Bins hold a whole number of rounding steps, or they would make a comb of rounded values.
    step = np.diff(levels).min(initial=high - low)
    width = step * np.ceil(width / step)
    first = levels[levels >= low][0] - step / 2
    counts, edges = np.histogram(x, np.arange(first, high + width, width), weights=weights)
    axes.stairs(
        counts / weights.sum() / width, variable.drawn(edges), fill=True, color="0.85", label="sample"
    )
    line = np.linspace(low, high, 2000)
    axes.plot(variable.drawn(line), f(line), color=FIT, label="density")
    if len(levels) <= 2000:
        rug: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": DATA, "alpha": 0.5}
        axes.plot(variable.drawn(levels), np.full(len(levels), 0.012), "|", **rug)
    axes.set(xlim=variable.drawn(np.array([low, high])), ylabel="density")
    axes.legend(frameon=False)
    label(axes.xaxis, variable)
