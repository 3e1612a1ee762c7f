"""How a network is written down: a table with one row for each parameter.

With z = (1, x_1, ..., x_d), a network is a sum of wavelons

    weight * z_i z_j * mother(u_1) * mother(u_2) * ...,    where each    u = shift + sum of c z_i z_j.

One term in u gives the classical (x - b) / a. Several give an oblique ridge, and squares give a round
plateau or a chirp. A wavelon without factors is a term of the affine part, or a plain product of two inputs.
Each row of the table is one of these, and belongs to the nearest WEIGHT and SHIFT rows above it:

    (WEIGHT, i, j)       starts a wavelon
    (SHIFT, mother, 0)   starts a factor; the mother is an index into the network's names
    (TERM, i, j)         a coefficient c in the factor's argument
    (SHAPE, k, 0)        the k-th shape parameter of the factor's mother

So networks are added by stacking their tables, and a wavelon or a term is removed by a mask.
"""

import numpy as np

from ..checks import Array
from ..mothers import get

WEIGHT, SHIFT, TERM, SHAPE = range(4)
MAX_FACTORS = 8


def owners(layout: Array, role: int) -> Array:
    """For each row, the number of the last row of this role at or above it: its wavelon, or its factor."""
    return (layout[:, 0] == role).cumsum() - 1


def check_layout(layout: Array, mothers: tuple[str, ...], n_inputs: int) -> None:
    """Refuse a table that would lead a kernel astray."""
    if layout.dtype.kind not in "iu" or layout.ndim != 2 or layout.shape[1] != 3 or not len(layout):
        raise ValueError(f"layout must be whole numbers of shape (n, 3); got {layout.dtype} {layout.shape}.")
    role, i, j = layout.T
    limits = np.array([n_inputs, len(mothers) - 1, n_inputs, 1])
    if layout.min() < 0 or role.max() > SHAPE or (i > limits[role]).any() or j.max() > n_inputs:
        raise ValueError("layout names a role, an input or a mother that the network does not have.")
    if role[0] != WEIGHT or ((role[:-1] == WEIGHT) & (role[1:] >= TERM)).any() or j[role == SHIFT].any():
        raise ValueError("layout must start each wavelon with its weight, and each factor with its shift.")
    if np.bincount(owners(layout, WEIGHT), role == SHIFT).max() > MAX_FACTORS:
        raise ValueError(f"A wavelon can have at most {MAX_FACTORS} factors.")
    needed = np.array([len(get(name).shape) for name in mothers], dtype=int)[i[role == SHIFT]]
    if not np.array_equal(np.bincount(owners(layout, SHIFT)[role == SHAPE], minlength=len(needed)), needed):
        raise ValueError("layout must give each factor as many shape parameters as its mother takes.")
