"""How well data compress, and what that says about the function behind them: Figure 8 of the WBNN paper."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats
from ..transform import dwt
from .besov import level_details, smoothness
from .gaps import bridge
from .tiles import InMemory

_PERCENTAGES = (50, 80, 85, 90, 95, 98, 99)
_FEWEST = 256  # samples: with fewer, a handful of jumps already touch most coefficients


def compression_curve(values: ArrayLike, compression: ArrayLike, wavelet: str = "sym4") -> Array:
    """The least relative MISE that an orthonormal wavelet reaches at each percentage of neurons dropped.

    Examples
    --------
    >>> from wavefit import datasets
    >>> compression_curve(datasets.curve("tear")[1], [85, 98]) < [1e-10, 1e-3]
    array([ True,  True])
    """
    values, percent = (
        as_floats(values, "values", gaps=False),
        as_floats(compression, "compression", gaps=False),
    )
    if ((percent < 0) | (percent > 100)).any():
        raise ValueError(f"compression must hold percentages from 0 to 100; got {compression!r}.")
    c = dwt(values / np.float64(abs(values).max(initial=0) or 1), wavelet)
    lost = np.r_[0, np.cumsum(np.sort(c.array.ravel() ** 2))]
    return lost[np.rint(percent / 100 * values.size).astype(int)] / (lost[-1] or 1)


def describe(values: ArrayLike) -> dict[str, Any]:
    """Read the kind of a function from its samples on a grid. Gaps are bridged for the curve.

    Returns
    -------
    dict, ready for JSON
        ``compression`` and ``relative_mise``: the curve, for the data less their mean. ``smoothness``: s at
        p = 2, or None. ``reading``: "piecewise smooth", "fractal", "noisy", "constant" or "too short".

    Examples
    --------
    >>> from wavefit import datasets
    >>> [describe(datasets.curve(name)[1])["reading"] for name in ("tear", "weierstrass")]
    ['piecewise smooth', 'fractal']
    """
    values = as_floats(values, "values", dtype=np.float64)
    if np.isnan(values).all():
        raise ValueError("values holds no numbers.")
    filled = bridge(values, InMemory(), None) if np.isnan(values).any() else values
    filled = filled - filled.flat[0]
    filled /= abs(filled).max() or 1
    errors = dict(zip(_PERCENTAGES, compression_curve(filled - filled.mean(), _PERCENTAGES), strict=True))
    s = smoothness(values)
    return {
        "reading": _reading(errors, filled.squeeze(), s) if filled.any() else "constant",
        "smoothness": None if math.isnan(s) else s,
        "compression": list(errors),
        "relative_mise": [float(error) for error in errors.values()],
    }


def _reading(errors: dict[int, float], values: Array, s: float) -> str:
    """Judge by the power of the number of neurons at which the error falls, from 95 to 80% compression.

    For white noise that is 0.52. A fractal adds up to 2/d; isolated singularities and edges allow more.
    Noise, unlike a fractal, has details of the same size at the two finest levels. It is also what keeps
    a function that is too smooth for a fractal from compressing.
    """
    if values.size < _FEWEST or max(values.shape) < 16:
        return "too short"
    if errors[80] < 1e-13:
        return "piecewise smooth"
    ndim = max(sum(n > 4 for n in values.shape), 1)
    if math.log(errors[95] / errors[80], 4) > 0.7 + 2 / ndim:
        return "piecewise smooth"
    c = dwt(values, level=2)
    finest, second = (np.median(abs(level_details(c, level))) for level in (1, 2))
    return "noisy" if second < 1.25 * finest or s > 1.25 else "fractal"
