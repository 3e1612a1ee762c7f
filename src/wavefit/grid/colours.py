"""Measuring the spectrum of coloured noise."""

from typing import Any

import numpy as np

from ..checks import Array
from ..transform import dwt
from .noise import ROUNDING, Noise
from .tiles import centre

_WINDOW = 2**16  # samples measured
_RUN = 8  # coefficients whose energy is pooled
_QUARTILES = np.array([0.6338, 0.9180, 1.2774])  # of the mean of that many squared standard normals


def measure_colour(values: Any, low: float, span: float, sure: bool) -> Noise | None:
    """Noise with a variance for each band. Unless ``sure`` that there is such noise, only on clear evidence.

    The evidence is a spectrum that is the same all over the data, levels off, and accounts
    for little of the data's variance. A fractal's never levels off, and a texture's accounts for all.
    """
    window = centre(values, _WINDOW)
    level = min((window.size // 48).bit_length() - 1, window.ndim * (min(window.shape).bit_length() - 3))
    level = max(level // window.ndim, 0)
    if not sure and level < (4 if window.ndim == 1 else 3):
        return None
    window = (window.astype(float) - low) / span
    spectrum, even = _measure_bands(window, level)
    if not len(spectrum) or not spectrum.min() > ROUNDING:
        return None
    if not sure and not _levels_off(np.log(spectrum[:, 1:].mean(axis=1)), even, window):
        return None
    spectrum = _without_signal(spectrum, even)
    shares = float(spectrum.shape[1]) ** -np.arange(1, len(spectrum) + 1)
    variance = float(shares @ spectrum[:, 1:].sum(axis=1) + shares[-1] * spectrum[-1, 0])
    if not sure and window.var() < 2 * variance:
        return None
    return Noise(span * variance**0.5, "colored", spectrum / variance)


def _levels_off(logs: Array, even: Array, window: Array) -> bool:
    """Whether the log energies of the levels rise ever more slowly, while those still look like noise."""
    sound = np.logical_and.accumulate(even)
    if window.ndim > 1:  # a fractal's rise is at least ndim log 2 a level, and one octave shows that
        return bool(((np.diff(logs)[1:] < 0.75 * window.ndim * np.log(2)) & sound[2:]).any())
    before, after = abs(logs[1:-2] - logs[0]), abs(logs[3:] - logs[1:-2])
    errors = 2 * np.sqrt(2.0 ** np.arange(5, len(logs) + 2) / window.size)
    slower = after / 2 < 0.6 * before / np.arange(1, len(before) + 1)
    return bool(((before > 0.45) & (after < 0.75 + errors) & slower & sound[3:]).any())


def _measure_bands(window: Array, level: int) -> tuple[Array, Array]:
    """The typical energy in each (level, band) that is large enough, and which levels look like noise."""
    n_bands = 2**window.ndim
    c = dwt(window, "sym6", level=level, workers=1)
    level = min(c.levels)
    spectrum, even = np.ones((level, n_bands)), np.ones(level, bool)
    for band in c.bands:
        if band.level <= level:
            d = c.array[band.index].ravel()
            energies = (d[: len(d) // _RUN * _RUN].reshape(-1, _RUN) ** 2).mean(axis=1)
            lower, median, upper = np.sort(energies)[len(energies) * np.arange(1, 4) // 4] / _QUARTILES
            is_even = upper < lower * (1.35 + 2 / len(energies) ** 0.5)
            number = int(band.orientation.replace("a", "0").replace("d", "1"), 2)
            spectrum[band.level - 1, number] = median if is_even else lower
            even[band.level - 1] &= is_even
    return spectrum, even


def _without_signal(spectrum: Array, even: Array) -> Array:
    """Hold down the coarse levels, where signal takes over: the spectrum of noise rises ever more slowly."""
    spectrum = spectrum.copy()
    rise = np.inf
    for level in range(1, len(spectrum)):
        before = spectrum[level - 1, 1:].mean()
        limit = max(1.3 * rise if even[level] else rise**0.5, 1.0)
        rise = min(spectrum[level, 1:].mean() / before, limit)
        spectrum[level] *= rise * before / spectrum[level, 1:].mean()
    # What lies below the last level is taken to be white, at that level's strength.
    spectrum = np.vstack([spectrum, np.full(spectrum.shape[1], spectrum[-1, 1:].mean())])
    spectrum[:, 0] = spectrum[:, 1:].mean(axis=1)
    return spectrum
