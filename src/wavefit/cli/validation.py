"""How well a fit predicts rows that it has not seen, beside a linear model."""

from typing import Any

import numpy as np

from ..checks import Array
from .console import Summary, counted, rounded

# With fewer rows, there are none to spare.
_FEWEST = 10


def split(y: Array, rows: Array, share: float, random_state: int) -> tuple[Array, Array] | None:
    """The ``rows`` to train on, and a random ``share`` of those with every target to test on."""
    whole = rows[~np.isnan(y[rows]).any(axis=1)]
    if len(whole) < _FEWEST or not share:
        return None
    test = np.sort(np.random.default_rng(random_state).permutation(whole)[: max(1, int(share * len(whole)))])
    return rows[~np.isin(rows, test)], test


def add_error(summary: Summary, model: Any, X: Array, y: Array, train: Array, test: Array) -> None:
    """``model`` has not seen the rows ``test``. The linear fit learns from the rows ``train``."""
    predictions = model(X[test]).reshape(y[test].shape), _linear(X[train], y[train], X[test])
    ours, linear = (_rmse(predicted - y[test]) for predicted in predictions)
    words = f"RMSE {_listed(ours)} on {counted(len(test), 'row')}; a linear fit has {_listed(linear)}"
    facts = {"n_rows": len(test), "rmse": ours.squeeze().tolist(), "linear_rmse": linear.squeeze().tolist()}
    summary.add("Held out", words, held_out=facts)


def add_accuracy(summary: Summary, model: Any, baseline: Any, X: Array, classes: Array) -> None:
    ours, linear = (float(np.mean(each.predict(X) == classes)) for each in (model, baseline))
    words = f"{ours:.1%} right on {counted(len(X), 'row')}; a linear classifier has {linear:.1%}"
    summary.add("Held out", words, held_out={"n_rows": len(X), "accuracy": ours, "linear_accuracy": linear})


def _linear(X: Array, y: Array, new: Array) -> Array:
    """Least squares, with the column's mean in each gap."""
    known = ~np.isnan(y).any(axis=1)
    X, y = X[known], y[known]
    centre = np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1)
    X, new = np.nan_to_num(X - centre), np.nan_to_num(new - centre)
    reach = abs(X).max(axis=0)
    reach[reach == 0] = 1
    return y.mean(axis=0) + new / reach @ np.linalg.lstsq(X / reach, y - y.mean(axis=0))[0]


def _rmse(errors: Array) -> Array:
    return np.hypot.reduce(errors, axis=0, initial=0) / np.sqrt(len(errors))


def _listed(values: Array) -> str:
    return ", ".join(rounded(value) for value in values)
