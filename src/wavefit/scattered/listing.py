"""A network's wavelons, written out for a reader."""

from collections.abc import Sequence

import numpy as np

from ..checks import Array
from .network import Network
from .rows import Scaling
from .table import SHAPE, SHIFT, TERM


def _signed(number: float, digits: int = 4) -> str:
    return f"{'-' if number < 0 else '+'} {abs(number):.{digits}g}"


def _centred(name: str, center: float, scale: float) -> str:
    """(name - center) / scale, with enough digits in the center to place it within the scale."""
    center *= abs(center) > 1e-12 * abs(scale)  # the rounding error of a mean that is 0
    digits = 4 + int(np.log10(max(abs(center / scale), 1)))
    return f"({name} {_signed(-center, digits)}) / {scale:.4g}"


class Listing:
    """Writes networks of the inputs that ``scaling`` gives, in terms of the inputs' ``names``."""

    def __init__(self, scaling: Scaling, names: Sequence[str]):
        self.scaling, self.names = scaling, names
        extras = [f"missing({names[i]})" for i in scaling.flagged] + [f"{names[i]}~" for i in scaling.warped]
        self.symbols = ["", *(f"{name}'" for name in names), *extras]
        # The engine mirrors some inputs, which a reader should not have to follow.
        self.signs = np.concatenate([[1], np.sign(scaling.scales), np.ones(len(extras))])

    def _term(self, c: float, i: int, j: int) -> str:
        return " ".join(
            filter(None, [_signed(c * self.signs[i] * self.signs[j]), self.symbols[i], self.symbols[j]])
        )

    def _factor(self, network: Network, rows: Array) -> str:
        layout, values = network.layout[rows], network.parameters[rows]
        terms = [(c, i, j) for (role, i, j), c in zip(layout, values, strict=True) if role == TERM]
        c, i, j = terms[0] if len(terms) == 1 else (0, 0, 0)
        if c and 0 < i <= len(self.names) and not j:  # the classical wavelon, in the input's own units
            scale = self.scaling.scales[i - 1] / c
            argument = _centred(self.names[i - 1], self.scaling.centers[i - 1] - values[0] * scale, scale)
        else:
            argument = " ".join([f"{values[0]:.4g}", *(self._term(*term) for term in terms)])
        shapes = "".join(f", {value:.3g}" for value in values[layout[:, 0] == SHAPE])
        return f"{network.mothers[layout[0, 1]]}({argument}{shapes})"

    def wavelons(self, network: Network, limit: int) -> list[str]:
        """A line for the affine part, and one for each of the first ``limit`` wavelons."""
        affine: list[str] = []
        lines: list[str] = []
        for rows in np.split(np.arange(len(network.layout)), network.weight_rows[1:]):
            factors = np.split(rows, np.flatnonzero(network.layout[rows, 0] == SHIFT))[1:]
            weight = self._term(network.parameters[rows[0]], *network.layout[rows[0], 1:])
            line = " ".join([weight, *(self._factor(network, factor) for factor in factors)])
            (affine if network.affine_rows[rows[0]] else lines).append(line)
        more = [f"... and {len(lines) - limit} more wavelons"] if len(lines) > limit else []
        return [f"  {line}" for line in (" ".join(affine), *lines[:limit], *more)]

    def legend(self) -> list[str]:
        """What the marked symbols stand for."""
        scaling, names = self.scaling, self.names
        rows = zip(names, scaling.centers, scaling.scales, strict=True)
        lines = [f"  {name}' = {_centred(name, center, abs(scale))}" for name, center, scale in rows]
        for i, (a, b, c, w) in zip(scaling.warped, scaling.warps, strict=True):
            argument = _centred(names[i], scaling.centers[i] + c * scaling.scales[i], w * scaling.scales[i])
            lines.append(f"  {names[i]}~ = {a:.4g} {_signed(b)} asinh({argument})")
        return lines
