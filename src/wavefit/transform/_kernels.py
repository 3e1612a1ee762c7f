"""The loops that carry out a plan. `_plan.py` explains the tables.

A line of values is given as (coarse, detail, n_coarse): value i is found through the first pointer if
i < n_coarse and through the second if not. That lets the coarse band live apart from the others.
"""

from typing import Any

import numpy as np

from .._compile import kernel
from ..checks import Array
from ._simd import LANES, add_scaled, address, at, interleave, load, store, unzip, zeros

#: The buffers that a sweep can name.
SAMPLES, COEFFICIENTS, SHARED, PRIVATE = range(4)

#: Panel weights have this many entries for each column: one vector for each of two runs of outputs.
PITCH = 2 * LANES

Line = tuple[Any, Any, int]


@kernel
def _find(line: Line, index: int, stride: int) -> Any:
    return at(line[0] if index < line[2] else line[1], index * stride)


@kernel
def _edge_of_line(panel: Any, columns: Any, weights: Any, source: Line, target: Line) -> None:
    """A panel on adjacent values: each input adds a multiple of one column of weights."""
    a, b = zeros(weights), zeros(weights)
    for k in range(panel.first, panel.last):
        value = _find(source, columns[k], 1)[0]
        a = add_scaled(a, value, load(at(weights, k * PITCH), LANES))
        b = add_scaled(b, value, load(at(weights, k * PITCH + LANES), LANES))
    store(_find(target, panel.start_a, 1), panel.count_a, a)
    store(_find(target, panel.start_b, 1), panel.count_b, b)


@kernel
def _filter_pair(a: Any, b: Any, taps: Any, even: Any, odd: Any) -> tuple[Any, Any]:
    """Add two more taps to each of the two outputs."""
    a = add_scaled(add_scaled(a, taps[0], even), taps[PITCH], odd)
    return a, add_scaled(add_scaled(b, taps[LANES], even), taps[PITCH + LANES], odd)


@kernel
def _split_line(
    taps: Any, n_pairs: int, samples: Any, coarse: Any, detail: Any, start: int, stop: int
) -> None:
    for i in range(start, stop, LANES):
        a, b, count = zeros(taps), zeros(taps), stop - i
        for k in range(n_pairs):
            window = at(samples, 2 * (i + k))
            even, odd = unzip(load(window, 2 * count), load(at(window, LANES), 2 * count - LANES))
            a, b = _filter_pair(a, b, at(taps, 2 * k * PITCH), even, odd)
        store(at(coarse, i), count, a)
        store(at(detail, i), count, b)


@kernel
def _merge_line(
    taps: Any, n_pairs: int, samples: Any, coarse: Any, detail: Any, start: int, stop: int
) -> None:
    for i in range(start, stop, LANES):
        a, b, count = zeros(taps), zeros(taps), stop - i
        for k in range(n_pairs):
            even, odd = load(at(coarse, i + k), count), load(at(detail, i + k), count)
            a, b = _filter_pair(a, b, at(taps, 2 * k * PITCH), even, odd)
        a, b = interleave(a, b)
        store(at(samples, 2 * i), 2 * count, a)
        store(at(samples, 2 * i + LANES), 2 * count - LANES, b)


@kernel
def _combine_rows(
    panel: Any, columns: Any, weights: Any, source: Line, target: Line, stride: int, width: int
) -> None:
    """A panel on values that are rows of ``width`` numbers, ``stride`` apart."""
    for row in range(panel.count_a):
        to_a, to_b = _find(target, panel.start_a + row, stride), _find(target, panel.start_b + row, stride)
        for i in range(0, width, LANES):
            a, b = zeros(weights), zeros(weights)
            for k in range(panel.first, panel.last):
                values = load(at(_find(source, columns[k], stride), i), width - i)
                a = add_scaled(a, weights[k * PITCH + row], values)
                b = add_scaled(b, weights[k * PITCH + LANES + row], values)
            store(at(to_a, i), width - i, a)
            if row < panel.count_b:
                store(at(to_b, i), width - i, b)


@kernel
def _moved(line: Line, offset: int) -> Line:
    return at(line[0], offset), at(line[1], offset), line[2]


@kernel
def _apply_step(
    sweep: Any, tables: Any, samples: Line, bands: Line, width: int, merges: bool, part: int, parts: int
) -> None:
    """One level along one line, or this thread's share of it."""
    panels, columns, weights = tables
    source, target = (bands, samples) if merges else (samples, bands)
    stride, interior = sweep.stride, panels[sweep.interior]
    for edge in range(sweep.interior + 1 + part, sweep.last_edge + 1, parts):
        if stride == 1:
            _edge_of_line(panels[edge], columns, weights, source, target)
        else:
            _combine_rows(panels[edge], columns, weights, source, target, stride, width)
    start, stop = sweep.repeats * part // parts, sweep.repeats * (part + 1) // parts
    taps, n_pairs = at(weights, interior.first * PITCH), (interior.last - interior.first) // 2
    if stride > 1:
        for i in range(start, stop):
            fine, split = _moved(samples, 2 * i * stride), _moved(bands, i * stride)
            source, target = (split, fine) if merges else (fine, split)
            _combine_rows(interior, columns, weights, source, target, stride, width)
    elif merges:
        coarse, detail = at(bands[0], columns[interior.first]), at(bands[1], columns[interior.first + 1])
        _merge_line(taps, n_pairs, at(samples[0], interior.start_a), coarse, detail, start, stop)
    else:
        coarse, detail = at(bands[0], interior.start_a), at(bands[1], interior.start_b)
        _split_line(taps, n_pairs, at(samples[0], columns[interior.first]), coarse, detail, start, stop)


@kernel
def _locate(sweep: Any, integers: Any, line: int) -> tuple[int, int]:
    """Where a line starts among the coefficients, and in the coarse block (negative if it is not in it)."""
    offset, corner, inside, stride = 0, 0, True, sweep.n_coarse * sweep.stride
    for k in range(sweep.first_axis, sweep.last_axis, 3):
        length, n_coarse, full_stride = integers[k], integers[k + 1], integers[k + 2]
        line, index = (0, line) if line < length else (line // length, line % length)
        offset += index * full_stride
        corner += index * stride
        stride *= n_coarse
        inside &= index < n_coarse
    return offset, corner if inside else -1


@kernel
def _is_finite(values: Any, count: int) -> bool:
    finite = True
    for i in range(count):
        finite &= abs(values[i]) < np.inf
    return finite


@kernel
def _run_sweep(sweep: Any, tables: Any, buffers: Any, unit: int, merges: bool, part: int, parts: int) -> bool:
    """Apply a step to each line of one unit. False if it saw a coarse value that is not finite."""
    finite, size = True, sweep.n * sweep.stride
    width = min(sweep.width, sweep.stride - unit * sweep.width) if sweep.tiled else sweep.stride
    samples = at(buffers[sweep.samples], sweep.samples_start + unit * sweep.samples_step)
    bands = at(buffers[sweep.bands], sweep.bands_start + unit * sweep.bands_step)
    for line in range(sweep.lines):
        fine = at(samples, line * size)
        coarse = detail = at(bands, line * size)
        corner = -1
        if sweep.bands == COEFFICIENTS:
            offset, corner = _locate(sweep, tables[1], unit * sweep.lines + line)
            coarse = detail = at(bands, offset)
            if corner >= 0 and not sweep.deepest:
                coarse = at(buffers[SHARED], sweep.corner_start + corner)
        _apply_step(
            sweep, tables, (fine, fine, 0), (coarse, detail, sweep.n_coarse), width, merges, part, parts
        )
        if corner >= 0 and sweep.deepest and not merges and parts == 1:
            finite &= _is_finite(coarse, sweep.n_coarse * sweep.stride)
    return finite


@kernel
def run(
    source: Array,
    target: Array,
    work: Array,
    sweeps: Array,
    panels: Array,
    integers: Array,
    weights: Array,
    item_size: int,
    merges: bool,
    first: int,
    last: int,
    part: int,
    parts: int,
) -> bool:
    """Carry out ``sweeps[first:last]`` on each item of a batch, or one thread's share of a single phase."""
    finite, tables = True, (panels, address(integers), address(weights))
    for start in range(0, source.size, item_size):
        given, made = at(address(source), start), at(address(target), start)
        samples, coefficients = (made, given) if merges else (given, made)
        phase = first
        while phase < last:
            head = sweeps[phase]
            private = at(address(work), head.private_start + part * head.private_size)
            buffers = samples, coefficients, address(work), private
            # Threads share out the units, or else the inside of the only one.
            units, share, shares = head.units, 0, 1
            begin, end = units * part // parts, units * (part + 1) // parts
            if units == 1:
                begin, end, share, shares = 0, 1, part, parts
            for unit in range(begin, end):
                for k in range(phase, phase + head.phase_length):
                    finite &= _run_sweep(sweeps[k], tables, buffers, unit, merges, share, shares)
            phase += head.phase_length
    return finite
