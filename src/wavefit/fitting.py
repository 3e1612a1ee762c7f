"""`fit`: samples in, function out, by whichever engine suits them."""

from dataclasses import replace
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import grid
from .checks import Array, choose
from .scattered.intake import as_rows, warn_unlabelled

Method = Literal["auto", "grid", "constructive"]

#: Below these numbers of rows the constructive engine is quick, and the more accurate of the two.
_SMALLEST_GRID, _SHORTEST_RECORD = 256, 4096
_SHORTEST_AXIS = 8


def fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    method: Method = "auto",
    robust: bool = False,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
    workers: int | None = None,
) -> Any:
    """Learn a function from samples.

    Parameters
    ----------
    X : (n,) or (n, d) array_like
        The inputs, in any order. NaN is a missing cell.
    y : (n,) or (n, m) array_like
        The targets. Where it is NaN, the grid engine bridges a gap and counts it in ``n_gaps``. The
        constructive engine leaves the row out, with a warning.
    method : {"auto", "grid", "constructive"}
        By default the grid engine takes 256 or more rows that fill at least half of a grid, and 4,096 or more
        rows of one input. All else goes to `wavefit.scattered.fit_table`.
    robust : bool
        Find the outliers, fit without them, and list their rows in the model's ``outliers``.
    sample_weight : (n,) array_like, optional
        Relative weights. 0 leaves a row out.
    random_state : int or None
        The seed of the constructive engine's search.
    workers : int, optional
        The number of threads: all cores by default. It does not affect the result.

    Returns
    -------
    model
        With ``model(X)``, ``model.gradient(X)``, ``model.interval(X, level)`` and ``model.n_parameters``.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> f = fit(X, X[:, 0] * np.sin(2 * X[:, 1]))
    >>> round(float(f([0.5, 0.5])), 3)
    0.421
    """
    choose("method", method, dict.fromkeys(("auto", "grid", "constructive")))
    points, targets, weights = as_rows(X, y, sample_weight)
    options = {"robust": robust, "workers": workers}
    if method != "constructive" and (model := _by_grid(points, targets, weights, method == "grid", options)):
        return model
    from .scattered.plan import Plan
    from .scattered.regression import fit_rows  # only now, so that a grid's fit does not wait for it

    warn_unlabelled(targets)
    return fit_rows(points, targets, weights, Plan.of("auto", "auto", None, random_state, workers), robust)


def _by_grid(points: Array, targets: Array, weights: Array, forced: bool, options: dict[str, Any]) -> Any:
    """The grid engine's model, or None if the rows are not for it."""
    n, d = points.shape
    if n < _SMALLEST_GRID and not forced:
        return None
    complete, weighted = not np.isnan(points).any(), weights.min() < weights.max()
    if complete and not weighted and (cells := _cells(points, forced)):
        return _fit_cells(*cells, targets, options)
    if complete and d == 1 and (forced or len(np.unique(points)) >= _SHORTEST_RECORD):
        return grid.fit_record(points[:, 0], targets, sample_weight=weights if weighted else None, **options)
    if forced:
        raise ValueError(
            'method="grid" needs X without NaN, and with several inputs also unweighted rows that lie on a '
            'grid, one to a cell. Use method="auto" or "constructive".'
        )
    return None


def _fit_cells(coords: list[Array], index: tuple[Array, ...], targets: Array, options: dict[str, Any]) -> Any:
    """The fit to rows placed on their grid, with its outliers numbered as the rows are."""
    shape = tuple(map(len, coords))
    values, rows = np.full(shape + targets.shape[1:], np.nan, targets.dtype), np.zeros(shape, int)
    values[index], rows[index] = targets, np.arange(len(targets))
    model: Any = grid.fit_grid(values, coords, **options)
    return replace(model, outliers=np.sort(rows.flat[model.outliers])) if len(model.outliers) else model


def _cells(points: Array, forced: bool) -> tuple[list[Array], tuple[Array, ...]] | None:
    """The axes of the grid that the rows lie on, one to a cell, and each row's place along them; or None."""
    coords, index, most = [], [], len(points) * (20 if forced else 2)
    for column in points.T:
        axis, places = np.unique(column, return_inverse=True)
        if points.shape[1] == 1 and len(axis) > 1:
            axis, places = _evenly_spaced(axis, places, most)
        coords.append(axis)
        index.append(places)
        if len(axis) < (1 if forced else _SHORTEST_AXIS) or prod(map(len, coords)) > most:
            return None
    taken = np.bincount(np.ravel_multi_index(tuple(index), tuple(map(len, coords))))
    return (coords, tuple(index)) if taken.max() == 1 else None


def _evenly_spaced(axis: Array, places: Array, most: int) -> tuple[Array, Array]:
    """The axis with its missing steps put in, or an empty one if it is uneven. Calendar months are even."""
    steps = np.diff(axis) / np.quantile(np.diff(axis), 0.25, method="lower")
    whole = np.round(steps)
    if whole.min() < 1 or whole.sum() >= most or (abs(steps - whole) > 0.15).any():
        return axis[:0], places
    known = np.append(0, np.cumsum(whole)).astype(int)
    return np.interp(np.arange(known[-1] + 1), known, axis), known[places]
