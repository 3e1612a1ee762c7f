"""The codec for numcodecs and Zarr, which find it under the name ``"wavefit"``. Needs the ``zarr`` extra.

Only ``max_error`` is offered: Zarr pads the chunks at an array's edges, and that would count in an RMSE.
"""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ndarray_copy
from zarr.abc.codec import ArrayBytesCodec

from ..checks import as_amount
from .arrays import compress, decompress
from .container import read_header


class NumcodecsCodec(Codec):
    """A numcodecs codec, and the ``compressors`` of a Zarr array in format 2.

    Parameters
    ----------
    max_error : float
        As in `compress`. The default is lossless.
    """

    codec_id = "wavefit"

    def __init__(self, max_error: float = 0.0) -> None:
        self.max_error = as_amount(max_error, "max_error", zero=True)

    def encode(self, buf: Any) -> bytes:
        if not isinstance(buf, np.ndarray):
            raise TypeError(
                f"The wavefit codec needs an array, not {type(buf).__name__}. Put it before the other codecs."
            )
        # Callers take what is decoded as the same memory, so a Fortran array is kept as its transpose.
        return compress(buf.T if np.isfortran(buf) else buf, max_error=self.max_error, workers=1)

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(decompress(ensure_contiguous_ndarray(buf), workers=1), out)


@dataclass(frozen=True)
class ZarrCodec(ArrayBytesCodec):
    """The ``serializer`` of a Zarr array in format 3.

    Parameters
    ----------
    max_error : float
        As in `compress`. The default is lossless.
    """

    max_error: float = 0.0
    is_fixed_size = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_error", as_amount(self.max_error, "max_error", zero=True))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data["configuration"])

    def to_dict(self) -> dict[str, Any]:
        return {"name": "wavefit", "configuration": {"max_error": self.max_error}}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError("The size of a compressed chunk depends on its values.")

    async def _encode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        blob = await asyncio.to_thread(
            compress, chunk_data.as_numpy_array(), max_error=self.max_error, workers=1
        )
        return chunk_spec.prototype.buffer.from_bytes(blob)

    async def _decode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        blob = chunk_data.as_numpy_array()
        header, dtype = read_header(blob), chunk_spec.dtype.to_native_dtype()
        if (header.shape, header.dtype.name) != (chunk_spec.shape, dtype.name):
            raise ValueError(
                f"A chunk holds {header.dtype} of shape {header.shape}, not {dtype} of {chunk_spec.shape}."
            )
        values = await asyncio.to_thread(decompress, blob, workers=1, max_bytes=None)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values)
