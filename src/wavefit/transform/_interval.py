"""Orthonormal wavelets on an interval of any length, after Cohen, Daubechies and Vial (1993).

With filters of 2p taps, the p coarse rows at each end are chosen to span what the interior rows miss of
the polynomials of degree < p. The detail rows fill the remaining space, so they annul those polynomials.
Finding that span loses up to a digit for each vanishing moment, so it is done in decimal arithmetic; every
step in float64 is well conditioned. The rows therefore agree on all processors, and need not be stored.
"""

from decimal import Decimal
from functools import cache, lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ._precise import decimals, orthonormal, powers, precision
from .filters import FilterBank, mirror


class _End(NamedTuple):
    """One end of the data after some levels, read inwards, and what the powers 1, t, t^2, ... became."""

    interior: Array  # row k: the image of t^k away from the end, as a polynomial in the index
    rim: Array  # row k: its first p values, before `turn`
    turn: Array  # the rotation that orders the first p values by position
    scaling: Array  # the last level's coarse rows
    wavelets: Array  # and its detail rows


def correct_ends(matrix: Array, bank: FilterBank, lengths: tuple[int, ...]) -> None:
    """Overwrite the first and last rows of a level's matrix, whose rows alternate coarse and detail.

    ``lengths`` are those of the data at every level so far, this one last.
    """
    left, right = _ends(bank, lengths)
    for end, flip in (left, 1), (right, -1):
        count, width = len(end.scaling) + len(end.wavelets), end.scaling.shape[1]
        rows = matrix[:count] if flip == 1 else matrix[-count:]
        rows[:] = 0
        block = rows[:, :width] if flip == 1 else rows[:, -width:]
        block[0::2] = end.scaling[::flip, ::flip]
        block[1::2] = _signed(end.wavelets[::flip, ::flip])


def final_rotation(bank: FilterBank, lengths: tuple[int, ...], slopes: Array) -> Array:
    """An orthonormal basis, smoothest first, for data that has become too short for two separate ends.

    The first p rows are the polynomials. The others follow by the energy of their differences, where
    column j of ``slopes`` holds the differences of the function that value j stands for.
    """
    polynomials = _global_polynomials(bank, lengths)
    rest = np.linalg.qr(polynomials.T, mode="complete").Q[:, len(polynomials) :]
    rough = slopes @ rest
    return np.vstack([polynomials, _signed((rest @ np.linalg.eigh(rough.T @ rough).eigenvectors).T)])


def _global_polynomials(bank: FilterBank, lengths: tuple[int, ...]) -> Array:
    """Orthonormal rows that span the images of the polynomials of degree 0, 1, ..., p - 1."""
    p, n = len(bank.low) // 2, lengths[-1]
    left, right = _ends(bank, lengths[:-1])
    with precision(2 * p):
        from_right = _substitution(powers(decimals([lengths[0] - 1]), p)[:, 0], -1)
        rows = _values(left, n)
        if len(lengths) > 1:
            rows[:, n - p :] = (from_right @ right.rim)[:, ::-1]
        rows = orthonormal(rows).astype(float)
    rows[:, :p] = rows[:, :p] @ left.turn.T
    rows[:, n - p :] = rows[:, n - p :] @ right.turn.T[::-1, ::-1]
    rows[1::2] *= -1  # falling, as Haar's wavelet is
    return rows


def _ends(bank: FilterBank, lengths: tuple[int, ...]) -> tuple[_End, _End]:
    p = len(bank.low) // 2
    return _end(bank, 1, (p + 1,) * len(lengths)), _end(bank, -1, tuple(p + 1 - n % 2 for n in lengths))


@lru_cache(maxsize=1024)
def _end(bank: FilterBank, flip: int, margins: tuple[int, ...]) -> _End:
    """The end after one level for each margin, which counts the values that no interior row touches."""
    p = len(bank.low) // 2
    with precision(2 * p):
        if not margins:
            return _End(decimals(np.eye(p)), _monomials(p, p), np.eye(p), np.empty(0), np.empty(0))
        before = _end(bank, flip, margins[:-1])
        missed, advance = _level_maps(bank, flip, margins[-1])
        values = _values(before, len(missed))
        precise = orthonormal(values @ missed)
        interior, rim = before.interior @ advance, values @ precise.T
    span = precise.astype(float)
    span[:, :p] = span[:, :p] @ before.turn.T
    scaling = _by_position(span.T @ span, p)
    scaling *= np.sign(scaling @ span[0])[:, None]  # a positive constant stays positive
    wavelets = _by_position(missed.astype(float) - span.T @ span, margins[-1] - 1)
    return _End(interior, rim, scaling @ span.T, scaling, wavelets)


@cache
def _level_maps(bank: FilterBank, flip: int, margin: int) -> tuple[Array, Array]:
    """The projector on what interior rows miss at an end, and what the low-pass rows do to a polynomial."""
    low = bank.precise_low[::flip]
    p = len(low) // 2
    width = margin + 2 * p - 2
    rows = decimals(np.zeros((2 * p - 2, width + 2 * p)))
    for i in range(0, 2 * p - 2, 2):
        rows[i : i + 2, margin + i : margin + i + 2 * p] = low, mirror(low)
    missed = decimals(np.eye(width)) - rows[:, :width].T @ rows[:, :width]
    return missed, _substitution(powers(decimals(np.arange(margin - 2 * p, margin)), p) @ low, 2)


def _substitution(moments: Array, slope: int) -> Array:
    """Row k: the coefficients in t of the sum of w (slope t + u)^k, given the sums of w u^j."""
    degrees = range(len(moments))
    return np.array(
        [[comb(k, j) * slope**j * moments[k - j] if j <= k else Decimal(0) for j in degrees] for k in degrees]
    )


def _monomials(count: int, length: int) -> Array:
    return powers(decimals(np.arange(length)), count)


def _values(end: _End, length: int) -> Array:
    p = len(end.rim)
    return np.hstack([end.rim, end.interior @ _monomials(p, length)[:, p:]])


def _by_position(projector: Array, rank: int) -> Array:
    """The orthonormal rows that span a projector's range and are most localised, outermost first."""
    position = projector * np.arange(1, len(projector) + 1) @ projector
    return np.linalg.eigh(position).eigenvectors.T[len(projector) - rank :]


def _signed(rows: Array) -> Array:
    """Make the first large entry of each row positive. The largest would not do, since it can be tied."""
    first = np.argmax(abs(rows) > abs(rows).max(axis=1, keepdims=True) / np.e, axis=1)
    return rows * np.sign(rows[np.arange(len(rows)), first])[:, None]
