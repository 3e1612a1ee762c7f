"""A block's two streams: plain fields, and the words of the entropy coder."""

import struct
from typing import Any

import numpy as np

from ..checks import Array
from ._coder import FLOOR, LEAD, MAX_ERROR, WEIGHT_BITS, finish, read_plane, write_plane
from ._lanes import WIDTH
from ._tables import fresh_model
from .container import Cursor, damaged
from .planes import NOTHING, Plane, Predictor
from .prediction import fit_predictor

_WORTH_PREDICTING = 1000  # details in a plane that are not zero


class Writer:
    """Collects the fields and planes of a block. Planes given the same ``model`` learn from each other."""

    def __init__(self) -> None:
        self._fields = bytearray()
        self._intervals: list[Array] = []

    def fields(self, layout: str, *values: Any) -> None:
        self._fields += struct.pack("<" + layout, *values)

    def array(self, values: Array) -> None:
        self._fields += values.astype(values.dtype.newbyteorder("<")).tobytes()

    def plane(self, plane: Plane, predictor: Predictor | None = None, model: Array | None = None) -> None:
        """Code a plane, and fill its holes as the reader will."""
        weights, hole_error = predictor = predictor or fit_predictor(plane)[0]
        fitted = bool(weights[not plane.detail :].any())
        self.fields("B", fitted)
        if fitted:
            self.array(
                (weights // 64).clip(-128, 127).astype(np.int8)
                if plane.detail
                else weights[1:].astype(np.int16)
            )
        if plane.cells.holes.size:
            self.fields("I", hole_error)
        if not plane.detail:
            first = plane.cells.values[
                LEAD + (plane.cells.holes[LEAD:].argmin() if plane.cells.holes.size else 0)
            ]
            plane.cells.values[:LEAD] = first
            self.fields("i", first)
        # At worst a sample takes a token, an escape and two lots of bits, and starts a run.
        intervals = np.empty(4 * plane.size + plane.size // WIDTH + plane.size // plane.shape[2], np.uint32)
        model = fresh_model() if model is None else model
        count = write_plane(intervals, model, plane.cells, plane.stencil_for(predictor))
        self._intervals.append(intervals[:count])

    def sparse_plane(self, plane: Plane, count: int, model: Array) -> None:
        """Code details of which ``count`` are not zero, fitting a predictor only if those are many."""
        self.plane(plane, None if count > _WORTH_PREDICTING else Predictor(NOTHING), model)

    def finish(self) -> bytes:
        words = finish(np.concatenate(self._intervals)).astype("<u4").tobytes() if self._intervals else b""
        return struct.pack("<I", len(words) // 4) + words + self._fields


class Reader(Cursor):
    """Undoes `Writer`, call for call."""

    def __init__(self, data: memoryview) -> None:
        super().__init__(data)
        self._words = self.array(np.uint32, *self.fields("I"))
        head = [int(word) for word in self._words[:4]]
        self._coder = (FLOOR, FLOOR, 0)
        if len(head) == 4:
            self._coder = (head[1] % 2**31 << 32 | head[0], head[3] % 2**31 << 32 | head[2], 4)

    def plane(self, plane: Plane, model: Array | None = None) -> Plane:
        if self._words.size < 4:
            raise damaged("a block has no coded samples")
        (fitted,) = self.fields("B")
        if plane.detail:
            weights = self.array(np.int8, plane.n_weights).astype(np.int32) * 64 if fitted else NOTHING
        else:
            weights = np.zeros(plane.n_weights, np.int32)
            weights[1:] = self.array(np.int16, plane.n_weights - 1) if fitted else 0
            weights[0] = 2**WEIGHT_BITS - weights.sum()
        hole_error = min(*self.fields("I"), MAX_ERROR) if plane.cells.holes.size else 0
        if not plane.detail:
            plane.cells.values[:LEAD] = self.fields("i")[0]
        stencil, model = (
            plane.stencil_for(Predictor(weights, hole_error)),
            fresh_model() if model is None else model,
        )
        self._coder = read_plane(self._words, self._coder, model, plane.cells, stencil)
        return plane

    def finish(self) -> None:
        """The coder must end in the state that the writer began with, and nothing may be left over."""
        if self._coder != (FLOOR, FLOOR, self._words.size) or self.position != len(self.data):
            raise damaged("a block does not end where it should")
