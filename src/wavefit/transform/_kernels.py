"""The loops that carry out a plan. `_tables.py` explains the tables and their words.

A `Line` is (coarse, detail, n_coarse): value i is found through the first pointer if i < n_coarse and through
the second if not. That lets the coarse block live apart from the other bands.
"""

from collections import namedtuple
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from .._compile import kernel, piece
from ..checks import Array
from ._simd import (
    LANES,
    add_scaled,
    address,
    at,
    entry,
    interleave,
    load,
    prefetch,
    scratch,
    store,
    unzip,
    zeros,
)

Line = tuple[Any, Any, int]

#: Pointers to the tables and buffers of one item, and the direction: towards the samples if it ``merges``.
Context = namedtuple("Context", "sweeps panels integers weights coefficients shared private merges")

_AHEAD = 160  # so many streams are read and written that the processor does not foresee them all

# LLVM optimises a piece again within each caller, so the outermost are pasted in before it sees them.
_pasted = njit(inline="always")


@piece
def _find(line: Line, index: int, stride: int) -> Any:
    return at(line[0] if index < line[2] else line[1], index * stride)


@piece
def _prefetch_pair(a: Any, b: Any, index: int) -> None:
    prefetch(at(a, index + _AHEAD))
    prefetch(at(b, index + _AHEAD))


@piece
def _edge_of_line(panel: Any, columns: Any, weights: Any, source: Line, target: Line) -> None:
    """A panel on adjacent values: each input adds a multiple of one column of weights."""
    a = b = zeros(weights)
    for k in range(panel.n_columns):
        value = _find(source, columns[k], 1)[0]
        a = add_scaled(a, value, load(at(weights, 2 * k * LANES), LANES))
        b = add_scaled(b, value, load(at(weights, (2 * k + 1) * LANES), LANES))
    store(_find(target, panel.start_a, 1), panel.count_a, a)
    store(_find(target, panel.start_b, 1), panel.count_b, b)


@piece
def _two_taps(a: Any, b: Any, taps: Any, even: Any, odd: Any) -> tuple[Any, Any]:
    a = add_scaled(add_scaled(a, taps[0], even), taps[2], odd)
    return a, add_scaled(add_scaled(b, taps[1], even), taps[3], odd)


@piece
def _split_line(taps: Any, n_pairs: int, fine: Any, coarse: Any, detail: Any, start: int, stop: int) -> None:
    for i in range(start, stop, LANES):
        a = b = zeros(taps)
        count = stop - i
        _prefetch_pair(coarse, detail, i)
        for k in range(n_pairs):
            window = at(fine, 2 * (i + k))
            even, odd = unzip(load(window, 2 * count), load(at(window, LANES), 2 * count - LANES))
            a, b = _two_taps(a, b, at(taps, 4 * k), even, odd)
        store(at(coarse, i), count, a)
        store(at(detail, i), count, b)


@piece
def _merge_line(taps: Any, n_pairs: int, fine: Any, coarse: Any, detail: Any, start: int, stop: int) -> None:
    for i in range(start, stop, LANES):
        a = b = zeros(taps)
        count = stop - i
        _prefetch_pair(coarse, detail, i)
        for k in range(n_pairs):
            even, odd = load(at(coarse, i + k), count), load(at(detail, i + k), count)
            a, b = _two_taps(a, b, at(taps, 4 * k), even, odd)
        a, b = interleave(a, b)
        store(at(fine, 2 * i), 2 * count, a)
        store(at(fine, 2 * i + LANES), 2 * count - LANES, b)


@piece
def _sweep_line(context: Any, sweep: Any, fine: Any, bands: Line, part: int, parts: int) -> None:
    """A step on adjacent values, or one thread's share of it."""
    samples = fine, fine, 0
    source, target = (bands, samples) if context.merges else (samples, bands)
    for index in range(sweep.first_panel, sweep.last_panel):
        panel = entry(context.panels, index)
        columns, weights = at(context.integers, panel.columns), at(context.weights, panel.weights)
        if index != sweep.interior:
            if part == 0:
                _edge_of_line(panel, columns, weights, source, target)
            continue
        start, stop = _share(sweep.repeats, part, parts)
        if context.merges:
            coarse, detail = at(bands[0], columns[0]), at(bands[1], columns[1])
            _merge_line(weights, panel.n_columns // 2, at(fine, panel.start_a), coarse, detail, start, stop)
        else:
            coarse, detail = at(bands[0], panel.start_a), at(bands[1], panel.start_b)
            _split_line(weights, panel.n_columns // 2, at(fine, columns[0]), coarse, detail, start, stop)


@piece
def _combine_rows(context: Any, panel: Any, columns: Any, source: Line, a: Any, b: Any, width: int) -> None:
    """A panel on values that are rows of ``width`` numbers. Its two runs go to ``a`` and ``b``."""
    n_columns, count_a, count_b = panel.n_columns, panel.count_a, panel.count_b
    weights = at(context.weights, panel.weights)
    for i in range(0, width, LANES):
        if width > 512 and context.merges:
            _prefetch_pair(a, b, i)
            _prefetch_pair(a, b, width + i)
        elif width > 512:
            for k in range(max(n_columns - 4, 0), n_columns):  # the rows that no earlier panel has read
                prefetch(at(_find(source, columns[k], width), i + _AHEAD))
        a0 = a1 = b0 = b1 = zeros(weights)
        for k in range(n_columns):
            values, w = load(at(_find(source, columns[k], width), i), width - i), at(weights, 4 * k)
            a0, a1 = add_scaled(a0, w[0], values), add_scaled(a1, w[1], values)
            b0, b1 = add_scaled(b0, w[2], values), add_scaled(b1, w[3], values)
        store(at(a, i), width - i, a0)
        if count_a > 1:
            store(at(a, width + i), width - i, a1)
        if count_b > 0:
            store(at(b, i), width - i, b0)
        if count_b > 1:
            store(at(b, width + i), width - i, b1)


@piece
def _share(total: int, part: int, parts: int) -> tuple[int, int]:
    return (0, total) if parts == 1 else (total * part // parts, total * (part + 1) // parts)


@piece
def _count_jobs(sweep: Any) -> int:
    return sweep.last_panel - sweep.first_panel - 1 + sweep.repeats


@piece
def _job(context: Any, sweep: Any, job: int) -> tuple[int, int, int]:
    """The index of the panel for a job along rows, and how far its inputs and its outputs have moved on."""
    index = sweep.first_panel + job
    turn = index - sweep.interior
    if not 0 <= turn < sweep.repeats:
        return index if turn < 0 else index - sweep.repeats + 1, 0, 0
    return (sweep.interior, 2 * turn, 4 * turn) if context.merges else (sweep.interior, 4 * turn, 2 * turn)


@piece
def _sweep_rows(context: Any, sweep: Any, fine: Any, bands: Line, part: int, parts: int) -> None:
    """A step on values that are whole rows, or one thread's share of it."""
    samples, width = (fine, fine, 0), sweep.stride
    source, target = (bands, samples) if context.merges else (samples, bands)
    start, stop = _share(_count_jobs(sweep), part, parts)
    for job in range(start, stop):
        which, read, written = _job(context, sweep, job)
        panel = entry(context.panels, which)
        columns = at(context.integers, panel.columns)
        moved = at(source[0], read * width), at(source[1], read * width), source[2]
        a, b = _find(target, panel.start_a + written, width), _find(target, panel.start_b + written, width)
        _combine_rows(context, panel, columns, moved, a, b, width)


@piece
def _locate(context: Any, level: Any, sweep: Any, line: int) -> tuple[Any, Any, bool]:
    """Where the two halves of a line of coefficients lie, and whether it crosses the coarse block."""
    offset, corner, inside, stride = 0, level.corner, True, sweep.n_coarse * sweep.stride
    for k in range(level.first_axis, level.last_axis, 3):
        length, n_coarse, full_stride = context.integers[k], context.integers[k + 1], context.integers[k + 2]
        line, index = (0, line) if line < length else (line // length, line % length)
        offset += index * full_stride
        corner += index * stride
        stride *= n_coarse
        inside &= index < n_coarse
    detail = at(context.coefficients, offset)
    return at(context.shared, corner) if inside and not level.deepest else detail, detail, inside


@piece
def _is_finite(values: Any, count: int) -> bool:
    finite = True
    for i in range(count):
        finite &= abs(values[i]) < np.inf
    return finite


@register_jitable(error_model="numpy", no_cfunc_wrapper=True)  # one copy serves its three callers
def _sweep_slab(context: Any, level: Any, index: int, slab: Any, part: int, parts: int) -> bool:
    """All sweeps within a slab, to or from the coefficients. False if a coarse value is not finite."""
    finite, last = True, level.n_sweeps - 1
    for turn in range(level.n_sweeps):
        k = last - turn if context.merges else turn
        sweep = entry(context.sweeps, level.first_sweep + k)
        size = sweep.n * sweep.stride
        samples = at(context.private, (k - 1) % 2 * level.slab_size) if k else slab
        for line in range(sweep.lines):
            coarse = detail = at(context.private, k % 2 * level.slab_size + line * size)
            inside = False
            if k == last:
                coarse, detail, inside = _locate(context, level, sweep, index * sweep.lines + line)
                if level.finest and size <= 1024:  # short lines end before the prefetches within them begin
                    for i in range(0, size, LANES):
                        prefetch(at(detail, 2 * size + i))
            fine, bands = at(samples, line * size), (coarse, detail, sweep.n_coarse)
            if sweep.stride == 1:
                _sweep_line(context, sweep, fine, bands, part, parts)
            else:
                _sweep_rows(context, sweep, fine, bands, part, parts)
            if inside and level.deepest and not context.merges:
                finite &= _is_finite(coarse, sweep.n_coarse * sweep.stride)
    return finite


@_pasted
def _split_slabs(context: Any, level: Any, samples: Any, part: int, parts: int) -> bool:
    """Make a few slabs along the first axis, and finish them while they are in cache."""
    finite, size, sweep = True, level.slab_size, entry(context.sweeps, level.first_sweep - 1)
    ring = at(context.private, level.ring)
    start, stop = _share(_count_jobs(sweep), part, parts)
    for job in range(start, stop):
        which, read, written = _job(context, sweep, job)
        panel = entry(context.panels, which)
        columns = at(context.integers, panel.columns)
        moved = at(samples, read * size)
        _combine_rows(context, panel, columns, (moved, moved, 0), ring, at(ring, panel.count_a * size), size)
        for k in range(panel.count_a + panel.count_b):
            index = panel.start_a + k if k < panel.count_a else panel.start_b + k - panel.count_a
            finite &= _sweep_slab(context, level, index + written, at(ring, k * size), 0, 1)
    return finite


@_pasted
def _merge_slabs(context: Any, level: Any, samples: Any, part: int, parts: int) -> None:
    """Merge along the first axis from a ring of slabs, each prepared when it is first needed."""
    size, sweep = level.slab_size, entry(context.sweeps, level.first_sweep - 1)
    ring, held, slots = at(context.private, level.ring), scratch(context.integers), scratch(context.integers)
    for slot in range(level.ring_length):
        held[slot] = -1
    start, stop = _share(_count_jobs(sweep), part, parts)
    for job in range(start, stop):
        which, read, written = _job(context, sweep, job)
        panel = entry(context.panels, which)
        columns = at(context.integers, panel.columns)
        # Columns alternate coarse and detail, so numbering the slots likewise lets neighbours reuse slabs.
        first = columns[0] + read
        slot = (2 * first if first < sweep.n_coarse else 2 * (first - sweep.n_coarse) + 1) % level.ring_length
        for k in range(panel.n_columns):
            if held[slot] != columns[k] + read:
                held[slot] = columns[k] + read
                _sweep_slab(context, level, held[slot], at(ring, slot * size), 0, 1)
            slots[k] = slot
            slot = slot + 1 if slot + 1 < level.ring_length else 0
        a, b = at(samples, (panel.start_a + written) * size), at(samples, (panel.start_b + written) * size)
        _combine_rows(context, panel, slots, (ring, ring, 0), a, b, size)


@_pasted
def _run_level(context: Any, level: Any, samples: Any, part: int, parts: int) -> bool:
    finite = True
    if not level.ring_length:
        start, stop = (0, 1) if level.one_line else _share(level.slabs, part, parts)
        part, parts = (part, parts) if level.one_line else (0, 1)
        for index in range(start, stop):
            finite &= _sweep_slab(context, level, index, at(samples, index * level.slab_size), part, parts)
    elif context.merges:
        _merge_slabs(context, level, samples, part, parts)
    else:
        finite = _split_slabs(context, level, samples, part, parts)
    return finite


@kernel
def run(
    source: Array,
    target: Array,
    work: Array,
    levels: Array,
    sweeps: Array,
    panels: Array,
    integers: Array,
    weights: Array,
    merges: bool,
    part: int,
    parts: int,
) -> bool:
    """Carry out the levels on each item of a batch, or one thread's share of one level of one item."""
    finite, top = True, levels[0]
    tables = address(sweeps), address(panels), address(integers), address(weights)
    shared, private = address(work), at(address(work), top.shared_size + part * top.private_size)
    for start in range(0, source.size, top.item_size):
        given, made = at(address(source), start), at(address(target), start)
        samples, coefficients = (made, given) if merges else (given, made)
        context = Context(tables[0], tables[1], tables[2], tables[3], coefficients, shared, private, merges)
        for k in range(len(levels)):
            level = levels[k]
            finite &= _run_level(
                context, level, samples if level.finest else at(shared, level.samples), part, parts
            )
    return finite


@kernel
def transpose(source: Array, target: Array, long: int, short: int, back: bool) -> None:
    """Turn each ``long`` by ``short`` matrix over, or ``back``, in strips that stay in cache."""
    for item in range(0, source.size, long * short):
        for start in range(0, long, 256):
            for k in range(short):
                spread, packed = item + start * short + k, item + k * long + start
                given = at(address(source), packed if back else spread)
                made = at(address(target), spread if back else packed)
                for i in range(min(256, long - start)):
                    made[i * short if back else i] = given[i if back else i * short]
