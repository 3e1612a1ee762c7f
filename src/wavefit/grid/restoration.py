"""The steps from one noisy array, perhaps with gaps and spikes, to its estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._threads import count_workers
from ..checks import Array, as_amount, choose
from .diagnosis import diagnose
from .gaps import bridge, suspect_spikes
from .networks import Refill
from .noise import Noise
from .presets import preset
from .pyramid import Denoiser
from .tiles import Backend, Box

_NOISES = dict.fromkeys(("auto", "white", "colored", "varying", "poisson"))
_PATCHES = {"full": 1024, "fast": 256}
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
        if not isinstance(self.network, Denoiser | None):
            raise TypeError(f"network must be a Denoiser, such as Denoiser(network); got {self.network!r}.")


@dataclass(frozen=True, eq=False)
class Restored:
    """An estimate without gaps, the noise that was found, and which samples were spikes, if that was asked."""

    estimate: Any
    noise: Noise
    spikes: Any = None


def restore(values: Any, settings: Settings, backend: Backend, weights: Any = None) -> Restored:
    """Denoise a float array over all its axes, which number one to four and are not shorter than `SHORTEST`.

    ``values`` has NaN in its gaps and no infinity. ``weights``, up to 1, lower the trust in some samples.
    """
    if not settings.robust:
        return _restore(values, settings, backend, weights)
    gaps = np.isnan(values)
    if gaps.all():
        return Restored(values, Noise(0.0))
    suspects = suspect_spikes(bridge(values, backend, settings.workers) if gaps.any() else values, backend)
    quick = replace(settings, effort="fast", network=None, smooth=True)
    trial = _restore(np.where(suspects, np.nan, values), quick, backend, weights)
    estimate = backend.keep(trial.estimate)
    floor = 1e-3 * (estimate.max() - estimate.min()) * (trial.noise.sigma == 0)
    limit = _SPIKE * deviation(estimate, trial.noise, backend) + floor
    spikes = backend.keep(abs(values - estimate) > np.where(suspects, limit, 1.5 * limit))
    return replace(_restore(np.where(spikes, np.nan, values), settings, backend, weights), spikes=spikes)


def deviation(estimate: Any, noise: Noise, backend: Backend) -> Any:
    """The standard deviation of the noise at each place, or one number where it is even."""
    if noise.kind == "poisson":
        return abs(noise.gain) * np.sqrt(np.maximum((estimate - noise.zero) / noise.gain, 0) + 0.25)
    if noise.kind != "varying":
        return noise.sigma

    def work(blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        shape = blocks[0].shape
        return (
            (noise.sigma / np.sqrt(noise.precision(origin, shape)))
            .reshape(shape)[box]
            .astype(blocks[0].dtype)
        )

    return backend.map(work, [estimate], 0, (1,) * estimate.ndim)


def _restore(values: Any, settings: Settings, backend: Backend, weights: Any) -> Restored:
    low, high = float(values.min()), float(values.max())
    known, filled = weights, values
    if np.isnan(low):
        gaps = np.isnan(values)
        if gaps.all():
            return Restored(values, Noise(0.0))
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        known = (~gaps * (1 if weights is None else weights)).astype(values.dtype)
    if settings.noise == "poisson" and low < 0:
        raise ValueError(f'noise="poisson" needs counts, none below 0, but the smallest value is {low:g}.')
    if shift := _awkward_units(low, high, values.dtype, settings):
        return _restore_in_other_units(values, *shift, settings, backend, weights)
    if known is not weights:
        filled = backend.keep(bridge(values, backend, settings.workers))
    trusted = values if weights is None else np.where(weights >= 0.5, values, np.nan)
    noise = _find_noise(trusted, filled, low, high - low, settings)
    if high == low or (noise.sigma == 0 and known is weights):
        return Restored(filled, noise)
    if noise.kind == "poisson":
        span = abs(float(noise.stabilise(high) - noise.stabilise(low)))
        roots = _run(noise.stabilise(filled), known, Noise(1.0), span, settings, backend)
        return Restored(noise.unstabilise(roots), noise)
    # Clean data still need their gaps refilled, which takes some noise level to shrink by.
    working = noise if noise.sigma else Noise(1e-4 * (high - low))
    estimate = _run(filled, known, working, high - low, settings, backend)
    return Restored(estimate if noise.sigma else np.where(np.isnan(values), estimate, values), noise)


def _find_noise(values: Any, filled: Any, low: float, span: float, settings: Settings) -> Noise:
    if settings.sigma is not None and (settings.noise in ("auto", "white") or settings.sigma == 0):
        return Noise(float(settings.sigma))
    noise = diagnose(values, filled, low, span, settings.noise, _PATCHES[settings.effort])
    return noise if settings.sigma is None else replace(noise, sigma=float(settings.sigma))


def _run(values: Any, known: Any, noise: Noise, span: float, settings: Settings, backend: Backend) -> Any:
    denoiser = preset(settings.effort, values.ndim, smooth=settings.smooth, gaps=known is not None)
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
    size, limits = max(abs(low), abs(high)), np.finfo(dtype)
    half = high / 2 - low / 2
    extreme = size > float(limits.max) * 1e-9 or half < float(limits.tiny) * 1e9
    offset = half * float(limits.eps) ** -0.3 < size and settings.noise != "poisson"
    return (low / 2 + high / 2 if offset else 0.0, half) if half and (extreme or offset) else None


def _restore_in_other_units(
    values: Any, zero: float, unit: float, settings: Settings, backend: Backend, weights: Any
) -> Restored:
    zero = float(values.dtype.type(zero))
    sigma = None if settings.sigma is None else settings.sigma / unit
    inner = _restore((values - zero) / unit, replace(settings, sigma=sigma), backend, weights)
    found = inner.noise
    noise = replace(found, sigma=found.sigma * unit, gain=found.gain * unit, zero=zero + found.zero * unit)
    estimate = inner.estimate * unit + zero
    return Restored(estimate if noise.sigma else np.where(np.isnan(values), estimate, values), noise)
