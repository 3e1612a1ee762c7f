"""A network's wavelons, written out for a reader."""

from collections.abc import Sequence

import numpy as np

from ..checks import Array
from .network import Network
from .rows import Scaling
from .table import SHAPE, SHIFT, TERM


def _sum(terms: list[tuple[float, str]]) -> str:
    text = " ".join(f"{'-' if c < 0 else '+'} {abs(c):.4g}{' ' * bool(name)}{name}" for c, name in terms)
    return text.removeprefix("+ ")


def _factor(network: Network, rows: Array, scaling: Scaling, names: Sequence[str], symbols: list[str]) -> str:
    layout, values = network.layout[rows], network.parameters[rows]
    terms = [(c, i, j) for (role, i, j), c in zip(layout, values, strict=True) if role == TERM]
    c, i, j = terms[0] if len(terms) == 1 else (0, 0, 0)
    if c and 0 < i <= len(names) and not j:  # the classical wavelon, in the input's own units
        scale = scaling.scales[i - 1] / c
        center = scaling.centers[i - 1] - values[0] * scale
        argument = f"({names[i - 1]} {'+' if center < 0 else '-'} {abs(center):.6g}) / {scale:.4g}"
    else:
        argument = _sum([(values[0], ""), *((c, f"{symbols[i]} {symbols[j]}".strip()) for c, i, j in terms)])
    shapes = "".join(f", {value:.3g}" for value in values[layout[:, 0] == SHAPE])
    return f"{network.mothers[layout[0, 1]]}({argument}{shapes})"


def list_wavelons(network: Network, scaling: Scaling, names: Sequence[str], limit: int) -> list[str]:
    """A line for the affine part and for each of the first ``limit`` wavelons."""
    symbols = ["", *(f"{name}'" for name in names), *(f"missing({names[i]})" for i in scaling.flagged)]
    affine, lines = [], []
    for rows in np.split(np.arange(len(network.layout)), network.weight_rows[1:]):
        (_, i, j), weight = network.layout[rows[0]], network.parameters[rows[0]]
        factors = np.split(rows, np.flatnonzero(network.layout[rows, 0] == SHIFT))[1:]
        parts = [symbols[i], symbols[j], *(_factor(network, f, scaling, names, symbols) for f in factors)]
        product = " ".join(filter(None, parts))
        if network.affine_rows[rows[0]]:
            affine.append((weight, product))
        else:
            lines.append(f"{'-' if weight < 0 else '+'} {abs(weight):.4g} {product}")
    more = [f"... and {len(lines) - limit} more wavelons"] if len(lines) > limit else []
    return [f"  {line}" for line in (_sum(affine), *lines[:limit], *more)]


def legend(scaling: Scaling, names: Sequence[str]) -> list[str]:
    """What the primed symbols stand for."""
    return [
        f"  {name}' = ({name} {_sum([(0, ''), (-center, '')])[2:]}) / {scale:.4g}"
        for name, center, scale in zip(names, scaling.centers, scaling.scales, strict=True)
    ]
