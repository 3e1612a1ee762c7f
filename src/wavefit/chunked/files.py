"""Denoising from one .zarr or .npy to another, a few boxes at a time."""

import itertools
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client

from .._files import replacing
from .._threads import count_workers
from ..checks import Array, as_numbers
from ..grid.denoiser import Report
from ..grid.restoration import Settings
from ..grid.tiles import Box
from ._backend import OnDask, check_room
from ._lazy import box_size
from ._stores import NpyFile, create_zarr, gap_codes, open_array
from ._tasks import each_block, settle
from .arrays import Axes, Findings, estimate


def denoise_file(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    scheduler: str | None = None,
    missing: Sequence[float] = (),
    axes: Axes = None,
    fill: bool = False,
    workers: int | None = None,
    **keywords: Any,
) -> dict[str, Any]:
    """Denoise a stored array of any size in bounded memory.

    The result is built in a hidden folder beside ``target``, with the working files, and takes its name only
    when it is complete. It keeps the dtype; integers are rounded and clipped.

    Parameters
    ----------
    source : path
        A .npy file, a Zarr array, or a Zarr group with one data variable, as xarray writes.
    target : path
        Ending in .npy or .zarr. From Zarr to Zarr, attributes, compression and coordinates are kept.
    scheduler : str, optional
        The address of a running Dask cluster, whose workers see both paths. Without it the work is done on
        threads, and nothing listens on the network.
    missing : sequence of float
        Numbers that stand for a gap, besides those that the Zarr attributes name. Gaps that are not filled
        are written as the first.
    axes, fill, workers, sigma, noise, robust, effort, network
        As in `wavefit.denoise`.

    Returns
    -------
    dict
        The kind and size of the noise, and the numbers of samples, gaps and spikes.
    """
    source, target = Path(source).resolve(), Path(target).resolve()
    stored, threads = open_array(source), count_workers(workers)
    _check_target(source, target)
    # Two boxes at a time keep memory bounded on any machine. Other cores share the tiles within them.
    settings = Settings(workers=(workers or 1) if scheduler else -(-threads // 2), **keywords)
    codes = [*gap_codes(stored), *missing]
    array = _as_dask(stored, codes)
    needed = array.size * stored.dtype.itemsize + 1.3 * array.nbytes  # the output, a copy, its coarse bands
    check_room(target.parent, int(needed), "Make room, or write elsewhere.")
    with _workshop(target) as folder, _computing(scheduler, min(threads, 2), target):
        result, findings = estimate(array, axes, fill, settings, OnDask(folder))
        draft = folder / "draft"
        if target.suffix.lower() == ".npy":
            output = NpyFile.create(draft, stored.shape, stored.dtype)
        else:
            output = create_zarr(draft, source, stored, result.chunksize)
        _, findings = settle("Denoising", each_block(partial(_write, output, codes), result), findings)
        summary = _summarise(findings.compute().ravel(), stored.shape)
        _publish(draft, target)
    return summary


def _as_dask(stored: Any, codes: Sequence[float]) -> da.Array:
    """Floats with NaN for the codes, in blocks of whole chunks."""
    floats = as_numbers(np.empty(0, stored.dtype), "The input")
    limit = box_size(math.prod(stored.shape)) * floats.itemsize
    chunks = da.core.normalize_chunks("auto", stored.shape, limit, floats.dtype, stored.chunks)
    array = da.from_array(stored, chunks, name=False, inline_array=True, meta=np.empty(0, stored.dtype))
    return array.map_blocks(partial(_with_gaps, codes), dtype=floats.dtype, meta=floats)


def _summarise(findings: Iterable[Findings], shape: tuple[int, ...]) -> dict[str, Any]:
    """The summary of a `Report`, which reads only the sizes of its arrays."""
    noises, gaps, spikes = zip(*findings, strict=True)
    values, places = np.broadcast_to(0, shape), np.broadcast_to(0, sum(spikes))
    return Report(values, [*itertools.chain(*noises)], sum(gaps), places).summary()


def _check_target(source: Path, target: Path) -> None:
    if target.suffix.lower() not in (".npy", ".zarr"):
        raise ValueError(f"Cannot stream to {target}: the name must end in .npy or .zarr.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if source != target and (source.is_relative_to(target) or target.is_relative_to(source)):
        raise ValueError(
            f"Cannot write {target}: it holds the input, or lies inside it. Choose another name."
        )
    if target.is_dir() and not any((target / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup")):
        raise ValueError(
            f"{target} is a folder but not a Zarr store, so it is left alone. Choose another name."
        )


@contextmanager
def _workshop(target: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(
        ".partial", f".{target.name}.", target.parent, ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


def _publish(draft: Path, target: Path) -> None:
    if draft.is_file():
        with replacing(target) as path:
            draft.rename(path)
        return
    old = draft.with_name("old")  # a folder cannot be replaced in one step
    try:
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)


@contextmanager
def _computing(scheduler: str | None, threads: int, target: Path) -> Iterator[None]:
    if scheduler is None:
        # A pool of our own is waited for, so that no task writes after the draft has been removed.
        with ThreadPoolExecutor(threads) as pool, dask.config.set(scheduler=pool):
            yield
        return
    with Client(scheduler, timeout=10) as client:
        hosts = {worker["host"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()}
        if len(hosts) > 1 and target.suffix.lower() == ".npy":
            raise ValueError("Several machines cannot safely write one .npy file. Write a .zarr instead.")
        yield


def _with_gaps(codes: Sequence[float], block: Array) -> Array:
    values = as_numbers(block, "values")
    for code in codes:
        values = np.where(block == code, np.nan, values)
    return values


def _write(output: Any, codes: Sequence[float], block: Array, box: Box) -> None:
    gaps = np.isnan(block) if codes else False
    if output.dtype.kind in "iu":
        limits = np.iinfo(output.dtype)  # as a float, the greatest 64-bit integer would round up and overflow
        block = np.clip(np.rint(np.nan_to_num(block)), limits.min, np.nextafter(limits.max + 1.0, 0))
    block = (block > 0.5 if output.dtype == bool else block).astype(output.dtype, copy=False)
    output[box] = np.where(gaps, output.dtype.type(codes[0]), block) if np.any(gaps) else block
