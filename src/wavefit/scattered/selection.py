"""The rules that choose the next wavelon from a library.

A rule takes three matrices whose rows run over the samples, and the target: the library's atoms, the columns
of the affine term, and those of the wavelons chosen so far. It returns a score for each atom, and the highest
wins. Any function of that form can be passed to `construct`.
"""

from collections.abc import Callable

import numpy as np

from ..checks import Array

Rule = Callable[[Array, Array, Array, Array], Array]


def _without(rows: Array, direction: Array) -> Array:
    """The rows, less their parts along one direction."""
    return rows - (rows * direction).sum(axis=-1, keepdims=True) * direction / ((direction**2).sum() + 1e-300)


def _outside(rows: Array, basis: Array) -> Array:
    """The rows, less their projection on the span of ``basis``, by modified Gram-Schmidt."""
    for size in (basis**2).sum(axis=1):
        direction, basis = basis[0], basis[1:]
        if (direction**2).sum() > 1e-20 * size:
            rows, basis = _without(rows, direction), _without(basis, direction)
    return rows


def _explained(atoms: Array, target: Array, floor: Array | float = 0.0) -> Array:
    """The sum of squares that each atom alone takes out of the target."""
    return (atoms * target).sum(axis=1) ** 2 / ((atoms**2).sum(axis=1) + floor + 1e-300)


def ranking(atoms: Array, affine: Array, chosen: Array, y: Array) -> Array:
    """Each atom by its own error, whatever has been chosen (Bellil et al., section 2.3)."""
    return _explained(atoms, _outside(y, affine))


def residual_based(atoms: Array, affine: Array, chosen: Array, y: Array) -> Array:
    """RBRS: each atom against what the chosen ones left over when they were fitted one after the other."""
    residual = _outside(y, affine)
    for column in chosen:
        residual = _without(residual, column)
    return _explained(atoms, residual)


def orthogonal(atoms: Array, affine: Array, chosen: Array, y: Array) -> Array:
    """Orthogonal least squares: what each atom would gain in a full refit of the weights."""
    rows = _outside(np.vstack([atoms, y]), np.vstack([affine, chosen]))
    return _explained(rows[:-1], rows[-1], 1e-12 * (atoms**2).sum(axis=1))


#: Least trimmed squares is orthogonal least squares on the rows that it keeps.
RULES: dict[str, Rule] = {"ranking": ranking, "rbrs": residual_based, "ols": orthogonal, "lts": orthogonal}
