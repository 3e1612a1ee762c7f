"""The one reader and writer of arrays: .npy, Zarr, pictures and sound."""

import math
from pathlib import Path
from typing import Any

import numpy as np

import wavefit as wf

from ...checks import Array, as_numbers
from ..options import Reading
from . import codes, paths, pictures, sounds
from .samples import Samples

_PREVIEW = 2**22


def load_npy(path: Path) -> Array:
    """Map a .npy file into memory, so that nothing is read before its size is known."""
    with paths.decoding(path, "a whole .npy file of numbers"):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def read_array(path: Path) -> Samples:
    suffix = paths.suffix(path)
    if suffix == ".npy":
        samples = Samples(load_npy(path))
        paths.check_samples(path, samples.values.size)
    elif suffix == ".zarr":
        stored = wf.chunked.open_array(path)
        paths.check_samples(path, math.prod(stored.shape))
        samples = from_store(stored, ...)
    elif suffix in paths.SOUNDS:
        samples = sounds.read_sound(path)
    else:
        samples = pictures.read_tiff(path) if suffix in paths.TIFFS else pictures.read_picture(path)
    if samples.values.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {samples.values.dtype}, and this command needs real numbers.")
    if not samples.values.size or not samples.values.ndim:
        raise ValueError(f"{path} holds no array of samples: its shape is {samples.values.shape}.")
    return samples


def from_store(stored: Any, region: Any) -> Samples:
    """A part of an array that `wavefit.chunked.open_array` opened, with the codes that its store declares."""
    return Samples(np.array(stored[region]), missing=tuple(map(str, wf.chunked.gap_codes(stored))))


def middle(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The part of a large array by which the whole is judged or drawn."""
    sizes = list(shape)
    while math.prod(sizes) > _PREVIEW:
        sizes[sizes.index(max(sizes))] //= 2
    return tuple(slice((n - size) // 2, (n + size) // 2) for n, size in zip(shape, sizes, strict=True))


def with_gaps(samples: Samples, path: Path, reading: Reading) -> Array:
    """The measured values, with NaN for each declared code. A code that was not declared is refused."""
    declared = [*(reading.missing or ()), *samples.missing]
    values = samples.measured
    if declared and (coded := codes.is_code(values, declared)).any():
        values = np.where(coded, np.nan, as_numbers(values, str(path)))
    # The extremes of sound and of unsigned pixels are clipping, not codes.
    if not samples.rate and values.dtype.kind in "if" and (code := codes.find_code(values, declared)):
        raise ValueError(f"{path}: {codes.ask_about(*code)}")
    return values


def check_writable(samples: Samples, path: Path) -> None:
    """Refuse a format that cannot hold the samples as they are."""
    suffix = paths.suffix(path)
    if suffix in paths.SOUNDS:
        sounds.subtype_for(samples, path)
    elif suffix in paths.PICTURES:
        pictures.check_picture(samples, path)
    elif suffix not in paths.ARRAYS and (
        samples.values.ndim > 2 or samples.values[0].size > paths.MAX_COLUMNS
    ):
        raise ValueError(f"Cannot write {path}: a table does not hold the shape {samples.values.shape}.")


def write_array(samples: Samples, path: Path) -> None:
    check_writable(samples, path)
    suffix = paths.suffix(path)
    if suffix not in paths.ARRAYS:
        from .table_writer import write_columns

        write_columns(samples.values, samples.tags.get("columns"), path)
        return
    with paths.writing(path) as draft:
        if suffix == ".npy":
            with draft.open("wb") as file:
                np.save(file, samples.values)
        elif suffix in paths.SOUNDS:
            sounds.write_sound(samples, draft)
        elif suffix in paths.TIFFS:
            pictures.write_tiff(samples, draft)
        else:
            pictures.write_picture(samples, draft)
