"""Draw the pictures of the pages on denoising and on grids: ``python examples/denoise.py FOLDER``."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pywt

import wavefit as wf

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)

figure, axes = plt.subplot_mosaic("aabc;ddbc", figsize=(11, 3.2), layout="constrained")
truth = wf.datasets.donoho_johnstone("bumps", 3000) + wf.datasets.donoho_johnstone("heavisine", 3000) / 2
signal = rng.normal(truth, np.linspace(0.08, 0.8, 3000))
picture = rng.normal(pywt.data.camera()[60:260, 160:360], 20)
for line, image, title, treat in ("a", "b", "Noisy", np.asarray), ("d", "c", "denoise", wf.denoise):
    axes[line].plot(treat(signal), linewidth=0.6)
    axes[line].set(title=title, xticks=[], ylim=(-5, 8))
    axes[image].imshow(treat(picture), cmap="gray", vmin=0, vmax=255)
    axes[image].set(title=title, xticks=[], yticks=[])
figure.savefig(folder / "denoise.png", dpi=85)

x = np.linspace(0, 10, 3000)
y = rng.normal(np.sin(2 * x) + 1.5 * (x > 7), 0.25)
y[900:1000] = np.nan
f = wf.fit_grid(y, [x])
figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(9, 4), layout="constrained")
top.plot(x, y, ".", color="0.6", markersize=1.5, label="samples")
top.fill_between(x, *f.interval(x, 0.9), alpha=0.25, label="90% interval")
top.plot(x, f(x), label="f(x)")
bottom.plot(x, 2 * np.cos(2 * x), "k:", label="true slope")
bottom.plot(x, f.gradient(x), label="f.gradient(x)")
bottom.set(xlabel="x", ylim=(-4, 6))
for panel in top, bottom:
    panel.legend(loc="upper left", ncols=3, frameon=False)
figure.savefig(folder / "grid-fit.png", dpi=90)
