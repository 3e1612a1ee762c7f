"""Taking the counting noise out of a histogram."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from .._compile import kernel
from ..checks import Array
from ..grid.networks import Layer, Swarm
from ..grid.tiles import Probe, Tile
from ..transform import Frame

_FLOOR = 0.5  # points, spread over all bins, so that no place is impossible


@dataclass(frozen=True)
class RootGate:
    """An activation for the roots of counts. It passes a detail if the energy around it exceeds the noise.

    Unlike white noise, the noise of a root fades where bins are mostly empty, and the gate follows it. At
    fine levels the bar is higher where nothing passed one level coarser: a peak or a jump shows there too,
    and a chance cluster does not.

    Attributes
    ----------
    base, slope : float
        A detail is halved where the energy is ``base + slope * log(m)`` times the noise's, m being the
        number of independent details in its band: with more of them, more stand out by chance.
    reach : float
        How far on each side the energy is averaged, in spacings of independent details.
    """

    base: float
    slope: float
    reach: float

    def learn(self, bands: Array, frame: Frame, tile: Tile, probe: Probe) -> Self:
        return self

    def shrink(self, bands: Array, frame: Frame, tile: Tile, activity: Array) -> None:
        _gate(bands, frame.strides, self.base, self.slope, self.reach, activity)


@kernel
def _gate(bands: Array, strides: Array, base: float, slope: float, reach: float, activity: Array) -> None:
    n, real = bands.shape[2], bands.dtype.type
    energy, spare, bar = np.empty(n, bands.dtype), np.empty(2 * n, bands.dtype), np.empty(n, bands.dtype)
    parents = np.ones(n, bands.dtype)
    for level in range(len(bands) - 1, -1, -1):
        volume = 2.0 ** (len(strides) * (level + 1))
        threshold = real(base + slope * math.log(max(n / volume, 1.0)))
        # Where the mean root is 1 + r, its variance is 1.25 r, up to 1. The last term stops a lone point.
        rate, least, share = real(1.25 / math.sqrt(volume)), real(2.5 / volume), real(1 / volume)
        coarse, raised = bands[level, 0], real(4 / 2**level)
        for i in range(np.uint64(n)):
            bar[i] = threshold * min(max(rate * coarse[i], real(0)) + least, real(1))
            bar[i] *= real(1) + raised * (real(1) - parents[i])
            parents[i] = 0
        for band in range(1, bands.shape[1]):
            details = bands[level, band]
            for i in range(np.uint64(n)):
                energy[i] = details[i] * details[i]
            for stride in strides:
                # Three taps at one step and then at three steps make a box of nine.
                for steps in range(1, 4, 2):
                    _blur(energy, stride * int((steps * reach * 2**level + 1) / 2) % n, spare)
            for i in range(np.uint64(n)):
                ratio = min(energy[i] / bar[i], real(1e6))
                odds = ratio * ratio * ratio
                gain = odds / (odds + real(1))
                details[i] *= gain
                parents[i] = max(parents[i], gain)
                if len(activity):
                    activity[i] += share * gain


@kernel
def _blur(x: Array, step: int, spare: Array) -> None:
    """Average x with its neighbours ``step`` away on each side, wrapping round."""
    n, third = np.uint64(len(x)), x.dtype.type(1 / 3)
    for i in range(n):
        spare[i] = spare[n + i] = x[i]
    ahead, behind = np.uint64(step), n - np.uint64(step)
    for i in range(n):
        x[i] = third * (x[i] + spare[ahead + i] + spare[behind + i])


# For each dimension, a short wavelet for cusps and jumps beside a long one for smooth hills. In more
# dimensions a gate averages more details, so it can sit lower.
_NETWORKS = {
    1: Swarm([Layer("db2", RootGate(2.2, 0.85, 0.7)), Layer("sym8", RootGate(2.2, 0.7, 1.0))], [2, 3]),
    2: Swarm([Layer(wavelet, RootGate(0.8, 0.5, 0.7)) for wavelet in ("db2", "sym4")], [1, 1]),
    3: Swarm([Layer(wavelet, RootGate(0.6, 0.3, 0.7)) for wavelet in ("db2", "sym4")], [1, 1]),
}


def expected_counts(counts: Array, closed: Array, noise: float) -> Array:
    """An estimate of each bin's mean, given counts with ``noise`` times the variance of Poisson's, at most 1.

    The counts are mirrored at the ends. In more dimensions that is dear, so an axis that ends in empty bins,
    not being ``closed`` by a bound, wraps round instead.
    """
    margins = [len(counts) // 2] if counts.ndim == 1 else list(closed * counts.shape // 4)
    roots = (2 * np.sqrt(counts + 0.25) - 1).astype(np.float32)
    roots = np.pad(roots, [(margin, margin) for margin in margins], "symmetric")
    level, flat = max(max(counts.shape).bit_length() - 2, 1), roots.ravel()
    smooth = _NETWORKS[counts.ndim](Tile(flat, flat, roots.shape, level, 0, flat[:0])).reshape(roots.shape)
    inner = tuple(slice(margin, margin + n) for margin, n in zip(margins, counts.shape, strict=True))
    return _invert_root(smooth[inner].astype(float) + 1, noise) + _FLOOR / counts.size


def _invert_root(roots: Array, noise: float) -> Array:
    """The Poisson mean under which ``2 sqrt(count + 1/4)`` has this expectation. Squaring is biased."""
    expected, bias = _root_bias()
    roots = np.maximum(roots, 1)
    return np.maximum(roots**2 / 4 - noise * np.interp(roots, expected, bias) - (1 - noise) / 4, 0)


@cache
def _root_bias() -> tuple[Array, Array]:
    means, k = np.linspace(0, 5, 200) ** 2, np.arange(80)
    chances = np.exp(-means)[:, None] * np.cumprod(np.where(k, means[:, None] / np.maximum(k, 1), 1), axis=1)
    expected = chances @ (2 * np.sqrt(k + 0.25))
    return expected, expected**2 / 4 - means


def spikes(counts: Array) -> Array:
    """What single bins hold beyond their neighbours along an axis, where that is most of a large count."""
    rest = counts
    for axis in range(counts.ndim):
        index = np.arange(counts.shape[axis])
        around = np.maximum(*(rest.take(index + side, axis, mode="clip") for side in (-1, 1)))
        rest = np.where(rest > 4 * around + 10, around, rest)
    return counts - rest


def tolerance(n: float, clump: float) -> float:
    """The Kolmogorov distance from n points that chance seldom reaches. Clumps excuse only a little more."""
    return max(1.3 / math.sqrt(n), min(math.sqrt(clump / n), 0.05))


def match_margins(masses: Array, counts: Array, tolerance: float) -> Array:
    """Tilt the masses until, along each axis, their running sum is within ``tolerance`` of the counts'.

    Smoothing roots does not keep mass where the counts are few and very uneven. The tilt is linear between
    quantiles, and these are as few as will do. A fit that agrees already, give or take a bin, is untouched.
    """
    for axis in range(masses.ndim):
        others = tuple(a for a in range(masses.ndim) if a != axis)
        wanted = counts.sum(axis=others) / counts.sum()
        goal = np.r_[0, 0, wanted.cumsum(), 1]
        for pieces in 2 ** (np.arange(6, 42) // 6):
            shares = masses.sum(axis=others) / masses.sum()
            running = shares.cumsum()
            if max((running - goal[3:]).max(), (goal[1:-2] - running).max()) < tolerance:
                break
            ranks = (running - shares / 2 + goal[2:-1] - wanted / 2) / 2
            hats = np.maximum(1 - abs(pieces * ranks - np.arange(pieces + 1)[:, None]), 0)
            ratios = (hats @ wanted + tolerance / 20) / (hats @ shares + tolerance / 20)
            masses = masses * np.expand_dims(ratios @ hats, others)
    return masses


def local_dispersion(weights: Array, squares: Array) -> Array:
    """The weight that one point has near each bin: what a bin's variance is over its mean."""
    from scipy.ndimage import gaussian_filter

    widths = [n / 24 for n in weights.shape]
    prior = 1e-3 / weights.size
    near, near_squares = (gaussian_filter(sums + prior * sums.sum(), widths) for sums in (weights, squares))
    return near_squares / near


def dispersion(counts: Array, aligned: Array) -> float:
    """How many times the variance of a Poisson count the bins have, because values come in clumps.

    Third differences see the noise but hardly the density. Those that stand far out are jumps and atoms.
    """
    estimates = []
    for axis, n in enumerate(counts.shape):
        if n < (32 if aligned[axis] else 4):
            continue
        rows = np.moveaxis(counts, axis, 0)
        noise = np.diff(rows, 3, axis=0).ravel() ** 2
        variance = (rows[:-3] + 9 * (rows[1:-2] + rows[2:-1]) + rows[3:]).ravel()
        occupied = np.count_nonzero(variance)
        calm = noise <= np.sort(noise)[-1 - min(occupied // 5, 12 + occupied // 100)]
        calm |= noise <= 16 * variance * noise[calm].sum() / (variance[calm].sum() or 1)
        estimates.append(noise[calm].sum() / (variance[calm].sum() or 1))
    return max(min(min(estimates, default=1), counts.sum() / 8), 1)  # leave a few points to learn from
