"""The look that all plots share."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..checks import Array, as_floats
from .variables import Variable

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
FIT, ACCENT, SECOND, DATA = "#0072B2", "#D55E00", "#009E73", "#555555"
#: More points than this are thinned, since a picture cannot show them.
MOST_POINTS = 20_000
MOST_OUTPUTS = 4
#: A record of over five times this number of rows gets a close-up of so many.
CLOSE = 150


def panels(rows: int, columns: int, size: tuple[float, float], **layout: Any) -> tuple[Figure, Array]:
    """A figure, and its axes as a 2-D array."""
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **layout)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92", linewidth=0.8)
        axes.set_axisbelow(True)
    return figure, grid


def literal(text: object) -> str:
    """A user's text such that matplotlib shows it as it is, and does not take $ for mathematics."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return (shown if len(shown) <= 40 else shown[:39] + "…").replace("$", r"\$")


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=11)


def label(axis: Any, variable: Variable) -> None:
    """Name an axis, and mark it with dates or categories if its variable has them."""
    axis.set_label_text(literal(variable.name) + (" (s)" if variable.kind == "time" else ""))
    if variable.kind == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif variable.kind == "text":
        crowded = axis.axis_name == "x" and sum(len(str(name)) + 2 for name in variable.categories) > 30
        slant = {"rotation": 35, "ha": "right"} if crowded else {}
        axis.set_ticks(range(len(variable.categories)), map(literal, variable.categories), **slant)


def dots(axes: Axes, x: Array, y: Array, color: str = DATA, **style: Any) -> None:
    size = float(np.clip(110 / np.sqrt(len(x) + 1), 1.5, 4))
    axes.plot(x, y, "o", markersize=size, markeredgewidth=0, color=color, alpha=0.7, rasterized=True, **style)


def mark(axes: Axes, x: Array, y: Array, marker: str, name: str) -> None:
    if len(x):
        rows, size = thinned(len(x)), 2.8 if marker == "o" else 5
        axes.plot(x[rows], y[rows], marker, color=ACCENT, markersize=size, label=name, rasterized=True)


def trace(axes: Axes, x: Array, y: Array, across: Variable, **style: Any) -> None:
    """A line over rising ``x``, which breaks where samples were skipped."""
    steps = np.diff(x)
    breaks = np.flatnonzero(steps > 5 * np.quantile(steps, 0.99)) + 1 if len(steps) else np.empty(0, int)
    x, y = np.insert(x, breaks, x[breaks]), np.insert(y.astype(float), breaks, np.nan)
    line = np.union1d(envelope(y), breaks + np.arange(len(breaks)))
    axes.plot(across.drawn(x[line]), y[line], **style)
    axes.margins(x=0.01)


def close_up(y: Array) -> slice:
    """The rows about the longest gap that would fit in a close-up, or else about the largest change."""
    gaps = [gap for gap in np.ma.clump_masked(np.ma.masked_invalid(y)) if gap.stop - gap.start < CLOSE // 2]
    if gaps:
        longest = max(gaps, key=lambda gap: gap.stop - gap.start)
        centre = (longest.start + longest.stop) // 2
    else:
        centre = np.nan_to_num(abs(np.diff(y))).argmax()
    start = np.clip(centre - CLOSE // 2, 0, len(y) - CLOSE)
    return slice(start, start + CLOSE)


def point_out(grid: Array, ends: Array) -> None:
    """Title the two columns of a record and its close-up, and shade the stretch that the second shows."""
    title(grid[0, 0], "The whole record")
    title(grid[0, 1], "Close-up")
    if ends.dtype.kind == "f":
        grid[-1, 1].locator_params(axis="x", nbins=3)  # their labels are long
    for whole in grid[:, 0]:
        whole.axvspan(*ends, color="0.9", zorder=0)


def legend_above(figure: Figure, axes: Axes) -> None:
    """The legend of ``axes``, where it hides no data."""
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False, markerscale=1.5
    )


def thinned(count: int) -> Array:
    """The rows to draw: all, or a seeded sample of many."""
    if count <= MOST_POINTS:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, MOST_POINTS, replace=False))


def envelope(values: Array) -> Array:
    """The places to draw of a long line: the lowest and highest of each stretch, so that no peak is lost."""
    step = 2 * len(values) // MOST_POINTS
    if step < 4:
        return np.arange(len(values))
    whole = values[: len(values) // step * step].reshape(-1, step)
    ends = [np.where(np.isnan(whole), np.inf, sign * whole).argmin(axis=1) for sign in (1, -1)]
    return np.union1d(np.add(ends, step * np.arange(len(whole))), np.arange(whole.size, len(values)))


def as_columns(values: ArrayLike, name: str, rows: int | None = None) -> Array:
    """Float64 of shape (n, k), from (n,) or (n, k)."""
    array = as_floats(values, name, dtype=np.float64)
    if array.ndim not in (1, 2) or not array.size or len(array) != (rows or len(array)):
        raise ValueError(f"{name} must have shape ({rows or 'n'},) or ({rows or 'n'}, k); got {array.shape}.")
    return array.reshape(len(array), -1)
