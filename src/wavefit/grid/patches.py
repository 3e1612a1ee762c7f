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

_SIDES = {1: 32, 2: 8, 3: 4, 4: 3}
_SLOPES = np.array([1.5, 2, 2.5, 3, 4, 6, 9])  # of the power laws that rough data may follow
_RATIOS = np.geomspace(0.004, 40, 25)  # of their power to the noise's, at the highest frequencies
_BINS = 8


@dataclass(frozen=True, eq=False)
class Basis:
    """The polynomials of one patch shape, from the lowest frequency to the highest.

    Attributes
    ----------
    vectors : (size, size) array, one polynomial in each column
    bins : (size, 1 + bins) array
        Averages energies: first over the middle frequencies, then over each bin of the high ones.
    counts : (bins,) array of the number of polynomials in each high bin
    models : (models, bins) array
        Spectra that the high bins may follow: white noise, then power laws alone, then their mixtures.
    floors, charges : (models,) arrays
        The white part of each model, and the deviance that its free parameters must earn.
    """

    vectors: Array
    bins: Array
    counts: Array
    models: Array
    floors: Array
    charges: Array


@dataclass(frozen=True, eq=False)
class Patches:
    """Patches on a lattice. Arrays have a row for each patch that shows some noise.

    Attributes
    ----------
    used : bool array of the lattice's shape, true for those patches
    nodes : the centres of the patches along each axis
    samples : (patches, size) array, with zero at ``low`` and one at the top of the data's range
    middle : (patches,) array of the mean energy at middle frequencies
    high : (patches, bins) array of the mean energy in each bin of high frequencies
    """

    basis: Basis
    used: Array
    nodes: tuple[Array, ...]
    samples: Array
    middle: Array
    high: Array


def sample_patches(values: Any, low: float, span: float, most: int) -> Patches:
    """Up to ``most`` patches spread evenly over the array."""
    side = _SIDES[values.ndim] // (2 if values.ndim == 1 and len(values) < 512 else 1)
    shape = tuple(min(side, n) for n in values.shape)
    indices, nodes = _lattice(values.shape, shape, most)
    for axis, index in enumerate(indices):
        values = values[(slice(None),) * axis + (index,)]
    lattice = [len(x) for x in nodes]
    split = np.asarray(values).reshape([n for pair in zip(lattice, shape, strict=True) for n in pair])
    order = [*range(0, split.ndim, 2), *range(1, split.ndim, 2)]
    samples = np.subtract(split.transpose(order), low, dtype=float, order="C").reshape(-1, math.prod(shape))
    samples /= span
    basis = _basis(shape)
    samples, weights = _completed(samples, basis.vectors[:, : max(samples.shape[1] // 6, 1)])
    used = _show_noise(samples) & (weights > 0)
    samples = samples[used]
    energies = (samples @ basis.vectors) ** 2 @ basis.bins / weights[used, None]
    return Patches(basis, used.reshape(lattice), nodes, samples, energies[:, 0], energies[:, 1:])


@lru_cache(maxsize=64)
def _lattice(
    whole: tuple[int, ...], shape: tuple[int, ...], most: int
) -> tuple[list[Array], tuple[Array, ...]]:
    counts = [n // side for n, side in zip(whole, shape, strict=True)]
    while math.prod(counts) > most:
        axis = counts.index(max(counts))
        counts[axis] -= max(1, counts[axis] // 16)
    starts = [
        np.linspace(0, n - side, k).astype(int) for n, side, k in zip(whole, shape, counts, strict=True)
    ]
    pairs = list(zip(starts, shape, strict=True))
    return [(s[:, None] + np.arange(side)).ravel() for s, side in pairs], tuple(
        s + (side - 1) / 2 for s, side in pairs
    )


def _completed(samples: Array, trends: Array) -> tuple[Array, Array]:
    """The patches with a trend in their gaps, and the share of a whole patch's noise that each then has."""
    if not np.isnan(samples.sum()):
        return samples, np.ones(len(samples))
    known = ~np.isnan(samples)
    whole = known.all(axis=1)
    if whole.sum() >= 0.7 * known.any(axis=1).sum():
        return samples, whole.astype(float)
    size, rank = trends.shape
    grams = (trends.T * known[:, None, :]) @ trends + 1e-12 * np.eye(rank)
    fitted = np.linalg.solve(grams, (np.where(known, samples, 0) @ trends)[..., None])[..., 0] @ trends.T
    spare = known.sum(axis=1) - rank
    return np.where(known, samples, fitted), np.where(spare >= 3, spare / (size - rank), 0)


def _show_noise(samples: Array) -> Array:
    """False for patches that are wholly or partly flat, as masks, padding and saturated regions are."""
    ties = (abs(samples[:, 1:] - samples[:, :-1]) < 1e-14).sum(axis=1) / (samples.shape[1] - 1)
    if not ties.any():
        return ties == 0
    usual = np.median(ties[ties < 1]) if ties.min() < 1 else 1
    # Coarsely rounded noise ties often, but only the edges of clean data leave four neighbours in five equal.
    return (ties <= usual + 0.2) & (ties < 1) & (usual < 0.8)


@lru_cache(maxsize=64)
def _basis(shape: tuple[int, ...]) -> Basis:
    factors = [_polynomials(n) for n in shape]
    frequencies = (np.arange(16) + 0.5) * np.pi / 16
    laplacian = sum(np.ix_(*[np.sin(frequencies / 2) ** 2] * len(shape)))
    responses = np.moveaxis(laplacian[..., None] ** (-_SLOPES / 2), -1, 0)
    for factor in factors:
        power = abs(np.exp(1j * np.outer(frequencies, np.arange(len(factor)))) @ factor) ** 2
        responses = np.tensordot(responses, power / power.sum(axis=0), (1, 0))
    responses = responses.reshape(len(_SLOPES), -1)
    order = np.argsort(-responses[1].round(9), kind="stable")
    size = len(order)
    middle, high = np.split(np.arange(max(size // 10, 1 + len(shape)), size), [max(size // 4, 1)])
    groups = [middle, *np.array_split(high, min(_BINS, len(high)))]
    bins = np.array([np.isin(np.arange(size), group) / len(group) for group in groups]).T
    laws = responses[:, order] @ bins[:, 1:]
    laws /= laws[:, -1:]
    mixtures = 1 + (laws[:, None] * (_RATIOS[:, None] / laws[:, None, :1] ** 0.5)).reshape(-1, laws.shape[1])
    models = np.vstack([np.ones(laws.shape[1]), laws, mixtures])
    kinds = np.repeat([0, 1, 2], [1, len(laws), len(mixtures)])
    counts = np.array([len(group) for group in groups[1:]], float)
    vectors = reduce(np.kron, factors)[:, order]
    return Basis(vectors, bins, counts, models, kinds != 1, np.array(CH)[kinds])


CH = [0, 6, 8]


def _polynomials(n: int) -> Array:
    """Orthonormal polynomials on n even steps: the eigenvectors of their three-term recurrence."""
    k = np.arange(1, n)
    vectors = np.linalg.eigh(np.diag(k * np.sqrt((n * n - k * k) / (4 * k * k - 1)), -1))[1]
    return (vectors * np.sign(vectors[0])).T
