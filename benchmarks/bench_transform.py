"""The wavelet transform beside PyWavelets and ndwt."""

import ndwt
import numpy as np
import pywt

import wavefit as wf

from .harness import geometric_mean, seconds, table

SHAPES = [
    (101,),
    (1001,),
    (65537,),
    (2000001,),
    (65, 63),
    (511, 513),
    (2047, 2049),
    (41, 43, 45),
    (129, 127, 131),
]


def round_trips(x, order):
    """Seconds for ours on all cores, ours on one, PyWavelets, and the faster of ndwt's two transforms."""
    name, theirs = f"db{order}", getattr(ndwt.Wavelet, f"Daubechies{order}")
    calls = [
        lambda: wf.idwt(wf.dwt(x, name)),
        lambda: wf.idwt(wf.dwt(x, name, workers=1), workers=1),
        lambda: pywt.waverecn(pywt.wavedecn(x, name), name),
        lambda: ndwt.idwt(theirs, ndwt.dwt(theirs, x), x.shape),
        lambda: ndwt.ilwt(theirs, ndwt.lwt(theirs, x)),
    ]
    ours, serial, *peers = (seconds(call, 0.05 if x.size < 1e6 else 0.3) for call in calls)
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
        "Forward and inverse, float64, every library at its default depth and boundary. The speed-up is "
        "over the faster peer, ndwt being given the faster of its filtering and lifting transforms. "
        f"Geometric mean {geometric_mean(gains):.1f}x (target 3x), lowest {min(gains):.2f}x (target 1.2x).",
    )
