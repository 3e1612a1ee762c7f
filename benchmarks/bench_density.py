"""Densities"""

import numpy as np
from KDEpy import FFTKDE
from KDEpy.bw_selection import improved_sheather_jones
from scipy import special, stats
from sklearn.model_selection import RepeatedKFold

import wavefit as wf
from wavefit.density import fit_density

from .harness import data_file, geometric_mean, seconds, table

GRID, STEP = np.linspace(-6, 6, 2**14, retstep=True)
SIZES, DRAWS = (1_000, 10_000, 100_000), 10
K = np.arange
# Shares, means and standard deviations of the fifteen mixtures of Marron and Wand (1992).
MARRON_WAND = {
    "Gaussian": ([1], [0], [1]),
    "skewed": ([0.2, 0.2, 0.6], [0, 0.5, 13 / 12], [1, 2 / 3, 5 / 9]),
    "strongly skewed": ([1 / 8] * 8, 3 * ((2 / 3) ** K(8) - 1), (2 / 3) ** K(8)),
    "kurtotic": ([2 / 3, 1 / 3], [0, 0], [1, 0.1]),
    "outlier": ([0.1, 0.9], [0, 0], [1, 0.1]),
    "bimodal": ([0.5, 0.5], [-1, 1], [2 / 3] * 2),
    "separated bimodal": ([0.5, 0.5], [-1.5, 1.5], [0.5] * 2),
    "skewed bimodal": ([0.75, 0.25], [0, 1.5], [1, 1 / 3]),
    "trimodal": ([0.45, 0.45, 0.1], [-1.2, 1.2, 0], [0.6, 0.6, 0.25]),
    "claw": ([0.5] + [0.1] * 5, [0, *(K(5) / 2 - 1)], [1] + [0.1] * 5),
    "double claw": ([0.49] * 2 + [1 / 350] * 7, [-1, 1, *(K(-3, 4) / 2)], [2 / 3] * 2 + [0.01] * 7),
    "asymmetric claw": (
        [0.5, *(2.0 ** (1 - K(-2, 3)) / 31)],
        [0, *(K(-2, 3) + 0.5)],
        [1, *(2.0 ** -K(-2, 3) / 10)],
    ),
    "asymmetric double claw": (
        [0.46] * 2 + [1 / 300] * 3 + [7 / 300] * 3,
        [-1, 1, *(-K(1, 4) / 2), *(K(1, 4) / 2)],
        [2 / 3] * 2 + [0.01] * 3 + [0.07] * 3,
    ),
    "smooth comb": (2.0 ** (5 - K(6)) / 63, (65 - 96 * 0.5 ** K(6)) / 21, 32 / 63 / 2 ** K(6)),
    "discrete comb": (
        [2 / 7] * 3 + [1 / 21] * 3,
        [*((12 * K(3) - 15) / 7), *(2 * K(8, 11) / 7)],
        [2 / 7] * 3 + [1 / 21] * 3,
    ),
}


def truths():
    shapes = {name: stats.norm.pdf(GRID[:, None], m, s) @ w for name, (w, m, s) in MARRON_WAND.items()} | {
        "uniform": abs(GRID) < 1,
        "exponential": stats.expon.pdf(GRID + 3),
        "staircase": (abs(GRID) < 2) + 2 * (abs(GRID - 0.3) < 0.7) + 3 * (abs(GRID + 1.4) < 0.1),
        "sinusoidal": wf.datasets.sinusoidal_density(GRID),
        "Laplace": np.exp(-2 * abs(GRID)),
        "λ-tear": wf.datasets.lambda_tear(GRID / 3),
        "square-root cusp": np.maximum(1 - abs(GRID / 2) ** 0.5, 0),
    }
    return {name: shape / shape.sum() / STEP for name, shape in shapes.items()}


def errors(truth, n, seed):
    """Integrated squared errors on one sample: ours, ISJ's, and the least of any Gaussian bandwidth."""
    x = np.interp(np.random.default_rng([seed, n]).random(n), truth.cumsum() * STEP, GRID + STEP / 2)
    spectrum = np.fft.rfft(
        np.bincount(np.rint((x - GRID[0]) / STEP).astype(int), minlength=len(GRID)) / n / STEP
    )
    bandwidths = np.r_[improved_sheather_jones(x[:, None]), np.geomspace(0.001, 0.6, 50)]
    kernels = np.exp(-((2 * np.pi * np.fft.rfftfreq(len(GRID), STEP) * bandwidths[:, None]) ** 2) / 2)
    fixed = 2 * (abs(kernels * spectrum - np.fft.rfft(truth)) ** 2).sum(axis=1) * STEP / len(GRID)
    return ((fit_density(x)(GRID) - truth) ** 2).sum() * STEP, fixed[0], fixed[1:].min()


def accuracy():
    cases = truths()
    means = np.array(
        [[np.mean([errors(t, n, k) for k in range(DRAWS)], 0) for n in SIZES] for t in cases.values()]
    )
    to_isj, to_best = means[..., 0] / means[..., 1], means[..., 0] / means[..., 2]
    table(
        "Integrated squared error, as a share of KDEpy's ISJ and of the best fixed bandwidth",
        ["Density", *(f"{peer}, n = {n:,}" for peer in ("ISJ", "best") for n in SIZES)],
        [[name, *a, *b] for name, a, b in zip(cases, to_isj, to_best, strict=True)],
        f"Means of {DRAWS} samples; the best bandwidth is chosen for each sample against the truth. "
        f"Geometric mean against ISJ: {geometric_mean(to_isj.ravel()):.3f} (target 0.35), and "
        f"{geometric_mean(to_isj[: len(MARRON_WAND)].ravel()):.3f} on the Marron-Wand densities alone. "
        f"Worst against the best bandwidth: {to_best.max():.2f} (target 1.5).",
    )


def held_out(train, test):
    ours, scott = fit_density(train).logpdf(test), stats.gaussian_kde(train.T).logpdf(test.T)
    if train.shape[1] > 1:
        return ours.mean(), scott.mean(), np.nan
    isj = special.logsumexp(
        stats.norm.logpdf(test, train.T, improved_sheather_jones(train)), 1, b=1 / len(train)
    )
    return ours.mean(), scott.mean(), isj.mean()


def real_samples():
    rows = []
    samples = [("faithful", "eruptions", [0]), ("faithful", "waiting", [1]), ("faithful", "both", [0, 1])]
    for name, label, columns in [*samples, ("galaxies", "velocity", [0]), ("stamps", "thickness", [0])]:
        if path := data_file(f"den_{name}.csv"):
            X = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)[:, columns]
            folds = RepeatedKFold(n_splits=5, n_repeats=4, random_state=0).split(X)
            scores = np.mean([held_out(X[a], X[b]) for a, b in folds], axis=0)
            rows.append([f"{name}, {label}", len(X), *(f"{s:.3f}".replace("nan", "-") for s in scores)])
    if rows:
        note = "Mean log-density over 4 rounds of 5 folds. Target: at least the better peer."
        table("Held-out log-likelihood", ["Sample", "n", "wavefit", "gaussian_kde", "ISJ"], rows, note)


def speed():
    rows, points = [], np.linspace(-7, 7, 4096)[:, None]
    for n in (1_000, 100_000, 10_000_000):
        X = np.random.default_rng(0).normal(size=(n, 1))
        ours = seconds(lambda X=X: wf.WaveletDensity().fit(X).score_samples(points))
        peer = seconds(lambda X=X: FFTKDE(bw="ISJ").fit(X).evaluate(4096))
        rows.append([n, 1e3 * ours, 1e3 * peer, peer / ours])
    note = "A normal sample. Target: 2x at 100,000 and 10,000,000 points."
    table(
        "Fit, then evaluate at 4,096 points",
        ["n", "wavefit, ms", "FFTKDE with ISJ, ms", "Speed-up"],
        rows,
        note,
    )


def run():
    accuracy()
    real_samples()
    speed()
