"""`compress` and `decompress`: an array as independent blocks."""

import operator
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._threads import count_workers, map_jobs
from ..checks import Array, as_amount, as_count, as_numbers
from . import blocks, choice, container

_BLOCK_SIZE = 2**19


def compress(
    values: ArrayLike,
    *,
    max_error: float | None = None,
    rmse: float | None = None,
    labels: Any = None,
    workers: int | None = None,
) -> bytes:
    """Compress an array, keeping its error within a bound.

    NaN, infinities and fill values that lie far from the data come back exactly. Give exactly one bound.

    Parameters
    ----------
    values : array_like
        Floats, integers or booleans, of any shape. Masked cells of a float array become NaN.
    max_error : float, optional
        No sample comes back further off than this, in the units of ``values``. 0 is lossless, bit for bit.
    rmse : float, optional
        The root of the mean squared error stays within this. NaN, infinities and fill values do not count.
    labels : optional
        Anything that JSON can hold, such as units. `read_header` gives it back.
    workers : int, optional
        Threads. The default is all cores. The result does not depend on it.

    Returns
    -------
    bytes

    Examples
    --------
    >>> field = np.outer(np.sin(np.linspace(0, 9, 300)), np.linspace(0, 1, 200))
    >>> blob = compress(field, max_error=1e-4)
    >>> field.nbytes // len(blob) > 100
    True
    >>> bool(abs(decompress(blob) - field).max() <= 1e-4)
    True
    """
    if (max_error is None) == (rmse is None):
        raise ValueError("Give exactly one of max_error and rmse. max_error=0 is lossless.")
    bound = (
        as_amount(max_error, "max_error", zero=True) if rmse is None else as_amount(rmse, "rmse", zero=True)
    )
    array, text, workers = _as_samples(values), container.encode_labels(labels), count_workers(workers)
    block_shape = _block_shape(array.shape)
    cuts = (
        [slice(start, start + length) for start in range(0, n, length)]
        for n, length in zip(array.shape, block_shape, strict=True)
    )
    parts = [np.asarray(array[cut]) for cut in product(*cuts)] if array.size else []
    if rmse is None or not bound:
        coded = map_jobs(lambda part: choice.encode(part, bound), parts, workers, "Compressing")
    else:
        coded = _encode_rmse(parts, bound, workers)
    return container.pack(array, block_shape, bound, rmse is not None, text, coded)


def _as_samples(values: ArrayLike) -> Array:
    """The values in their own dtype, and without a copy where they are an array already."""
    try:
        array = np.asarray(values)
    except ValueError:
        return as_numbers(values, "values")
    if array.dtype.kind == "O" or hasattr(getattr(values, "dtype", None), "numpy_dtype"):
        array = _from_nullable(values, array)
    if array.dtype.kind == "O":  # turning these into floats could break the bound before it is applied
        raise TypeError(
            "values holds Python objects. Convert it to a NumPy type, as values.astype(float) does."
        )
    if array.dtype.kind not in "biuf":
        return as_numbers(values, "values")
    if array.itemsize > 8:
        raise TypeError(
            f"values has dtype {array.dtype}, which differs between processors. Convert it to float64."
        )
    if not np.ma.is_masked(values):
        return array
    if array.dtype.kind != "f":
        raise TypeError(
            "values is a masked array of integers, which have no NaN. Pass values.filled(), or floats."
        )
    return np.ma.filled(values, np.nan)


def _from_nullable(values: Any, array: Array) -> Array:
    """pandas' nullable columns in their NumPy type. Missing cells become NaN, and so need floats."""
    declared: Any = getattr(values, "dtypes", getattr(values, "dtype", array.dtype))
    kinds = [getattr(kind, "numpy_dtype", kind) for kind in np.ravel(declared)]
    if not all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
        return array
    if (dtype := np.result_type(*kinds)).kind == "f":
        return values.to_numpy(dtype, na_value=np.nan)
    if np.asarray(values.isna()).any():
        raise TypeError(
            "values has missing integers, which have no NaN. Pass values.fillna(code), or floats."
        )
    return values.to_numpy(dtype)


def _block_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """Even blocks, as near to cubes as the array allows."""
    counts, lengths = [1] * len(shape), [max(n, 1) for n in shape]
    while prod(lengths) > _BLOCK_SIZE and all(shape):
        axis = lengths.index(max(lengths))
        counts[axis] = max(counts[axis] + 1, counts[axis] * 17 // 16)
        lengths[axis] = -(-shape[axis] // counts[axis])
    return tuple(lengths) if all(shape) else (1,) * len(shape)


def _encode_rmse(parts: list[Array], rmse: float, workers: int) -> list[bytes]:
    budgets: Sequence[float | None] = [None] * len(parts)
    if len(parts) > 1:
        budgets = choice.share_error(
            map_jobs(lambda part: choice.survey(part, rmse), parts, workers, "Surveying")
        )
    return map_jobs(
        lambda i: choice.encode_rmse(parts[i], rmse, budgets[i]), range(len(parts)), workers, "Compressing"
    )


def decompress(
    blob: Any, region: Any = None, *, workers: int | None = None, max_bytes: int | None = 2**32
) -> Array:
    """The array that `compress` was given, within its bound, in its shape and dtype.

    Parameters
    ----------
    blob : bytes-like
        What `compress` returned, or a memory map of a file that holds it.
    region : slice, int or tuple of them, optional
        Return only ``array[region]``. Blocks outside it are neither read nor checked.
    workers : int, optional
        Threads. The default is all cores.
    max_bytes : int or None
        Refuse to return an array larger than this, as a few bytes can describe a huge one. None is no limit.

    Raises
    ------
    ValueError
        If ``blob`` is cut short or altered, or is of a newer version of the format.

    Examples
    --------
    >>> blob = compress(np.arange(12).reshape(3, 4), max_error=0)
    >>> decompress(blob, np.s_[1:, -1])
    array([ 7, 11])
    """
    data = container.as_bytes(blob)
    header = container.read_header(data)
    spans, view = _spans(region, header.shape)
    shape = tuple(map(len, spans))
    size = prod(shape) * header.dtype.itemsize
    if max_bytes is not None and size > as_count(max_bytes, "max_bytes", 0):
        raise ValueError(
            f"The array takes {size:,} bytes, over max_bytes={max_bytes:,}. Raise that, or read a region."
        )
    result, grid = np.empty(shape, header.dtype), container.count_blocks(header.shape, header.block_shape)

    def fill(pieces: tuple[tuple[int, int, slice, slice], ...]) -> None:
        place, block_shape, source, target = zip(*pieces, strict=True) if pieces else [()] * 4
        number = 0
        for index, count in zip(place, grid, strict=True):
            number = number * count + index
        result[target] = blocks.decode(header.block(data, number), block_shape, header.dtype)[source]

    jobs = product(*map(_pieces, spans, header.shape, header.block_shape)) if size else []
    map_jobs(fill, jobs, workers, "Decompressing")
    return result[(*view, ...)]


def _spans(region: Any, shape: tuple[int, ...]) -> tuple[list[range], list[Any]]:
    """The rising positions wanted along each axis, and the index that then drops or reverses axes."""
    index = list(region) if isinstance(region, tuple) else [] if region is None else [region]
    dots = next((i for i, item in enumerate(index) if item is ...), len(index))
    index[dots : dots + 1] = [slice(None)] * (len(shape) - len(index) + (dots < len(index)))
    if len(index) > len(shape):
        raise ValueError(f"region has {len(index)} entries, but the array has {len(shape)} axes.")
    spans, view = [], []
    for axis, (item, n) in enumerate(zip(index, shape, strict=True)):
        try:
            span = range(n)[item if isinstance(item, slice) else operator.index(item)]
        except IndexError:
            raise ValueError(
                f"region asks for position {item} on axis {axis}, which has length {n}."
            ) from None
        except TypeError:
            raise TypeError(
                f"region must hold slices and whole numbers, as np.s_[:10, 3] does; got {item!r}."
            ) from None
        spans.append(range(span, span + 1) if isinstance(span, int) else span[:: 1 if span.step > 0 else -1])
        view.append(0 if isinstance(span, int) else slice(None, None, 1 if span.step > 0 else -1))
    return spans, view


def _pieces(span: range, n: int, length: int) -> list[tuple[int, int, slice, slice]]:
    """For each block that a span meets: its index and length, the span's part of it, and where that goes."""
    pieces, done = [], 0
    while done < len(span):
        index, start = divmod(span[done], length)
        count = min(len(range(start, length, span.step)), len(span) - done)
        source = slice(start, start + (count - 1) * span.step + 1, span.step)
        pieces.append((index, min(length, n - index * length), source, slice(done, done + count)))
        done += count
    return pieces
