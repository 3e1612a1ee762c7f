"""A transform of one shape, laid out as tables that one kernel call can run.

Leading axes that are not transformed make a batch of *items*, which are done one by one. Within a *level*, a
*sweep* applies a step along one axis. The sweep along the first axis passes *slabs* through a small *ring* to
the sweeps along the other axes, so a level reads and writes main memory once. The last sweep puts details in
their final place, and the coarse block in shared work space for the next level. The inverse runs backwards.

A *panel* is a piece of a block whose outputs are two *runs* of adjacent values, short enough to be summed in
registers: a vector each where the values are numbers, and two rows each where they are rows.
"""

from math import prod

import numpy as np

from ..checks import Array
from ._simd import LANES
from .layout import Layout
from .steps import Block, Step, copying_step, level_step, only_cuts


def _record(names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


PANEL = _record("columns n_columns weights start_a count_a start_b count_b")
SWEEP = _record("n n_coarse lines stride first_panel interior last_panel repeats")
LEVEL = _record(
    "slabs slab_size one_line first_sweep n_sweeps ring ring_length "
    "finest deepest samples corner first_axis last_axis item_size shared_size private_size"
)


class Tables:
    """The levels of one item, finest first, and what they refer to by index."""

    def __init__(self, layout: Layout, inverse: bool, adjoint: bool) -> None:
        self.layout, self.inverse, self.adjoint, self.merges = layout, inverse, adjoint, inverse != adjoint
        self.sweeps: list[tuple[int, ...]] = []
        self.panels: list[tuple[int, ...]] = []
        self.integers: list[int] = []
        self.weights: list[float] = []
        self.first, self.last = layout.axes_at(1)[0], layout.axes_at(1)[-1]
        depth = max(level for level in range(1, layout.depth + 1) if self._moving_axes(level))
        self.levels = levels = np.zeros(depth, LEVEL)
        for level in range(1, depth + 1):
            for name, value in (self._sweeps(level) | self._homes(level)).items():
                levels[level - 1][name] = value
        sizes = [prod(corner[self.first :]) for corner in layout.corners[:depth]]
        levels["item_size"], levels["finest"][0], levels["deepest"][-1] = sizes[0], True, True
        levels["samples"][2::2] = levels["corner"][1::2] = sum(sizes[1:2])  # two coarse blocks, used in turn
        levels["shared_size"] = sum(sizes[1:3])
        levels["private_size"] = max(levels["ring"] + levels["ring_length"] * levels["slab_size"])

    def arrays(self, dtype: np.dtype) -> tuple[Array, ...]:
        """Levels in the order in which they run, sweeps, panels, integers and weights."""
        room = np.empty(len(self.weights) + 16, dtype)
        weights = room[-room.ctypes.data % 64 // dtype.itemsize :][: len(self.weights)]  # on a cache line
        weights[:] = self.weights
        levels = self.levels[::-1].copy() if self.merges else self.levels
        return (
            levels,
            np.array(self.sweeps, SWEEP),
            np.array(self.panels, PANEL),
            np.array(self.integers),
            weights,
        )

    def _moving_axes(self, level: int) -> list[int]:
        layout = self.layout
        axes = layout.axes_at(level)
        return [
            axis for axis in axes if not only_cuts(layout.bank, layout.boundary, layout.shape[axis], level)
        ]

    def _sweeps(self, level: int) -> dict[str, int]:
        shape, moving = self.layout.corners[level - 1], self._moving_axes(level)
        one_line, ring_length = self.first == self.last, 0
        slabs = 1 if one_line else shape[self.first]
        if self.first in moving and not one_line:
            widest = self._add_sweep(level, self.first)
            ring_length = widest if self.merges else min(slabs, 4)
        axes = [*(axis for axis in moving if self.first < axis < self.last), self.last]
        for axis in axes:
            self._add_sweep(level, axis)
        slab_size = prod(shape[self.first :]) // slabs
        return {
            **{"slabs": slabs, "slab_size": slab_size, "one_line": one_line},
            **{"first_sweep": len(self.sweeps) - len(axes), "n_sweeps": len(axes)},
            **{"ring": min(len(axes) - 1, 2) * slab_size, "ring_length": ring_length},
        }

    def _homes(self, level: int) -> dict[str, int]:
        """What turns the number of a line into its place: length, coarse length and stride of each axis."""
        layout, first_axis = self.layout, len(self.integers)
        for axis in reversed(range(self.first, self.last)):
            before, after = layout.corners[level - 1][axis], layout.corners[level][axis]
            self.integers += [before, after, prod(layout.shape[axis + 1 :])]
        return {"first_axis": first_axis, "last_axis": len(self.integers)}

    def _step(self, level: int, axis: int) -> Step:
        layout = self.layout
        if axis in layout.axes_at(level):
            return level_step(
                layout.bank, layout.boundary, layout.shape[axis], level, self.inverse, self.adjoint
            )
        return copying_step(layout.corners[level][axis])  # the axis has stopped, but its lines must be moved

    def _add_sweep(self, level: int, axis: int) -> int:
        """Add a sweep and its panels, and return the most columns that any of them reads."""
        shape, step = self.layout.corners[level - 1], self._step(level, axis)
        stride, first_panel = prod(shape[axis + 1 :]), len(self.panels)
        on_rows = stride > 1 or self.first == axis < self.last
        run, together = (2, 2) if on_rows else (LANES, 1)
        repeats, rest = divmod(step.repeats, together)
        self._add_edge(step.head, run)
        interior = len(self.panels)
        self._add_panel(step.interior_rows(0, together), together)
        self._add_edge(step.interior_rows(step.repeats - rest, rest), run)
        self._add_edge(step.tail, run)
        lines, panels = prod(shape[self.first + 1 : axis]), self.panels[first_panel:]
        self.sweeps.append(
            (step.n, step.n_coarse, lines, stride, first_panel, interior, len(self.panels), repeats)
        )
        return min(max(n_columns for _, n_columns, *_ in panels), step.n)

    def _add_edge(self, block: Block, run: int) -> None:
        for start in range(0, len(block.rows), 2 * run):
            piece = slice(start, start + 2 * run)
            used = np.flatnonzero(block.weights[piece].any(axis=0))
            span = slice(used[0], used[-1] + 1)
            self._add_panel(Block(block.rows[piece], block.columns[span], block.weights[piece, span]), run)

    def _add_panel(self, block: Block, run: int) -> None:
        """Weights are kept by column, with room for two whole runs."""
        a, b = np.array_split(np.argsort(block.rows), 2)
        weights = np.zeros((len(block.columns), 2 * run))
        weights[:, : len(a)], weights[:, run : run + len(b)] = block.weights[a].T, block.weights[b].T
        runs = block.rows[a[0]], len(a), block.rows[b[0]] if b.size else 0, len(b)
        self.panels.append((len(self.integers), len(block.columns), len(self.weights), *runs))
        self.integers += block.columns.tolist()
        self.weights += weights.ravel().tolist() + [0.0] * (-weights.size % LANES)
