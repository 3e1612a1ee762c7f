"""Zarr stores and .npy files as arrays that are read and written by boxes."""

import base64
import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..checks import Array
from ..grid.tiles import Box

_STRIP = 2**25  # bytes of a file that are mapped at once


class NpyFile:
    """A .npy file, mapped a strip at a time, since every page touched counts as memory until unmapped."""

    def __init__(self, path: Path) -> None:
        try:
            array = np.lib.format.open_memmap(path, "r")
        except (ValueError, EOFError) as error:
            raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from error
        self.path, self.shape, self.dtype, self.ndim = path, array.shape, array.dtype, array.ndim
        self.chunks = tuple(
            min(max(_STRIP // 8 // stride, 1), n)
            for stride, n in zip(array.strides, array.shape, strict=True)
        )

    @classmethod
    def create(cls, path: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> "NpyFile":
        np.lib.format.open_memmap(path, "w+", dtype, shape)
        return cls(path)

    def _strips(self, box: Box, mode: Any) -> Iterator[tuple[Box, Array]]:
        view = np.lib.format.open_memmap(self.path, mode)[box]
        axis = int(np.argmax(np.abs(view.strides)))
        step = max(_STRIP // abs(view.strides[axis]), 1)
        for start in range(0, view.shape[axis], step):
            index = (*[slice(None)] * axis, slice(start, start + step))
            yield index, np.lib.format.open_memmap(self.path, mode)[box][index]

    def __getitem__(self, box: Box) -> Array:
        result = np.empty(np.broadcast_to(0, self.shape)[box].shape, self.dtype)
        for index, strip in self._strips(box, "r"):
            result[index] = strip
        return result

    def __setitem__(self, box: Box, values: Array) -> None:
        for index, strip in self._strips(box, "r+"):
            strip[...] = values[index]


def open_array(path: str | os.PathLike[str]) -> Any:
    """The array in a .npy file or a Zarr store, unread: it has a shape and a dtype, and can be sliced."""
    path = Path(path)
    path.stat()
    array = _variable(path) if path.is_dir() else NpyFile(path)
    if not array.shape or 0 in array.shape:
        raise ValueError(f"{path} holds no array of samples: its shape is {array.shape}.")
    return array


def _variable(path: Path) -> Any:
    """The array at this path, or the only array in this group that is not a coordinate."""
    try:
        node = zarr.open(path, mode="r")
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise ValueError(f"{path} is not a Zarr store that can be read: {error}") from error
    if isinstance(node, zarr.Array):
        return node
    arrays = {name: array for name, array in node.members(max_depth=None) if isinstance(array, zarr.Array)}
    coordinates = {name for array in arrays.values() for name in _coordinates(array)}
    names = sorted(arrays.keys() - coordinates)
    if len(names) != 1:
        choices = f"Name one, as in {path / names[0]}. They are: {', '.join(names)}." if names else ""
        raise ValueError(f"{path} holds {len(names)} data arrays. {choices}")
    return arrays[names[0]]


def _coordinates(array: Any) -> list[str]:
    dimensions = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", ())
    return [*dimensions, *str(array.attrs.get("coordinates", "")).split()]


def gap_codes(array: Any) -> list[float]:
    """The numbers that a Zarr array declares as gaps, by the CF conventions as xarray writes them."""
    attributes = getattr(array, "attrs", {})
    codes = [attributes.get("_FillValue"), *np.ravel(attributes.get("missing_value", [])).tolist()]
    if isinstance(codes[0], str):
        codes[0] = np.frombuffer(base64.b64decode(codes[0]), "<f8").item()
    if "_ARRAY_DIMENSIONS" in attributes:  # format 2, where the store's own fill value plays this part
        codes.append(np.asarray(array.fill_value).item())
    return [code for code in codes if code is not None and not np.isnan(code)]


def create_zarr(path: Path, source: Path, like: Any, chunks: Any) -> Any:
    """An empty array like the source's, in a copy of the group around it if there is one."""
    if isinstance(like, NpyFile):
        return zarr.create_array(path, shape=like.shape, dtype=like.dtype.newbyteorder("="), chunks=chunks)
    if like.path:
        skipped = source / like.path
        shutil.copytree(source, path, ignore=lambda folder, names: names if Path(folder) == skipped else [])
    array = zarr.create_array(
        path / like.path,
        shape=like.shape,
        dtype=like.dtype,
        chunks=chunks,
        compressors=like.compressors,
        fill_value=like.fill_value,
        attributes=dict(like.attrs),
        zarr_format=like.metadata.zarr_format,
        dimension_names=getattr(like.metadata, "dimension_names", None),
    )
    if like.path:
        with warnings.catch_warnings(action="ignore"):  # that format 3 has not yet specified this index
            zarr.consolidate_metadata(path)  # a copied index would list the old chunks
    return array
