"""The constants of the entropy coder. They belong to the format, and come from integer arithmetic alone."""

from functools import cache
from itertools import accumulate, pairwise
from math import isqrt

import numpy as np

from ..checks import Array
from ._lanes import WIDTH

#: A token stands for the folded residuals from its entry here, up to the next. The last token is an escape.
EXTRA_BITS = np.array([0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 0])
FIRSTS = np.array([0, *accumulate(1 << int(bits) for bits in EXTRA_BITS[:-1])])
TOKENS = np.repeat(np.arange(WIDTH), 1 << EXTRA_BITS)
ESCAPE = WIDTH - 1

#: Activity comes in grades, two an octave. Each has four contexts for how far the prediction leans from its
#: integer, and four more for the sample that ended a run. After all these come the contexts of runs.
GRADES, SLOTS, AFTER_RUN = 56, 8, 4
RUNS = GRADES * SLOTS
QUIET_GRADES = 16
#: How many low bits of a residual go as they are, in each grade.
SHIFTS = np.maximum(np.arange(GRADES) - 24, 0) // 2

#: A context is a row of counters: how often it was used, then from SUMS on its sixteen cumulative sums.
ROW, SUMS = 2 * WIDTH, WIDTH
ONE, LEAST = 1 << 30, 1 << 14
#: What the sums move towards after each token. Every token keeps at least 2^-16.
TARGETS = np.array(
    [(i + 1) * LEAST + (i >= token) * (ONE - WIDTH * LEAST) for token in range(WIDTH) for i in range(WIDTH)],
    np.int32,
)
FIRST_COUNT, LAST_COUNT = 32, 512


def _below(x: int, scale: int) -> int:
    """2^32 times the distribution function of Student's t with four degrees of freedom, at x / scale."""
    u = (x << 47) // isqrt(x * x + 4 * scale * scale << 32)
    return (1 << 31) + (3 * u - (u**3 >> 62)) // 2


def _masses(context: int) -> list[int]:
    """How likely each token is before any has been seen, up to a factor."""
    grade, slot = divmod(context, SLOTS) if context < RUNS else (context - RUNS, 0)
    activity = (2 + grade % 2) << grade // 2  # 2048 for a mean error of 1
    if context >= RUNS:
        return [activity] * ESCAPE + [2048]
    scale, shift = max(activity * 11 // 4 - 256, activity + 384), int(SHIFTS[grade])
    edge = 2048 - 256 - 512 * (slot % AFTER_RUN)
    # The folded residuals below `first` are those from -(first - 1) // 2 to first // 2.
    sums = [
        _below(edge + 4096 * (first // 2), scale) - _below(edge - 4096 * ((first + 1) // 2), scale)
        for first in (int(first) << shift for first in FIRSTS)
    ]
    masses = [high - low for low, high in pairwise([*sums, 1 << 32])]
    return [masses[0] * (slot < AFTER_RUN), *masses[1:]]


@cache
def _priors() -> Array:
    rows = np.zeros((RUNS + QUIET_GRADES, ROW), np.int32)
    rows[:, 0] = FIRST_COUNT
    for context, row in enumerate(rows):
        sums = list(accumulate(_masses(context)))
        row[SUMS:] = [(i + 1) * LEAST + s * (ONE - WIDTH * LEAST) // sums[-1] for i, s in enumerate(sums)]
    return rows.ravel()


def fresh_model() -> Array:
    """The contexts in their first state, aligned so that no row of sums straddles two cache lines."""
    room = np.empty(_priors().size + WIDTH, np.int32)
    model = room[-room.ctypes.data % 64 // 4 :][: _priors().size]
    model[:] = _priors()
    return model
