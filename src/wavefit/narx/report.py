"""How well a model runs on data that it was not fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from .model import DivergenceError, NARXModel
from .records import Record, as_pair


def _rms(values: Array) -> Array:
    """Of each column, without overflow or underflow."""
    return np.hypot.reduce(values, axis=0, initial=0) / np.sqrt(max(len(values), 1))


def fit_percent(measured: ArrayLike, simulated: ArrayLike) -> Array:
    """100 (1 - RMSE / standard deviation) for each output, as in MATLAB's ``compare``. Gaps are skipped.

    Examples
    --------
    >>> fit_percent([0, 2, 0, 2], [0.1, 1.9, 0.1, 2.1]).round(6)
    array([90.])
    """
    y, estimate = as_pair(measured, simulated, None, None)
    if y.shape != estimate.shape:
        raise ValueError(f"measured and simulated must have one shape; got {y.shape} and {estimate.shape}.")
    present = ~np.isnan(y - estimate).any(axis=1)
    error, spread = _rms((y - estimate)[present]), _rms(y[present] - y[present].mean(axis=0))
    # A constant output has no spread: it is either matched or not.
    return 100 * (1 - np.divide(error, spread, out=np.sign(error), where=spread > 0))


@dataclass(frozen=True, eq=False)
class Report:
    """Free runs beside the measurements, and the correlations of the one-step residuals.

    Attributes
    ----------
    samples : (k,) int array
        The numbers of the samples, counted through all the records given.
    measured, simulated, linear : (k, m) arrays
        The outputs as measured, and as the model and the linear ARX model simulate them.
    autocorrelation : (lags, m) array
        Of the residuals. Values beyond `band`, past lag 0, mean that the disturbance is not white.
    cross_correlation : (lags, m, p) array
        Of the residuals with the earlier inputs. Values beyond `band` mean dynamics that the model missed.
    """

    samples: Array
    measured: Array
    simulated: Array
    linear: Array
    autocorrelation: Array
    cross_correlation: Array

    @property
    def lags(self) -> Array:
        return np.arange(len(self.autocorrelation))

    @property
    def band(self) -> float:
        """The limit that 99% of the correlations of white residuals keep within."""
        return 2.576 / len(self.samples) ** 0.5

    @property
    def rmse(self) -> Array:
        return _rms(self.measured - self.simulated)

    @property
    def linear_rmse(self) -> Array:
        return _rms(self.measured - self.linear)

    @property
    def fit(self) -> Array:
        """The `fit_percent` of each output."""
        return fit_percent(self.measured, self.simulated)

    @property
    def linear_fit(self) -> Array:
        return fit_percent(self.measured, self.linear)

    def summary(self) -> dict[str, Any]:
        """The figures, one for each output, as JSON can hold them."""
        figures = {
            name: getattr(self, name).tolist() for name in ("fit", "rmse", "linear_fit", "linear_rmse")
        }
        return {"n_samples": len(self.samples), **figures}

    def __repr__(self) -> str:
        line = "  output {}: fit {:.1f}% (RMSE {:.3g}); linear ARX {:.1f}% (RMSE {:.3g})"
        figures = np.column_stack([self.fit, self.rmse, self.linear_fit, self.linear_rmse])
        lines = [line.format(j, *row) for j, row in enumerate(figures, 1)]
        return "\n".join([f"Free run on {len(self.samples):,} held-out samples", *lines])


def compare(
    model: NARXModel, linear: NARXModel, records: list[Record], lead: int, strict: bool = True
) -> Report:
    """Run both models on each record, from its first ``lead`` samples.

    Unless ``strict``, a run that diverges is no error: it stays at its last, huge value.
    """
    m, n_lags = model.n_outputs, min(26, sum(len(record.y) - lead for record in records) // 4 + 1)

    def joined(outputs: list[Array]) -> Array:
        return np.vstack([part.reshape(len(part), -1)[lead:] for part in outputs])

    def free_run(f: NARXModel, record: Record) -> Array:
        try:
            return f.simulate(record.u, record.y[:lead])
        except DivergenceError as error:
            if strict:
                raise
            run = f.simulate(record.u[: error.step], record.y[:lead])
            return run[np.minimum(np.arange(len(record.u)), error.step - 1)]

    measured, inputs = joined([r.y for r in records]), joined([r.u for r in records])
    residuals = measured - joined([model.predict(r.u, r.y) for r in records])
    signals = np.hstack([residuals, inputs])
    signals -= signals.mean(axis=0)
    signals /= np.where(signals.any(axis=0), _rms(signals), 1) * np.sqrt(len(signals))
    samples = np.hstack([r.samples[lead:] for r in records])
    correlations = np.empty((n_lags, m, signals.shape[1]))
    for lag in range(n_lags):
        pairs = np.flatnonzero(samples[lag:] - samples[: len(samples) - lag] == lag)  # never across a gap
        correlations[lag] = np.einsum("ti,tj->ij", signals[pairs + lag, :m], signals[pairs])
    ours, theirs = (joined([free_run(f, r) for r in records]) for f in (model, linear))
    return Report(
        samples, measured, ours, theirs, correlations[:, range(m), range(m)], correlations[:, :, m:]
    )
