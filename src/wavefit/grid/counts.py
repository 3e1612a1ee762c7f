"""Recognising and measuring the noise of counts, whose variance grows with the value."""

from typing import Any

import numpy as np

from ..checks import Array
from .noise import Noise
from .patches import Patches
from .tiles import centre

_MANY = 200  # patches, enough to sort by brightness


def find_counts(patches: Patches, logs: Array | None, low: float, span: float) -> Noise | None:
    """The noise, if it is that of counts. ``logs`` are the white patches' levels, if those are uneven."""
    many = len(patches.level) >= _MANY
    if many:
        means, levels, middles = _quiet_by_brightness(patches)
        if levels.max() < 1.3 * levels.min():  # so what is uneven is texture
            return None
    if logs is not None and (noise := _from_white_patches(patches, logs, low, span)):
        return noise
    if many and 0 < 2 * levels.min() < levels.max() and (middles < 1.5 * levels).all():
        return _from_quiet_patches(patches, means, levels, low, span)
    return None


def _quiet_by_brightness(patches: Patches) -> list[Array]:
    """The mean value, level and middle energy of the quiet patches in each fifth, from dark to bright."""
    order = patches.means.argsort()
    groups = order[: len(order) // 5 * 5].reshape(5, -1)
    quiet = np.take_along_axis(groups, patches.middle[groups].argsort(axis=1), axis=1)[:, : len(order) // 25]
    return [column[quiet].mean(axis=1) for column in (patches.means, patches.level, patches.middle)]


def _from_quiet_patches(
    patches: Patches, means: Array, levels: Array, low: float, span: float
) -> Noise | None:
    """A line through the quiet patches' levels, unless other white ones are far louder than it says."""
    base, gain = np.linalg.lstsq(np.column_stack([1 / levels, means / levels]), np.ones(len(means)))[0]
    white = patches.middle < 1.5 * patches.level
    louder = patches.level[white] > 1.8 * (base + gain * patches.means[white])
    if abs((base + gain * means) / levels - 1).max() > 0.2 or 4 * louder.sum() > len(louder):
        return None
    zero = min(-base / gain, 0) if gain > 0 else max(-base / gain, 1)
    return Noise(span * float(levels.mean()) ** 0.5, "poisson", gain=span * gain, zero=low + span * zero)


def _from_white_patches(patches: Patches, logs: Array, low: float, span: float) -> Noise | None:
    """Noise whose variance grows with the distance from a zero beyond the data, if that explains it all."""
    white = ~np.isnan(logs)
    means, level = patches.means[white], patches.level[white]
    distances = np.append(0, np.geomspace(0.003, 3, 30))
    zeros = np.concatenate([-distances, 1 + distances])
    expected = abs(means - zeros[:, None])
    gains = (level / expected).mean(axis=1)
    best = np.argmin(np.log(gains) + np.log(expected).mean(axis=1))
    ratios = level / (gains[best] * expected[best])
    # Small counts scatter more than a Gaussian does, by their excess kurtosis.
    kurtosis = np.mean(gains[best] / expected[best])
    chance = 2 / patches.basis.counts.sum() + kurtosis / patches.basis.vectors.shape[1]
    if np.minimum(ratios, 1 + 3 * chance**0.5).var() > chance * (1.2 + 4 / len(ratios) ** 0.5):
        return None
    gain = span * float(gains[best]) * (1 if zeros[best] <= 0 else -1)
    return Noise(
        span * float(level.mean()) ** 0.5, "poisson", gain=gain, zero=low + span * float(zeros[best])
    )


def find_rare_counts(values: Any, low: float) -> Noise | None:
    """Counts so rare that every patch looks flat: lone equal steps, and the doubles due to them."""
    window = centre(values, 2**18).ravel() - low
    events = window > 0
    if np.count_nonzero(events) < 20:
        return None
    gain = float(window[events].min())
    counts, rate = window[events] / gain, events.mean()
    doubles, followed = np.count_nonzero(counts > 1.5), np.count_nonzero(events[1:] & events[:-1])
    due = rate * len(counts) / 2  # doubles at an even rate, and half the pairs of neighbours
    chance = due / 4 < doubles < 6 * due + 3 and doubles / 3 < followed < 6 * doubles + 6
    if not chance or 3 * followed > len(counts) or abs(counts - counts.round()).max() > 0.01:
        return None
    return Noise(gain * float(rate) ** 0.5, "poisson", gain=gain, zero=low)


def as_counts(patches: Patches, low: float, span: float) -> Noise:
    """Counts from zero. Their gain is measured if there is enough to measure, and is 1 otherwise."""
    white = patches.middle < 3 * patches.level
    if white.sum() < 8:
        return Noise((low + span / 2) ** 0.5, "poisson")
    means = patches.means[white] + low / span
    gain = float(np.mean(patches.level[white] / means))
    return Noise(span * (gain * float(means.mean())) ** 0.5, "poisson", gain=span * gain)
