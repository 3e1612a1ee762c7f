"""The entropy coder's kernels: one scan of a plane that both writes and reads, so the two cannot disagree.

All arithmetic is on integers. A *coder* is two rANS states that take turns, and a position in ``words``.
While writing, the states are idle and ``words`` collects intervals, which `finish` codes from last to first.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int32, int64, uint64
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import register_jitable

from .._compile import kernel
from ..checks import Array
from ._lanes import WIDTH, load, store, total
from ._tables import (
    AFTER_RUN,
    ESCAPE,
    EXTRA_BITS,
    FIRSTS,
    LAST_COUNT,
    ROW,
    RUNS,
    SHIFTS,
    SLOTS,
    SUMS,
    TARGETS,
    TOKENS,
)

Coder = tuple[int, int, int]
inlined = register_jitable(forceinline=True, error_model="numpy", _nrt=False)

FLOOR = 1 << 31  # the state stays in [2^31, 2^63)
LEAD, PAD = 32, 2  # cells before and after a plane, and on each side of a row
WEIGHT_BITS, MAX_TAPS = 12, 32
MAX_ERROR = (1 << 22) - 1  # errors are kept in 64ths
_LANE = np.arange(WIDTH, dtype=np.int32)
_QUIET = 1024  # below this activity, samples go as runs


class Cells(NamedTuple):
    """A plane in memory: flat int32 arrays of padded rows."""

    shape: tuple[int, int, int]
    values: Array
    errors: Array  #: how far each known sample was from its prediction
    holes: Array  #: not zero where a sample is left out; empty if none is


class Stencil(NamedTuple):
    """How a sample's value and activity are foretold. Taps are rows of (dz, dy, dx) outside its own row."""

    taps: Array
    weights: Array
    row_weights: Array  #: for the two samples before it, and perhaps the sixteen before those, farthest first
    error_taps: Array
    error_weights: Array
    gain: int  #: of each new error in its own row
    memory: int  #: which then fade by 2^-memory a sample
    hole_error: int


class _Tape(NamedTuple):
    """What stays the same during a scan. The compiler makes a version for each value of ``writing``."""

    writing: bool
    words: Array
    model: Array
    cells: Cells
    stencil: Stencil
    offsets: Array  #: of the taps from the current row, and of the error taps
    ahead: Array  #: what other rows add to the next sixteen predictions, and to their activities


class _Row(NamedTuple):
    up: int  #: how far back the row above is; 1 in the first row
    first_weight: int
    gain: int


@inlined
def _log2(n: int) -> int:
    return 63 - leading_zeros(int64(n))  # type: ignore[call-arg]


@inlined
def _advance(tape: _Tape, coder: Coder, start: int, size: int) -> Coder:
    """Pass the interval of ``size`` 65536ths from ``start``. Reading past the end repeats the last word."""
    state, other, position = coder
    if tape.writing:
        tape.words[uint64(position)] = start << 16 | size
        return state, other, position + 1
    state = size * (state >> 16) + (state & 0xFFFF) - start
    refilled = state << 32 | int64(tape.words[uint64(min(position, tape.words.size - 1))])
    return other, (refilled if state < FLOOR else state), position + (state < FLOOR)


@inlined
def _bits(tape: _Tape, coder: Coder, value: int, count: int) -> tuple[int, Coder]:
    """Pass the low 1 to 16 bits of a value as they are."""
    spare = 16 - count
    start = (value if tape.writing else coder[0] >> spare) << spare & 0xFFFF
    return start >> spare, _advance(tape, coder, start, 1 << spare)


@inlined
def _token(tape: _Tape, coder: Coder, token: int, context: int) -> tuple[int, Coder]:
    """Pass one of sixteen tokens, and make it likelier in its context."""
    model, row = tape.model, context * ROW
    sums = load(model, row + SUMS)
    if not tape.writing:
        token = WIDTH - int64(total(sums > ((coder[0] & 0xFFFF) << 14 | 0x3FFF)))
    start = int64(model[uint64(row + SUMS + token - 1)] >> 14)
    size = (model[uint64(row + SUMS + token)] >> 14) - start
    count = model[uint64(row)]
    model[uint64(row)] = min(count + 1, LAST_COUNT)
    store(model, row + SUMS, sums + ((load(TARGETS, token * WIDTH) - sums) >> _log2(count)))
    return token, _advance(tape, coder, start, size)


@inlined
def _number(tape: _Tape, coder: Coder, value: int, context: int, shift: int) -> tuple[int, Coder]:
    """Pass a number below 2^32 as a token for its high part, and plain bits for the rest."""
    token, coder = _token(tape, coder, TOKENS[uint64(min(value >> shift, TOKENS.size - 1))], context)
    if (token >> 3 | shift) == 0:
        return token, coder
    first, count = FIRSTS[uint64(token)] << shift, EXTRA_BITS[uint64(token)] + shift
    if token == ESCAPE:
        count, coder = _bits(tape, coder, _log2(value | 1), 5)
        first = 1 << count
    if count > 16:
        count -= 16
        high, coder = _bits(tape, coder, (value - first) >> count, 16)
        first += high << count
    rest, coder = _bits(tape, coder, value - first, max(count, 1))
    return first + rest, coder


@inlined
def _grade(activity: int) -> int:
    """Two grades an octave. An activity is a mean error in 16384ths."""
    activity = (activity >> 3) + 2
    octave = _log2(activity) - 1
    return 2 * octave + (activity >> octave & 1)


@inlined
def _weigh(cells: Array, at: int, offsets: Array, weights: Array) -> Any:
    """For sixteen cells side by side, the weighted sum of their neighbours in other rows."""
    sums = load(_LANE, 0) * 0
    for tap in range(weights.size):
        sums = sums + load(cells, at + offsets[tap]) * weights[tap]
    return sums


@inlined
def aim(offsets: Array, taps: Array, row: int, shape: tuple[int, int, int]) -> None:
    """Where each tap lies from a row other than the first. Outside the plane it takes a near, known row."""
    depth, height, width = shape
    z, y = divmod(row, height)
    for tap in range(len(taps)):
        dz, dy, dx = taps[tap, 0], taps[tap, 1], taps[tap, 2]
        rows = (min(max(z + dz, 0), depth - 1) - z) * height + min(max(y + dy, 0), height - 1) - y
        if rows >= 0:
            rows = -1 if y else -height
        offsets[tap] = rows * (width + 2 * PAD) + dx


@inlined
def _run(tape: _Tape, coder: Coder, at: int, n: int, level: int) -> tuple[int, Coder]:
    """Pass how many of n samples repeat the one before them: 0 to 13, 14 for at least that, or 15 for all."""
    values = tape.cells.values
    run, left = ESCAPE, values[uint64(at - 1)]
    if not tape.writing:
        store(values, at, left)
    elif total((load(values, at) != left) * (load(_LANE, 0) < n)):
        run = 0
        while run < ESCAPE - 1 and values[uint64(at + run)] == left:
            run += 1
    return _token(tape, coder, run, RUNS + _grade(level))


@inlined
def _samples(
    tape: _Tape, coder: Coder, row: _Row, at: int, first: int, n: int, recent: int, slot: int, holed: bool
) -> tuple[int, Coder]:
    """Pass samples ``first`` to n of a chunk one by one. ``recent`` sums the fading errors in their row."""
    (_, values, errors, holes), stencil = tape.cells, tape.stencil
    left, before = int64(values[uint64(at + first - 1)]), int64(values[uint64(at + first - 2)])
    w1, w2 = row.first_weight, int64(stencil.row_weights[1])
    pull = w1 * left
    for j in range(first, n):
        i = at + j
        guess = tape.ahead[uint64(j)] + w2 * before
        if stencil.row_weights.size > 2:
            guess += total(load(values, i - WIDTH - 2) * load(stencil.row_weights, 2))
        guess += pull
        centre = left + (int64(int32(guess - (left << WEIGHT_BITS))) >> WEIGHT_BITS)
        before = left
        if holed and holes[uint64(i)]:
            left = int64(values[uint64(i - row.up)] if holes[uint64(i - 1)] else int32(centre))
            pull, error = w1 * left, stencil.hole_error
        else:
            # Mirror the residual, so that the prediction always leans to the same side of its integer.
            flip = (guess >> (WEIGHT_BITS - 1) & 1) - 1
            lean = (guess >> (WEIGHT_BITS - 6) ^ flip) & 31
            grade = _grade(tape.ahead[uint64(WIDTH + j)] + recent)
            context, shift = grade * SLOTS + slot + (lean >> 3), SHIFTS[uint64(grade)]
            if tape.writing:
                left = int64(values[uint64(i)])
                down = int64(int32(((centre - left) ^ flip) - flip))
                pull, folded = w1 * left, down << 1 ^ down >> 63
                coder = _number(tape, coder, folded, context, shift)[1]
            else:
                folded, coder = _number(tape, coder, 0, context, shift)
                down = folded >> 1 ^ -(folded & 1)
                left = int64(int32(centre - ((down ^ flip) - flip)))
                pull = w1 * centre - ((w1 ^ flip) - flip) * down  # w1 * left, a few cycles sooner
            error, slot = min(32 * folded + lean, MAX_ERROR), 0
        values[uint64(i)], errors[uint64(i)] = left, error
        recent += row.gain * error - (recent >> stencil.memory)
    return recent, coder


@inlined
def _chunk(tape: _Tape, coder: Coder, row: _Row, at: int, n: int, recent: int) -> tuple[int, Coder]:
    """Pass up to sixteen samples: as nothing if all are holes, and starting with a run if all is quiet."""
    (_, values, errors, holes), stencil = tape.cells, tape.stencil
    inside = load(_LANE, 0) < n
    n_holes = total((load(holes, at) != 0) * inside) if holes.size else 0
    if n_holes == n:
        for i in range(at, at + n):
            values[uint64(i)], errors[uint64(i)] = values[uint64(i - row.up)], stencil.hole_error
        return stencil.hole_error * row.gain << stencil.memory, coder
    around = _weigh(errors, at, tape.offsets[1], stencil.error_weights[: MAX_TAPS * (row.up > 1)])
    level, first, slot = total((around >> 4) * inside) + recent, 0, 0
    if level < _QUIET and not n_holes:
        run, coder = _run(tape, coder, at, n, level)
        first, slot = (n if run == ESCAPE else min(run, n)), AFTER_RUN * (run < ESCAPE - 1)
        recent >>= 3 * first >> (stencil.memory + 1)
    if first == n:
        return recent, coder
    guesses = _weigh(values, at, tape.offsets[0], stencil.weights[: MAX_TAPS * (row.up > 1)])
    store(tape.ahead, 0, guesses + (1 << (WEIGHT_BITS - 1)))
    store(tape.ahead, WIDTH, around)
    return _samples(tape, coder, row, at, first, n, recent, slot, n_holes > 0)


@inlined
def _row(tape: _Tape, coder: Coder, start: int, up: int) -> Coder:
    (shape, values, errors, _), stencil = tape.cells, tape.stencil
    end, first_weight, gain = start + shape[2], int64(stencil.row_weights[0]), stencil.gain
    recent = (errors[start - up] + errors[start - up + 1]) * gain << (stencil.memory - 1)
    if up == 1:  # with no row above, the sample before stands in for every tap
        recent, gain = 0, 256 >> stencil.memory
        for weight in stencil.weights:
            first_weight += weight
    values[start - 1] = values[start - 2] = values[start - up]
    for at in range(start, end, WIDTH):
        recent, coder = _chunk(tape, coder, _Row(up, first_weight, gain), at, min(WIDTH, end - at), recent)
    for cells in (values, errors):
        cells[start - 1] = cells[start - 2] = cells[start]
        cells[end] = cells[end + 1] = cells[end - 1]
    return coder


@inlined
def _plane(tape: _Tape, coder: Coder) -> Coder:
    depth, height, width = shape = tape.cells.shape
    stride = width + 2 * PAD
    for z in range(depth):
        for y in range(height):
            row = z * height + y
            if y < 3 or y > height - 2:  # elsewhere the taps lie as they did in the row before
                aim(tape.offsets[0], tape.stencil.taps, row, shape)
                aim(tape.offsets[1], tape.stencil.error_taps, row, shape)
            coder = _row(tape, coder, LEAD + row * stride, stride if y else height * stride if z else 1)
    return coder


@kernel
def write_plane(intervals: Array, model: Array, cells: Cells, stencil: Stencil) -> int:
    """Put a plane's intervals in an array with room for them, and count them."""
    offsets, ahead = np.empty((2, MAX_TAPS), np.int64), np.empty(2 * WIDTH, np.int32)
    return _plane(_Tape(True, intervals, model, cells, stencil, offsets, ahead), (0, 0, 0))[2]


@kernel
def read_plane(words: Array, coder: Coder, model: Array, cells: Cells, stencil: Stencil) -> Coder:
    """Fill a plane from the words. Whatever they are, this stays inside its arrays and comes to an end."""
    offsets, ahead = np.empty((2, MAX_TAPS), np.int64), np.empty(2 * WIDTH, np.int32)
    return _plane(_Tape(False, words, model, cells, stencil, offsets, ahead), coder)


@kernel
def finish(intervals: Array) -> Array:
    """The words that stand for the intervals: both states, then the refills in the order of reading."""
    words = np.empty(intervals.size // 2 + 8, np.uint32)
    position, state, other = words.size - 1, uint64(FLOOR), uint64(FLOOR)
    for i in range(intervals.size - 1, -1, -1):
        start, size = uint64(intervals[uint64(i)] >> 16), uint64(intervals[uint64(i)] & 0xFFFF)
        full = other >> uint64(47) >= size
        words[uint64(position)] = other
        position -= full
        other >>= uint64(32 * full)
        state, other = other + other // size * (uint64(1 << 16) - size) + start, state
    words[position - 3], words[position - 2] = state, state >> uint64(32)
    words[position - 1], words[position] = other, other >> uint64(32)
    return words[position - 3 :]
