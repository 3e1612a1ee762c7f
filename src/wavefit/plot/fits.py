"""Pictures of a function of several inputs beside its data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..checks import Array
from ._style import (
    FIT,
    MOST_OUTPUTS,
    as_columns,
    dots,
    label,
    literal,
    mark,
    panels,
    thinned,
    title,
)
from .variables import Names, Variable, as_variables

_MOST_EFFECTS = 8


def surface(
    f: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    inputs: Names = None,
    outputs: Names = None,
    outliers: ArrayLike = (),
) -> Figure:
    """A function of two inputs as a map under its data, and predicted against actual values.

    The map is pale far from any row. The rows ``outliers`` are marked as set aside.
    """
    X = as_columns(X, "X")
    y = as_columns(y, "y", len(X))
    across, up = as_variables(inputs, 2, "x", "inputs")
    targets = as_variables(outputs, y.shape[1], "y", "outputs")[:MOST_OUTPUTS]
    rows = thinned(len(X))
    mesh = np.meshgrid(*np.linspace(np.nanmin(X, axis=0), np.nanmax(X, axis=0), 200).T)
    kept, remote = ~np.isin(np.arange(len(X)), outliers), _remoteness(X[rows], np.stack(mesh, axis=-1))
    heights = f(np.stack(mesh, axis=-1)).reshape(200, 200, -1)
    predicted = f(X[rows]).reshape(len(rows), -1)
    figure, axes = panels(len(targets), 2, (11, 4.6 * len(targets)), width_ratios=(1.3, 1))
    for k, (target, (left, right)) in enumerate(zip(targets, axes, strict=True)):
        # The colours span the data, which a function's tails far from any row would otherwise wash out.
        levels = MaxNLocator(24).tick_values(np.nanmin(y[kept, k]), np.nanmax(y[kept, k]))
        places = across.drawn(mesh[0]), up.drawn(mesh[1])
        shade = left.contourf(*places, heights[..., k], levels, extend="both")
        left.contourf(*places, remote, [1, np.inf], colors="white", alpha=0.75)
        if len(X) <= 2000:
            at = across.drawn(X[:, 0]), up.drawn(X[:, 1])
            left.scatter(*at, 14, y[:, k], norm=shade.norm, edgecolors="white", linewidths=0.4)
        figure.colorbar(shade, label=literal(target.name))
        label(left.xaxis, across)
        label(left.yaxis, up)
        _agreement(right, y[rows, k], predicted[:, k], np.isin(rows, outliers), target)
    return figure


def effects(
    f: Callable[[Array], Array],
    X: ArrayLike,
    y: ArrayLike,
    *,
    inputs: Names = None,
    outputs: Names = None,
    outliers: ArrayLike = (),
) -> Figure:
    """Predicted against actual values, and the effects of the eight inputs that matter most.

    An input's effect is the prediction as that input moves and the others stay as they are in the data: thin
    lines for single rows, and a thick one for their mean. Effects are those on the first output. The rows
    ``outliers`` are marked as set aside.
    """
    X = as_columns(X, "X")
    y = as_columns(y, "y", len(X))
    targets = as_variables(outputs, y.shape[1], "y", "outputs")[:MOST_OUTPUTS]
    sweeps = _sweeps(f, X, inputs)
    figure, firsts, others = _gallery(len(targets), len(sweeps))
    rows = thinned(len(X))
    predicted = f(X[rows]).reshape(len(rows), -1)
    for k, (axes, target) in enumerate(zip(firsts, targets, strict=True)):
        _agreement(axes, y[rows, k], predicted[:, k], np.isin(rows, outliers), target)
    for axes, (variable, grid, values) in zip(others, sweeps, strict=True):
        axes.plot(variable.drawn(grid), values[:, :20, 0], color=FIT, alpha=0.15, linewidth=0.7)
        _effect(axes, variable, grid, values[..., 0].mean(axis=1), color=FIT)
    others[0].set_ylabel(literal(targets[0].name))
    return figure


def classes(
    f: Callable[[Array], Array], X: ArrayLike, y: ArrayLike, output: Variable, *, inputs: Names = None
) -> Figure:
    """A classifier's table of actual against predicted classes, and each input's effect on their chances.

    ``f`` returns probabilities, and ``y`` holds places, both in the order of ``output.categories``.
    """
    X = as_columns(X, "X")
    y = as_columns(y, "y", len(X))[:, 0]
    sweeps = _sweeps(f, X, inputs)
    figure, (first,), others = _gallery(1, len(sweeps))
    counts = np.zeros((len(output.categories),) * 2, int)
    known = ~np.isnan(y)
    np.add.at(counts, (y[known].astype(int), f(X[known]).argmax(axis=1)), 1)
    first.imshow(counts, cmap="Blues", aspect="auto")
    for (row, column), count in np.ndenumerate(counts if len(counts) <= 12 else counts[:0]):
        shade = "white" if count > counts.max() / 2 else "black"
        first.text(column, row, f"{count:,}", ha="center", va="center", color=shade)
    first.grid(False)
    title(first, "On the training rows")
    label(first.xaxis, Variable(f"predicted {output.name}", "text", output.categories))
    label(first.yaxis, output)
    for axes, (variable, grid, values) in zip(others, sweeps, strict=True):
        _effect(axes, variable, grid, values.mean(axis=1))
        axes.set_ylim(-0.03, 1.03)
    others[0].set_ylabel("probability")
    names = [f" {literal(name)}" for name in output.categories[:10]]  # a leading _ would hide an entry
    figure.legend(others[0].lines[: len(names)], names, loc="outside upper center", ncols=5, frameon=False)
    return figure


def _remoteness(X: Array, places: Array) -> Array:
    """The distance from each place to the nearest row, on a scale where 1 is far for these rows."""
    X = np.unique(X[~np.isnan(X).any(axis=1)], axis=0)
    if len(X) < 2:
        return np.zeros(places.shape[:-1])
    reach = np.ptp(X, axis=0) + (np.ptp(X, axis=0) == 0)
    tree = KDTree(X / reach)
    # The fifth neighbour, so that rows along a few lines or in pairs do not look dense.
    spacing = np.quantile(tree.query(X / reach, [min(6, len(X))])[0], 0.9)
    return tree.query(places / reach)[0] / max(spacing, 0.1)


def _agreement(axes: Axes, actual: Array, predicted: Array, aside: Array, target: Variable) -> None:
    dots(axes, actual[~aside], predicted[~aside])
    ends = np.nanmin(actual[~aside]), np.nanmax(actual[~aside])
    axes.plot(ends, ends, color=FIT, linewidth=1)
    if aside.any():
        mark(axes, actual[aside], predicted[aside], "x", "set aside")
        axes.legend(loc="lower right")
    axes.set(xlabel=f"actual {literal(target.name)}", ylabel="predicted")
    title(axes, "On the training rows")


def _sweeps(f: Callable[[Array], Array], X: Array, inputs: Names) -> list[tuple[Variable, Array, Array]]:
    """For the inputs that move ``f`` most: the input, a grid of it, and ``f`` there (grid, row, output)."""
    rows = X[np.random.default_rng(0).permutation(len(X))[:100]]
    sweeps = []
    for i, variable in enumerate(as_variables(inputs, X.shape[1], "x", "inputs")):
        grid = np.unique(X[~np.isnan(X[:, i]), i])
        if len(grid) > 60:
            low, high = np.nanquantile(X[:, i], [0.005, 0.995])
            grid = np.linspace(low, high, 60)
        moved = np.tile(rows, (len(grid), 1))
        moved[:, i] = np.repeat(grid, len(rows))
        sweeps.append((variable, grid, f(moved).reshape(len(grid), len(rows), -1)))
    sweeps = [sweep for sweep in sweeps if len(sweep[1])]
    return sorted(sweeps, key=lambda sweep: -sweep[2].std(axis=0).mean())[:_MOST_EFFECTS]


def _gallery(leading: int, following: int) -> tuple[Figure, Array, Array]:
    """Panels in rows of three. Those that follow share their scale, so that effects can be compared."""
    count = leading + following
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure, grid = panels(rows, columns, (3.7 * columns, 3.1 * rows + 0.3))
    axes = grid.ravel()
    for unused in axes[count:]:
        unused.remove()
    for other in axes[leading + 1 : count]:
        other.sharey(axes[leading])
    return figure, axes[:leading], axes[leading:count]


def _effect(axes: Axes, variable: Variable, grid: Array, mean: Array, **style: Any) -> None:
    marker = "o" if len(grid) <= 12 else ""
    line = "" if variable.kind == "text" else "-"
    axes.plot(variable.drawn(grid), mean, marker + line, linewidth=2, markersize=5, **style)
    label(axes.xaxis, variable)
    if variable.kind == "number" and len(grid) <= 4:
        axes.set_xticks(grid)
