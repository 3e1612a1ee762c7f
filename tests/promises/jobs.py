"""Every public function and estimator as a call from arrays to one array, with a small input for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import dask.array as da
import numpy as np
import pytest

import wavefit as wf

_rng = np.random.default_rng(0)


def _noisy(truth):
    """Whole numbers below 128, which every dtype holds."""
    return np.rint(60 + 40 * truth + _rng.normal(0, 3, truth.shape))


TIMES = np.arange(301.0)
UNEVEN = np.sort(_rng.choice(1500, 301, replace=False)).astype(float)
SIGNAL = _noisy(np.sin(TIMES / 25))
RECORD = _noisy(np.sin(UNEVEN / 150))
IMAGE = _noisy(np.outer(np.sin(TIMES[:33] / 6), np.cos(TIMES[:29] / 7)))
VOLUME = _noisy(np.sin(np.indices((11, 12, 13)).sum(axis=0) / 6))
ROWS = _rng.integers(0, 120, (48, 2)).astype(float)
TARGET = _noisy(np.sin(ROWS[:, 0] / 30) * ROWS[:, 1] / 120)
CLASSES = np.where(np.median(TARGET) < TARGET, "high", "low")
SAMPLE = np.rint(np.r_[_rng.normal(40, 9, 200), _rng.normal(90, 6, 100)])
SAMPLE[SAMPLE.argmax()] += 1 - np.ptp(SAMPLE) % 2  # an odd range puts no value on the edge of a Haar bin
DRIVE = np.repeat(_rng.integers(0, 120, 40), 4).astype(float)
RESPONSE = _noisy(np.convolve(np.tanh(DRIVE / 40 - 1.5), 0.3 * 0.7 ** TIMES[:30])[: len(DRIVE)])
WALK = 10.0 + np.cumsum(np.random.default_rng(0).choice([-1, 1], 2048))
_SMALL = {"n_wavelons": 3, "n_networks": 2}


@dataclass(frozen=True, eq=False)
class Job:
    """``learn`` takes the arrays and keywords. ``use`` takes its result and the arrays, and gives the answer.

    The last array is the measured one. The answer has its units if ``in_units``, and otherwise none.
    """

    name: str
    arrays: tuple
    learn: Callable
    use: Callable = lambda result, *arrays: result
    learns: bool = True
    in_units: bool = True
    threaded: bool = True

    def __call__(self, *arrays, **keywords):
        return np.asarray(self.use(self.learn(*arrays, **keywords), *arrays))

    @cache  # noqa: B019, since the jobs last as long as the module
    def result(self):
        return self.learn(*self.arrays)

    @property
    def answer(self):
        return np.asarray(self.use(self.result(), *self.arrays))


def _denoiser(name, values, **options):
    return Job(name, (values,), lambda y, **k: wf.denoise(y, **options, **k))


def _fit(name, x, y, function=wf.fit, **options):
    return Job(name, (x, y), lambda x, y, **k: function(x, y, **options, **k), lambda f, x, y: f(x))


def _at_nodes(f, y):
    return f(np.stack(np.indices(np.shape(y)), axis=-1))


def _formula(name, function):
    return Job(name, (SIGNAL,), function, learns=False, threaded=False)


def _chunked(y, **keywords):
    return wf.chunked.denoise(da.from_array(np.asanyarray(y), 16), **keywords).compute()


def _simulated(narx, u, y):
    return narx.simulate(np.nan_to_num(np.ma.filled(u, 0)), np.asarray(y)[:4])


DENOISERS = [
    _denoiser("denoise", SIGNAL),
    _denoiser("denoise-fast", SIGNAL, effort="fast"),
    _denoiser("denoise-robust", SIGNAL, robust=True),
    _denoiser("denoise-colored", SIGNAL, noise="colored"),
    _denoiser("denoise-varying", SIGNAL, noise="varying"),
    _denoiser("denoise-image", IMAGE),
    _denoiser("denoise-channels", IMAGE, axes=0),
    _denoiser("denoise-volume", VOLUME),
    Job("chunked.denoise", (IMAGE,), _chunked),
]
FUNCTIONS = [
    Job("fit_grid", (TIMES, SIGNAL), lambda x, y, **k: wf.fit_grid(y, [x], **k), lambda f, x, y: f(x)),
    Job("fit_grid-image", (IMAGE,), wf.fit_grid, _at_nodes),
    Job("fit_grid-keep", (SIGNAL,), lambda y, **k: wf.fit_grid(y, keep=24, **k), _at_nodes),
    _fit("fit-even", TIMES, SIGNAL),
    _fit("fit-uneven", UNEVEN, RECORD, method="grid"),
    _fit("fit-table", ROWS, TARGET),
    _fit("fit_table-robust", ROWS, TARGET, wf.scattered.fit_table, robust=True, **_SMALL),
]
ESTIMATORS = [
    Job(
        "WaveletRegressor",
        (ROWS, TARGET),
        lambda X, y, **k: wf.WaveletRegressor(**_SMALL, **k).fit(X, y),
        lambda estimator, X, y: estimator.predict(X),
    ),
    Job(
        "WaveletClassifier",
        (ROWS,),
        lambda X, **k: wf.WaveletClassifier(**_SMALL, **k).fit(X, CLASSES),
        lambda estimator, X: estimator.predict_proba(X),
        in_units=False,
    ),
    Job(
        "WaveletDensity",
        (SAMPLE[:, None],),
        lambda X, **k: wf.WaveletDensity(**k).fit(X),
        lambda estimator, X: estimator.ppf(np.linspace(0.02, 0.98, 25)),
    ),
    Job("NARX", (DRIVE, RESPONSE), lambda u, y, **k: wf.NARX(2, 2, **_SMALL, **k).fit(u, y), _simulated),
]
OTHERS = [
    Job("smoothness", (WALK,), wf.smoothness, in_units=False, threaded=False),
    Job(
        "WaveletDensity-haar",
        (SAMPLE[:, None],),
        lambda X, **k: wf.WaveletDensity("haar", **k).fit(X),
        lambda estimator, X: estimator.ppf(np.linspace(0.02, 0.98, 25)),
    ),
    Job(
        "WaveletDensity-plane",
        (np.c_[SAMPLE, SIGNAL[:300]],),
        lambda X, **k: wf.WaveletDensity(**k).fit(X),
        lambda estimator, X: estimator.sample(20, random_state=0),
    ),
    Job(
        "fit-outputs",
        (TIMES, np.c_[SIGNAL, RECORD]),
        wf.fit,
        lambda f, x, y: f(x),
    ),
    _fit("fit-weighted", UNEVEN, RECORD, method="grid", sample_weight=1 + TIMES % 3),
    Job("denoise-poisson", (SIGNAL,), partial(wf.denoise, noise="poisson"), learns=False),
    _formula("fit_wnn", lambda y: wf.grid.fit_wnn(y, 20).values),
    _formula("compression_curve", lambda y: wf.grid.compression_curve(y, [50, 90])),
    _formula("bessel_lift", lambda y: wf.grid.bessel_lift(y, 1)),
    _formula("langevin.derivative", lambda x: wf.langevin.derivative(x, 0.5)),
    Job("dwt", (IMAGE,), wf.dwt, lambda c, y: c.array, learns=False),
    Job("idwt", (IMAGE,), lambda y, **k: wf.idwt(wf.dwt(y), **k), learns=False),
    Job(
        "compress",
        (IMAGE,),
        lambda y, **k: wf.decompress(wf.compress(y, max_error=0, **k), **k),
        learns=False,
    ),
    _formula("besov_norm", lambda y: wf.besov_norm(wf.dwt(y), 1, 2, 2)),
    _formula("langevin.activation", lambda x: wf.langevin.activation(x, 0.5)),
    _formula("differences.power", lambda x: wf.differences.power(x, 2)),
]
JOBS = DENOISERS + FUNCTIONS + ESTIMATORS + OTHERS
LEARNERS = [job for job in JOBS if job.learns]


def over(jobs):
    return pytest.mark.parametrize("job", jobs, ids=lambda job: job.name)


def assert_near(actual, expected, share):
    """Equal to within a share of the expected values' range, or of their size if they have no range."""
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=share * (np.ptp(expected) or abs(expected).max())
    )
