"""The checks on a table of samples. They load no kernels, since the grid engine's callers use them too."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats, as_weights

#: Every network has a slope for each input, and a round of growth costs the square of its size.
MOST_INPUTS = 256


def as_table(X: ArrayLike, n_targets: int, sample_weight: ArrayLike | None) -> tuple[Array, Array]:
    """Inputs as (n, d) floats that may hold NaN, and a weight for each row."""
    points = as_floats(X, "X", dtype=np.float64)
    if points.ndim not in (1, 2) or 0 in points.shape[1:]:
        raise ValueError(
            f"X must have shape (n,) or (n, d), a row for each sample; its shape is {points.shape}."
        )
    if len(points) != n_targets:
        raise ValueError(f"X has {len(points)} rows but y has {n_targets}. Their lengths must be equal.")
    points = points[:, None] if points.ndim == 1 else points
    if points.size and np.isnan(points[0]).all() and np.isnan(points).all():
        raise ValueError("X holds no number: every cell is NaN. A fit needs at least one input with values.")
    if sample_weight is None:
        return points, np.ones(n_targets)
    weights = as_weights(sample_weight, n_targets)
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return points, weights


def require_rows(count: int) -> None:
    if count < 2:
        raise ValueError(
            f"Too few rows: a fit needs at least 2 with a target and a weight; got {count} sample(s)."
        )


def unlabelled(targets: Array) -> int:
    """The number of rows that lack a target."""
    return int(np.isnan(targets).reshape(len(targets), -1).any(axis=1).sum())


def as_rows(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Array, Array, Array]:
    """Inputs (n, d), targets (n,) or (n, m), and weights."""
    targets = as_floats(y, "y")
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(
            f"y must have shape (n,) or (n, m), a row for each sample; its shape is {targets.shape}."
        )
    points, weights = as_table(X, len(targets), sample_weight)
    require_rows(int(np.min(np.count_nonzero(~np.isnan(targets.T) & (weights > 0), axis=-1))))
    return points, targets, weights


def warn_unlabelled(targets: Array) -> None:
    """Tell the caller of a public function how many rows its fit leaves out."""
    if count := unlabelled(targets):
        warnings.warn(
            f"{count:,} of {len(targets):,} rows have no target (y is NaN) and are left out.", stacklevel=3
        )
