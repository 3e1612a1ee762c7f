"""Arrays that are recipes until their values are asked for. They do what the denoiser needs, and no more."""

import contextvars
import itertools
import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..checks import Array
from ..grid.tiles import Box, Work
from ._memory import reusing_memory
from ._recipes import Cuts, Map, Read, Recipe, compute, divide, extent, requests

#: A task reads and gives at most about this many values. It takes a few times their memory.
BOX_SIZE = 2**23


def box_size(size: int) -> int:
    """Smaller boxes for a smaller array, so that there is still work to share."""
    return min(max(size // 16, BOX_SIZE // 8), BOX_SIZE)


class Lazy(NDArrayOperatorsMixin):
    """A recipe and its sources by name: Dask arrays, or stored arrays that each task slices for itself."""

    def __init__(self, recipe: Recipe, sources: dict[str, Any]) -> None:
        self.recipe, self.sources, self.shape, self.dtype = recipe, sources, recipe.shape, recipe.dtype
        self.ndim, self.size = len(recipe.shape), math.prod(recipe.shape)

    @classmethod
    def of(cls, array: Any, grain: Any = None) -> "Lazy":
        if isinstance(array, Lazy):
            return array
        source = da.from_array(array, name=False) if isinstance(array, np.ndarray) else array
        read = Read(uuid.uuid4().hex, array.shape, array.dtype, grain or (1,) * len(array.shape))
        return cls(read, {read.name: source})

    def astype(self, dtype: Any) -> "Lazy":
        return _pointwise(lambda block: block.astype(dtype), [self])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: tuple[slice | Array, ...]) -> Array:
        """A sample, by slices or by `numpy.ix_`. Each box is computed just around its share of it."""
        cuts, picks, orders = [], [], []
        for chosen, parts, n in zip(index, self.cuts(), self.shape, strict=True):
            places = np.arange(*chosen.indices(n)) if isinstance(chosen, slice) else chosen.ravel()
            rising, order = np.unique(places, return_inverse=True)
            groups = [g for g in np.split(rising, rising.searchsorted([p.start for p in parts])) if len(g)]
            cuts.append([slice(int(group[0]), int(group[-1]) + 1) for group in groups])
            picks.append([group - group[0] for group in groups])
            orders.append(order)

        def pick(block: Array, block_id: tuple[int, ...]) -> Array:
            return block[np.ix_(*(groups[i] for groups, i in zip(picks, block_id, strict=True)))]

        source, *_ = self.sources.values()
        if isinstance(self.recipe, Read) and not isinstance(
            source, da.Array
        ):  # quicker than building a graph
            blocks = np.empty([len(parts) for parts in cuts], object)
            for at, box in zip(np.ndindex(blocks.shape), itertools.product(*cuts), strict=True):
                blocks[at] = pick(source[box], at)
            return np.block(blocks.tolist())[np.ix_(*orders)]
        chunks = tuple(tuple(map(len, groups)) for groups in picks)
        sample = self.to_dask(cuts).map_blocks(pick, chunks=chunks, dtype=self.dtype, meta=np.empty(0))
        return sample.compute()[np.ix_(*orders)]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None) -> "Lazy":
        return _pointwise(ufunc, operands)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, operands: Any, keywords: Any
    ) -> Any:
        return _pointwise(function, operands) if function is np.where else NotImplemented

    def cuts(self) -> Cuts:
        return divide(self.recipe, box_size(self.size))

    def to_dask(self, cuts: Cuts | None = None) -> da.Array:
        """One task for each box. With other cuts than its own, the boxes are laid side by side."""
        cuts = cuts or self.cuts()
        graphs = {name: source for name, source in self.sources.items() if isinstance(source, da.Array)}
        stored = {name: source for name, source in self.sources.items() if name not in graphs}
        return da.map_blocks(
            _Task(self.recipe, cuts, stored, tuple(graphs)),
            *(self._gather(name, cuts) for name in graphs),
            chunks=tuple(extent(parts) for parts in cuts),
            dtype=self.dtype,
            meta=np.empty((0,) * self.ndim, self.dtype),
            name=f"wavefit-{uuid.uuid4().hex}",
        )

    def _gather(self, name: str, cuts: Cuts) -> da.Array:
        """A source, cut into the overlapping blocks that the boxes need."""
        array, first, chunks = self.sources[name], [parts[0] for parts in cuts], []
        for axis, parts in enumerate(cuts):
            needs = (requests(self.recipe, (*first[:axis], part, *first[axis + 1 :])) for part in parts)
            spans = [
                box[axis]
                for boxes in needs
                for step, box in boxes.items()
                if getattr(step, "name", None) == name
            ]
            if [0, *(span.stop for span in spans)] != [*(span.start for span in spans), array.shape[axis]]:
                array = da.concatenate([array[(slice(None),) * axis + (span,)] for span in spans], axis)
            chunks.append(extent(spans))
        return array.rechunk(tuple(chunks), method="tasks")


@dataclass(frozen=True)
class _Task:
    recipe: Recipe
    cuts: Cuts
    stored: dict[str, Any]
    given: tuple[str, ...]

    def __call__(self, *blocks: Array, block_id: tuple[int, ...]) -> Array:
        box = tuple(parts[i] for parts, i in zip(self.cuts, block_id, strict=True))
        given = dict(zip(self.given, blocks, strict=True))

        def read(name: str, part: Box) -> Array:
            return given[name] if name in given else self.stored[name][part]

        with reusing_memory():  # a fresh context has no listener: boxes report progress, and tiles do not
            return contextvars.Context().run(compute, self.recipe, box, read)


def mapped(
    work: Work,
    arrays: Sequence[Any],
    halo: int,
    grain: Sequence[int],
    zoom: float,
    shape: Sequence[int],
    dtype: Any,
) -> Lazy:
    """`Backend.map`, not yet done."""
    inputs = [Lazy.of(array) for array in arrays]
    recipes = tuple(array.recipe for array in inputs)
    # Cutting through a grain of work repeats it, while cutting through a stored block costs only a copy.
    inherited = [] if halo else [recipe.grain for recipe in recipes if isinstance(recipe, Map)]
    coarsest = max([grain, *inherited], key=math.prod)
    result_grain = tuple(math.ceil(n * zoom) for n in coarsest)
    recipe = Map(work, recipes, halo, tuple(grain), zoom, tuple(shape), dtype, result_grain)
    return Lazy(recipe, {name: source for array in inputs for name, source in array.sources.items()})


def _pointwise(function: Callable[..., Array], operands: Sequence[Any]) -> Lazy:
    def work(blocks: Sequence[Array], box: Box = (), origin: Sequence[int] = ()) -> Array:
        supply = iter(blocks)
        return function(*(next(supply) if number is None else number for number in numbers))

    arrays = [operand for operand in operands if getattr(operand, "ndim", 0)]
    numbers = [None if getattr(operand, "ndim", 0) else operand for operand in operands]
    with np.errstate(all="ignore"):
        dtype = work([np.ones(1, array.dtype) for array in arrays]).dtype
    return mapped(work, arrays, 0, (1,) * arrays[0].ndim, 1, arrays[0].shape, dtype)
