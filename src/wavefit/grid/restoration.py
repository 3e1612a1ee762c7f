"""The steps from one noisy array, perhaps with gaps and spikes, to its estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._threads import count_workers
from ..checks import Array, as_amount, as_floats, choose
from .diagnosis import diagnose
from .gaps import bridge, fit_plane, stand_out
from .noise import Noise
from .presets import preset
from .pyramid import Denoiser
from .refill import Refill
from .tiles import Backend, Box, survey

_NOISES = dict.fromkeys(("auto", "white", "colored", "varying", "poisson"))
_PATCHES = {"full": 1024, "fast": 128}
_COMFORTABLE = {4: (1e-15, 1e15, 1e2), 8: (1e-140, 1e140, 1e5)}  # by item size: range, size, their ratio
_SPIKE = 3.7  # noise levels


@dataclass(frozen=True)
class Settings:
    """The keywords of `denoise` that concern one array, checked."""

    sigma: float | None = None
    noise: str = "auto"
    robust: bool = False
    effort: str = "full"
    network: Denoiser | None = None
    workers: int | None = None
    smooth: bool = False

    def __post_init__(self) -> None:
        choose("noise", self.noise, _NOISES)
        choose("effort", self.effort, _PATCHES)
        if self.workers is not None:
            count_workers(self.workers)
        if self.sigma is not None:
            as_amount(self.sigma, "sigma", zero=True)
            if self.noise == "poisson":
                raise ValueError('noise="poisson" takes its level from the counts. Leave sigma out.')
        if not (self.network is None or isinstance(self.network, Denoiser)):
            raise TypeError(f"network must be a Denoiser, such as Denoiser(network); got {self.network!r}.")


@dataclass(eq=False, slots=True)
class Restored:
    """An estimate without gaps, the noise found, the number of gaps, and if asked for a mask of spikes."""

    estimate: Any
    noise: Noise
    n_gaps: int
    spikes: Any = None


def restore(values: Any, settings: Settings, backend: Backend, weights: Any = None) -> Restored:
    """Denoise a float array over all its axes, which number one to four and are not shorter than `SHORTEST`.

    ``values`` has NaN in its gaps. ``weights``, up to 1, lower the trust in some samples.
    """
    low, high, n_gaps = survey(values, backend)
    if n_gaps == values.size:
        return Restored(values, Noise(0.0), n_gaps)
    if math.isinf(low) or math.isinf(high):
        if isinstance(values, np.ndarray):
            as_floats(values, "values")  # which names the place
        raise ValueError("values holds an infinity. Remove it, or mark it as a gap with NaN.")
    if settings.noise == "poisson" and low < 0:
        raise ValueError(f'noise="poisson" needs counts, none below 0, but the smallest value is {low:g}.')
    if shift := _awkward_units(low, high, values.dtype, settings):
        return _restore_in_other_units(values, *shift, settings, backend, weights)
    filled = bridge(values, backend, settings.workers) if n_gaps else values
    if settings.robust:
        spikes = backend.keep(_find_spikes(values, filled, low, high - low, settings, backend))
        sound = restore(np.where(spikes, np.nan, values), replace(settings, robust=False), backend, weights)
        return Restored(sound.estimate, sound.noise, n_gaps, spikes)
    trusted = values if weights is None else np.where(weights >= 0.5, values, np.nan)
    noise = _find_noise(trusted, filled, low, high - low, settings)
    if high == low or not (noise.sigma or n_gaps):
        return Restored(filled, noise, n_gaps)
    known = (
        (~np.isnan(values) * (1 if weights is None else weights)).astype(values.dtype) if n_gaps else weights
    )
    if noise.kind == "poisson":
        span = abs(float(noise.stabilise(high) - noise.stabilise(low)))
        estimate = noise.unstabilise(
            _run(noise.stabilise(filled), known, Noise(1.0), span, settings, backend)
        )
    elif noise.sigma:
        estimate = _run(filled, known, noise, high - low, settings, backend)
    else:  # clean data still need their gaps refilled, which takes some noise level to shrink by
        plane, slight = fit_plane(values, backend), Noise(1e-4 * (high - low))
        estimate = _run(filled - plane, known, slight, high - low, settings, backend) + plane
        estimate = np.where(np.isnan(values), estimate, values)
    return Restored(estimate, noise, n_gaps)


def _find_spikes(
    values: Any, filled: Any, low: float, span: float, settings: Settings, backend: Backend
) -> Any:
    """The samples that stand out from their neighbours, and that a fit without them cannot reach."""
    quick = replace(settings, robust=False, effort="fast", network=None, smooth=values.ndim == 1)
    # Spikes would spoil the noise level, so the first screen does without it, and drops some sound samples.
    distances = stand_out(filled, backend)
    noise = _find_noise(np.where(distances > 0, np.nan, values), filled, low, span, quick)
    floor = 0 if noise.sigma else 1e-3 * span
    suspects = backend.keep(abs(distances) > 3 * deviation(filled, noise, backend) + floor)
    trial = restore(np.where(suspects, np.nan, values), quick, backend)
    return suspects & (
        abs(values - trial.estimate) > _SPIKE * deviation(trial.estimate, trial.noise, backend) + floor
    )


def deviation(estimate: Any, noise: Noise, backend: Backend) -> Any:
    """The standard deviation of the noise at each place, or one number where it is even."""
    if noise.kind == "poisson":
        return abs(noise.gain) * np.sqrt(np.maximum((estimate - noise.zero) / noise.gain, 0) + 0.25)
    if noise.kind != "varying":
        return noise.sigma

    def work(blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        shape = blocks[0].shape
        deviations = noise.sigma / np.sqrt(noise.precision(origin, shape))
        return deviations.reshape(shape)[box].astype(blocks[0].dtype)

    return backend.map(work, [estimate], 0, (1,) * estimate.ndim)


def _find_noise(values: Any, filled: Any, low: float, span: float, settings: Settings) -> Noise:
    if settings.sigma is not None and (settings.noise in ("auto", "white") or settings.sigma == 0):
        return Noise(float(settings.sigma))
    most = min(max(_PATCHES[settings.effort], values.size >> 11), _PATCHES["full"])
    noise = diagnose(values, filled, low, span, settings.noise, most)
    return noise if settings.sigma is None else replace(noise, sigma=float(settings.sigma))


def _run(values: Any, known: Any, noise: Noise, span: float, settings: Settings, backend: Backend) -> Any:
    bits = round(math.log2(values.size))
    denoiser = preset(settings.effort, values.ndim, smooth=settings.smooth, gaps=known is not None, bits=bits)
    if custom := settings.network:
        refill = denoiser.network
        network = replace(refill, network=custom.network) if isinstance(refill, Refill) else custom.network
        denoiser = replace(custom, network=network)
    # Noise below the rounding of the data is no noise, and would overflow the activations.
    noise = replace(noise, sigma=1e-15 * span) if noise.sigma < 1e-15 * span else noise
    return denoiser.run(values, known, noise, span, backend, settings.workers)


def _awkward_units(
    low: float, high: float, dtype: np.dtype, settings: Settings
) -> tuple[float, float] | None:
    """A zero and a unit to work in, if the data would overflow or lose digits in their own."""
    size, half = max(abs(low), abs(high)), high / 2 - low / 2
    smallest, largest, ratio = _COMFORTABLE[dtype.itemsize]
    offset = size > half * ratio and settings.noise != "poisson"
    awkward = offset or half < smallest or size > largest
    return (low / 2 + high / 2 if offset else 0.0, half if offset else size) if half and awkward else None


def _restore_in_other_units(
    values: Any, zero: float, unit: float, settings: Settings, backend: Backend, weights: Any
) -> Restored:
    zero = float(values.dtype.type(zero))
    sigma = None if settings.sigma is None else settings.sigma / unit
    inner = restore((values - zero) / unit, replace(settings, sigma=sigma), backend, weights)
    found = inner.noise
    noise = replace(found, sigma=found.sigma * unit, gain=found.gain * unit, zero=zero + found.zero * unit)
    estimate = inner.estimate * unit + zero
    if not noise.sigma:  # what was left alone must not pick up rounding
        changed = np.isnan(values) if inner.spikes is None else np.isnan(values) | inner.spikes
        estimate = np.where(changed, estimate, values)
    return replace(inner, estimate=estimate, noise=noise)
