"""Measuring the noise and telling its kind. Where signal and noise cannot be told apart, signal wins."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import Array
from ._noise_kernels import fit_floor, unevenness
from .colours import measure_colour
from .counts import as_counts, find_counts, find_rare_counts
from .gaps import bridge
from .noise import ROUNDING, Noise
from .patches import Patches, sample_patches
from .presets import preset
from .pyramid import SHORTEST
from .tiles import InMemory, centre
from .tones import between_tones

FEWEST = 12  # samples, below which nothing can be told
_ENOUGH, _MOST = 1024, 4096  # patches
_EPSILON = {4: 2.0**-23, 8: 2.0**-52}  # by item size


def diagnose(values: Any, filled: Any, low: float, span: float, kind: str, most: int) -> Noise:
    """The noise in ``values``, which lie in [low, low + span]. ``filled`` has guesses in their gaps.

    ``kind`` is a kind of noise or "auto", and ``most`` the number of patches to look at.
    """
    if values.size < FEWEST or span == 0:
        return Noise(0.0)
    noise = _from_patches(values, filled, low, span, kind, most)
    # The look at the spectrum is saved when time is short and the noise is small beside the data's range.
    if values.ndim == 1 and kind in ("auto", "white") and (most >= _ENOUGH or span < 8 * noise.sigma):
        return between_tones(filled, low, span, noise)
    return noise


def _from_patches(values: Any, filled: Any, low: float, span: float, kind: str, most: int) -> Noise:
    patches = sample_patches(values, low, span, most, filled is not values)
    if values.ndim == 1 and patches.share < 0.25 and len(known := _known_values(values)) >= FEWEST:
        # Too few samples are left in a patch, so close the gaps up, which loses all but the noise's size.
        return _from_patches(known, known, low, span, "poisson" if kind == "poisson" else "white", most)
    if kind == "poisson":
        return as_counts(patches, low, span)
    rounding = max(ROUNDING, (_EPSILON[values.dtype.itemsize] * (abs(low) / span + 1)) ** 2)
    if not len(patches.level) and kind == "auto":
        return find_rare_counts(values, low) or Noise(0.0)
    if 2 * np.count_nonzero(patches.level > rounding) <= len(patches.level) * (kind != "varying"):
        return Noise(0.0)
    room = values.size // patches.basis.vectors.shape[1]
    logs = _uneven_logs(patches) if kind == "auto" else None
    if logs is not None and most < min(_ENOUGH, room):
        return _from_patches(values, filled, low, span, kind, _ENOUGH)  # few may be uneven by chance
    if kind == "auto" and (counts := find_counts(patches, logs, low, span)):
        return counts
    if kind == "varying" or (logs is not None and _is_no_texture(patches, logs)):
        return _map_variances(sample_patches(values, low, span, 16 * most, filled is not values), span)
    sure = kind == "colored"
    # Guesses in many gaps would make any noise look coloured.
    suspected = kind == "auto" and patches.share > 0.8 and _is_tilted(patches)
    if (sure or suspected) and (found := measure_colour(filled, low, span, sure)):
        return found
    variance, level = _white_variance(patches)
    if variance < 0.8 * level and most < min(_MOST, room):
        # Even the quiet patches hold signal, and it takes more of them to find the floor under it.
        variance = _white_variance(sample_patches(values, low, span, _MOST, filled is not values))[0]
    return Noise(span * variance**0.5)


def _known_values(values: Any) -> Array:
    window = centre(values, 2**20)
    return window[~np.isnan(window)]


def _white_variance(patches: Patches) -> tuple[float, float]:
    """The floor under the spectrum of the quiet patches, and their typical level.

    Patches are chosen by their middle frequencies and measured at their high ones. Under white noise the two
    are independent, so the choice brings no bias.
    """
    basis, order = patches.basis, patches.middle.argsort()
    # Gaps tie the two together, so the more gaps there are, the less choosy it is.
    fewest = min(max(int(len(order) * (1 - 0.8 * patches.share)), 8), len(order), int(256 / patches.share))
    typical = np.sort(patches.level[order[:fewest]])[fewest // 2]
    if typical < ROUNDING:
        return 0.0, 0.0
    quiet = order[: max(fewest, np.count_nonzero(patches.middle < 1.3 * typical))]
    quiet = quiet[patches.level[quiet] <= 4 * typical / patches.share]  # a spike may have a quiet middle
    n = len(quiet) * patches.share
    return fit_floor(patches.high, patches.middle, quiet, n, basis.counts, basis.models, basis.table), typical


def _is_tilted(patches: Patches) -> bool:
    """Whether most patches lean to one end of the spectrum."""
    most, middle, level = 0.6 * len(patches.level), patches.middle, patches.level
    return bool(
        np.count_nonzero(middle > 1.5 * level) > most or np.count_nonzero(middle < 0.6 * level) > most
    )


def _uneven_logs(patches: Patches) -> Array | None:
    """If some white regions are clearly louder than others: each patch's log level, NaN outside them."""
    used = patches.used
    strides = np.array([step for step, n in zip(used.strides, used.shape, strict=True) if n > 1], np.int64)
    levels, tilts = patches.on_lattice(patches.level), patches.on_lattice(patches.tilts())
    logs, pairs, common, variance = unevenness(levels.ravel(), tilts.ravel(), strides)
    # What neighbouring patches have in common is the variance of the true level, free of sampling error.
    enough = pairs >= max(8, len(patches.level) * len(strides) // 8)
    uneven = enough and common > max(0.04, math.tanh(3 / pairs**0.5) * variance)
    return logs[used.ravel()] if uneven else None


def _is_no_texture(patches: Patches, logs: Array) -> bool:
    """A fine texture changes from patch to patch, lifts a few above a shared floor, and is tilted."""
    chance, field = (2 / patches.basis.counts.sum()) ** 0.5, patches.on_lattice(logs)
    loud = patches.level.argsort()[-len(logs) // 4 :]
    tilt = np.median(patches.middle[loud] / patches.level[loud])
    if field.ndim > 1:
        steps = np.concatenate([np.diff(field, axis=axis).ravel() for axis in range(field.ndim)])
        ragged = np.count_nonzero(abs(steps) > 3 * chance) > 0.1 * np.count_nonzero(~np.isnan(steps))
        if ragged or (tilt > 1.3 and np.nanvar(logs) > 3):
            return False
    low, typical, high = np.nanquantile(logs, [0.1, 0.5, 0.97]) / chance
    return bool(typical - low > 2.2 or (high - typical > 4.5 and tilt < 1.2 + len(loud) ** -0.5))


def _map_variances(patches: Patches, span: float) -> Noise:
    """The noise level of each patch, denoised: the logarithm of an energy has a known, even noise."""
    skipped = len(patches.basis.counts) // 4
    counts = patches.basis.counts[skipped:]
    level = np.average(patches.high[:, skipped:], axis=1, weights=counts) + ROUNDING
    tilts = patches.tilts()
    white = (tilts <= max(3, np.median(tilts))) & (level > 2 * ROUNDING)
    if not white.any():
        return Noise(0.0)
    logs = patches.on_lattice(np.where(white, np.log(level) + 1 / counts.sum(), np.nan)).squeeze()
    known, logs = np.isfinite(logs).astype(float), bridge(np.atleast_1d(logs), InMemory(), 1)
    if min(logs.shape) >= SHORTEST:
        error = Noise((2 / (counts.sum() - 1)) ** 0.5)
        denoiser = replace(preset("fast", logs.ndim, smooth=True, gaps=True), margin=1.5)
        logs = denoiser.run(logs, known, error, np.ptp(logs), InMemory(), 1)
    variances = np.exp(logs).reshape(patches.used.shape)
    mean = float(variances.mean())
    return Noise(span * mean**0.5, "varying", variances=variances / mean, nodes=patches.nodes)
