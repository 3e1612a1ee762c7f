"""The PyTorch transforms beside ptwt.

On another device: ``python -m benchmarks.bench_nn --device cuda``.
"""

import argparse

import ptwt
import torch

from wavefit.nn import DWT, IDWT

from .harness import geometric_mean, seconds, table

SHAPES = [
    (1, 256),
    (64, 1001),
    (32, 65536),
    (1, 64, 64),
    (256, 32, 32),
    (16, 255, 257),
    (8, 512, 512),
    (1, 32, 32, 32),
    (2, 95, 96, 97),
]
PTWT = {1: (ptwt.wavedec, ptwt.waverec), 2: (ptwt.wavedec2, ptwt.waverec2), 3: (ptwt.wavedec3, ptwt.waverec3)}
SEPARABLE = {2: (ptwt.fswavedec2, ptwt.fswaverec2), 3: (ptwt.fswavedec3, ptwt.fswaverec3)}


def training_step(round_trip, x):
    """Seconds to go forward and backward through a transform and its inverse."""
    upstream = torch.ones_like(round_trip(x))

    def step():
        torch.autograd.grad(round_trip(x), x, upstream)
        torch.get_device_module(x.device).synchronize()

    return seconds(step, 0.2)


def run(device="cpu"):
    rows = []
    for shape in SHAPES:
        x, ndim = torch.randn(shape, device=device, requires_grad=True), len(shape) - 1
        for wavelet in "db2", "db4":
            ours = training_step(torch.nn.Sequential(DWT(wavelet, 3, ndim), IDWT(wavelet, 3, ndim)), x)
            theirs = min(
                training_step(lambda x, f=f, g=g, w=wavelet: g(f(x, w, level=3, mode="zero"), w), x)
                for f, g in (forms[ndim] for forms in (PTWT, SEPARABLE) if ndim in forms)
            )
            rows.append(
                [shape[0], " x ".join(map(str, shape[1:])), wavelet, 1e3 * ours, 1e3 * theirs, theirs / ours]
            )
    gains = [row[-1] for row in rows]
    table(
        f"Forward and backward through DWT and IDWT, on {device}",
        ["Batch", "Shape", "Wavelet", "wavefit, ms", "ptwt, ms", "Speed-up"],
        rows,
        "Three levels, float32. ptwt is given its cheapest boundary (zeros), and the faster of its plain and "
        f"separable forms. Geometric mean {geometric_mean(gains):.1f}x, lowest {min(gains):.1f}x "
        f"(target {3 if device == 'cpu' else 2}x).",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    run(parser.parse_args().device)
