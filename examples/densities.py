"""Densities with narrow peaks, jumps and rounding. Usage: python examples/densities.py FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import wavefit as wf


def compare(ax, x, truth, title):
    t = np.linspace(x.min() - 0.3, x.max() + 0.3, 2000)
    ax.fill_between(t, truth(t), color="0.85", label="truth")
    ax.plot(t, stats.gaussian_kde(x)(t), "tab:orange", lw=1, label="SciPy's gaussian_kde")
    ax.plot(t, wf.WaveletDensity().fit(x[:, None]).pdf(t), "tab:blue", lw=1.3, label="WaveletDensity")
    ax.set(title=title, ylim=0)


def main(folder):
    rng = np.random.default_rng(0)
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.3), layout="constrained")

    claws = np.linspace(-1, 1, 5)
    x = np.r_[rng.normal(size=2500), rng.normal(claws.repeat(500), 0.1)]

    def claw(t):
        return stats.norm.pdf(t) / 2 + stats.norm.pdf(t[:, None], claws, 0.1).mean(axis=1) / 2

    compare(axes[0], x, claw, "Narrow peaks, 5,000 points")
    x = rng.uniform(-2 * np.pi / 3, np.pi / 3, 31_416)
    x = x[rng.random(len(x)) < abs(np.sin(x))]
    compare(axes[1], x, wf.datasets.sinusoidal_density, f"Jumps and a kink, {len(x):,} points")

    X = wf.datasets.penguins().X[:, [0, 2]]
    grid = np.meshgrid(np.linspace(30, 61, 200), np.linspace(167, 236, 200))
    axes[2].contourf(*grid, wf.WaveletDensity().fit(X).pdf(np.stack(grid, axis=-1)), 8, cmap="Blues")
    axes[2].plot(*X.T, "k.", ms=2)
    axes[2].set(title="342 penguins", xlabel="bill, mm", ylabel="flipper, mm")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "densities.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
