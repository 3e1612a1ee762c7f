"""`denoise`: arrays in, arrays out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._threads import map_jobs
from ..checks import Array, as_axes, as_floats, as_numbers
from .gaps import bridge
from .noise import Noise
from .pyramid import SHORTEST, Denoiser
from .restoration import Restored, Settings, restore
from .tiles import InMemory

NoiseName = Literal["auto", "white", "colored", "varying", "poisson"]
Effort = Literal["full", "fast"]
_JOINT = 4  # axes filtered together; a tile has 2^axes bands


@dataclass(frozen=True, eq=False)
class Report:
    """What `denoise` made and found.

    Attributes
    ----------
    values : array
        The denoised values.
    noises : list of Noise
        One for each array that was treated apart: each channel, say.
    n_gaps : int
    outliers : int array
        The flat indices of the samples that ``robust=True`` set aside.
    """

    values: Array
    noises: list[Noise]
    n_gaps: int
    outliers: Array

    def summary(self) -> dict[str, Any]:
        """Facts ready for JSON: the commonest kind of noise, or "none", and its median size."""
        found = [noise for noise in self.noises if noise.sigma]
        return {
            "noise": Counter(noise.kind for noise in found).most_common(1)[0][0] if found else "none",
            "sigma": float(np.median([noise.sigma for noise in found] or 0.0)),
            "n_samples": self.values.size - self.n_gaps,
            "n_gaps": self.n_gaps,
            "n_outliers": len(self.outliers),
        }


def denoise(
    values: ArrayLike,
    *,
    sigma: float | None = None,
    noise: NoiseName = "auto",
    robust: bool = False,
    fill: bool = False,
    axes: int | Sequence[int] | None = None,
    effort: Effort = "full",
    network: Denoiser | None = None,
    workers: int | None = None,
) -> Array:
    """Remove the noise from a signal, an image or a volume, with nothing to tune.

    Parameters
    ----------
    values : array_like
        Evenly spaced samples. NaN and masked cells are gaps.
    sigma : float, optional
        The standard deviation of the noise, in the units of ``values``. It is measured if not given. Data in
        which no noise can be told from the signal come back as they are.
    noise : {"auto", "white", "colored", "varying", "poisson"}
        White noise has one level, coloured noise one for each band and varying noise one for each place.
        "poisson" is for counts. "auto" recognises the last two, and colour where the evidence is clear.
    robust : bool
        Set spikes aside, and put the estimate in their place.
    fill : bool
        Bridge the gaps. Otherwise they stay NaN.
    axes : int or sequence of int, optional
        The axes along which neighbours are alike; the default is all. The others hold channels or batches,
        each treated by itself. So are axes shorter than 5, such as colour, and all but the four longest.
    effort : {"full", "fast"}
        "fast" is one cheap layer.
    network : Denoiser, optional
        Your own network, in place of the preset that ``effort`` names.
    workers : int, optional
        Threads; the default is all cores. The result does not depend on it.

    Returns
    -------
    array
        Of the same shape and units: float32 for float32 input, and float64 otherwise.

    Examples
    --------
    >>> truth = np.sin(np.linspace(0, 9, 2000))
    >>> noisy = truth + np.random.default_rng(0).normal(0, 0.3, 2000)
    >>> bool(np.std(denoise(noisy) - truth) < 0.04)
    True
    """
    settings = Settings(sigma, noise, robust, effort, network, workers)
    return restore_along(as_numbers(values, "values"), axes, settings, fill)[0]


def denoise_report(
    values: ArrayLike, *, fill: bool = False, axes: int | Sequence[int] | None = None, **keywords: Any
) -> Report:
    """`denoise`, with the same keywords, returning also what it found."""
    array = as_numbers(values, "values")
    return report(array, *restore_along(array, axes, Settings(**keywords), fill))


def joint_axes(shape: tuple[int, ...], axes: int | Sequence[int] | None) -> list[int]:
    """The axes that are filtered together, in rising order."""
    chosen = as_axes(axes, len(shape))
    long = [axis for axis in chosen if shape[axis] >= SHORTEST]
    if not long and math.prod(shape[axis] for axis in chosen) > SHORTEST**3:
        raise ValueError(f"values has shape {shape}, but denoising needs an axis of {SHORTEST} or more.")
    return long if len(long) <= _JOINT else sorted(sorted(long, key=lambda axis: -shape[axis])[:_JOINT])


def parts(shape: tuple[int, ...], joint: Sequence[int]) -> list[tuple[int | slice, ...]]:
    """The index of each array that is treated by itself."""
    others = [1 if axis in joint else n for axis, n in enumerate(shape)]
    return [
        tuple(slice(None) if axis in joint else i for axis, i in enumerate(at)) for at in np.ndindex(*others)
    ]


def restore_along(
    array: Array,
    axes: int | Sequence[int] | None,
    settings: Settings,
    fill: bool,
    weights: Array | None = None,
) -> tuple[Array, list[tuple[Any, Restored]]]:
    """The estimate of a float array, and the index of each part with what was found there."""
    joint = joint_axes(array.shape, axes)
    found: list[tuple[Any, Restored]]
    if len(joint) == array.ndim > 0:
        whole = restore(array, settings, InMemory(), weights)
        result, found = whole.estimate, [((...,), whole)]
        result = array.copy() if result is array else result
    else:
        as_floats(array, "values")  # to name an infinity by its place in the whole
        indices = parts(array.shape, joint) if joint and array.size else []
        result = np.empty_like(array) if indices else array.copy()
        # Small parts spend their time in Python, where threads only get in each other's way.
        across = len(indices) > 3 and 2**15 <= array.size // len(indices) <= 2**20
        inner = replace(settings, workers=1) if across else settings

        def work(index: tuple[int | slice, ...]) -> Restored:
            part = restore(np.ascontiguousarray(array[index]), inner, InMemory(), weights)
            result[index] = part.estimate
            return replace(part, estimate=result[index])

        found = list(
            zip(indices, map_jobs(work, indices, settings.workers if across else 1, "Denoising"), strict=True)
        )
    if not found or any(part.n_gaps for _, part in found):
        if fill:
            _bridge_parts(result, as_axes(axes, array.ndim))
        else:
            result[np.isnan(array)] = np.nan
    return result, found


def report(array: Array, result: Array, found: Sequence[tuple[Any, Restored]]) -> Report:
    """Gather what was found in the parts of an array."""
    spikes = np.zeros(array.shape, bool)
    for index, part in found:
        if part.spikes is not None:
            spikes[index] = part.spikes
    return Report(
        result, [part.noise for _, part in found], int(np.isnan(array).sum()), np.flatnonzero(spikes)
    )


def _bridge_parts(result: Array, axes: Sequence[int]) -> None:
    """Bridge the gaps that filtering could not reach: those along short axes, and parts that are all gap."""
    if np.isnan(result).any():
        for index in parts(result.shape, axes):
            if np.isnan(result[index]).all():
                raise ValueError(
                    "values has no number to fill the gaps from: all of it, or of one channel, is NaN."
                )
            result[index] = bridge(result[index], InMemory(), 1)
