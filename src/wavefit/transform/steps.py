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
    by one coefficient each time. ``head`` and ``tail`` give the outputs before and after those. The map goes
    from coefficients to samples if it ``merges``. Blocks list their coefficients by position along the axis,
    so that coarse and detail alternate.
    """

    n: int
    n_coarse: int
    merges: bool
    head: Block
    interior: Block
    repeats: int
    tail: Block

    def interior_rows(self, start: int, count: int) -> Block:
        """``count`` applications of the interior block as one block."""
        rows, columns, taps = self.interior
        out_step, in_step = (2, 1) if self.merges else (1, 2)
        weights = np.zeros((2 * count, len(columns) - 2 + 2 * count))
        for i in range(0, 2 * count, 2):
            weights[i : i + 2, i : i + len(columns)] = taps
        turns = start + np.arange(weights.shape[1] // 2)[:, None]
        return Block(
            (rows + out_step * turns[:count]).ravel(), (columns[:2] + in_step * turns).ravel(), weights
        )

    def matrix(self) -> Array:
        """The whole map, n by n."""
        matrix = np.zeros((self.n, self.n))
        for rows, columns, weights in self.head, self.interior_rows(0, self.repeats), self.tail:
            if rows.size:
                matrix[np.ix_(rows, columns)] = weights
        return matrix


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


def copying_step(n: int) -> Step:
    """The step that leaves n values as they are, all of them coarse."""
    head, interior, tail = (Block(np.arange(size), np.arange(size), np.eye(size)) for size in (n, 2, 0))
    return Step(n, n, False, head, interior, 0, tail)


def only_cuts(bank: FilterBank, boundary: Boundary, n: int, level: int) -> bool:
    """Whether a level changes no value: the final rotation has ordered them, and it only cuts them in two."""
    return _is_corrected(bank, boundary) and level > 1 and _is_short(bank, coarse_lengths(n, level - 2)[-1])


def _is_short(bank: FilterBank, n: int) -> bool:
    """Whether the rows for the two ends of an interval would overlap."""
    return n < 3 * len(bank.low) - 2


def _is_corrected(bank: FilterBank, boundary: Boundary) -> bool:
    return boundary == "interval" and bank.orthogonal


def _model(bank: FilterBank, boundary: Boundary, lengths: tuple[int, ...], size: int) -> Array:
    """The matrix of the level that acts on ``lengths[-1]`` values, shortened in the middle to ``size``."""
    if not _is_corrected(bank, boundary):
        return _folded(bank, boundary, size)
    if not _is_short(bank, size):
        matrix = _folded(bank, boundary, size)
        correct_ends(matrix, bank, lengths)
        return matrix
    rotated = only_cuts(bank, boundary, lengths[0], len(lengths))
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
        return (
            Block(rows, _stored(columns, n), weights) if merges else Block(_stored(rows, n), columns, weights)
        )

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
    head, tail = edge(np.arange(first), 0), edge(np.arange(last, size), n - size)
    return Step(n, (n + 1) // 2, merges, head, interior, (last - first + n - size) // 2, tail)


def _holds(rows: Array, taps: Array, column: int) -> bool:
    """Whether two rows are nothing but the taps, starting at this column."""
    rest = rows.copy()
    rest[:, column : column + taps.shape[1]] -= taps
    return abs(rest).max() < 1e-14
