"""Redraw Figures 1 to 13 of the WBNN paper. Usage: python examples/wbnn_figures.py FOLDER [NUMBER]..."""

import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import wavefit as wf
from wavefit.grid import Rearrangement, besov_swarm, compression_curve

TITLES = {
    "tear": "λ-tear",
    "weierstrass": "Weierstrass curve",
    "chirp": "double chirp",
    "density": "sinusoidal density",
}
# The paper's smoothness of each curve at p = 2. For the chirp that is too low: the true value is 1.75.
SMOOTHNESS = {"tear": 1.0, "weierstrass": 0.5, "chirp": 1.0, "density": 0.5}
SWARM_COMPRESSION = {"tear": 98, "weierstrass": 91, "chirp": 96, "density": 98}
WINDOWS = {
    "tear": [(-0.25, 0.2)],
    "weierstrass": [(0.3, 0.42)],
    "chirp": [(0, 0.12), (0.72, 0.95)],
    "density": [(-2.6, -1.6), (-0.5, 0.5), (0.55, 1.55)],
}
GUESSES = [(-0.4, "tab:blue", "s too low"), (0, "tab:green", "s right"), (0.4, "tab:red", "s too high")]


def panels(count, height=3.0):
    return plt.subplots(1, count, figsize=(9, height), layout="constrained", squeeze=False)[1][0]


def learn(name, **budget):
    """A curve, what the paper's activation keeps of it, and the percentage of neurons dropped."""
    x, y = wf.datasets.curve(name)
    kept = Rearrangement(SMOOTHNESS[name], 2, **budget)(wf.dwt(y))
    return x, y, wf.idwt(kept), 100 * np.mean(kept.array == 0)


def relative_mise(fitted, y):
    return np.sum((fitted - y) ** 2) / np.sum(y**2)


def curves(*names):
    for ax, name in zip(panels(2), names, strict=True):
        ax.plot(*wf.datasets.curve(name), "k", lw=0.8)
        ax.set_title(TITLES[name])


def high_compression(name):
    axes = panels(3)
    for ax, compression in zip(axes, (85, 98, 99), strict=True):
        x, y, fitted, _ = learn(name, compression=compression)
        ax.plot(x, fitted - y, "tab:blue", lw=0.8, label="error")
        ax.plot(x, fitted, "tab:red", lw=1.2, label="learned")
        ax.plot(x, y, "k--", lw=0.8, label=TITLES[name])
        ax.set_title(f"{compression}%: relative MISE {relative_mise(fitted, y):.1e}")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def benchmark_error():
    """The paper's benchmark is the tear with 4 neurons. The second row takes a stricter one."""
    figure, rows = plt.subplots(2, 4, figsize=(9, 4.6), layout="constrained")
    for row, keep in zip(rows, (4, 64), strict=True):
        _, y, fitted, _ = learn("tear", keep=keep)
        benchmark = relative_mise(fitted, y) * (1 + 1e-9)
        row[0].set_ylabel(f"relative MISE {benchmark:.2g}")
        for ax, name in zip(row, TITLES, strict=True):
            x, y, fitted, compression = learn(name, error=benchmark)
            ax.fill_between(x, (fitted - y) ** 2 / np.mean(y**2) / benchmark)
            ax.set_title(f"{TITLES[name]}, {compression:.1f}%", fontsize="small")
    figure.suptitle("Where the squared error lies, and the compression, at a common error", fontsize="medium")


def error_against_compression():
    (ax,), percent = panels(1, height=3.6), np.linspace(0, 99.6, 500)
    for name, title in TITLES.items():
        ax.semilogy(percent, compression_curve(wf.datasets.curve(name)[1], percent), label=title)
    ax.set(xlabel="compression, %", ylabel="relative MISE", xlim=(0, 100), ylim=(1e-16, 1))
    ax.figure.legend(loc="outside lower center", ncols=4)


def draw_swarm(ax, name, window=(-np.inf, np.inf)):
    x, y = wf.datasets.curve(name)
    shown = (x >= window[0]) & (x <= window[1])
    indices = [(SMOOTHNESS[name] + offset, 2) for offset, _, _ in GUESSES]
    members = besov_swarm(wf.dwt(y), Rearrangement(compression=SWARM_COMPRESSION[name]), indices)
    for member, width, (_, color, label) in zip(members, (2.6, 1.6, 0.9), GUESSES, strict=True):
        ax.plot(x[shown], wf.idwt(member)[shown], color, lw=width, label=label)
    ax.plot(x[shown], y[shown], "k--", lw=0.8, label="target")
    ax.set_title(f"{TITLES[name]} at {SWARM_COMPRESSION[name]}%")
    if not ax.figure.legends:
        ax.figure.legend(loc="outside lower center", ncols=4)


def swarms(*names):
    for ax, name in zip(panels(2), names, strict=True):
        draw_swarm(ax, name)
        for window in WINDOWS[name]:
            ax.axvspan(*window, color="0.9")


def zooms(*names):
    views = [(name, window) for name in names for window in WINDOWS[name]]
    for ax, view in zip(panels(len(views)), views, strict=True):
        draw_swarm(ax, *view)


FIGURES = [
    partial(curves, "tear", "weierstrass"),
    partial(curves, "chirp", "density"),
    *(partial(high_compression, name) for name in TITLES),
    benchmark_error,
    error_against_compression,
    partial(swarms, "tear", "weierstrass"),
    partial(swarms, "chirp", "density"),
    partial(zooms, "tear", "weierstrass"),
    partial(zooms, "chirp"),
    partial(zooms, "density"),
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    plt.rcParams.update({"axes.titlesize": "medium", "legend.frameon": False})
    for number in map(int, sys.argv[2:] or range(1, len(FIGURES) + 1)):
        FIGURES[number - 1]()
        plt.savefig(folder / f"wbnn-{number:02}.png", dpi=100)
        plt.close()
