"""Denoising white noise beside scikit-image."""

import tracemalloc
from functools import partial
from itertools import groupby

import numpy as np
from skimage.restoration import cycle_spin, denoise_wavelet

import wavefit as wf

from . import grids
from .harness import geometric_mean, seconds, table

SETS = {
    "Donoho-Johnstone": (grids.donoho_johnstone, 0.20),
    "ECG": (grids.electrocardiograms, 0.35),
    "photographs": (grids.photographs, 0.50),
    "terrain and microscopy": (grids.terrain_and_microscopy, 0.40),
    "volumes": (grids.volumes, 0.45),
}
SHAPES = [(257,), (1021,), (16381,), (1000003,), (63, 65), (127, 129), (511, 513), (2047, 2049), (31, 40009)]
SHAPES += [(31, 33, 35), (127, 129, 131)]


def spun(values, **keywords):
    shifts = {1: 15, 2: 3, 3: 1}[values.ndim - len(keywords)]
    return cycle_spin(values, denoise_wavelet, shifts, func_kw=keywords, **keywords)


def error_shares(truth, sigma):
    """The MSE of full effort, fast effort and cycle spinning, each over that of `denoise_wavelet`."""
    methods = wf.denoise, partial(wf.denoise, effort="fast"), spun, denoise_wavelet
    draws = [grids.noisy(truth, sigma, seed) for seed in range(5 if truth.ndim == 1 else 1)]
    errors = np.array([np.mean([(method(y) - truth) ** 2 for y in draws]) for method in methods])
    return errors[:-1] / errors[-1]


def accuracy():
    rows = []
    for title, (cases, target) in SETS.items():
        shares = [(name, error_shares(truth, sigma)) for name, truth, sigma in cases()]
        for name, group in [*groupby(shares, lambda case: case[0]), (f"**{title}**", None)]:
            columns = zip(*(share for key, share in shares if group is None or key == name), strict=True)
            rows.append([name, *map(geometric_mean, columns), "" if group else f"{target:.2f}"])
    table(
        "Mean squared error, as a share of `denoise_wavelet`'s",
        ["Data", "`denoise`", '`effort="fast"`', "`cycle_spin`", "Target"],
        rows,
        "Geometric means; no method is told the noise level. Donoho-Johnstone: 1,024 and 4,096 samples at "
        "signal-to-noise ratios of 3 and 7. ECG: 10 dB. Signals: five draws of noise. Photographs: noise of "
        "10 and 25 in 255. The rest: 5% and 10% of the range.",
    )


def speed():
    cases = [(" x ".join(f"{n:,}" for n in shape), grids.waves(shape), {}, {}) for shape in SHAPES]
    cases += [
        ("1,023 x 1,025, float32", grids.waves((1023, 1025), np.float32), {}, {}),
        ("601 x 799, colour", grids.waves((601, 799, 3)), {}, {"channel_axis": -1}),
        ("200 signals of 499", grids.waves((200, 499)), {"axes": 1}, {"channel_axis": 0}),
    ]
    rows = []
    for name, y, ours, theirs in cases:
        calls = [partial(wf.denoise, y, **ours), partial(spun, y, **theirs)]
        calls += [partial(wf.denoise, y, effort="fast", **ours), partial(denoise_wavelet, y, **theirs)]
        full, spin, fast, plain = (1e3 * seconds(call, 0.2) for call in calls)
        rows.append([name, full, spin, spin / full, fast, plain, plain / fast])
    full, fast = ([row[column] for row in rows] for column in (3, 6))
    table(
        "Time, ms",
        [
            "Shape",
            "`denoise`",
            "`cycle_spin`",
            "Speed-up",
            '`effort="fast"`',
            "`denoise_wavelet`",
            "Speed-up",
        ],
        rows,
        "`cycle_spin` has 16 shifts (8 in 3-D) and all cores, as we do. Geometric means: "
        f"{geometric_mean(full):.1f}x (target 3x) and {geometric_mean(fast):.1f}x (target 4x); the lowest "
        f"are {min(full):.1f}x and {min(fast):.1f}x.",
    )


def memory():
    volume = grids.waves((256, 256, 256), np.float32)
    gappy = np.where(np.random.default_rng(0).random(volume.shape) < 0.01, np.nan, volume)
    rows = []
    for name, call in {
        "`denoise`": partial(wf.denoise, volume),
        '`effort="fast"`': partial(wf.denoise, volume, effort="fast"),
        "`denoise`, 1% gaps": partial(wf.denoise, gappy),
        "`denoise_wavelet`": partial(denoise_wavelet, volume),
    }.items():
        tracemalloc.start()
        call()
        rows.append([name, 1 + tracemalloc.get_traced_memory()[1] / volume.nbytes])
        tracemalloc.stop()
    note = "A 256 x 256 x 256 float32 volume, by `tracemalloc`. The input and the result count. Target 4."
    table("Peak memory", ["Call", "Times the input"], rows, note)


def run():
    accuracy()
    speed()
    memory()
