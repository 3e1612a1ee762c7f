"""The picture of a function of one input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..checks import Array
from ._style import (
    CLOSE,
    FIT,
    MOST_OUTPUTS,
    SECOND,
    as_columns,
    close_up,
    dots,
    envelope,
    label,
    legend_above,
    mark,
    panels,
    point_out,
    thinned,
)
from .variables import Names, Variable, as_variables

_BAND: dict[str, Any] = {"color": FIT, "alpha": 0.18, "linewidth": 0}


def curve(
    f: Any,
    x: ArrayLike,
    y: ArrayLike,
    *,
    inputs: Names = None,
    outputs: Names = None,
    outliers: ArrayLike = (),
) -> Figure:
    """A function of one input with its 90% band, then its residuals, then its derivative.

    Parameters
    ----------
    f
        A fitted model.
    x, y
        The data, (n,) and (n,) or (n, m). The first four outputs are drawn side by side. A single long
        record gets a close-up of its longest gap, or else of its largest change.
    inputs, outputs
        Lists of names or `Variable`.
    outliers
        Rows to mark as set aside.
    """
    x = as_columns(x, "x")[:, 0]
    y = as_columns(y, "y", len(x))
    (across,) = as_variables(inputs, 1, "x", "inputs")
    targets = as_variables(outputs, y.shape[1], "y", "outputs")[:MOST_OUTPUTS]
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    record = _Record(
        f, x[order], y[order], np.isin(order, outliers), across, across.rate_unit(np.ptp(x[order]))
    )

    close = len(targets) == 1 and len(np.unique(record.x[:: len(order) // 10_000 + 1])) > 5 * CLOSE
    widths = (2.4, 1) if close else (1,) * len(targets)
    size = (12 if close else 5 + 5 * len(targets), 6.6)
    figure, axes = panels(
        3, len(widths), size, sharex="col", height_ratios=(2.6, 1, 1.2), width_ratios=widths
    )
    unit = record.rate[0]
    for k, (target, (top, middle, bottom)) in enumerate(zip(targets, axes.T, strict=False)):
        record.draw(axes[:, k], k, slice(None))
        label(top.yaxis, target)
        middle.set_ylabel("residual")
        bottom.set_ylabel(f"derivative, per {unit}" if unit else "derivative")
    if close:
        rows = close_up(record.y[:, 0])
        record.draw(axes[:, 1], 0, rows)
        point_out(axes, across.drawn(record.x[rows][[0, -1]]))
    legend_above(figure, axes[0, 0])
    figure.align_ylabels()
    return figure


@dataclass(frozen=True, eq=False)
class _Record:
    f: Any
    x: Array  # sorted
    y: Array
    aside: Array
    across: Variable
    rate: tuple[str, float]

    def draw(self, column: Array, output: int, rows: slice) -> None:
        top, middle, bottom = column
        x, y, aside = self.x[rows], self.y[rows, output], self.aside[rows]
        grid = np.union1d(np.linspace(x[0], x[-1], 2000), x)
        parts = self.f(grid), self.f.gradient(grid), *self.f.interval(grid, 0.9)
        value, slope, low, high = (np.reshape(part, (len(grid), -1))[:, output] for part in parts)
        at, fitted = self.across.drawn(x), np.interp(x, grid, value)
        shown = thinned(len(x))
        shown, line = shown[~aside[shown]], envelope(value)
        drawn = self.across.drawn(grid)

        dots(top, at[shown], y[shown], label="data")
        top.plot(drawn[line], value[line], color=FIT, linewidth=1.3, label="fit")
        top.fill_between(drawn[line], low[line], high[line], label="90% interval", **_BAND)
        mark(top, at[np.isnan(y)], fitted[np.isnan(y)], "o", "gaps, bridged")
        mark(top, at[aside], y[aside], "x", "set aside")
        middle.fill_between(drawn[line], (low - value)[line], (high - value)[line], **_BAND)
        dots(middle, at[shown], y[shown] - fitted[shown])
        line = envelope(slope)
        bottom.axhline(0, color="0.7", linewidth=0.8)
        bottom.plot(drawn[line], self.rate[1] * slope[line], color=SECOND, linewidth=1)
        label(bottom.xaxis, self.across)
        bottom.locator_params(axis="y", nbins=4)
        for axes in column:
            axes.margins(x=0.01)
