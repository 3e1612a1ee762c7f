"""Coloured noise, described by its variance in each band of an ideal wavelet transform."""

from functools import lru_cache

import numpy as np

from ..checks import Array
from ..transform import Frame


def band_variances(frame: Frame, spectrum: Array | None) -> Array:
    """The noise variance in each (level, band) of a frame along the axes, whose filters leak."""
    ndim = len(frame.strides)
    if spectrum is None:
        return _ones(frame.level, 2**ndim)
    variances = np.broadcast_to(_by_octaves(spectrum, ndim), (frame.level, *(len(spectrum) + 1,) * ndim))
    shares = _shares(frame.wavelet, frame.level, len(spectrum))
    for _ in range(ndim):
        variances = np.einsum("lo...,lho->l...h", variances, shares)
    return variances.reshape(frame.level, -1)


def colour(white: Array, spectrum: Array) -> Array:
    """Filter white noise so that it has this spectrum."""
    octaves = np.ix_(*(_octaves(n, len(spectrum)) for n in white.shape))
    gain = np.sqrt(_by_octaves(spectrum, white.ndim)[octaves])
    return np.fft.ifftn(np.fft.fftn(white) * gain).real


def _octaves(n: int, levels: int) -> Array:
    """For each frequency of an FFT, how many octaves it lies below the highest, up to ``levels``."""
    frequency = np.maximum(abs(np.fft.fftfreq(n)), 2.0 ** -(levels + 1))
    return (-1 - np.log2(frequency)).astype(int)


def _by_octaves(spectrum: Array, ndim: int) -> Array:
    """The power at each combination of one octave for each axis."""
    octaves = np.indices((len(spectrum) + 1,) * ndim)
    level = np.minimum(octaves.min(axis=0), len(spectrum) - 1)
    band = np.ravel_multi_index(tuple((octaves == level).astype(int)), (2,) * ndim)
    return spectrum[level, band]


@lru_cache(maxsize=64)
def _shares(wavelet: str, level: int, levels: int) -> Array:
    """The share of each (level, low or high) filter's energy that falls in each octave."""
    impulse = np.zeros(max(64 << level, 4096))
    impulse[0] = 1
    power = abs(np.fft.fft(Frame(wavelet, level, np.array([1])).analyze(impulse))) ** 2
    return power @ (_octaves(len(impulse), levels)[:, None] == np.arange(levels + 1)) / len(impulse)


@lru_cache(maxsize=64)
def _ones(*shape: int) -> Array:
    return np.ones(shape)
