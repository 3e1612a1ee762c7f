"""Small patches of an array, and their spectra: the evidence from which noise is measured.

A patch is expanded in orthonormal polynomials. A high degree sees only high frequencies, and nothing at
all of a trend, so the expansion is a spectrum that smooth data cannot leak into.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ..checks import Array
from ._noise_kernels import measure_patches

_SIDES = {1: 32, 2: 8, 3: 4, 4: 3}
_SLOPES = np.array([1.5, 2, 2.5, 3, 4, 6, 9])  # of the power laws that rough data may follow
_RATIOS = np.geomspace(0.004, 40, 25)  # of their power to the noise's, amid the high frequencies
_CHARGES = np.array([0, 5, 11])  # -2 log prior: white noise, each power law alone, each mixture of the two
_BINS = 8


@dataclass(frozen=True, eq=False)
class Basis:
    """The polynomials of one patch shape, one in each row, from the lowest frequency to the highest.

    Attributes
    ----------
    trends : the lowest ones
    vectors, groups
        The middle ones, which are group 0, and the high ones, in one group for each bin. They are scaled so
        that the sum of a group's energies is a mean.
    counts : the number of polynomials in each high bin
    models, table
        The spectra that the high bins may follow, as `fit_floor` takes them: white noise, power laws alone,
        and their mixtures.
    """

    trends: Array
    vectors: Array
    groups: Array
    counts: Array
    models: Array
    table: Array


@dataclass(eq=False, slots=True)
class Patches:
    """Patches on a lattice, in units of the data's range. Arrays have a row for each that shows some noise.

    Attributes
    ----------
    used : bool array of the lattice's shape, true for those patches
    nodes : the centres of the patches along each axis
    means : the mean value, counted from the lowest of the data
    middle, level : the mean energy at the middle frequencies, and at all the high ones
    high : the mean energy in each bin of high frequencies
    share : how much of a whole patch's evidence the gaps leave, on average
    """

    basis: Basis
    used: Array
    nodes: tuple[Array, ...]
    means: Array
    middle: Array
    level: Array
    high: Array
    share: float

    def tilts(self) -> Array:
        """The middle energy over the high. A tone, which ends short of the highest bins, counts as tilted."""
        tilts = self.middle / (self.level + 1e-300)
        if len(self.nodes) == 1:
            tilts[self.level > 6 * (self.high[:, -1] + self.high[:, -2])] = 99
        return tilts

    def on_lattice(self, rows: Array) -> Array:
        """A number for each used patch, laid out on the lattice with NaN for the others."""
        if len(rows) == self.used.size:
            return rows.reshape(self.used.shape)
        field = np.full(self.used.shape, np.nan)
        field[self.used] = rows
        return field


def sample_patches(values: Any, low: float, span: float, most: int, gaps: bool) -> Patches:
    """Up to ``most`` patches spread evenly over the array."""
    basis, index, flat, counts, nodes = _lattice(values.shape, most)
    if not isinstance(values, np.ndarray):  # fetch only the patches, which then tile what was fetched
        values = np.asarray(values[index])
        flat = _lattice(values.shape, math.prod(counts))[2]
    samples = np.subtract(values.take(flat), low, dtype=float)
    samples /= span
    rows, share = _measure_with_gaps(samples, basis) if gaps else (_measure(samples, basis), 1.0)
    used = _show_noise(rows[:, -1])
    columns = rows.T.compress(used, axis=1)
    return Patches(
        basis, used.reshape(counts), nodes, columns[-2], columns[0], columns[-3], columns[1:-3].T, share
    )


@lru_cache(maxsize=16)
def _lattice(
    whole: tuple[int, ...], most: int
) -> tuple[Basis, tuple[Array, ...], Array, list[int], tuple[Array, ...]]:
    """The patches' basis; their index, also as flat rows; and their count and centres along each axis."""
    side = _SIDES[len(whole)]
    if len(whole) == 1 and whole[0] < 512:  # a short record has no samples to spare
        side = whole[0] // max(round(whole[0] / 16), 1)
    shape = tuple(min(side, n) for n in whole)
    counts = [n // side for n, side in zip(whole, shape, strict=True)]
    while math.prod(counts) > most:
        axis = counts.index(max(counts))
        counts[axis] -= max(1, counts[axis] // 16)
    indices = [
        np.linspace(0, n - side, k).astype(int)[:, None] + np.arange(side)
        for n, side, k in zip(whole, shape, counts, strict=True)
    ]
    corners = np.ravel_multi_index(np.ix_(*(index[:, 0] for index in indices)), whole)
    flat = corners.reshape(-1, 1) + np.ravel_multi_index(tuple(np.indices(shape)), whole).ravel()
    return (
        _basis(shape),
        np.ix_(*map(np.ravel, indices)),
        flat,
        counts,
        tuple(i.mean(axis=1) for i in indices),
    )


def _measure(samples: Array, basis: Basis) -> Array:
    rows = np.zeros((len(samples), len(basis.counts) + 4))
    measure_patches(samples, basis.vectors, basis.groups, basis.counts, rows)
    return rows


def _measure_with_gaps(samples: Array, basis: Basis) -> tuple[Array, float]:
    """Measure what a trend leaves of each patch, and return also the mean share of the noise that is left.

    If most patches are whole, the others are left out instead, by calling them all ties.
    """
    known = ~np.isnan(samples)
    count, (rank, size) = known.sum(axis=1), basis.trends.shape
    if np.count_nonzero(count == size) >= 0.7 * np.count_nonzero(count):
        rows = _measure(samples, basis)
        rows[count < size, -1] = 1
        return rows, float(count.any())
    trends, zeroed = basis.trends, np.where(known, samples, 0)
    seen = trends * known[:, None, :]
    inverses = np.linalg.inv(seen @ trends.T + 1e-10 * np.eye(rank))
    weights = inverses @ (trends @ zeroed[..., None])
    rows = _measure(known * (zeroed - (trends.T @ weights)[..., 0]), basis)
    # The energy that white noise of size 1 would leave: what the gaps spare, less what the trend takes.
    overlaps = (seen.reshape(-1, size) @ basis.vectors.T).reshape(len(seen), rank, -1)
    spared = known @ basis.vectors.T**2 - np.einsum("prv,prv->pv", overlaps, inverses @ overlaps)
    expected = np.add.reduceat(spared, basis.groups.searchsorted(np.arange(len(basis.counts) + 1)), axis=1)
    rows[:, :-3] /= np.maximum(expected, 1e-6)
    rows[:, -3] /= np.maximum(np.average(expected[:, 1:], axis=1, weights=basis.counts), 1e-6)
    shares = np.where(count - rank >= 3, (count - rank) / (size - rank), 0)
    rows[:, -2] = zeroed.sum(axis=1) / np.maximum(count, 1)
    steps = abs(np.diff(samples))
    ties = (steps < 1e-14).sum(axis=1) / np.maximum((steps >= 0).sum(axis=1), 1)
    rows[:, -1] = np.where(shares, ties, 1)
    return rows, float(shares[count > 0].mean())


def _show_noise(ties: Array) -> Array:
    """False for patches that are wholly or partly flat, as masks, padding and saturated regions are."""
    if not np.count_nonzero(ties):
        return ties == 0
    usual = np.median(ties[ties < 1]) if ties.min() < 1 else 1
    # Coarsely rounded noise ties often, but only the edges of clean data leave four neighbours in five equal.
    return (ties <= usual + 0.2) & (ties < 1) & (usual < 0.8)


@lru_cache(maxsize=64)
def _basis(shape: tuple[int, ...]) -> Basis:
    factors = [_polynomials(n) for n in shape]
    responses = _responses(factors)
    order = np.argsort(-responses[1].round(9), kind="stable")
    vectors, size = reduce(np.kron, factors).T[order], len(order)
    middle, high = np.split(np.arange(max(size // 10, 1 + len(shape)), size), [size // 4])
    # Stripes and edges along an axis, and rows with offsets of their own, leave the mixed products alone.
    high = high[np.count_nonzero(np.unravel_index(order[high], shape), axis=0) >= min(2, len(shape))]
    bins = np.array_split(high, min(_BINS, len(high)))
    sizes = np.array([len(group) for group in (middle, *bins)])
    groups, counts = np.repeat(np.arange(len(sizes)), sizes), sizes[1:].astype(float)
    laws = np.array([responses[:, order[group]].mean(axis=1) for group in (middle, *bins)]).T
    laws /= np.sqrt(laws[:, 1:2] * laws[:, -1:])
    steep = min(len(shape), 2) <= _SLOPES  # a flatter law, mixed in, would hide the floor
    mixtures = 1 + (laws[steep, None] * _RATIOS[:, None]).reshape(-1, len(sizes))
    spectra = np.vstack([np.ones(len(sizes)), laws, mixtures])
    models, kinds = spectra[:, 1:].copy(), np.repeat([0, 1, 2], [1, len(laws), len(mixtures)])
    table = np.column_stack([np.log(models) @ counts, _CHARGES[kinds], kinds != 1, spectra[:, 0]])
    scaled = vectors[np.append(middle, high)] / np.sqrt(sizes[groups, None])
    return Basis(vectors[: size // 6], scaled, groups, counts, models, table)


def _responses(factors: list[Array]) -> Array:
    """The energy that each power law leaves in each product of polynomials."""
    frequencies = (np.arange(16) + 0.5) * np.pi / 16
    laplacian = reduce(np.add.outer, [np.sin(frequencies / 2) ** 2] * len(factors))
    responses = np.array([laplacian ** (-slope / 2) for slope in _SLOPES])
    for factor in factors:
        power = abs(np.exp(1j * np.outer(frequencies, np.arange(len(factor)))) @ factor) ** 2
        responses = np.einsum("sf...,fk->s...k", responses, power / power.sum(axis=0))
    return responses.reshape(len(_SLOPES), -1)


def _polynomials(n: int) -> Array:
    """Orthonormal polynomials on n even steps: the eigenvectors of their three-term recurrence."""
    k = np.arange(1, n)
    vectors = np.linalg.eigh(np.diag(k * np.sqrt((n * n - k * k) / (4 * k * k - 1)), -1))[1]
    return (vectors * np.sign(vectors[0])).T
