"""Pictures of a dynamic system's output."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ._style import ACCENT, FIT, MOST_OUTPUTS, as_columns, label, literal, panels, title, trace
from .variables import Names, Variable, as_variables

_SAMPLE = Variable("sample")
_MEASURED = {"color": "0.55", "linewidth": 1.8, "label": "measured"}


def identification(report: Any, *, inputs: Names = None, outputs: Names = None) -> Figure:
    """Simulated against measured output on held-out data, and the correlations left in the residuals.

    ``report`` is the ``report_`` of a fitted `wavefit.NARX`. If the model has caught all the dynamics, the
    correlations stay inside the grey band.
    """
    _, count, n_inputs = report.cross_correlation.shape
    drivers = as_variables(inputs, n_inputs, "u", "inputs")
    targets = as_variables(outputs, count, "y", "outputs")[:MOST_OUTPUTS]
    figure, grid = panels(2 * len(targets), 2, (10, 6 * len(targets)), height_ratios=(1.8, 1) * len(targets))
    for k, target in enumerate(targets):
        (wide, spare), (own, cross) = grid[2 * k : 2 * k + 2]
        spare.remove()
        wide.set_subplotspec(wide.get_gridspec()[2 * k, :])
        trace(wide, report.samples, report.measured[:, k], _SAMPLE, **_MEASURED)
        for values, color, name in (
            (report.linear, ACCENT, f"linear ARX, fit {report.linear_fit[k]:.1f}%"),
            (report.simulated, FIT, f"wavelet network, fit {report.fit[k]:.1f}%"),
        ):
            trace(wide, report.samples, values[:, k], _SAMPLE, color=color, linewidth=1, label=name)
        _finish(wide, _SAMPLE, target)
        title(wide, "Free run on held-out data")
        own.plot(report.lags[1:], report.autocorrelation[1:, k], ".-", color=FIT, linewidth=0.8)
        lines = cross.plot(report.lags, report.cross_correlation[:, k], ".-", linewidth=0.8)
        if n_inputs > 1:
            cross.legend(lines, [f" {literal(driver.name)}" for driver in drivers], frameon=False, ncols=3)
        for axes, other in ((own, "themselves"), (cross, "the input")):
            axes.axhspan(-report.band, report.band, color="0.88", zorder=0)
            axes.set_xlabel("lag")
            title(axes, f"One-step residuals against {other}")
        own.set_ylabel("correlation")
    return figure


def simulation(
    simulated: ArrayLike,
    measured: ArrayLike | None = None,
    *,
    x: ArrayLike | None = None,
    inputs: Names = None,
    outputs: Names = None,
) -> Figure:
    """A simulated output, (n,) or (n, m), over the measured one if there is one, at rising times ``x``."""
    simulated = as_columns(simulated, "simulated")
    times = np.arange(len(simulated)) if x is None else as_columns(x, "x", len(simulated))[:, 0]
    (across,) = as_variables(inputs, 1, "sample" if x is None else "time", "inputs")
    targets = as_variables(outputs, simulated.shape[1], "y", "outputs")[:MOST_OUTPUTS]
    figure, grid = panels(len(targets), 1, (10, 0.6 + 3.2 * len(targets)), sharex=True)
    for k, (target, axes) in enumerate(zip(targets, grid[:, 0], strict=True)):
        if measured is not None:
            trace(axes, times, as_columns(measured, "measured", len(times))[:, k], across, **_MEASURED)
        trace(axes, times, simulated[:, k], across, color=FIT, linewidth=1, label="simulated")
        _finish(axes, across, target)
    return figure


def _finish(axes: Axes, across: Variable, target: Variable) -> None:
    label(axes.xaxis, across)
    label(axes.yaxis, target)
    axes.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 0.97), columnspacing=1)
