"""Down to the coarse band of a wavelet transform, and back up, block by block."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..checks import Array
from ..transform import Coefficients, dwt, idwt
from .tiles import Backend, Box

_REACH = 4  # of the longest filter used here, on either side


def reduce(values: Any, wavelet: str, level: int, backend: Backend, workers: int | None) -> Any:
    """The coarse band. The wavelet is a symmetric one, so that its coefficients are like samples."""
    factor = 2**level

    def work(blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        c = dwt(blocks[0], wavelet, level=level, workers=workers)
        return c.array[tuple(slice(part.start // factor, -(-part.stop // factor)) for part in box)].copy()

    shape = [-(-n // factor) for n in values.shape]
    return backend.map(work, [values], _REACH * factor, (factor,) * values.ndim, 1 / factor, shape)


def enlarge(
    coarse: Any, shape: Sequence[int], wavelet: str, level: int, backend: Backend, workers: int | None
) -> Any:
    """The array of this shape that has this coarse band and no details."""
    factor, axes = 2**level, tuple(range(coarse.ndim))
    levels = tuple(level * (n > 1) for n in shape)

    def work(blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        block = blocks[0]
        sizes = [
            min(k * factor, n - start * factor)
            for k, n, start in zip(block.shape, shape, origin, strict=True)
        ]
        array = np.zeros(sizes, block.dtype)
        array[tuple(map(slice, block.shape))] = block
        fine = idwt(Coefficients(array, wavelet, "interval", axes, levels), workers=workers)
        return fine[tuple(slice(part.start * factor, part.stop * factor) for part in box)]

    return backend.map(work, [coarse], _REACH, (1,) * coarse.ndim, factor, shape)
