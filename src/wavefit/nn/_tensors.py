"""The transform in tensor operations, for devices where the Numba kernels cannot run.

A step is a few matrix products. Convolutions are avoided because cuDNN rounds them to TF32 by default.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..transform.layout import Layout
from ..transform.steps import Block, Step, level_step

_DENSE = 256  # up to this length, one product with the whole matrix replaces gathering and scattering
_TILE = 16  # repeats of the interior rows in one product


class _Tiles(NamedTuple):
    """A `Block` on a device. Its indices may list many tiles, which share the weights."""

    rows: Tensor
    columns: Tensor
    weights: Tensor


def transform(x: Tensor, layout: Layout, inverse: bool, adjoint: bool) -> Tensor:
    """The transform, its inverse, or the adjoint of either. Not differentiable by itself."""
    result = x.clone(memory_format=torch.contiguous_format)
    levels = range(1, layout.depth + 1)
    for level in levels if inverse == adjoint else reversed(levels):
        block = corner = result[tuple(map(slice, layout.corners[level - 1]))]
        for axis in layout.axes_at(level):
            step = level_step(layout.bank, layout.boundary, layout.shape[axis], level, inverse, adjoint)
            block = _multiply(block, step, axis) if step.n <= _DENSE else _filter(block, step, axis)
        corner.copy_(block)
    return result


def _multiply(x: Tensor, step: Step, axis: int) -> Tensor:
    return _product(_matrix(step, x.device, x.dtype), x, axis)


def _filter(x: Tensor, step: Step, axis: int) -> Tensor:
    result = x.new_empty(x.shape)
    for rows, columns, weights in _tiles(step, x.device, x.dtype):
        windows = x.index_select(axis, columns).unflatten(axis, (-1, weights.shape[1]))
        result.index_copy_(axis, rows, _product(weights, windows, axis + 1).flatten(axis, axis + 1))
    return result


def _product(matrix: Tensor, x: Tensor, axis: int) -> Tensor:
    """``matrix`` times each line along an axis, with no transposed copy."""
    if axis == x.ndim - 1:
        return x @ matrix.T
    return (matrix @ x.flatten(axis + 1)).unflatten(-1, x.shape[axis + 1 :])


@lru_cache(maxsize=128)
def _matrix(step: Step, device: torch.device, dtype: torch.dtype) -> Tensor:
    return torch.tensor(step.matrix(), device=device, dtype=dtype)


@lru_cache(maxsize=128)
def _tiles(step: Step, device: torch.device, dtype: torch.dtype) -> list[_Tiles]:
    """The interior in equal tiles, then all other rows as one more."""
    count, rest = divmod(step.repeats, _TILE)
    first, second = step.interior_rows(0, _TILE), step.interior_rows(_TILE, _TILE)
    turns = np.arange(count)[:, None]
    rows, columns = ((a + turns * (b - a)).ravel() for a, b in zip(first[:2], second[:2], strict=True))
    edges = step.head, step.interior_rows(count * _TILE, rest), step.tail
    weights = torch.block_diag(*(torch.tensor(block.weights) for block in edges)).numpy()
    rim = Block(np.concatenate([b.rows for b in edges]), np.concatenate([b.columns for b in edges]), weights)
    place = partial(torch.tensor, device=device)
    return [
        _Tiles(place(block.rows), place(block.columns), place(block.weights, dtype=dtype))
        for block in (Block(rows, columns, first.weights), rim)
        if block.rows.size
    ]
