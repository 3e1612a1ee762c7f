"""Random wavelons, placed where a network still errs, and random terms for the factors that it has.

A candidate is a function of two rows of uniform numbers. Its *choices* pick a sample, mothers and inputs,
and its *sizes* set widths, offsets and directions. Shaking the sizes gives neighbours of a good candidate.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .._compile import kernel
from ..checks import Array
from ..mothers import get
from .network import Network
from .table import SHAPE, SHIFT, TERM, WEIGHT

_FACTORS = 3  # the most factors in a candidate
_PER_FACTOR = 5  # choices, and sizes, that one factor takes
_GENES = _FACTORS * _PER_FACTOR
_AXIS, _OBLIQUE, _ROUND, _DENSE = range(4)
# Numba would compile `_append` anew for each plain constant.
_WEIGHT, _SHIFT, _TERM, _SHAPE, _NONE = np.array([WEIGHT, SHIFT, TERM, SHAPE, 0])


@dataclass(frozen=True)
class Style:
    """The odds with which candidates are drawn.

    Attributes
    ----------
    mothers : tuple of str
        A name that is repeated is drawn more often.
    forms : (float, float, float, float)
        The odds that a factor follows one input, runs obliquely to two, is round in two, or takes all.
    factors : (float, float, float, float)
        The odds of 0 to 3 factors. None at all gives the product of two inputs.
    ripples : bool
        Whether a cosine may start with more than a few periods across the data.
    zoom : float
        How much narrower than usual a factor may start, because the rows fill little of their range.
    """

    mothers: tuple[str, ...] = ("bump",) * 4 + ("step",) * 4 + ("cosine", "cosine", "ramp")
    forms: tuple[float, float, float, float] = (0.7, 0.15, 0.1, 0.05)
    factors: tuple[float, float, float, float] = (0.04, 0.41, 0.4, 0.15)
    ripples: bool = True
    zoom: float = 1.0


@cache
def _tables(style: Style, names: tuple[str, ...]) -> tuple[Array, Array]:
    """For each mother its number, its width beside a bump's, shapes, least width and zoom; and the odds."""
    plateau = "step" if "step" in style.mothers else style.mothers[0]  # last, for the round factors
    mothers = [(names.index(name), get(name)) for name in (*style.mothers, plateau)]
    least = [0.4 * (name == "cosine" and not style.ripples) for name in names]
    rows = [
        (k, m.radius / 3, len(m.shape), *(*m.shape, 0.0, 0.0)[:2], least[k], style.zoom) for k, m in mothers
    ]
    odds = np.cumsum([style.forms, style.factors], axis=1)
    return np.array(rows), odds / odds[:, -1:]


class Candidates:
    """Draws wavelons and terms for ``network``, whose ``mothers`` must include those of the style.

    Parameters
    ----------
    network : Network
        Some candidates extend or vary its wavelons.
    Z : (1 + d, n) array
        Standardised inputs, as `extended` gives them.
    residuals : (n,) array
        Candidates are centred on samples drawn in proportion to the squares of these.
    inputs : int array
        The rows of ``Z`` to draw from, with repeats for those that are favoured.
    style : Style
    rng : numpy.random.Generator
    """

    def __init__(
        self,
        network: Network,
        Z: Array,
        residuals: Array,
        inputs: Array,
        style: Style,
        rng: np.random.Generator,
    ):
        self.network, self.inputs, self.rng = network, inputs, rng
        self._ground = (Z, (residuals * residuals).cumsum(), inputs, *_tables(style, network.mothers))
        heads = network.weight_rows
        self._parents = (network.layout, network.parameters, heads[~network.affine_rows[heads]])

    def draw(self, count: int) -> tuple[Array, Array]:
        """Choices and sizes for ``count`` candidates."""
        return self.rng.random((count, _GENES + 7)), self.rng.random((count, _GENES + self.network.n_inputs))

    def build(self, choices: Array, sizes: Array) -> Network:
        """The candidates, as one network with a wavelon for each row of ``sizes``. The choices repeat."""
        return self.network.with_table(*_wavelons(choices, sizes, self._ground, self._parents))

    def terms(self, count: int) -> Array:
        """Up to ``count`` rows (r, i, j), each a term z_i z_j that the factor at row r does not have."""
        return _terms(self.network.layout, self.inputs, self.rng.random((count, 3)))


@kernel
def _append(out: Any, role: int, i: int, j: int, value: float) -> None:
    layout, parameters, length = out
    row = length[0]
    layout[row, 0], layout[row, 1], layout[row, 2], parameters[row] = role, i, j, value
    length[0] += 1


@kernel
def _pick(pool: Array, choice: float) -> int:
    return pool[int(choice * len(pool))]


@kernel
def _first_above(rising: Array, level: float) -> int:
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if rising[middle] > level else (middle + 1, high)
    return low


@kernel
def _other(pool: Array, choice: float, taken: int) -> int:
    """An entry of the pool that is not ``taken``, if there is one."""
    at = int(choice * len(pool))
    for k in range(len(pool)):
        if pool[(at + k) % len(pool)] != taken:
            return pool[(at + k) % len(pool)]
    return taken


@kernel
def _factor(
    out: Any, mother: Array, form: int, a: int, b: int, sizes: Array, z: Array, narrowest: float
) -> None:
    """Append a factor in the inputs ``a`` and ``b``, near the sample ``z``."""
    narrowest = max(narrowest / mother[6], mother[5])
    slope = mother[1] / (narrowest * (2.5 / narrowest) ** sizes[0])
    head, shift = out[2][0], 3 * sizes[1] - 1.5
    _append(out, _SHIFT, int(mother[0]), _NONE, 0.0)
    if form == _ROUND:  # u = steepness * (1 - squared distance in radii)
        steepness = shift = 1.5 * 5.0 ** sizes[1]
        for k in range(1 + (a != b)):
            i, radius = b if k else a, mother[1] / slope * 1.5 ** ((k - 0.5) * (sizes[4] - 0.5))
            center, c = z[i] + (1.6 * sizes[2 + k] - 0.8) * radius, steepness / radius**2
            _append(out, _TERM, i, _NONE, 2 * c * center)
            _append(out, _TERM, i, i, -c)
            shift -= c * center**2
    else:
        oblique = form == _OBLIQUE and a != b
        angle = 2 * np.pi * sizes[2] if oblique else np.pi * (sizes[2] > 0.5)
        for i in range(1, len(z)):
            c = np.cos(angle) if i == a else np.sin(angle) if i == b and oblique else 0.0
            if form == _DENSE:
                c = (2 * sizes[2 + i] - 1) * np.sqrt(3 / (len(z) - 1))
            if c != 0:
                _append(out, _TERM, i, _NONE, slope * c)
                shift -= slope * c * z[i]
    out[1][head] = shift
    for k in range(int(mother[2])):
        _append(out, _SHAPE, k, _NONE, mother[3 + k])


@kernel
def _factors(out: Any, choices: Array, sizes: Array, fresh: int, count: int, ground: Any) -> None:
    """Append ``fresh`` factors to a wavelon that will have ``count`` of them."""
    Z, errors, inputs, mothers, odds = ground
    sample, a, kind = _first_above(errors, choices[_GENES] * errors[-1]), _NONE, 0
    for at in range(0, fresh * _PER_FACTOR, _PER_FACTOR):
        form = _first_above(odds[0], choices[at])
        form = _AXIS if form == _ROUND and at else form
        # Half the time a factor has the mother of the one before, and it seldom has its input.
        kind = kind if at and choices[at + 1] < 0.5 else int(choices[at + 2] * (len(mothers) - 1))
        a = _other(inputs, choices[at + 3], a if choices[at + 1] < 0.85 else _NONE)
        spanned = min(2 if form == _ROUND else count, len(Z) - 1)
        narrowest = 0.4 if form == _DENSE else min((4 / Z.shape[1]) ** (1 / spanned), 0.3)  # a few samples
        mother = mothers[-1 if form == _ROUND else kind]
        b = _other(inputs, choices[at + 4], a)
        _factor(out, mother, form, a, b, sizes[at:], Z[:, sample], narrowest * (2 if form == _ROUND else 1))
        if form == _ROUND:
            break


@kernel
def _inherit(out: Any, parents: Any, head: int, without: int) -> int:
    """Append factors of the wavelon at ``head``, but not number ``without``, and return how many."""
    layout, parameters, _ = parents
    row, factor, count = head + 1, -1, 0
    while row < len(layout) and layout[row, 0] != WEIGHT:
        factor += layout[row, 0] == SHIFT
        if factor != without and factor < _FACTORS - 1 + (without <= factor):  # leaves room for a new one
            count += layout[row, 0] == SHIFT
            _append(out, layout[row, 0], layout[row, 1], layout[row, 2], parameters[row])
        row += 1
    return count


@kernel
def _wavelons(choices: Array, sizes: Array, ground: Any, parents: Any) -> tuple[Array, Array]:
    Z, _, inputs, _, odds = ground
    longest, run = 0, 0
    for row in range(len(parents[0])):
        run = 0 if parents[0][row, 0] == WEIGHT else run + 1
        longest = max(longest, run)
    room = len(sizes) * (1 + longest + _FACTORS * (len(Z) + 6))
    out = np.empty((room, 3), np.int64), np.empty(room), np.empty(1, np.int64)
    out[2][0] = 0
    for k in range(len(sizes)):
        genes = choices[k % len(choices)]
        own = genes[_GENES:]
        count = _first_above(odds[1], own[1])
        i = _pick(inputs, own[2]) if count == 0 or own[3] < 0.08 else _NONE
        _append(out, _WEIGHT, i, _pick(inputs, own[3]) if count == 0 else _NONE, 0.0)
        fresh = count
        if count and len(parents[2]) and own[4] < 0.3:
            count = _inherit(out, parents, _pick(parents[2], own[5]), int(own[6] * 4)) + 1
            fresh = 0 if i and count > 1 else 1
        _factors(out, genes, sizes[k], fresh, count, ground)
    return out[0][: out[2][0]], out[1][: out[2][0]]


@kernel
def _terms(layout: Array, inputs: Array, choices: Array) -> Array:
    terms, count = np.empty((len(choices), 3), np.int64), 0
    for k in range(len(choices)):
        row = int(choices[k, 0] * len(layout))
        if layout[row, 0] != TERM:
            continue
        own = layout[row, 1]
        i, j = own if choices[k, 2] < 0.1 else _pick(inputs, choices[k, 1]), own if choices[k, 2] < 0.4 else 0
        i, j, known = max(i, j), min(i, j), False
        while layout[row, 0] != SHIFT:
            row -= 1
        end = row + 1
        while end < len(layout) and layout[end, 0] == TERM:
            known, end = known or (layout[end, 1] == i and layout[end, 2] == j), end + 1
        for m in range(count):
            known = known or (terms[m, 0] == row and terms[m, 1] == i and terms[m, 2] == j)
        if not known:
            terms[count, 0], terms[count, 1], terms[count, 2] = row, i, j
            count += 1
    return terms[:count]
