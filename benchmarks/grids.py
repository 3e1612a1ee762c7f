"""Clean signals, pictures and volumes for the denoising benchmarks, and the noise that is added to them."""

import numpy as np
import pywt
from scipy import ndimage
from skimage import color, data

from wavefit import datasets

from .harness import data_file


def noisy(truth, sigma, seed=0):
    return truth + sigma * np.random.default_rng(seed).standard_normal(truth.shape)


def unit_range(values):
    values = color.rgb2gray(values) if values.ndim == 3 and values.shape[-1] == 3 else values.astype(float)
    return (values - values.min()) / np.ptp(values)


def public(*names):
    """Those of the named arrays that are in the data folder."""
    return {name: np.load(path).astype(float) for name in names if (path := data_file(f"{name}.npy"))}


def donoho_johnstone():
    for name in datasets.DONOHO_JOHNSTONE:
        for n in (1024, 4096):
            truth = datasets.donoho_johnstone(name, n)
            yield from ((name, truth, truth.std() / snr) for snr in (3, 7))


def electrocardiograms():
    records = {name: record[:8192] for name, record in public("sig_ecg100").items()}
    for name, truth in {"PyWavelets' ECG": pywt.data.ecg().astype(float), **records}.items():
        yield name, truth, truth.std() / 10**0.5


def photographs():
    for name in ("camera", "astronaut", "coins", "grass", "moon", "brick"):
        picture = getattr(data, name)()
        truth = color.rgb2gray(picture) * 255 if picture.ndim == 3 else picture.astype(float)
        yield from ((name, truth, sigma) for sigma in (10, 25))


def terrain_and_microscopy():
    fields = {**public("img_dem_jacksboro"), "cell": data.cell(), "tissue": data.immunohistochemistry()}
    for name, field in fields.items():
        yield from ((name, unit_range(field), sigma) for sigma in (0.05, 0.1))


def volumes():
    smooth = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((65, 71, 59)), 3)
    fields = {**public("vol_epi", "vol_fmri_stat"), "smooth field": smooth, "grains": smooth > 0}
    for name, field in fields.items():
        yield from ((name, unit_range(field), sigma) for sigma in (0.05, 0.1))


def waves(shape, dtype=float):
    """Waves and a step, of any shape, under noise of 0.2."""
    phase = sum(np.ix_(*(np.linspace(0, 5 + axis, n) for axis, n in enumerate(shape))))
    return noisy(np.sin(3 * phase) + (phase > 2), 0.2).astype(dtype)


def gappy_sine(seed):
    """x, the samples with 5% and one run of 30 missing, the true values and the true derivative."""
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 10, 3000)
    truth = np.sin(3 * x) + 0.2 * x
    y = np.where(rng.random(len(x)) < 0.05, np.nan, truth + rng.normal(0, 0.3, len(x)))
    y[1200:1230] = np.nan
    return x, y, truth, 3 * np.cos(3 * x) + 0.2
