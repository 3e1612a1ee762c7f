"""Tables"""

import argparse
import pickle
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wavefit as wf
from wavefit.scattered import construct, fit_table

from .harness import data_file, geometric_mean, seconds, table
from .tables import PROBLEMS, crash, sample, spoiled

REAL = ("mcycle", "lidar", "meuse", "energy", "concrete", "power", "kin8nm")
PEERS = ("boosting", "MLP", "GP")


def rmse(predicted, actual):
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def clocked(call, *arguments):
    """The result of one call, and its seconds."""
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def standardised(estimator):
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), estimator), transformer=StandardScaler()
    )


def boosting(loss="squared_error"):
    return HistGradientBoostingRegressor(loss, max_iter=500, min_samples_leaf=5, early_stopping=False)


def gaussian_process(X, y):
    matern = kernels.ConstantKernel() * kernels.Matern(np.ones(X.shape[1]), nu=2.5)
    return standardised(GaussianProcessRegressor(matern + kernels.WhiteKernel())).fit(X, y)


def errors(X, y, X_test, y_test):
    """The RMSE of the default fit, and of each of the peers."""
    process = gaussian_process(X[:500], y[:500])
    if len(y) > 500:
        learned = GaussianProcessRegressor(process.regressor_[-1].kernel_, optimizer=None)
        process = standardised(learned).fit(X[:3000], y[:3000])
    mlp = MLPRegressor(
        hidden_layer_sizes=32, activation="tanh", solver="lbfgs", alpha=0.1, max_iter=500, random_state=0
    )
    models = wf.WaveletRegressor().fit(X, y), boosting().fit(X, y), standardised(mlp).fit(X, y), process
    return [rmse(model.predict(X_test), y_test) for model in models]


def accuracy(title, splits, method):
    means = {name: np.mean([errors(*split) for split in parts], axis=0) for name, parts in splits.items()}
    rows = [(name, *mean, mean[0] / mean[1:].min()) for name, mean in means.items()]
    note = f"{method} Geometric mean of the last column: {geometric_mean(row[-1] for row in rows):.3f}."
    table(title, ("RMSE", "wavefit", *PEERS, "wavefit / best"), rows, note)


def real(name):
    cells = np.loadtxt(data_file(f"reg_{name}.csv"), delimiter=",", skiprows=1)
    return cells[:, :-1], cells[:, -1]


def folds(X, y):
    return [(X[a], y[a], X[b], y[b]) for a, b in KFold(5, shuffle=True, random_state=0).split(X)]


def papers():
    rows = []
    for name, size, target in ("F1", 7, 1e-8), ("F2", 8, 1e-8), ("F3", 8, 1e-6), ("ZB", 12, 1e-3):
        (x, y), (at, truth) = wf.datasets.curve(name, 101), wf.datasets.curve(name, 1000)
        models = construct(x, y, size), fit_table(x, y, n_wavelons=size, n_networks=1)
        rows.append((name, size, *(rmse(f(at), truth) ** 2 for f in models), target))
    header = ("Test MSE", "Wavelons", "construct", "fit_table", "Target")
    table("The papers' functions, one network", header, rows, "101 samples; tested on 1,000 points.")


def synthetic():
    splits = {name: [sample(name, 500, seed) for seed in (0, 1)] for name in PROBLEMS}
    accuracy("Synthetic problems", splits, "500 rows, two draws, against the noise-free function.")


def real_tables(full=False):
    splits = {name: folds(*real(name)) for name in REAL if data_file(f"reg_{name}.csv")}
    splits = {name: parts if full or len(parts[0][1]) < 5000 else parts[:1] for name, parts in splits.items()}
    method = "Five-fold cross-validation" + ("." if full else "; one of the folds for power and kin8nm.")
    process = "Above 500 rows the GP learns its kernel on 500 and is conditioned on at most 3,000."
    if splits:
        accuracy(
            "Real tables", splits, f"{method} {process} These tables were used in designing the default."
        )


def classes():
    problems = {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "two moons": datasets.make_moons(600, noise=0.25, random_state=0),
        "four shells": datasets.make_gaussian_quantiles(
            n_samples=1000, n_features=4, n_classes=4, random_state=0
        ),
    }
    models = (
        wf.WaveletClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        HistGradientBoostingClassifier(),
    )
    rows = []
    for name, (X, y) in problems.items():
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
        rows.append((name, *(log_loss(y_test, model.fit(X, y).predict_proba(X_test)) for model in models)))
    table(
        "Classification",
        ("Log loss", "wavefit", "softmax", "boosting"),
        rows,
        "Half of the rows are held out.",
    )


def outliers():
    rows = []
    for name in "Friedman 1", "Franke", "Doppler":
        X, y, X_test, truth = sample(name, 500, 0)
        clean = rmse(wf.fit(X[125:], y[125:])(X_test), truth)
        for kind in "two-sided", "one-sided", "clustered", "leverage":
            points, targets = spoiled(X, y, 125, kind)
            f, peer = wf.fit(points, targets, robust=True), boosting("absolute_error").fit(points, targets)
            ratios = rmse(f(X_test), truth) / clean, rmse(peer.predict(X_test), truth) / clean
            rows.append((f"{name}, {kind}", *ratios, np.sum(f.outliers < 125), np.sum(f.outliers >= 125)))
    header = ("RMSE / that of a clean fit", "robust=True", "absolute-loss boosting", "Found", "False alarms")
    table("Outliers", header, rows, "125 of 500 rows are spoiled. The clean fit sees only the other 375.")


def intervals():
    t, observed = crash(20_000, 99)
    parts, rows = (t < 14, t > 16), []

    def coverage(low, high):
        return [100 * np.mean((low < observed) & (observed < high), where=part) for part in parts]

    for n in 133, 400, 2000:
        ours = []
        for seed in range(5):
            x, y = crash(n, seed)
            ours.append(coverage(*wf.fit(x, y).interval(t, 0.9)))
        process = GaussianProcessRegressor(kernels.Matern(5.0) + kernels.WhiteKernel(), normalize_y=True)
        mean, deviation = process.fit(x[:400, None], y[:400]).predict(t[:, None], return_std=True)
        theirs = coverage(mean - 1.645 * deviation, mean + 1.645 * deviation)
        rows.append((n, *np.mean(ours, axis=0), *theirs))
    header = ("Rows", "wavefit, quiet", "wavefit, noisy", "GP, quiet", "GP, noisy")
    note = "Per cent covered by 90% intervals, on simulated crashes: five draws. The GP sees up to 400 rows."
    table("Intervals", header, rows, note)


def fitting(full=False):
    cases = [(name, 500) for name in PROBLEMS] + [("Franke", 3000)]
    cases += [(name, 3000) for name in ("Doppler", "Friedman 1", "arm") if full]
    rows = []
    for name, n in cases:
        X, y, _, _ = sample(name, n, 0)
        ours, peer = clocked(wf.fit, X, y)[1], clocked(gaussian_process, X, y)[1]
        rows.append((name, n, ours, clocked(lambda X=X, y=y: wf.fit(X, y, workers=1))[1], peer, peer / ours))
    table("Time to fit", ("Seconds", "Rows", "wavefit", "on one thread", "GP", "GP / wavefit"), rows)


def prediction():
    problems = {name: sample(name, 500, 0)[:2] for name in ("Franke", "Friedman 1", "arm")}
    problems |= {"concrete": real("concrete")} if data_file("reg_concrete.csv") else {}
    rows = []
    for name, (X, y) in problems.items():
        f, peer, many = wf.fit(X, y), boosting().fit(X, y), np.resize(X, (20_000, X.shape[1]))
        with tempfile.TemporaryDirectory() as folder:
            wf.save(f, Path(folder, "model.wfm"))
            size = Path(folder, "model.wfm").stat().st_size
        times = [1e3 * seconds(lambda g=g, at=at: g(at)) for at in (many, X[:1]) for g in (f, peer.predict)]
        rows.append((name, *times, size / 1e3, len(pickle.dumps(peer)) / 1e3))
    header = ("", "20,000 rows, ms", "boosting", "One row, ms", "boosting", "File, kB", "boosting")
    table("Prediction and file size", header, rows)


def sizes(cases=((500, 30), (500, 100), (10_000, 8), (100_000, 8))):
    rows, rng = [], np.random.default_rng(0)
    for n, d in cases:
        X, X_test = rng.random((n, d)), rng.random((3000, d))
        y, truth = (PROBLEMS["Friedman 1"][0](*points.T) for points in (X, X_test))
        y += rng.standard_normal(n)
        f, ours = clocked(wf.fit, X, y)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        peer, theirs = clocked(boosting().fit, X, y)
        rows.append((f"{n:,} x {d}", ours, theirs, rmse(f(X_test), truth), rmse(peer.predict(X_test), truth)))
    header = ("Table", "wavefit, s", "boosting, s", "wavefit, RMSE", "boosting, RMSE")
    note = "Friedman 1, in which five columns matter."
    table("Wide and long tables", header, rows, note + f" Peak memory: {peak:.2f} GB." * (len(cases) == 1))


def run(full=False):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        papers()
        synthetic()
        real_tables(full)
        classes()
        outliers()
        intervals()
        fitting(full)
        prediction()
        sizes()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench_tables")
    parser.add_argument(
        "--full", action="store_true", help="every fold, and more Gaussian processes on 3,000 rows"
    )
    parser.add_argument("--million", action="store_true", help="only 1,000,000 x 8, with its peak memory")
    flags = parser.parse_args()
    if flags.million:
        sizes([(1_000_000, 8)])
    else:
        run(flags.full)
