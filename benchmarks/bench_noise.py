"""Real noise, gaps and derivatives on grids."""

import time
from functools import partial

import numpy as np
from scipy.interpolate import make_smoothing_spline
from scipy.signal import lfilter
from skimage.restoration import denoise_wavelet

import wavefit as wf

from . import grids
from .harness import seconds, table

HEAVISINE = wf.datasets.donoho_johnstone("heavisine", 6000)


def mse(estimate, truth):
    return float(np.mean((estimate - truth) ** 2))


def corrupted(truth, rng):
    """For each kind of noise: the truth, the samples, and the keywords that name the kind."""
    white, sigma = rng.standard_normal(truth.shape), truth.std() / 4
    growth = np.linspace(1, 10, truth.shape[-1])
    rate = 7 + 3 * (truth - truth.mean()) / truth.std()
    rate = np.maximum(rate, 0.5)
    spikes = (
        (rng.random(truth.shape) < 0.02) * rng.choice([-1, 1], truth.shape) * rng.uniform(5, 20, truth.shape)
    )
    return {
        "white": (truth, truth + sigma * white, {"noise": "white"}),
        "AR(1) of 0.6": (truth, truth + sigma * lfilter([0.8], [1, -0.6], white), {"noise": "colored"}),
        "growing tenfold": (truth, truth + sigma * growth / growth.mean() * white, {"noise": "varying"}),
        "counts of mean 7": (rate, rng.poisson(rate).astype(float), {"noise": "poisson"}),
        "2% spikes": (truth, truth + sigma * (white + spikes), {"robust": True}),
        "5% gaps": (truth, np.where(rng.random(truth.shape) < 0.05, np.nan, truth + sigma * white), {}),
    }


def kinds():
    errors = {}
    for seed in range(10):
        for kind, (truth, y, named) in corrupted(HEAVISINE, np.random.default_rng(seed)).items():
            known = ~np.isnan(y)
            estimates = y, wf.denoise(y), wf.denoise(y, **named), denoise_wavelet(y)
            errors.setdefault(kind, []).append([mse(e[known], truth[known]) for e in estimates])
    means = {kind: np.mean(draws, axis=0) for kind, draws in errors.items()}
    targets = {"AR(1) of 0.6": "10", "growing tenfold": "18", "counts of mean 7": "19"}
    table(
        "Gain in dB on HeaviSine, 6,000 samples",
        ["Noise", "Default", "Kind named, or `robust=True`", "`denoise_wavelet`", "Target"],
        [[kind, *(10 * np.log10(e[0] / e[1:])), targets.get(kind, "")] for kind, e in means.items()],
        "Ten draws. With spikes and `robust=True` the MSE is "
        f"{means['2% spikes'][2] / means['white'][1]:.2f}x "
        'that without them (target 1.4x). On white noise, `noise="auto"` has '
        f'{means["white"][1] / means["white"][2]:.2f}x the MSE of `noise="white"` (target 1.03x).',
    )


def costs():
    columns = {}
    for shape in (6000,), (1000003,), (511, 513), (101, 103, 105):
        truth = sum(np.ix_(*(wf.datasets.donoho_johnstone("heavisine", n) for n in shape)))
        cases = corrupted(truth, np.random.default_rng(0))
        times = {kind: seconds(partial(wf.denoise, y, **named)) for kind, (_, y, named) in cases.items()}
        columns[" x ".join(f"{n:,}" for n in shape)] = [t / times["white"] for t in times.values()]
    rows = list(zip(cases, *columns.values(), strict=True))[1:]
    table(
        "Time, over that for white noise", ["Noise", *columns], rows, "Targets: 2, and 4 for spikes and gaps."
    )


def derivatives():
    errors = []
    for seed in range(10):
        x, y, truth, slope = grids.gappy_sine(seed)
        f, spline = wf.fit_grid(y, [x]), make_smoothing_spline(x[~np.isnan(y)], y[~np.isnan(y)])
        pairs = (f(x), truth), (f.gradient(x), slope), (spline(x), truth), (spline(x, 1), slope)
        errors.append([mse(*pair) for pair in pairs])
    ours, theirs = np.mean(errors, axis=0).reshape(2, 2) ** 0.5
    table(
        "A sine on a trend, with gaps: RMSE",
        ["Method", "Value", "Derivative"],
        [["`fit_grid`", *ours], ["`make_smoothing_spline`", *theirs], ["Target", 0.04, 0.2]],
        "3,000 samples under noise of 0.3, of which 5% and one run of 30 are missing. Ten draws.",
    )


def records():
    rows, rng = [], np.random.default_rng(0)
    for name, record in grids.public("sig_ecg100").items():
        for n in 4096, 100_000:
            truth = np.resize(record, 2 * n)
            x = np.sort(rng.choice(2 * n, n, replace=False))
            y = grids.noisy(truth[x], truth.std() / 10**0.5)
            start, spline = time.perf_counter(), make_smoothing_spline(x, y)  # too slow to repeat
            theirs, ours = 1e3 * (time.perf_counter() - start), 1e3 * seconds(partial(wf.fit, x, y))
            f = wf.fit(x, y)
            shares = [mse(f(at), truth[at]) / mse(spline(at), truth[at]) for at in (x, np.arange(2 * n))]
            rows.append([name, n, *shares, ours, theirs, theirs / ours])
    table(
        "An ECG at 10 dB with half its samples dropped",
        [
            "Data",
            "Points",
            "MSE at the samples",
            "Everywhere",
            "`fit`, ms",
            "`make_smoothing_spline`",
            "Speed-up",
        ],
        rows,
        "Errors are shares of the spline's. Targets: 0.5 and, at 100,000 points, 10x.",
    )


def intervals():
    rows = []
    for name, clean in ("HeaviSine", HEAVISINE), ("camera", next(grids.photographs())[1][::2, ::2]):
        seen, new = (corrupted(clean, np.random.default_rng(seed)) for seed in (0, 1))
        nodes, shares = np.argwhere(np.ones(clean.shape)), []
        for kind, (_, y, named) in seen.items():
            low, high = wf.fit_grid(y, **named).interval(nodes, 0.9)
            fresh = new["white" if "%" in kind else kind][1].ravel()
            shares.append(100 * np.mean((low <= fresh) & (fresh <= high)))
        rows.append([name, *shares])
    table("New observations inside the 90% interval, %", ["Data", *seen], rows, "Target: 87 to 93.")


def run():
    for part in kinds, derivatives, records, intervals, costs:
        part()
