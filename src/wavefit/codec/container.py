"""The file around the blocks: header, table and checksums. Reading a header does not import Numba."""

import json
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..checks import Array

#: The first bytes of every compressed array.
MAGIC = b"\x89WFZ"
VERSION = 1
#: The most samples in a block. With `decompress`'s ``max_bytes``, it limits what a header can ask for.
MAX_BLOCK = 2**20
MAX_LABELS = 2**20
_MAX_AXES = 64
_CODES = ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_DTYPES = {np.dtype(order + code).str for order in "<>" for code in _CODES}
_FRONT = struct.Struct("<4sB3sBBdI")  # magic, version, dtype, ndim, kind of bound, bound, length of labels
_ENTRY = np.dtype([("size", "<u4"), ("checksum", "<u4")])


def damaged(cause: str) -> ValueError:
    return ValueError(f"The compressed data are damaged: {cause}.")


class Cursor:
    """Reads little-endian fields one after another, and never past the end."""

    def __init__(self, data: memoryview) -> None:
        self.data, self.position = data, 0

    def bytes(self, count: int) -> memoryview:
        start, self.position = self.position, self.position + count
        if self.position > len(self.data):
            raise damaged("they end too soon")
        return self.data[start : self.position]

    def fields(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.bytes(struct.calcsize("<" + layout)))

    def array(self, dtype: DTypeLike, count: int) -> Array:
        """A native, aligned copy of the next ``count`` numbers."""
        kind = np.dtype(dtype)
        return np.frombuffer(self.bytes(count * kind.itemsize), kind.newbyteorder("<")).astype(kind)


@dataclass(frozen=True, eq=False)
class Header:
    """What a compressed array says about itself.

    Attributes
    ----------
    shape, dtype
        Those of the array.
    max_error, rmse : float or None
        The bound that was asked for; the other is None.
    block_shape : tuple of int
        The shape of the blocks that are coded on their own. Those at the far edges may be smaller.
    labels
        As given to `compress`.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    max_error: float | None
    rmse: float | None
    block_shape: tuple[int, ...]
    labels: Any
    _starts: Array = field(repr=False)
    _checksums: Array = field(repr=False)

    @property
    def nbytes(self) -> int:
        """The size of the array once decompressed."""
        return prod(self.shape) * self.dtype.itemsize

    def summary(self) -> dict[str, Any]:
        """Facts that JSON can hold."""
        return {
            "version": VERSION,
            "shape": list(self.shape),
            "dtype": self.dtype.name,
            **({"max_error": self.max_error} if self.rmse is None else {"rmse": self.rmse}),
            "block_shape": list(self.block_shape),
            "blocks": len(self._checksums),
            "bytes": int(self._starts[-1]),
            "ratio": self.nbytes / int(self._starts[-1]),
        }

    def block(self, data: memoryview, number: int) -> memoryview:
        """The bytes of a block, checked."""
        block = data[self._starts[number] : self._starts[number + 1]]
        if zlib.crc32(block) != self._checksums[number]:
            raise damaged(f"block {number} fails its checksum")
        return block


def count_blocks(shape: Sequence[int], block_shape: Sequence[int]) -> tuple[int, ...]:
    """How many blocks lie along each axis."""
    return tuple(-(-n // length) for n, length in zip(shape, block_shape, strict=True))


def encode_labels(labels: Any) -> bytes:
    text = b"" if labels is None else json.dumps(labels, separators=(",", ":"), allow_nan=False).encode()
    if len(text) > MAX_LABELS:
        raise ValueError(
            f"labels take {len(text):,} bytes as JSON, over the limit of {MAX_LABELS:,}. Shorten them."
        )
    return text


def pack(
    like: Array,
    block_shape: Sequence[int],
    bound: float,
    is_rmse: bool,
    labels: bytes,
    blocks: Sequence[bytes],
) -> bytes:
    """A whole file, for an array of the shape and dtype of ``like``."""
    head = _FRONT.pack(MAGIC, VERSION, like.dtype.str.encode(), like.ndim, is_rmse, bound, len(labels))
    head += struct.pack(f"<{like.ndim}Q{like.ndim}I", *like.shape, *block_shape) + labels
    head += np.array([(len(block), zlib.crc32(block)) for block in blocks], _ENTRY).tobytes()
    return b"".join([head, struct.pack("<I", zlib.crc32(head)), *blocks])


def as_bytes(blob: Any) -> memoryview:
    try:
        return memoryview(blob).cast("B")
    except TypeError as error:
        raise TypeError(
            f"blob must be the bytes that compress returned; got {type(blob).__name__}. "
            "For a file, pass its contents."
        ) from error


def read_header(blob: Any) -> Header:
    """Read and check the header of a compressed array, without decoding any of it.

    Parameters
    ----------
    blob : bytes-like
        What `compress` returned, or a memory map of a file that holds it.

    Raises
    ------
    ValueError
        If it is something else, is cut short or altered, or is of a newer version.
    """
    data = as_bytes(blob)
    if data[: len(MAGIC)] != MAGIC:
        raise ValueError("These bytes are not an array compressed by wavefit.")
    cursor = Cursor(data)
    _, version, code, ndim, is_rmse, bound, n_labels = _FRONT.unpack(cursor.bytes(_FRONT.size))
    if version > VERSION:
        raise ValueError(
            f"The data are in format version {version}, and this wavefit reads {VERSION}. Upgrade it."
        )
    shape, block_shape = cursor.fields(f"{ndim}Q"), cursor.fields(f"{ndim}I")
    too_large = ndim > _MAX_AXES or prod(n or 1 for n in shape) >= 2**60 or n_labels > MAX_LABELS
    if too_large or not 0 < prod(block_shape) <= MAX_BLOCK:
        raise damaged("the header is beyond the format's limits")
    labels = cursor.bytes(n_labels)
    table = np.frombuffer(cursor.bytes(prod(count_blocks(shape, block_shape)) * _ENTRY.itemsize), _ENTRY)
    if zlib.crc32(data[: cursor.position]) != cursor.fields("I")[0]:
        raise damaged("the header fails its checksum")
    starts = np.concatenate([[cursor.position], table["size"]], dtype=np.int64).cumsum()
    if starts[-1] != len(data):
        raise damaged(f"there should be {starts[-1]:,} bytes, but there are {len(data):,}")
    if code.decode("latin-1") not in _DTYPES or version == 0 or is_rmse > 1 or not 0 <= bound < np.inf:
        raise damaged("the header names an unknown type or bound")
    max_error, rmse = (None, bound) if is_rmse else (bound, None)
    return Header(
        shape,
        np.dtype(code),
        max_error,
        rmse,
        block_shape,
        _decode_labels(labels),
        starts,
        table["checksum"].copy(),
    )


def _decode_labels(text: memoryview) -> Any:
    try:
        return json.loads(bytes(text)) if text else None
    except (ValueError, RecursionError) as error:
        raise damaged("the labels are not JSON") from error
