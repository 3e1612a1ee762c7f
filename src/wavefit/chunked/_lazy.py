"""Arrays that are recipes until their values are asked for. They do what the denoiser needs, and no more."""

import contextvars
import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..checks import Array
from ..grid.tiles import Box, Work
from ._recipes import Map, Read, Recipe, divide, extent
from ._tasks import collect

#: A task reads and gives at most about this many values. It takes a few times their memory.
BOX_SIZE = 2**23

Cuts = Sequence[Sequence[slice]]


def box_size(size: int) -> int:
    """Smaller boxes for a smaller array, so that there is still work to share."""
    return min(max(size // 16, BOX_SIZE // 8), BOX_SIZE)


class Tally(NamedTuple):
    """Whole-array facts that blocks can find apart, with no rounding. The extremes pass over NaN."""

    low: Any
    high: Any
    n_gaps: int
    n_true: int

    @classmethod
    def of(cls, block: Array, box: Box) -> "Tally":
        if block.dtype == bool:
            return cls(block.min(), block.max(), 0, np.count_nonzero(block))
        low, high = np.fmin.reduce(block, None), np.fmax.reduce(block, None)
        return cls(low, high, np.count_nonzero(np.isnan(block)), 0)

    @classmethod
    def join(cls, tallies: Sequence["Tally"]) -> "Tally":
        lows, highs, gaps, trues = zip(*tallies, strict=True)
        return cls(np.fmin.reduce(lows), np.fmax.reduce(highs), int(sum(gaps)), int(sum(trues)))


class Lazy(NDArrayOperatorsMixin):
    """A recipe and its sources by name: Dask arrays, or stored arrays that each task slices for itself."""

    def __init__(self, recipe: Recipe, sources: dict[str, Any], tally: Tally | None = None) -> None:
        self.recipe, self.sources, self._tally = recipe, sources, tally
        self.shape, self.dtype = recipe.shape, recipe.dtype
        self.ndim, self.size = len(recipe.shape), math.prod(recipe.shape)

    @classmethod
    def of(cls, array: Any, grain: tuple[int, ...] | None = None, tally: Tally | None = None) -> "Lazy":
        if isinstance(array, Lazy):
            return array
        source, name = (
            da.from_array(array, name=False) if isinstance(array, np.ndarray) else array,
            uuid.uuid4().hex,
        )
        return cls(
            Read(name, array.shape, array.dtype, grain or (1,) * len(array.shape)), {name: source}, tally
        )

    @property
    def tally(self) -> Tally:
        self._tally = self._tally or Tally.join(collect("Measuring", Tally.of, self.to_dask()))
        return self._tally

    def min(self) -> Any:
        return np.nan if self.tally.n_gaps else self.tally.low

    def max(self) -> Any:
        return np.nan if self.tally.n_gaps else self.tally.high

    any, all = max, min  # of a mask

    def astype(self, dtype: Any) -> "Lazy":
        return _pointwise(lambda block: block.astype(dtype), [self])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: tuple[slice | Array, ...]) -> "Sample":
        return Sample(self, [range(n) for n in self.shape])[index]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None) -> "Lazy":
        return _pointwise(ufunc, operands)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, operands: Any, keywords: Any
    ) -> Any:
        if function in (np.nanmin, np.nanmax):
            return self.tally.low if function is np.nanmin else self.tally.high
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
            chunks=tuple(extent(tuple(parts)) for parts in cuts),
            dtype=self.dtype,
            meta=np.empty((0,) * self.ndim, self.dtype),
            name=f"wavefit-{uuid.uuid4().hex}",
        )

    def _gather(self, name: str, cuts: Cuts) -> da.Array:
        """A source, cut into the overlapping blocks that the boxes need."""
        array, first, chunks = self.sources[name], [parts[0] for parts in cuts], []
        for axis, parts in enumerate(cuts):
            spans = [
                self.recipe.needs((*first[:axis], part, *first[axis + 1 :]))[name][axis] for part in parts
            ]
            array = da.concatenate([array[(slice(None),) * axis + (span,)] for span in spans], axis)
            chunks.append(extent(tuple(spans)))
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
        needs = self.recipe.needs(box).items()
        held = {
            name: (part, given[name] if name in given else self.stored[name][part]) for name, part in needs
        }
        return contextvars.Context().run(
            self.recipe.compute, box, held
        )  # boxes report progress, tiles do not


@dataclass(frozen=True)
class Sample:
    """Some places along each axis of a lazy array. Each box that holds any is computed just around them."""

    array: Lazy
    places: Sequence[range | Array]

    def __getitem__(self, index: tuple[slice | Array, ...]) -> "Sample":
        chosen = [
            places[part] if isinstance(part, slice) else np.array([places[i] for i in part])
            for places, part in zip(self.places, index, strict=False)
        ]
        return replace(self, places=[*chosen, *self.places[len(chosen) :]])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        cuts, picks, orders = [], [], []
        for places, parts in zip(self.places, self.array.cuts(), strict=True):
            rising, order = np.unique(places, return_inverse=True)
            groups = [g for g in np.split(rising, rising.searchsorted([p.start for p in parts])) if len(g)]
            cuts.append([slice(int(group[0]), int(group[-1]) + 1) for group in groups])
            picks.append([group - group[0] for group in groups])
            orders.append(order)

        def pick(block: Array, block_id: tuple[int, ...]) -> Array:
            return block[np.ix_(*(groups[i] for groups, i in zip(picks, block_id, strict=True)))]

        boxes, chunks = self.array.to_dask(cuts), tuple(tuple(map(len, groups)) for groups in picks)
        sample = boxes.map_blocks(
            pick, chunks=chunks, dtype=boxes.dtype, meta=np.empty(0, boxes.dtype)
        ).compute()
        return np.asarray(sample[np.ix_(*orders)], dtype)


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
    recipe = Map(work, tuple(array.recipe for array in inputs), halo, tuple(grain), zoom, tuple(shape), dtype)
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
