"""Input normalisation: what arrives at a public function becomes plain arrays and numbers here."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Entry = TypeVar("Entry")
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def choose(kind: str, name: str, table: Mapping[str, Entry]) -> Entry:
    """Look ``name`` up, or list the names that there are."""
    if not isinstance(name, str) or name not in table:
        raise ValueError(f"Unknown {kind} {name!r}. Choose from: {', '.join(table)}.")
    return table[name]


def as_numbers(values: ArrayLike, name: str, dtype: DTypeLike | None = None) -> Array:
    """Native, C-ordered floats, with NaN in masked cells. The values themselves are not inspected.

    Without ``dtype``, float32 and float16 give float32 and all else float64. The result may share memory
    with ``values``, so never write to it.
    """
    if type(values) is np.ndarray and dtype is None and values.dtype in _FLOATS and values.flags.carray:
        return values  # the checks below would be a third of a small transform's time
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and hasattr(values, "to_numpy"):  # pandas, whose NA is no float
            array = values.to_numpy(dtype=float, na_value=np.nan)
        elif array.dtype.kind == "O":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a rectangular array of real numbers: {error}") from error
    if array.dtype.kind == "c":
        raise TypeError(f"{name} is complex. Pass its real and imaginary parts separately.")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, but has dtype {array.dtype}.")
    if dtype is None:
        dtype = np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64
    array = np.asarray(array, dtype=dtype, order="C")
    if np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(np.ma.asarray(values)), np.nan, array)
    return array if array.flags.aligned else array.copy()


def refuse(bad: Array, name: str, what: str, remedy: str) -> None:
    """Raise an error that names the first position where ``bad`` holds, if there is one."""
    if bad.any():
        position = ", ".join(str(i) for i in np.unravel_index(bad.argmax(), bad.shape))
        raise ValueError(f"{name}[{position}] is {what}. {remedy}")


def as_floats(values: ArrayLike, name: str, *, gaps: bool = True, dtype: DTypeLike | None = None) -> Array:
    """`as_numbers`, refusing infinity, and NaN too unless ``gaps`` are allowed."""
    array = as_numbers(values, name, dtype)
    if not np.isfinite(array).all():
        refuse(np.isinf(array), name, "infinite", "Remove it, or mark it as a gap with NaN.")
        if not gaps:
            refuse(np.isnan(array), name, "NaN or masked", "Gaps are not allowed here: fill or drop them.")
    return array


def as_weights(sample_weight: ArrayLike, n: int) -> Array:
    """One weight for each of ``n`` rows, none of them negative."""
    weights = as_floats(sample_weight, "sample_weight", gaps=False, dtype=np.float64)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape ({n},), one for each row; got {weights.shape}.")
    refuse(weights < 0, "sample_weight", "negative", "Give a row the weight 0 to leave it out.")
    return weights


def as_axes(axes: int | Sequence[int] | None, ndim: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, in rising order. None is all of them."""
    if axes is None:
        return tuple(range(ndim))
    chosen = tuple(sorted(normalize_axis_tuple(axes, ndim, "axes")))
    if not chosen:
        raise ValueError("axes is empty. Name at least one axis, or pass None for all of them.")
    return chosen


def as_count(value: object, name: str, least: int = 1) -> int:
    """A whole number that is at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}.")
    return int(value)


def as_amount(value: object, name: str, *, zero: bool = False) -> float:
    """A finite number above zero, or not below it if ``zero`` is allowed."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf or (value == 0 and not zero):
        raise ValueError(f"{name} must be a finite number {'>= 0' if zero else '> 0'}; got {value!r}.")
    return float(value)


def as_probability(value: object, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a probability between 0 and 1, such as 0.9; got {value!r}.")
    return float(value)


def as_points(X: ArrayLike, n_inputs: int, *, gaps: bool = True) -> tuple[Array, tuple[int, ...]]:
    """Where a model is to be evaluated: float64 rows of shape (n, n_inputs), and the shape of the answer.

    The last axis of ``X`` runs over the inputs. With one input it may be left out, so that a number or an
    array of any shape will do; (n, 1) is then read as n rows.
    """
    points = as_floats(X, "X", gaps=gaps, dtype=np.float64)
    if n_inputs == 1 and (points.ndim < 2 or points.shape[-1] != 1):
        return points.reshape(-1, 1), points.shape
    if points.shape[-1:] != (n_inputs,):
        raise ValueError(f"X must have {n_inputs} columns, one for each input; its shape is {points.shape}.")
    return points.reshape(-1, n_inputs), points.shape[:-1]


def read_only(array: Array) -> Array:
    """A view that cannot be written. Kernels given only these compile once for all callers' arrays."""
    view = array.view()
    view.flags.writeable = False
    return view
