"""The tables of Dakhli et al. (2020) and the comparisons of Bellil et al. (2007), redrawn.

Usage: python examples/constructive_papers.py FOLDER
"""

import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from wavefit.datasets import TEST_FUNCTIONS, curve
from wavefit.scattered import Network, build_up, construct, dyadic_library, random_network, train
from wavefit.scattered.table import SHIFT

STAND_INS = """\
Stand-ins for what the papers do not give: 101 even samples and 1,000 test points; the signs and domain of F3;
a trimmed share of 60%; F2 and 8 wavelons for Table 3; the Mexican hat as the classical network's mother;
NMSE as the MSE over the target's variance; and (x^2 - y^2) sin 5x for the surface of Bellil et al."""
BETAS = ("beta1", "beta2", "beta3")
CLASSICAL = {"selection": "random", "mothers": ["mexican_hat"], "refinement": "gd"}
LTS = {"selection": "lts"}
RBRS = {"selection": "rbrs", "mothers": [*BETAS, "slog1"], "growth": "selected", "refinement": "none"}
#: Table, method, function, wavelons, published mean squared error, and the keywords of `construct`.
ROWS = [
    ("1", "classical", "F1", 7, 0.45212, CLASSICAL),
    ("1", "classical", "F2", 8, 0.04582, CLASSICAL),
    ("2", "Gaussian", "F3", 8, 0.0210695, {"mothers": ["gauss1"]}),
    ("2", "Mexican hat", "F3", 8, 9.41899e-5, {"mothers": ["mexican_hat"]}),
    ("2", "Morlet", "F3", 8, 4.11055e-5, {"mothers": ["morlet"]}),
    ("2", "Beta 1", "F3", 8, 1.01305e-5, {"mothers": ["beta1"]}),
    ("3", "Mexican hat", "F2", 8, 0.53645, LTS | {"mothers": ["mexican_hat"]}),
    ("3", "Beta 1", "F2", 8, 0.0945, LTS | {"mothers": ["beta1"]}),
    ("3", "Beta 2", "F2", 8, 0.00384, LTS | {"mothers": ["beta2"]}),
    ("3", "Beta 3", "F2", 8, 0.09856, LTS | {"mothers": ["beta3"]}),
    ("1, 4", "LTS", "F1", 7, 0.17251, LTS),
    ("1, 4", "LTS", "F2", 8, 0.00742, LTS),
    ("4", "LTS", "F3", 8, 1.01305e-5, LTS),
    ("5", "RBRS", "F1", 12, 0.85231, RBRS),
    ("5", "RBRS", "F2", 11, 0.62531, RBRS),
    ("5", "RBRS", "F3", 12, 0.78563, RBRS),
]


def tables(ax):
    print(f"{'Table':6}{'Method':13}{'':4}{'Size':>5}{'Published':>11}{'Ours':>10}  Mothers chosen")
    for place, (number, method, name, size, published, options) in enumerate(ROWS):
        f, (x, y) = construct(*curve(name, 101), size, **options), curve(name, 1000)
        error, network = np.mean((f(x) - y) ** 2), f.outputs[0].members[0]
        used = Counter(network.mothers[k] for k in network.layout[network.layout[:, 0] == SHIFT, 1])
        chosen = ", ".join(f"{count} {mother}" for mother, count in sorted(used.items()))
        print(f"{number:6}{method:13}{name:4}{size:5}{published:11.2e}{error:10.1e}  {chosen}")
        ax.plot([published, error], [place, place], "0.8", zorder=0)
        ax.plot(published, place, "o", color="tab:orange", label=None if place else "published")
        ax.plot(error, place, "o", color="tab:blue", label=None if place else "wavefit")
    ax.set_yticks(range(len(ROWS)), [f"Table {row[0]}: {row[1]}, {row[2]}" for row in ROWS])
    ax.set(
        xscale="log", xlabel="mean squared error", title="Dakhli et al., with stand-ins", ylim=(len(ROWS), -1)
    )
    ax.legend(loc="upper left")


def comparison(axes, title, X, y, size):
    """A random network of one mother against one ranked from a library, under 1,000 steps of descent."""
    X, y = X / abs(X).max(), (y - y.mean()) / y.std()
    library = dyadic_library(X, BETAS[1:])
    ranked, orthogonal = (
        next(islice(build_up(library, X, y, rule), size, None)) for rule in ("ranking", "ols")
    )
    flat = Network.affine(np.zeros(ranked.n_inputs + 1))
    starts = {"random start": flat + random_network(X, "beta2", size) * 0.001, "ranked start": ranked}
    for label, network in starts.items():
        errors = []
        for steps in (0, *[20] * 50):
            network = train(network, X, y, "gd", steps)
            errors.append(np.mean((network(X) - y) ** 2))
        axes[0].semilogy(20 * np.arange(51), errors, label=label)
        axes[1].plot(network(X) - y, lw=1)
        print(f"{title}, {label}: NMSE {errors[0]:.2g}, then {errors[-1]:.2g}")
    refined = train(orthogonal, X, y, "lm")
    axes[0].axhline(np.mean((refined(X) - y) ** 2), color="tab:green", label="OLS and Levenberg-Marquardt")
    axes[1].plot(refined(X) - y, lw=1)
    axes[0].set(title=f"{title}, {size} wavelons", xlabel="steps of gradient descent", ylabel="NMSE")
    axes[1].set(xlabel="sample", ylabel="final error")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    print(STAND_INS, end="\n\n")
    figure, ax = plt.subplots(figsize=(8, 4.6), layout="constrained")
    tables(ax)
    figure.savefig(folder / "constructive-tables.png", dpi=100)

    print("\nBellil et al. give figures but no numbers.")
    figure, axes = plt.subplots(2, 2, figsize=(9, 5.6), layout="constrained")
    comparison(axes[:, 0], "Piecewise function", *curve("ZB", 101), 12)
    X = np.stack(np.meshgrid(*[np.linspace(-1, 1, 11)] * 2), axis=-1).reshape(-1, 2)
    comparison(axes[:, 1], "Stand-in surface", X, TEST_FUNCTIONS["2Da"].function(*X.T), 9)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(folder / "constructive-starts.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
