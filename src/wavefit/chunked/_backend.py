"""The denoiser's backend for Dask, and where it keeps what it must read again."""

import itertools
import math
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Array
from ..grid.tiles import Box, InMemory, Work
from ._lazy import Lazy, box_size, mapped
from ._recipes import Cuts, extent, within
from ._tasks import collect, settle


@dataclass(frozen=True)
class OnDask:
    """A `Backend`. What is small is done here and now.

    What is large and kept goes to files in ``scratch``, or else stays with the scheduler.
    """

    scratch: Path | None

    def map(
        self,
        work: Work,
        arrays: Sequence[Any],
        halo: int,
        grain: Sequence[int],
        zoom: float = 1,
        shape: Sequence[int] | None = None,
    ) -> Any:
        shape = shape or arrays[0].shape
        if _is_small(shape) and all(isinstance(array, np.ndarray) for array in arrays):
            return Context().run(InMemory().map, work, arrays, halo, grain, zoom, shape)  # with no progress
        return mapped(work, arrays, halo, grain, zoom, shape, arrays[0].dtype)

    def scan(self, work: Callable[[Array], Any], array: Any) -> list[Any]:
        if isinstance(array, np.ndarray):
            return [work(array)]
        return collect("Measuring", lambda block, box: work(block), array.to_dask())

    def keep(self, array: Any, label: str = "Preparing") -> Any:
        if isinstance(array, np.ndarray):
            return array
        if _is_small(array.shape):
            return settle(label, array.to_dask())[0].compute()
        if self.scratch is None:
            return Lazy.of(settle(label, array.to_dask())[0])
        spill = _Spill(self.scratch, cuts := array.cuts(), array.dtype)
        collect(label, spill.write, array.to_dask(cuts))
        return Lazy.of(spill, extent([parts[0] for parts in cuts]))


def _is_small(shape: Sequence[int]) -> bool:
    return math.prod(shape) <= box_size(0)


def check_room(folder: Path, n_bytes: int, remedy: str) -> None:
    """Refuse now what would fill the disk in an hour."""
    if (free := shutil.disk_usage(folder).free) < n_bytes:
        raise OSError(
            f"{n_bytes / 1e9:.1f} GB are needed in {folder}, but {free / 1e9:.1f} GB are free. {remedy}"
        )


class _Spill:
    """An array as an uncompressed file for each box: any part is cheap to read, and no writers share a file.

    The files last as long as this object does in the process that made it.
    """

    def __init__(self, scratch: Path, cuts: Cuts, dtype: np.dtype[Any]) -> None:
        self.cuts, self.shape, self.dtype = cuts, tuple(parts[-1].stop for parts in cuts), dtype
        check_room(
            scratch, math.prod(self.shape) * dtype.itemsize, "Make room, or set Dask's temporary-directory."
        )
        self.folder = Path(tempfile.mkdtemp(prefix="wavefit-", dir=scratch))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def _path(self, box: Box) -> Path:
        return self.folder / "_".join(str(part.start) for part in box)

    def write(self, block: Array, box: Box) -> None:
        draft = self.folder / f"draft-{secrets.token_hex(8)}"  # a task may run again while its result is read
        np.ascontiguousarray(block, self.dtype).tofile(draft)
        draft.replace(self._path(box))

    def _view(self, held: Box) -> Array:
        return np.asarray(np.memmap(str(self._path(held)), self.dtype, "c", shape=extent(held)))

    def __getitem__(self, box: Box) -> Array:
        crossed = (
            [part for part in parts if part.start < side.stop and side.start < part.stop]
            for parts, side in zip(self.cuts, box, strict=True)
        )
        files = [*itertools.product(*crossed)]
        if len(files) == 1:  # with no copy, a sample reads only its own pages
            return self._view(files[0])[within(box, files[0])]
        result = np.empty(extent(box), self.dtype)
        for held in files:
            shared = tuple(
                slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(held, box, strict=True)
            )
            result[within(shared, box)] = self._view(held)[within(shared, held)]
        return result
