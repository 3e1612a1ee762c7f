"""Pictures of signals, images and volumes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike

from ..checks import Array, as_axes, as_floats
from ._style import (
    ACCENT,
    CLOSE,
    FIT,
    MOST_OUTPUTS,
    as_columns,
    close_up,
    label,
    legend_above,
    literal,
    panels,
    point_out,
    title,
    trace,
)
from .variables import Names, as_variables


def denoised(
    noisy: ArrayLike,
    clean: ArrayLike,
    *,
    axes: int | Sequence[int] | None = None,
    x: ArrayLike | None = None,
    inputs: Names = None,
    outputs: Names = None,
) -> Figure:
    """Data before and after denoising, and what was removed, which should look like noise alone.

    Parameters
    ----------
    axes
        As in `wavefit.denoise`. Along one axis, up to four channels are drawn as lines, with a close-up
        if they are long. Otherwise the picture is of the middle slice, in colour if there are three channels.
    x, inputs, outputs
        For lines: the position of each sample, and lists of names or `Variable` for it and the channels.
    """
    noisy, clean = as_floats(noisy, "noisy"), as_floats(clean, "clean")
    if noisy.shape != clean.shape or not noisy.size:
        raise ValueError(f"noisy and clean must be arrays of one shape; got {noisy.shape} and {clean.shape}.")
    chosen = as_axes(axes, noisy.ndim)
    spatial = [axis for axis in chosen if noisy.shape[axis] > 1] or list(chosen[:1])
    noisy, clean = (np.moveaxis(values, spatial, range(len(spatial))) for values in (noisy, clean))
    if len(spatial) > 1:
        return _pictures(*(_middle_slice(values, len(spatial)) for values in (noisy, clean)))
    noisy, clean = noisy.reshape(len(noisy), -1), clean.reshape(len(clean), -1)
    places = np.arange(len(noisy), dtype=float) if x is None else as_columns(x, "x", len(noisy))[:, 0]
    return _lines(places, noisy, clean, inputs or ["sample" if x is None else "x"], outputs)


def _lines(x: Array, noisy: Array, clean: Array, inputs: Names, outputs: Names) -> Figure:
    (across,) = as_variables(inputs, 1, "x", "inputs")
    channels = as_variables(
        outputs, noisy.shape[1], "channel " if noisy.shape[1] > 1 else "value", "outputs"
    )[:MOST_OUTPUTS]
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    views = [order, order[close_up(clean[order, 0])]] if len(order) > 5 * CLOSE else [order]
    size, heights = (8 + 2 * len(views), 1.2 + 3.4 * len(channels)), (2.6, 1) * len(channels)
    figure, grid = panels(
        len(heights),
        len(views),
        size,
        sharex="col",
        height_ratios=heights,
        width_ratios=(2.4, 1)[: len(views)],
    )
    for rows, column in zip(views, grid.T, strict=True):
        for k, (top, bottom) in enumerate(column.reshape(-1, 2)):
            before, after = noisy[rows, k], clean[rows, k]
            trace(top, x[rows], before, across, color="0.65", linewidth=0.6, label="data")
            trace(top, x[rows], after, across, color=FIT, linewidth=1.1, label="denoised")
            trace(bottom, x[rows], before - after, across, color="0.5", linewidth=0.6)
        label(column[-1].xaxis, across)
    for channel, (top, bottom) in zip(channels, grid[:, 0].reshape(-1, 2), strict=True):
        top.set_ylabel(literal(channel.name))
        bottom.set_ylabel("removed")
    if len(views) > 1:
        point_out(grid, across.drawn(x[views[1][[0, -1]]]))
    legend_above(figure, grid[0, 0])
    figure.align_ylabels()
    return figure


def _middle_slice(values: Array, ndim: int) -> Array:
    """Across the two longest axes, of which the later win a tie, and with three channels or none."""
    shown = np.argsort(values.shape[:ndim], kind="stable")[-2:]
    values = values[tuple(slice(None) if a in shown else n // 2 for a, n in enumerate(values.shape[:ndim]))]
    values = values.reshape(*values.shape[:2], -1)
    step = min(values.shape[:2]) // 1000 + 1
    return values[::step, ::step] if values.shape[2] == 3 else values[::step, ::step, 0]


def _pictures(noisy: Array, clean: Array) -> Figure:
    shape = float(np.clip(noisy.shape[0] / noisy.shape[1], 0.3, 2))
    figure, grid = panels(1, 3, (12.5, 3.8 * shape + 0.6), sharex=True, sharey=True)
    low, high = np.nanquantile(clean, [0.002, 0.998])
    removed = (noisy - clean).reshape(*noisy.shape[:2], -1)[..., 0]
    reach = np.nanquantile(abs(removed), 0.995) or 1
    look = {"aspect": "equal" if 0.3 < shape < 2 else "auto"}
    for axes, values, name in zip(grid[0], (noisy, clean), ("Data", "Denoised"), strict=False):
        axes.imshow(np.clip((values - low) / (high - low or 1), 0, 1), cmap="gray", vmin=0, vmax=1, **look)
        title(axes, name)
    figure.colorbar(grid[0, 2].imshow(removed, cmap="RdBu_r", vmin=-reach, vmax=reach, **look), shrink=0.8)
    title(grid[0, 2], "Removed")
    for axes in grid.flat:
        axes.set_axis_off()
    return figure


def compression(kept: ArrayLike, errors: ArrayLike) -> Figure:
    """The relative squared error of a network against the share of its neurons that it keeps."""
    figure, grid = panels(1, 1, (7, 4.4))
    share = 100 * as_columns(kept, "kept")
    grid[0, 0].loglog(share, as_columns(errors, "errors", len(share)), "o-", color=ACCENT, nonpositive="mask")
    grid[0, 0].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    grid[0, 0].xaxis.set_major_formatter("{x:g}%")
    grid[0, 0].set(xlabel="neurons kept", ylabel="relative squared error")
    return figure
