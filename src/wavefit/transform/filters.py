"""Filter banks by name: PyWavelets' tables, polished until their defining equations hold."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pywt

from ..checks import Array, read_only
from ._precise import decimals, orthonormal, powers, precision

_ALIASES = {"haar": "db1", "cdf53": "bior2.2", "cdf97": "bior4.4"}
_FAMILIES = [pywt.wavelist(family) for family in ("db", "sym", "coif", "bior", "rbio")]

#: Every name that ``wavelet`` accepts.
WAVELETS = (*_ALIASES, *(name for family in _FAMILIES for name in family))


@dataclass(frozen=True, eq=False)
class FilterBank:
    """Four float64 filters of one even length, aligned with each other.

    Analysis is a correlation, ``coarse[i] = sum(low[k] * x[2 * i + k])`` and likewise ``detail`` with
    ``high``. Synthesis adds ``synthesis_low[k] * coarse[i] + synthesis_high[k] * detail[i]`` to
    ``x[2 * i + k]``.

    Attributes
    ----------
    orthogonal : bool
        Whether the bank is orthonormal. The synthesis taps are then the analysis taps.
    moments : int
        Polynomials of a lower degree than this leave no detail.
    precise_low : array of Decimal
        ``low`` to many more digits, from which the edge rows are derived.
    """

    name: str
    low: Array = field(repr=False)
    high: Array = field(repr=False)
    synthesis_low: Array = field(repr=False)
    synthesis_high: Array = field(repr=False)
    precise_low: Array = field(repr=False)
    orthogonal: bool
    moments: int


def filter_bank(name: str) -> FilterBank:
    """The filter bank with this name.

    Parameters
    ----------
    name : str
        As in PyWavelets: ``"haar"``, ``"db4"``, ``"sym8"``, ``"coif2"``, ``"bior2.4"``, ``"rbio3.1"``
        and so on. ``"cdf53"`` is ``"bior2.2"`` and ``"cdf97"`` is ``"bior4.4"``.

    Examples
    --------
    >>> filter_bank("db2").low.round(4)
    array([ 0.483 ,  0.8365,  0.2241, -0.1294])
    """
    if not isinstance(name, str) or name not in WAVELETS:
        choices = [*_ALIASES, *(f"{family[0]} to {family[-1]}" for family in _FAMILIES)]
        raise ValueError(f"Unknown wavelet {name!r}. Choose from: {', '.join(choices)}.")
    return _build(_ALIASES.get(name, name))


def mirror(low: Array) -> Array:
    """The high-pass filter that is orthogonal to every even shift of ``low``."""
    high = low[::-1].copy()
    high[1::2] *= -1
    return high


@cache
def _build(name: str) -> FilterBank:
    table = pywt.Wavelet(name)
    pair = np.array([table.dec_lo[::-1], table.rec_lo])
    orthogonal = bool((pair[0] == pair[1]).all())
    zeros = [table.vanishing_moments_psi] * 2 if table.orthogonal else [_count_zeros(row) for row in pair]
    with precision(table.dec_len):
        precise = _polish(decimals(pair), zeros)
    low, dual = read_only(precise.astype(float))
    high, dual_high = read_only(mirror(dual)), read_only(mirror(low))
    return FilterBank(name, low, high, dual, dual_high, read_only(precise[0]), orthogonal, zeros[1])


def _count_zeros(low: Array) -> int:
    """The order of the zero that a short low-pass filter has at the highest frequency."""
    moments = mirror(low) @ np.vander(np.linspace(-1, 1, len(low)), len(low), increasing=True)
    return int(np.argmax(abs(moments) > 1e-9))


def _polish(pair: Array, zeros: list[int]) -> Array:
    """Move the two low-pass filters onto their equations, which some tables meet to only 1e-12.

    This is Newton's method with the first Jacobian kept, and the shortest step where there is a choice.
    """
    free = (pair != 0).ravel()
    jacobian = _equations(pair, zeros)[0][:, free]
    used = (jacobian != 0).any(axis=1)
    basis = orthonormal(jacobian[used])
    triangle = jacobian[used] @ basis.T
    for _ in range(6):
        step = _equations(pair, zeros)[1][used]
        for k, row in enumerate(triangle):
            step[k] = (step[k] - row[:k] @ step[:k]) / row[k]
        pair.flat[free] -= step @ basis
    return pair


def _equations(pair: Array, zeros: list[int]) -> tuple[Array, Array]:
    """Jacobian and residual of: duality under even shifts, the vanishing moments, and equal sums."""
    n = pair.shape[1]
    shifts = np.arange(2 - n, n, 2)[:, None]
    low, dual = np.pad(pair, ((0, 0), (n, n)))
    duality = np.hstack([dual[n + np.arange(n) + shifts], low[n + np.arange(n) - shifts]])
    moments = powers(decimals(np.arange(n) - (n - 1) / 2), max(zeros)) * (-1) ** np.arange(n)
    linear = np.block(
        [
            [moments[: zeros[0]], 0 * moments[: zeros[0]]],
            [0 * moments[: zeros[1]], moments[: zeros[1]]],
            [decimals(np.ones(n)), -decimals(np.ones(n))],
        ]
    )
    products = duality[:, :n] @ pair[0] - decimals(shifts[:, 0] == 0)
    return np.vstack([duality, linear]), np.concatenate([products, linear @ pair.ravel()])
