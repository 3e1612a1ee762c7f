"""The WBNN paper, and evaluating grid functions"""

import numpy as np
import pywt
from scipy.interpolate import CubicSpline, RegularGridInterpolator

import wavefit as wf
from wavefit import grid

from .harness import seconds, table


def pywavelets_error(y, keep):
    """The relative MISE of the largest coefficients, at PyWavelets' best depth."""
    errors = []
    for level in range(1, pywt.dwt_max_level(len(y), "sym4") + 1):
        energies = np.sort(np.concatenate(pywt.wavedec(y, "sym4", "periodization", level)) ** 2)
        errors.append(energies[:-keep].sum() / energies.sum())
    return min(errors)


def compression():
    rows = []
    for name in wf.datasets.PAPER_CURVES:
        x, y = wf.datasets.curve(name)
        for percent, keep in ((85, 154), (98, 20)):
            wnn = grid.fit_wnn(y, keep, depth=100).relative_mise
            ours = grid.keep_neurons(y, (x,), keep).relative_mise
            rows.append([name, percent, keep, ours, pywavelets_error(y, keep), wnn[0], wnn[-1]])
    header = ["Curve", "Compression, %", "Neurons", "WBNN", "PyWavelets sym4", "WNN", "WNN, 100 layers"]
    note = "1,024 samples. Targets for the tear: 1e-10 at 85% and 1e-3 at 98%."
    table("Relative MISE at equal numbers of neurons", header, rows, note)


def smoothness():
    rows, noise = [], np.random.default_rng(0).normal(size=16384)
    for name, truth in (("tear", 1.0), ("weierstrass", 0.5), ("density", 0.5)):
        y, short = wf.datasets.curve(name, 16384)[1], wf.datasets.curve(name)[1]
        rows.append([name, truth, *(wf.smoothness(v) for v in (y, y + y.std() / 7 * noise, short))])
    header = ["Curve", "True s", "16,384 samples", "with noise at SNR 7", "1,024 samples"]
    table("Smoothness at p = 2", header, rows, "Target: within 0.05 at 16,384 clean samples.")


def distributions():
    x, step = np.linspace(-16, 16, 4096, endpoint=False, retstep=True)
    phi, places = np.exp(-((x - 2) ** 2) / 2), np.linspace(0, 1, 11)

    def error(derivative, order, at):
        delta = grid.dirac(x, at, derivative)
        learned = grid.learn_distribution(delta, grid.Rearrangement(keep=32), order, step)
        return abs(learned @ phi / (delta @ phi) - 1)

    rows = [
        [name, *(max(error(k, order, at) for at in places) for order in (k + 3, 0))]
        for k, name in enumerate(("delta", "its derivative"))
    ]
    note = "32 neurons, paired with a Gaussian; the worst of 11 positions. Target: 1e-3."
    table("Relative error of a pairing", ["Distribution", "Lifted", "Not lifted"], rows, note)


def evaluation():
    rows, rng = [], np.random.default_rng(0)
    for shape in ((1000,), (256, 256), (32, 32, 32)):
        coords, values = tuple(np.linspace(0, 1, n) for n in shape), rng.normal(size=shape)
        f = grid.GridFunction(values, coords)
        peer = (
            CubicSpline(*coords, values)
            if len(shape) == 1
            else RegularGridInterpolator(coords, values, "cubic")
        )
        for n in (1, 300_000):
            X = rng.random((n, len(shape)))
            ours, theirs = (seconds(lambda g=g, X=X: g(X), 0.1) for g in (f, peer))
            rows.append([" x ".join(map(str, shape)), n, 1e3 * ours, 1e3 * theirs, theirs / ours])
    note = (
        "At random points. SciPy is CubicSpline in one dimension and a cubic RegularGridInterpolator in more."
    )
    table(
        "Evaluating a grid function", ["Grid", "Points", "wavefit, ms", "SciPy, ms", "Speed-up"], rows, note
    )


def run():
    compression()
    smoothness()
    distributions()
    evaluation()
