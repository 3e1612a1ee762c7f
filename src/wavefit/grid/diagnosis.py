"""Measuring the noise and telling its kind. Where signal and noise cannot be told apart, signal wins."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import Array
from .colours import measure_colour
from .gaps import bridge
from .noise import Noise
from .patches import Patches, sample_patches
from .presets import preset
from .pyramid import SHORTEST
from .tiles import InMemory

FEWEST = 12  # samples, below which nothing can be told
_ROUNDING = 1e-26  # an energy this small, in a range of 1, is rounding error


def diagnose(values: Any, filled: Any, low: float, span: float, kind: str, most: int) -> Noise:
    """The noise in ``values``, which lie in [low, low + span]. ``filled`` has guesses in their gaps."""
    if values.size < FEWEST or span == 0:
        return Noise(0.0)
    patches = sample_patches(values, low, span, most)
    if not len(patches.middle):
        return _as_counts(patches, low, span) if kind == "poisson" else Noise(0.0)
    if kind == "poisson":
        return _as_counts(patches, low, span)
    level = patches.high @ (patches.basis.counts / patches.basis.counts.sum())
    if kind == "varying" or (kind == "auto" and _is_uneven(patches, level)):
        counts = _find_counts(patches, level, low, span) if kind == "auto" else None
        return counts or _map_variances(sample_patches(values, low, span, 16 * most), span)
    if kind == "colored" or (kind == "auto" and (patches.middle > 1.5 * level).mean() > 0.6):
        if coloured := measure_colour(filled, low, span, sure=kind == "colored"):
            return coloured
    return Noise(span * _white_variance(patches, level) ** 0.5)


def _white_variance(patches: Patches, level: Array) -> float:
    """The floor under the spectrum of the quiet patches.

    Patches are chosen by their middle frequencies and measured at their high ones. Under white noise the two
    are independent, so the choice brings no bias.
    """
    basis, order = patches.basis, np.argsort(patches.middle)
    fewest = min(max(len(order) // 5, 8), len(order))
    typical = np.sort(level[order[:fewest]])[fewest // 2]
    quiet = order[: max(fewest, np.count_nonzero(patches.middle < QT[0] * typical))]
    quiet = quiet[level[quiet] <= 4 * typical]  # a lone spike can leave the middle frequencies quiet
    if typical < _ROUNDING:
        return 0.0
    power, counts = patches.high[quiet].mean(axis=0), basis.counts
    scales = (counts * power / counts.sum() / basis.models).sum(axis=1)
    deviances = len(quiet) * (counts.sum() * np.log(scales) + np.log(basis.models) @ counts)
    best = np.argmin(deviances + basis.charges)
    # Whatever the shape of the spectrum, white noise cannot be stronger than its weakest bin.
    ceiling = (power * (1 + 3 * np.sqrt(2 / (len(quiet) * counts)))).min()
    return min(float(scales[best] * basis.floors[best]), float(ceiling))


QT = [1.3]


def _is_uneven(patches: Patches, level: Array) -> bool:
    """Whether some regions are clearly louder than others, and as white as noise is and texture is not."""
    if len(level) < 12 or level.min() < _ROUNDING:
        return False
    white = patches.middle < 3 * level
    field = np.full(patches.used.shape, np.nan)
    field[patches.used] = np.where(white, np.log(level), np.nan)
    field = field.swapaxes(0, np.argmax(field.shape))
    pairs = np.array([field[1:], field[:-1]]).reshape(2, -1)
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if pairs.shape[1] < max(8, len(level) // 3):
        return False
    # What neighbouring patches have in common is the variance of the true level, free of sampling error.
    common = np.prod(pairs - pairs.mean(), axis=0).mean()
    if common < max(0.04, 3 * pairs.var() / pairs.shape[1] ** 0.5):
        return False
    loud = np.argsort(level + patches.middle / 3)[-len(level) // 3 :]
    return bool(np.median(patches.middle[loud] / level[loud]) < 1.2 + 1.5 / len(loud) ** 0.5)


def _map_variances(patches: Patches, span: float) -> Noise:
    """The noise level of each patch, denoised: the logarithm of an energy has a known, even noise."""
    counts = patches.basis.counts * (np.arange(len(patches.basis.counts)) >= len(patches.basis.counts) // 4)
    level = patches.high @ (counts / counts.sum())
    white = (patches.middle < max(3, np.median(patches.middle / (level + _ROUNDING))) * level) & (
        level > _ROUNDING
    )
    if not white.any():
        return Noise(0.0)
    logs = np.full(patches.used.shape, np.nan)
    logs[patches.used] = np.where(white, np.log(level + _ROUNDING) + 1 / counts.sum(), np.nan)
    known, logs = np.isfinite(logs).astype(float).squeeze(), bridge(logs, InMemory(), 1).squeeze()
    if logs.ndim and min(logs.shape) >= SHORTEST:
        error = Noise((2 / (counts.sum() - 1)) ** 0.5)
        logs = preset("full", logs.ndim, gaps=True).run(logs, known, error, np.ptp(logs), InMemory(), 1)
    variances = np.exp(logs).reshape(patches.used.shape)
    mean = float(variances.mean())
    return Noise(span * mean**0.5, "varying", variances=variances / mean, nodes=patches.nodes)


def _find_counts(patches: Patches, level: Array, low: float, span: float) -> Noise | None:
    """Noise whose variance is in proportion to the distance from a zero beyond the data, if that explains it."""
    white = patches.middle < 3 * level
    means, level = patches.samples[white].mean(axis=1), level[white]
    distances = np.append(0, np.geomspace(0.003, 3, 40))
    zeros = np.concatenate([-distances, 1 + distances])
    expected = abs(means - zeros[:, None])
    gains = (level / expected).mean(axis=1)
    best = np.argmin(np.log(gains) + np.log(expected).mean(axis=1))
    ratios = level / (gains[best] * expected[best])
    # Small counts scatter more than a Gaussian does, by their excess kurtosis.
    chance = 2 / patches.basis.counts.sum() + np.mean(gains[best] / expected[best]) / patches.samples.shape[1]
    if ratios.var() > chance * (1.15 + 4 / len(ratios) ** 0.5):
        return None
    gain = span * float(gains[best]) * (1 if zeros[best] <= 0 else -1)
    return Noise(
        span * float(level.mean()) ** 0.5, "poisson", gain=gain, zero=low + span * float(zeros[best])
    )


def _as_counts(patches: Patches, low: float, span: float) -> Noise:
    """Counts from zero. Their gain is measured if there is enough to measure, and is 1 otherwise."""
    level = patches.high @ (patches.basis.counts / patches.basis.counts.sum())
    white = patches.middle < 3 * level
    counts = Noise(max(low + span / 2, 0) ** 0.5, "poisson")
    if white.sum() < 8:
        return counts
    means = patches.samples[white].mean(axis=1) + low / span
    gain = float(np.mean(level[white] / means))
    return replace(counts, sigma=span * (gain * float(means.mean())) ** 0.5, gain=span * gain)
