"""Fits to scattered rows: uneven noise, outliers and a jump. Usage: python examples/tables.py FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import wavefit as wf


def main(folder):
    rng = np.random.default_rng(0)
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10.5, 3.3), layout="constrained")
    x, at = rng.random(300), np.linspace(0, 1, 500)

    y = np.exp(-(((x - 0.45) / 0.08) ** 2)) + np.where(x < 0.3, 0.02, 0.15) * rng.normal(size=300)
    f = wf.fit(x, y)
    left.fill_between(at, *f.interval(at, 0.9), alpha=0.25, lw=0)
    left.plot(x, y, "k.", at, f(at), ms=2)
    left.set(title="A 90% interval follows the noise", xlabel="x", ylabel="y")

    y = np.sin(12 * x * x) + 0.1 * rng.normal(size=300)
    y[:75] += rng.uniform(1, 4, 75)
    f = wf.fit(x, y, robust=True)
    middle.plot(x, y, "k.", at, f(at), ms=2)
    middle.plot(x[f.outliers], y[f.outliers], "x", color="tab:red", ms=4)
    middle.set(title=f"robust=True sets {len(f.outliers)} rows aside", xlabel="x")

    X = rng.random((500, 2))
    y = np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + (np.hypot(*(X - 0.5).T) < 0.25) + 0.1 * rng.normal(size=500)
    grid = np.meshgrid(at, at)
    right.contourf(*grid, wf.fit(X, y)(np.stack(grid, axis=-1)), 16)
    right.plot(*X.T, "w.", ms=1.5)
    right.set(title="A jump stays sharp", xlabel="x0", ylabel="x1")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "tables.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
