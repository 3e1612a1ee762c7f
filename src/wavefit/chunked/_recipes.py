"""Recipes: how to compute any box of an array from boxes of its sources, storing nothing in between.

Chaining Dask's own overlaps would keep a whole front of intermediate chunks in memory. A recipe instead adds
the halos up, so that each task reads one box of each source and depends on no other task.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from ..checks import Array
from ..grid.tiles import Box, Work

#: The ends of the boxes along each axis.
Cuts = Sequence[Sequence[slice]]


@dataclass(frozen=True, eq=False)
class Read:
    """A source as it is. Boxes that are multiples of ``grain`` are the cheapest to read."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    grain: tuple[int, ...]
    inputs = ()


@dataclass(frozen=True, eq=False)
class Map:
    """Local work on other recipes, as `wavefit.grid.tiles.Backend.map` describes it.

    ``input_grain`` is that method's grain. Boxes of the result that are multiples of ``grain`` waste no work.
    """

    work: Work
    inputs: tuple["Read | Map", ...]
    halo: int
    input_grain: tuple[int, ...]
    zoom: float
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    grain: tuple[int, ...]

    def boxes(self, box: Box) -> tuple[Box, Box]:
        """The whole grains of the inputs that give a box of the result, without and with their halo."""
        core, padded = [], []
        for part, grain, n in zip(box, self.input_grain, self.inputs[0].shape, strict=True):
            start = grain * math.floor(part.start / self.zoom / grain)
            stop = min(grain * math.ceil(part.stop / self.zoom / grain), n)
            core.append(slice(start, stop))
            padded.append(slice(max(start - self.halo, 0), min(stop + self.halo, n)))
        return tuple(core), tuple(padded)


Recipe = Read | Map


def requests(recipe: Recipe, box: Box) -> dict[Recipe, Box]:
    """The box of each step that a box of the result depends on, with every step before its inputs."""
    graph, pending = {}, [recipe]
    while pending:
        if (step := pending.pop()) not in graph:
            graph[step] = step.inputs
            pending += step.inputs
    order, boxes = [*TopologicalSorter(graph).static_order()][::-1], {recipe: box}
    for step in order:
        if isinstance(step, Map):
            padded = step.boxes(boxes[step])[1]
            for source in step.inputs:
                pairs = zip(padded, boxes.get(source, padded), strict=True)
                boxes[source] = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)
    return {step: boxes[step] for step in order}


def compute(recipe: Recipe, box: Box, read: Callable[[str, Box], Array]) -> Array:
    """A box of the result. Each step is done once, and dropped after its last use."""
    boxes, held = requests(recipe, box), dict[Recipe, Array]()
    last_user = {source: step for step in reversed(boxes) for source in step.inputs}
    for step, wanted in reversed(boxes.items()):
        if isinstance(step, Read):
            held[step] = read(step.name, wanted)
            continue
        core, padded = step.boxes(wanted)
        blocks = [held[source][within(padded, boxes[source])] for source in step.inputs]
        result = step.work(blocks, within(core, padded), [part.start for part in padded])
        held[step] = result[within(wanted, tuple(slice(int(part.start * step.zoom), None) for part in core))]
        held = {source: values for source, values in held.items() if last_user.get(source) is not step}
    return held[recipe]


def divide(recipe: Recipe, size: int) -> Cuts:
    """Near cubes of whole grains, for which no step handles many more than ``size`` values."""

    def largest_step(sides: Sequence[int]) -> int:
        middle = [
            (n - side) // 2 // grain * grain for n, side, grain in zip(shape, sides, grains, strict=True)
        ]
        box = tuple(slice(start, start + side) for start, side in zip(middle, sides, strict=True))
        return max(math.prod(extent(part)) for part in requests(recipe, box).values())

    shape, grains = recipe.shape, np.minimum(recipe.grain, recipe.shape).tolist()
    counts, sides = [1] * len(shape), list(shape)
    # Below a few times its own halo, a smaller box would save little memory and repeat much work.
    size = max(size, 3 * largest_step(grains) if isinstance(recipe, Map) else math.prod(grains))
    while largest_step(sides) > size:
        axis = max(range(len(shape)), key=lambda axis: sides[axis] * (sides[axis] > grains[axis]))
        counts[axis] += 1 + counts[axis] // 8
        sides[axis] = min(-(-shape[axis] // (counts[axis] * grains[axis])) * grains[axis], shape[axis])
    return [
        [slice(i, min(i + side, n)) for i in range(0, n, side)] for side, n in zip(sides, shape, strict=True)
    ]


def within(box: Box, outer: Box) -> Box:
    """Where a box lies inside another."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


def extent(box: Sequence[slice]) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)
