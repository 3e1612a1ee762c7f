"""Planes: boxes of int32 with up to three axes, the one thing that the entropy coder takes."""

from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ._coder import LEAD, PAD, Cells, Stencil

Shape = tuple[int, int, int]
NOTHING: Array = np.zeros(0, np.int32)

_ROWS = [(0, -1, 0), (0, -1, -1), (0, -1, 1), (0, -2, 0), (0, -1, -2), (0, -1, 2), (0, -2, -1), (0, -2, 1)]
_LAYER = [(-1, dy, dx) for dy in (0, -1, 1) for dx in (0, -1, 1)]
#: The neighbours in other rows that predict a sample, for planes of one, two and three axes.
_SMOOTH_TAPS: tuple[list[Shape], ...] = (
    [],
    [*_ROWS, (0, -2, -2), (0, -2, 2)],
    [*_ROWS, *_LAYER, (-2, 0, 0), (-2, -1, 0), (-2, 0, -1), (-1, -2, 0), (-1, 0, -2)],
)
_DETAIL_TAPS: tuple[list[Shape], ...] = ([], _ROWS[:4], [*_ROWS[:4], *_LAYER[:4], (-1, 1, 0), (-2, 0, 0)])

#: The error taps, and their weights out of 256. What is left goes to the errors in a sample's own row.
_ERRORS: tuple[dict[Shape, int], ...] = (
    {},
    dict(zip([*_ROWS[:7], (0, -2, 2)], [44, 18, 28, 20, 8, 14, 12, 12], strict=True)),
    dict(zip([*_ROWS[:4], (0, -1, 2), (-2, 0, 0)], [32, 12, 20, 12, 8, 10], strict=True))
    | {(-1, 0, 0): 28, (-1, 1, 0): 18, (-1, 0, 1): 16, (-1, -1, 0): 10, (-1, 0, -1): 10, (-1, 1, 1): 8},
)


class Predictor(NamedTuple):
    """The weights of a plane's prediction, in 4096ths: first those in a sample's own row, then its taps'."""

    weights: Array
    hole_error: int = 0


@cache
def _blank_stencil(axes: int, detail: bool, long: bool) -> Stencil:
    taps = (_DETAIL_TAPS if detail else _SMOOTH_TAPS)[axes - 1]
    errors = _ERRORS[axes - 1]
    memory = 3 if axes == 1 else 1 if detail else 2
    return Stencil(
        taps=np.array(taps, np.int64).reshape(-1, 3),
        weights=NOTHING,
        row_weights=np.zeros(18 if long else 2, np.int32),
        error_taps=np.array(list(errors), np.int64).reshape(-1, 3),
        error_weights=np.array(list(errors.values()), np.int32),
        gain=(256 - sum(errors.values())) >> memory,
        memory=memory,
        hole_error=0,
    )


class Plane:
    """A box of integers, laid out as the coder wants it. All are zero at first.

    A plane of ``detail`` coefficients hovers about zero; any other follows its neighbours.
    """

    def __init__(self, shape: Shape, holes: Array = NOTHING, *, detail: bool = False) -> None:
        depth, height, width = self.shape = shape
        self.size, self.detail = prod(shape), detail
        length = depth * height * (width + 2 * PAD) + 2 * LEAD
        self.cells = Cells(shape, np.zeros(length, np.int32), np.zeros(length, np.int32), holes)
        #: A stencil that predicts zero.
        self.stencil = _blank_stencil(
            3 if depth > 1 else 2 if height > 1 else 1,
            detail,
            not detail and width >= 256 * (depth * height - 1),
        )
        #: The values, with unused cells after each row.
        self.rows = self.cells.values[LEAD:-LEAD].reshape(depth, height, -1)

    @property
    def values(self) -> Array:
        return self.rows[:, :, : self.shape[2]]

    @property
    def n_weights(self) -> int:
        return len(self.stencil.row_weights) + len(self.stencil.taps)

    def stencil_for(self, predictor: Predictor) -> Stencil:
        n = len(self.stencil.row_weights)
        if not predictor.weights.size:
            return self.stencil
        return self.stencil._replace(
            row_weights=predictor.weights[:n], weights=predictor.weights[n:], hole_error=predictor.hole_error
        )

    @classmethod
    def of(cls, values: Array, holes: Array = NOTHING, *, detail: bool = False) -> "Plane":
        depth, height, width = (1, 1, *values.shape)[-3:]
        plane = cls((depth, height, width), holes, detail=detail)
        plane.values[...] = values
        return plane
