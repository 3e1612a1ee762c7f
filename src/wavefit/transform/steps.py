"""One level along one axis, as data: interior taps and dense edge blocks.

Each level is first written out as a small matrix whose rows alternate coarse and detail. A long axis differs
from that model only in how often the interior rows repeat.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ..checks import Array
from ._interval import correct_ends, final_rotation
from .filters import FilterBank

Boundary = Literal["interval", "periodic"]


class Block(NamedTuple):
    """A dense piece of a linear map: ``output[rows] = weights @ input[columns]``."""

    rows: Array
    columns: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Step:
    """A linear map between n samples and n coefficients, the ``n_coarse`` coarse ones first.

    The ``interior`` block gives two outputs. It is applied ``repeats`` times, moving on by two samples and
    by one coefficient each time. The ``edges`` give all other outputs.
    """

    n: int
    n_coarse: int
    interior: Block
    repeats: int
    edges: tuple[Block, ...]


def coarse_lengths(n: int, levels: int) -> tuple[int, ...]:
    """The length of the coarse band after 0, 1, ..., ``levels`` levels."""
    return tuple(-(-n >> level) for level in range(levels + 1))


def deepest_level(bank: FilterBank, boundary: Boundary, n: int) -> int:
    """How many levels an axis of length n allows. Interval wavelets keep room for their polynomials."""
    least = len(bank.low) // 2 if _is_corrected(bank, boundary) else 1
    return sum(length >= least for length in coarse_lengths(n, max(n - 1, 0).bit_length())[1:])


@lru_cache(maxsize=1024)
def level_step(
    bank: FilterBank, boundary: Boundary, n: int, level: int, inverse: bool, adjoint: bool
) -> Step:
    """Level ``level`` (1 is the finest) of the transform of n samples, or its inverse, or their adjoints."""
    lengths = coarse_lengths(n, level - 1)
    matrix = _model(bank, boundary, lengths, min(lengths[-1], 6 * len(bank.low) + lengths[-1] % 2))
    taps = np.array([bank.synthesis_low, bank.synthesis_high] if inverse else [bank.low, bank.high])
    if inverse and not bank.orthogonal:
        matrix = np.linalg.inv(matrix).T
    if inverse == adjoint:
        return _stretch(matrix, taps, lengths[-1], merges=False)
    phases = taps.reshape(2, -1, 2)[:, ::-1].T.reshape(2, -1)
    return _stretch(matrix.T, phases, lengths[-1], merges=True)


def _is_corrected(bank: FilterBank, boundary: Boundary) -> bool:
    return boundary == "interval" and bank.orthogonal


def _model(bank: FilterBank, boundary: Boundary, lengths: tuple[int, ...], size: int) -> Array:
    """The matrix of the level that acts on ``lengths[-1]`` values, shortened in the middle to ``size``."""
    if not _is_corrected(bank, boundary):
        return _folded(bank, boundary, size)
    shortest = 3 * len(bank.low) - 2
    if size >= shortest:
        matrix = _folded(bank, boundary, size)
        correct_ends(matrix, bank, lengths)
        return matrix
    # One rotation orders all that is left by smoothness, so later levels have only to cut it in two.
    rotated = len(lengths) > 1 and lengths[-2] < shortest
    rows = np.eye(size) if rotated else final_rotation(bank, lengths, _slopes(bank, lengths))
    return rows[_stored(np.arange(size), size)]


def _slopes(bank: FilterBank, lengths: tuple[int, ...]) -> Array:
    """Differences of the functions that the coarse values stand for, drawn up to three levels finer."""
    functions = np.eye(lengths[-1])
    finest = max(len(lengths) - 3, 1)
    for depth in range(len(lengths) - 1, finest - 1, -1):
        functions = _model(bank, "interval", lengths[:depth], lengths[depth - 1])[::2].T @ functions
    rim = len(bank.low) // 2 if finest > 1 else 0  # coefficients of edge rows are not like samples
    return np.diff(functions[rim : len(functions) - rim], axis=0)


def _folded(bank: FilterBank, boundary: Boundary, size: int) -> Array:
    """The filters applied to the periodic or symmetric extension of the data."""
    n = size - size % 2 if boundary == "periodic" else size
    rows, n_taps = np.arange(n)[:, None], len(bank.low)
    columns = rows - rows % 2 + np.arange(n_taps) - (n_taps // 2 - 1)
    if boundary == "periodic":
        columns %= n
    else:
        mode: Literal["reflect", "symmetric"] = "reflect" if np.count_nonzero(bank.low) % 2 else "symmetric"
        columns = np.pad(np.arange(n), n_taps, mode)[columns + n_taps]
    matrix = np.zeros((size, size))
    np.add.at(matrix, (rows, columns), np.where(rows % 2, bank.high, bank.low))
    matrix[n:, n:] = 1  # an odd periodic length carries its last sample to the coarse band
    return matrix


def _stored(positions: Array, n: int) -> Array:
    """Where coefficients that alternate coarse and detail are kept, once the coarse ones come first."""
    return positions // 2 + positions % 2 * ((n + 1) // 2)


def _stretch(matrix: Array, taps: Array, n: int, merges: bool) -> Step:
    """Cut a model into its repeating rows and its edges, and place them on an axis of length n."""
    size, n_taps = len(matrix), taps.shape[1]
    reach = n_taps // 2 - 1

    def place(rows: Array, columns: Array, weights: Array) -> Block:
        if merges:
            return Block(rows, _stored(columns, n), weights)
        order = np.argsort(rows % 2, kind="stable")
        return Block(_stored(rows[order], n), columns, weights[order])

    def edge(rows: Array, shift: int) -> Block:
        columns = np.flatnonzero((abs(matrix[rows]) > 1e-15).any(axis=0))
        return place(rows + shift, columns + (columns >= size // 2) * (n - size), matrix[rows][:, columns])

    regular = [
        row
        for row in range(reach if merges else reach + reach % 2, size - reach - 1, 2)
        if _holds(matrix[row : row + 2], taps, row - reach)
    ]
    first, last = (regular[0], regular[-1] + 2) if regular else (0, 0)
    interior = place(first + np.arange(2), first - reach + np.arange(n_taps), taps)
    edges = edge(np.arange(first), 0), edge(np.arange(last, size), n - size)
    repeats = (last - first + n - size) // 2
    return Step(n, (n + 1) // 2, interior, repeats, tuple(block for block in edges if block.rows.size))


def _holds(rows: Array, taps: Array, column: int) -> bool:
    """Whether two rows are nothing but the taps, starting at this column."""
    rest = rows.copy()
    rest[:, column : column + taps.shape[1]] -= taps
    return abs(rest).max() < 1e-14
