"""Noise between the lines of a spectrum. In a short patch, a high tone or a square wave looks like noise."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..checks import Array
from .noise import ROUNDING, Noise
from .tiles import centre

_WINDOW = 2048


def between_tones(values: Any, low: float, span: float, noise: Noise) -> Noise:
    """The ``noise`` that patches showed in a signal, unless its high frequencies are lines above a floor."""
    window = centre(values, _WINDOW)
    if len(window) < 128:
        return noise
    power = abs(np.fft.rfft((window.astype(float) - low) / span * _taper(len(window)))) ** 2
    quarter = len(power) * 3 // 16
    power = power[-4 * quarter :].reshape(4, quarter)
    floors = np.partition(power, quarter // 2)[:, quarter // 2] / np.log(2)
    mean, floor, found = power.mean(), floors[2:].mean(), (noise.sigma / span) ** 2
    flat = power.ravel()
    # A line is under ten bins wide. Coloured noise has no such peaks, however steep it is.
    beside = np.maximum(np.roll(flat, 6), np.roll(flat, -6))
    lines = (
        flat[6:-6][flat[6:-6] > 15 * np.maximum(beside, floors.repeat(quarter))[6:-6]].sum() > flat.sum() / 4
    )
    # A floor may show noise that the patches missed, but only if it is level.
    wrong = 2 * floor < found < 10 * mean if found else ROUNDING < floors.max() < 2 * floors.min()
    return Noise(span * floor**0.5) if lines and wrong else noise


@lru_cache(maxsize=16)
def _taper(n: int) -> Array:
    """A window of unit energy that leaks next to nothing."""
    taper = np.kaiser(n, 14)
    return taper / np.sqrt(np.sum(taper**2))
