"""Draw docs/img/large-arrays.png: chunks denoised one by one have seams, and `chunked.denoise` has none."""

import sys
from pathlib import Path

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np

import wavefit as wf

y, x = np.mgrid[0:4:1600j, 0:4:1600j]
truth = np.sin(7 * x + 3 * np.sin(5 * y)) + (np.hypot(x - 2, y - 2) < 0.3)
noisy = (truth + np.random.default_rng(0).normal(0, 0.5, x.shape)).astype(np.float32)
array, whole, middle = da.from_array(noisy, 100), wf.denoise(noisy), np.s_[640:960, 640:960]
results = {
    "map_blocks(wf.denoise)": array.map_blocks(wf.denoise, meta=noisy),
    "wf.chunked.denoise": wf.chunked.denoise(array),
}

figure, (first, *others) = plt.subplots(1, 3, figsize=(10, 3.3), layout="constrained")
first.imshow(whole[middle], cmap="gray")
first.set(title="Denoised in memory\n(the middle of 1600 x 1600)", xticks=[], yticks=[])
for panel, (name, result) in zip(others, results.items(), strict=True):
    difference = result[middle].compute() - whole[middle]
    shown = panel.imshow(difference, cmap="RdBu", vmin=-0.1, vmax=0.1)
    panel.set(title=f"{name}\ndiffers by up to {abs(difference).max():.1g}", xticks=[], yticks=[])
figure.colorbar(shown)
figure.savefig(Path(sys.argv[1]) / "large-arrays.png", dpi=80)
