"""The wavelet transform beside PyWavelets and ndwt."""

import warnings

import ndwt
import numpy as np
import pywt

import wavefit as wf

from .harness import geometric_mean, seconds, table

SHAPES = [
    *[(31,), (101,), (1009,), (65537,), (2000003,)],
    *[(17, 19), (65, 63), (511, 513), (2047, 2049), (10007, 3), (17, 10007)],
    *[(17, 19, 23), (41, 43, 45), (129, 127, 131), (257, 251, 3)],
]


def round_trips(x, order):
    """Seconds for ours on all cores, ours on one, PyWavelets, and the faster of ndwt's two transforms."""
    name, theirs = f"db{order}", getattr(ndwt.Wavelet, f"Daubechies{order}")
    # On an axis under twice the filter's length the peers default to no level at all, and only copy.
    level = None if pywt.dwtn_max_level(x.shape, name) else 1
    forward, inverse = (pywt.wavedec, pywt.waverec) if x.ndim == 1 else (pywt.wavedecn, pywt.waverecn)
    depth = level or 0
    calls = [
        lambda: wf.idwt(wf.dwt(x, name, level=level)),
        lambda: wf.idwt(wf.dwt(x, name, level=level, workers=1), workers=1),
        lambda: inverse(forward(x, name, level=level), name),
        lambda: ndwt.idwt(theirs, ndwt.dwt(theirs, x, level=depth), x.shape, level=depth),
        lambda: ndwt.ilwt(theirs, ndwt.lwt(theirs, x, level=depth), level=depth),
    ]
    with warnings.catch_warnings(action="ignore"):  # PyWavelets', that a level is too deep
        rounds = [[seconds(call, 0.01 if x.size < 1e5 else 0.03) for call in calls] for _ in range(3)]
    ours, serial, *peers = np.min(rounds, axis=0)  # taking turns spreads a busy moment over all of them
    return ours, serial, peers[0], min(peers[1:])


def run():
    rows = []
    for shape in SHAPES:
        x = np.random.default_rng(0).standard_normal(shape)
        for order in 2, 4, 7, 10:
            times = 1e3 * np.array(round_trips(x, order))
            error = abs(wf.idwt(wf.dwt(x, f"db{order}")) - x).max()
            rows.append(
                [" x ".join(map(str, shape)), f"db{order}", *times, min(times[2:]) / times[0], f"{error:.0e}"]
            )
    gains = [row[-2] for row in rows]
    table(
        "Transform round trip",
        ["Shape", "Wavelet", "wavefit, ms", "workers=1", "PyWavelets", "ndwt", "Speed-up", "Largest error"],
        rows,
        "Forward and inverse, float64, every library at its default depth, boundary and threads. Where the "
        "peers' default depth is zero, all take one level. The speed-up is over the faster peer, ndwt being "
        "given the faster of its filtering and lifting transforms. "
        f"Geometric mean {geometric_mean(gains):.1f}x (target 3x), lowest {min(gains):.2f}x (target 1.2x).",
    )
