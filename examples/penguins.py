"""Three classifiers of the Palmer penguins, by bill and flipper. Usage: python examples/penguins.py FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wavefit as wf

COLOURS = ListedColormap(["tab:orange", "tab:purple", "tab:green"])
# Each one learns its scaling from the training rows alone.
CLASSIFIERS = {
    "Plain softmax": wf.WaveletClassifier(n_wavelons=0),
    "Nearest species mean": make_pipeline(StandardScaler(), NearestCentroid()),
    "WaveletClassifier": wf.WaveletClassifier(),
}


def main(folder):
    data = wf.datasets.penguins()
    X, (species, y) = data.X[:, [0, 2]], np.unique(data.y, return_inverse=True)
    few = np.concatenate([data.train[y[data.train] == k][:4] for k in range(3)])
    grid = np.meshgrid(np.linspace(30, 61, 300), np.linspace(167, 236, 300))
    figure, axes = plt.subplots(2, 3, figsize=(10, 6.2), sharex=True, sharey=True, layout="constrained")
    for rows, panels in zip((data.train, few), axes, strict=True):
        for (name, classifier), ax in zip(CLASSIFIERS.items(), panels, strict=True):
            accuracy = classifier.fit(X[rows], y[rows]).score(X[data.test], y[data.test])
            print(f"{name}, {len(rows)} training rows: {accuracy:.1%} of {len(data.test)} test rows")
            decisions = classifier.predict(np.stack(grid, axis=-1).reshape(-1, 2)).reshape(300, 300)
            ax.pcolormesh(*grid, decisions, cmap=COLOURS, alpha=0.2, vmin=0, vmax=2)
            dots = ax.scatter(*X[rows].T, 12, y[rows], cmap=COLOURS)
            ax.set_title(f"{name}, {len(rows)} rows: {accuracy:.0%}", fontsize=10)
    figure.supylabel("flipper length, mm", fontsize=10)
    axes[1, 1].set_xlabel("bill length, mm")
    figure.legend(dots.legend_elements()[0], species, loc="outside upper center", ncols=3, frameon=False)
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "penguins.png", dpi=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
