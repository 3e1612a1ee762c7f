"""What the WBNN paper calls a WNN: scaling functions of a single level, the left side of its (11)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pywt
from numpy.typing import ArrayLike
from scipy import sparse

from ..checks import Array, as_count, as_floats
from ..transform.filters import filter_bank


class ScalingFit(NamedTuple):
    """A WNN's ``weights``, its ``values`` at the samples, and the ``relative_mise`` after each layer."""

    weights: Array
    values: Array
    relative_mise: Array


def fit_wnn(
    values: ArrayLike, n_neurons: int | Sequence[int], depth: int = 1, wavelet: str = "sym4"
) -> ScalingFit:
    """Learn evenly spaced samples with shifts of one scaling function, spread evenly over the grid.

    The first layer sets each weight to the sample at its neuron's centre. Each further layer is one step of
    steepest descent on the squared error, so a deep network tends to the least-squares fit.

    Parameters
    ----------
    values : array_like
        Samples in any dimension.
    n_neurons : int or sequence of int
        The neurons along each axis: from 2 to the number of samples.
    depth : int
        The number of layers.
    wavelet : str
        An orthonormal wavelet, whose scaling function is the neuron.

    Examples
    --------
    >>> y = np.sqrt(np.linspace(0, 1, 500))
    >>> errors = fit_wnn(y, 20, depth=30).relative_mise
    >>> print(errors[-1] < errors[0] / 2)
    True
    """
    values, depth = as_floats(values, "values", gaps=False), as_count(depth, "depth")
    counts = np.atleast_1d(n_neurons).tolist() * (values.ndim if np.isscalar(n_neurons) else 1)
    sizes = list(zip(values.shape, counts, strict=False))
    if not 0 < len(counts) == values.ndim or any(as_count(k, "n_neurons", 2) > n for n, k in sizes):
        raise ValueError(
            f"n_neurons must give each axis of {values.shape} at most its length; got {n_neurons}."
        )
    neurons = [_neurons(n, k, wavelet) for n, k in sizes]
    peak = float(abs(values).max()) or 1.0
    target = values / np.float64(peak)
    weights = _along_axes([_sampler(np.linspace(0, n - 1, k), n) for n, k in sizes], target)
    residual = target - _along_axes(neurons, weights)
    errors = [np.sum(residual**2)]
    for _ in range(depth - 1):
        descent = _along_axes([matrix.T for matrix in neurons], residual)
        change = _along_axes(neurons, descent)
        step = np.sum(descent**2) / (np.sum(change**2) or 1)
        weights, residual = weights + step * descent, residual - step * change
        errors.append(np.sum(residual**2))
    fitted = ((target - residual) * peak).astype(values.dtype)
    return ScalingFit(
        (weights * peak).astype(values.dtype), fitted, np.array(errors) / (np.sum(target**2) or 1)
    )


def _along_axes(matrices: list[Any], array: Array) -> Array:
    for matrix in matrices:  # each pass moves the first axis to the back
        array = (matrix @ array.reshape(len(array), -1)).T.reshape(*array.shape[1:], -1)
    return array


def _sampler(places: Array, n: int) -> Any:
    """The matrix that reads a row of n values at ``places``, linearly between them and beyond."""
    left = np.floor(places).clip(0, n - 2).astype(int)
    rows, part = np.arange(len(places)), places - left
    return sparse.csr_array(
        (np.r_[1 - part, part], (np.r_[rows, rows], np.r_[left, left + 1])), (len(rows), n)
    )


def _neurons(n: int, k: int, wavelet: str) -> Any:
    """The matrix of k neurons at n samples. Shifts beyond an end extrapolate the last two weights."""
    bank = filter_bank(wavelet)
    if not bank.orthogonal:
        raise ValueError(f"wavelet must be orthonormal, such as haar, db4 or sym8; got {wavelet!r}.")
    phi, _, knots = pywt.Wavelet(bank.name).wavefun(level=12)
    centre, width = phi @ knots / phi.sum(), len(bank.low)
    places = np.linspace(0, k - 1, n)[:, None] + centre
    shifts = np.floor(places).astype(int) - np.arange(width)
    heights = np.interp(places - shifts, knots, phi, left=0, right=0)
    rows = np.repeat(np.arange(n), width)
    shifted = sparse.csr_array((heights.ravel(), (rows, shifts.ravel() + width)), (n, k + 2 * width))
    return shifted @ _sampler(np.arange(-width, k + width), k)
