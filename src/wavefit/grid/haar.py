"""The cheapest network: one translation-invariant Haar layer whose coefficients are never stored."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..checks import Array
from ..transform import Frame
from ..transform._simd import LANES
from ._haar import haar_layer
from .networks import Network
from .spectra import band_variances
from .tiles import Tile


@dataclass(frozen=True)
class HaarLayer(Network):
    """Like ``Layer("db1", EmpiricalBayes(...))``, in half the time, and deaf to earlier layers.

    Its context is what lies at hand: the other bands at the same place, and the next coarser level.

    Attributes
    ----------
    weights : tuple of float
        The weight of a coefficient's own energy at each level, finest first. The last serves all deeper ones.
    siblings, parents : float
        The weights, relative to that, of the mean energy over the bands at its place, and a level coarser.
    """

    weights: tuple[float, ...]
    siblings: float = 0.0
    parents: float = 0.0

    def __call__(self, tile: Tile) -> Array:
        values = tile.values
        corners, scales, numbers = _constants(self, tile.shape, tile.level, values.dtype)
        if tile.spectrum is not None:
            variances = band_variances(Frame("db1", tile.level, tile.strides()), tile.spectrum)
            scales = (scales / variances).astype(scales.dtype)
        room = np.empty((tile.level + 6, (len(values) // LANES + 3) * LANES), values.dtype)
        estimate = np.empty_like(values)
        haar_layer(values, corners, scales, numbers, tile.precision, room, estimate)
        return estimate


@lru_cache(maxsize=64)
def _constants(
    layer: HaarLayer, shape: tuple[int, ...], level: int, dtype: np.dtype
) -> tuple[tuple[int, ...], Array, Array]:
    size, levels = 2 ** len(shape), np.arange(level)[:, None]
    corners = np.ravel_multi_index(tuple(np.indices((2,) * len(shape))), shape).ravel()
    scales = np.take(layer.weights, levels, mode="clip") / size ** (levels + 1.0) * np.ones(size)
    numbers = [layer.siblings / (size - 1), layer.parents / (size - 1), 1, size**-2]
    return tuple(corners.tolist()), scales.astype(dtype), np.array(numbers, dtype)
