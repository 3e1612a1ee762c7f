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
