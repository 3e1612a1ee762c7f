"""`denoise` for Dask arrays."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from distributed import default_client

from ..checks import Array, as_axes, as_numbers
from ..grid.denoiser import Report, joint_axes, parts, report, restore_along
from ..grid.noise import Noise
from ..grid.restoration import Settings, restore
from ._backend import OnDask
from ._lazy import Lazy, box_size
from ._memory import reusing_memory
from ._tasks import each_block, locate

Axes = int | Sequence[int] | None
_LAYER_BYTES = 2**28


class Findings(NamedTuple):
    """What was found in a part of the array."""

    noises: list[Noise]
    n_gaps: int
    n_spikes: int


def denoise(values: Any, *, axes: Any = None, fill: bool = False, **keywords: Any) -> Any:
    """`wavefit.denoise` for an array that need not fit in memory, with the same result up to rounding.

    The noise and the network are learned now, which reads the data. The result is lazy. Without a cluster,
    a working copy of the data is kept in Dask's temporary directory until the result is dropped. On a cluster
    each pass computes ``values`` again, so persist it first if that is costly.

    Parameters
    ----------
    values : Dask array, Zarr array or xarray.DataArray
        In chunks of any size.
    axes : int, str or a sequence of them, optional
        As in `wavefit.denoise`. For a DataArray, names of dimensions will do.
    fill, sigma, noise, robust, effort, network
        As in `wavefit.denoise`.

    Returns
    -------
    Dask array or DataArray
        With the coordinates, name and attributes of ``values``. It has the same chunks too, unless a
        cross-section takes hundreds of megabytes: it then has equal chunks that take no memory to arrange.

    Examples
    --------
    >>> noisy = da.random.default_rng(0).normal(size=(300, 400), chunks=100)
    >>> bool(denoise(noisy).std().compute() < 0.1)
    True
    """
    if hasattr(values, "dims") and hasattr(values, "get_axis_num"):
        names = [axes] if isinstance(axes, str | int) else axes
        numbers = names and [values.get_axis_num(a) if isinstance(a, str) else a for a in names]
        labelled = values.copy(deep=False, data=denoise(values.data, axes=numbers, fill=fill, **keywords))
        labelled.encoding = {}  # it may pack the values into integers again
        return labelled
    array = da.asarray(values)
    if np.isnan(array.shape).any():
        raise ValueError("The chunks of values have unknown sizes. Call its compute_chunk_sizes() first.")
    keywords.setdefault("workers", 1)  # Dask runs the tasks side by side
    result, _ = estimate(array, axes, fill, Settings(**keywords), OnDask(_local_scratch()))
    # Dask holds a whole layer of boxes while it cuts them into other chunks.
    layer = result.nbytes / max(result.numblocks, default=1)
    return result.rechunk(array.chunks) if layer <= _LAYER_BYTES else result


def estimate(
    array: da.Array, axes: Axes, fill: bool, settings: Settings, backend: OnDask
) -> tuple[da.Array, da.Array]:
    """The denoised array in equal chunks of its own choosing, and an array of `Findings`."""
    floats = as_numbers(np.empty(0, array.dtype), "values")
    array = array.map_blocks(_checked, dtype=floats.dtype, meta=floats)
    chosen, joint = as_axes(axes, array.ndim), joint_axes(array.shape, axes)
    if not array.size or math.prod(array.shape[axis] for axis in chosen) <= box_size(array.size):
        return _by_block(array, chosen, fill, settings)
    results, findings = zip(
        *(_by_halo(array[i], fill, settings, backend) for i in parts(array.shape, joint)), strict=True
    )
    others = [axis for axis in range(array.ndim) if axis not in joint]
    found = da.from_array(np.fromiter(findings, object), chunks=-1, name=False)
    if not others:  # stacking would part each box from the task that uses it
        return results[0], found
    stacked = da.stack(results).reshape([array.shape[axis] for axis in others + joint])
    return stacked.transpose(np.argsort(others + joint).tolist()), found


def _by_block(
    array: da.Array, axes: tuple[int, ...], fill: bool, settings: Settings
) -> tuple[da.Array, da.Array]:
    """Channels that are small enough are denoised whole, some to each task."""

    def work(block: Array) -> Report:
        with reusing_memory():
            return report(block, *restore_along(block, axes, settings, fill))

    if array.size:
        chunks = [-1 if axis in axes else "auto" for axis in range(array.ndim)]
        limit = box_size(array.size) * array.dtype.itemsize
        array = array.rechunk(da.core.normalize_chunks(tuple(chunks), array.shape, limit, array.dtype))
    like = {"dtype": array.dtype, "meta": np.empty(0, array.dtype)}
    reports = array.map_blocks(work, **like)
    findings = each_block(
        lambda found, box: Findings(found.noises, found.n_gaps, len(found.outliers)), reports
    )
    return reports.map_blocks(lambda found: found.values, **like), findings


def _by_halo(array: da.Array, fill: bool, settings: Settings, backend: OnDask) -> tuple[da.Array, Findings]:
    """One large channel is learned from samples, and denoised box by box."""
    values = Lazy.of(array)
    if backend.scratch:
        whole_chunks = math.prod(array.chunksize) <= 4 * box_size(array.size)
        values = backend.keep(Lazy.of(array, array.chunksize if whole_chunks else None), "Reading")
    found = restore(values, settings, backend)
    if fill and found.n_gaps == array.size:
        raise ValueError("values has no number to fill the gaps from: all of it, or of one channel, is NaN.")
    result = (
        np.where(np.isnan(values), np.nan, found.estimate) if found.n_gaps and not fill else found.estimate
    )
    n_spikes = 0 if found.spikes is None else int(sum(backend.scan(np.count_nonzero, found.spikes)))
    return Lazy.of(result).to_dask(), Findings([found.noise], found.n_gaps, n_spikes)


def _checked(block: Array, block_info: Any) -> Array:
    block = as_numbers(block, "values")
    if (infinite := np.isinf(block)).any():
        place = np.argwhere(infinite)[0] + [part.start for part in locate(block_info)]
        raise ValueError(f"values{place.tolist()} is infinite. Remove it, or mark it as a gap with NaN.")
    return block


def _local_scratch() -> Path | None:
    """A folder for working files, unless the tasks run on a cluster, which may not see it."""
    try:
        default_client()
    except ValueError:
        return Path(dask.config.get("temporary-directory", None) or tempfile.gettempdir())
    return None
