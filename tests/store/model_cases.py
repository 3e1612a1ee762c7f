"""One small model of each kind, and the questions that its stored file must keep answering.

`python -m store.model_cases`, run in tests/, writes the fixtures that are missing. It never replaces one.
"""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import wavefit as wf
from wavefit import langevin, store
from wavefit.density.fit import fit_density
from wavefit.scattered import Network

FOLDER = Path(__file__).parent / "fixtures" / "version-1"

X = np.random.default_rng(0).uniform(-2, 2, (150, 2))
NOISE = np.random.default_rng(1).normal(0, 0.05, 150)
IMAGE = np.add.outer(np.sin(np.arange(12) / 2), np.arange(10) > 4) + NOISE[:120].reshape(12, 10)
POINTS = np.array([[0.3, 1.1], [1.7, 0.2], [2.5, 4.5], [-3.0, 0.9], [0.0, 0.0], [1.0, -1.0]])


def regression():
    inputs = np.column_stack([np.where(X[:, 0] > 1.8, np.nan, X[:, 0]), np.exp(2 * X[:, 1])])
    return wf.WaveletRegressor(n_networks=2).fit(inputs, np.sin(2 * X) + NOISE[:, None])


def plant():
    y = lfilter([0, 0.5], [1, -0.6], np.tanh(2 * X[:, 0]) + X[:, 1] / 2)
    return wf.NARX(y_lags=1, u_lags=1, n_networks=2).fit(X, y + NOISE)


def as_function(f):
    return [f(POINTS), f.gradient(POINTS), *f.interval(POINTS)]


#: Each kind's maker, and its questions.
CASES = {
    "grid-function": (lambda: wf.fit_grid(IMAGE), as_function),
    "sparse-grid-function": (lambda: wf.fit_grid(IMAGE, keep=30), as_function),
    "wavelon-regression": (regression, as_function),
    "wavelon-classifier": (
        lambda: wf.WaveletClassifier(n_networks=2).fit(X, np.where(np.hypot(*X.T) < 1.4, "in", "out")),
        lambda f: [f(POINTS), f.gradient(POINTS), f.predict(POINTS) == "in"],
    ),
    "wavelon-network": (
        lambda: Network.affine([1, 2, 3]) + Network.tensor("beta1", [[0, 1]], [[2, 3]]),
        lambda f: [f(POINTS), f.gradient(POINTS)],
    ),
    "density": (lambda: fit_density(X), lambda f: [f.logpdf(POINTS)]),
    "narx": (
        plant,
        lambda f: [
            f.simulate(POINTS, [0.5, 1]),
            f.forecast(POINTS, POINTS[:, 0], 2),
            f.stepper().step([1, 2]),
        ],
    ),
    "langevin-machine": (lambda: langevin.train(abs(X[:4]) / 2, 2), lambda f: [f(abs(POINTS[:2]) / 2)]),
}


def answers(kind, model):
    return np.hstack([np.ravel(answer) for answer in CASES[kind][1](model)]).astype(float)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for kind, (make, _) in CASES.items():
        if not (path := FOLDER / f"{kind}.wfm").exists():
            model = getattr(fitted := make(), "model_", fitted)
            store.save(model, path, labels=answers(kind, model).tolist())
