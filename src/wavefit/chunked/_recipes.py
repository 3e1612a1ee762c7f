"""Recipes: how to compute any box of an array from boxes of its sources, storing nothing in between.

Chaining Dask's own overlaps would keep a whole front of intermediate chunks in memory. A recipe instead adds
the halos up, so that each task reads one box of each source and depends on no other task.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..grid.tiles import Box, Work

#: For each source by name, a box and the values in it.
Blocks = Mapping[str, tuple[Box, Array]]


@dataclass(frozen=True)
class Read:
    """A source as it is. Boxes that are multiples of ``grain`` are the cheapest to read."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    grain: tuple[int, ...]

    def needs(self, box: Box) -> dict[str, Box]:
        return {self.name: box}

    def compute(self, box: Box, blocks: Blocks) -> Array:
        held, values = blocks[self.name]
        return values[within(box, held)]


@dataclass(frozen=True)
class Map:
    """Local work on other recipes. `wavefit.grid.tiles.Backend.map` explains the fields."""

    work: Work
    inputs: tuple["Read | Map", ...]
    halo: int
    input_grain: tuple[int, ...]
    zoom: float
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def grain(self) -> tuple[int, ...]:
        """Boxes that are multiples of this waste no work."""
        grain = max(self.input_grain, *(recipe.grain for recipe in self.inputs), key=math.prod)
        return tuple(math.ceil(n * self.zoom) for n in (self.input_grain if self.halo else grain))

    def needs(self, box: Box) -> dict[str, Box]:
        """The box of each source that a box of the result depends on."""
        needs: dict[str, Box] = {}
        for recipe in self.inputs:
            for name, part in recipe.needs(self._boxes(box)[1]).items():
                pairs = zip(part, needs.get(name, part), strict=True)
                needs[name] = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)
        return needs

    def compute(self, box: Box, blocks: Blocks) -> Array:
        core, padded = self._boxes(box)
        inputs = [recipe.compute(padded, blocks) for recipe in self.inputs]
        result = self.work(inputs, within(core, padded), [part.start for part in padded])
        return result[within(box, tuple(slice(int(part.start * self.zoom), None) for part in core))]

    def _boxes(self, box: Box) -> tuple[Box, Box]:
        """The whole grains of the inputs that give a box of the result, without and with their halo."""
        core, padded = [], []
        for part, grain, n in zip(box, self.input_grain, self.inputs[0].shape, strict=True):
            start = grain * math.floor(part.start / self.zoom / grain)
            stop = min(grain * math.ceil(part.stop / self.zoom / grain), n)
            core.append(slice(start, stop))
            padded.append(slice(max(start - self.halo, 0), min(stop + self.halo, n)))
        return tuple(core), tuple(padded)


Recipe = Read | Map


def within(box: Box, outer: Box) -> Box:
    """Where a box lies inside another."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


def extent(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def divide(recipe: Recipe, size: int) -> list[list[slice]]:
    """Cuts along each axis into near cubes of whole grains, which read and give about ``size`` values."""
    grains = [-(-n // grain) for n, grain in zip(recipe.shape, recipe.grain, strict=True)]
    counts = [1] * len(grains)
    while True:
        sides = [
            min(-(-k // count) * grain, n)
            for k, count, grain, n in zip(grains, counts, recipe.grain, recipe.shape, strict=True)
        ]
        box = tuple(slice(0, side) for side in sides)
        divisible = [axis for axis, side in enumerate(sides) if side > recipe.grain[axis]]
        if not divisible or max(math.prod(extent(b)) for b in (box, *recipe.needs(box).values())) <= size:
            return [
                [slice(i, min(i + side, n)) for i in range(0, n, side)]
                for side, n in zip(sides, recipe.shape, strict=True)
            ]
        axis = max(divisible, key=sides.__getitem__)
        counts[axis] += 1 + counts[axis] // 8
