"""Singular distributions: lift them to functions, learn those, and lift back (Theorem 3 of the WBNN paper).

Samples are read as one period of a periodic function, so leave room around what matters.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count, as_floats
from ..transform import Coefficients, dwt, idwt
from .besov import as_order


def bessel_lift(values: ArrayLike, order: float, spacing: float = 1.0) -> Array:
    """The Bessel potential (21), which adds ``order`` to the smoothness. The opposite order undoes it.

    Parameters
    ----------
    values : array_like
        Samples in any dimension.
    order : float
    spacing : float
        The distance between samples. The lift blurs over a distance of about 1.

    Examples
    --------
    Lifted twice, the delta is ``exp(-|x|) / 2``.

    >>> x = np.linspace(-16, 16, 4096, endpoint=False)
    >>> print(bessel_lift(dirac(x), 2, spacing=32 / 4096).max().round(2))
    0.5
    """
    values = as_floats(values, "values", gaps=False)
    order, spacing = as_order(order, "order"), as_amount(spacing, "spacing")
    if not values.ndim or not values.size:
        raise ValueError(f"values must be an array of samples; its shape is {values.shape}.")
    cycles = [
        *(np.fft.fftfreq(n, spacing) for n in values.shape[:-1]),
        np.fft.rfftfreq(values.shape[-1], spacing),
    ]
    symbol = (1 + sum((2 * np.pi * f) ** 2 for f in np.ix_(*cycles))) ** (-order / 2)
    lifted = np.fft.irfftn(np.fft.rfftn(values) * symbol, values.shape, range(values.ndim))
    return lifted.astype(values.dtype)


def dirac(x: ArrayLike, at: float = 0.0, derivative: int = 0) -> Array:
    """The delta at ``at``, or a derivative of it, as far as the evenly spaced points ``x`` resolve it.

    Its pairing with a smooth periodic function, ``spacing * (dirac(x) @ phi(x))``, is exact. An outer
    product of these is a delta in more dimensions.
    """
    x = as_floats(x, "x", gaps=False, dtype=np.float64)
    if x.ndim != 1 or len(x) < 2 or x[1] <= x[0] or not np.allclose(np.diff(x) / (x[1] - x[0]), 1):
        raise ValueError("x must be a row of at least two points that rise evenly.")
    if not x[0] <= as_order(at, "at") <= x[-1]:
        raise ValueError(f"at must lie between {x[0]} and {x[-1]}; got {at}.")
    spacing = (x[-1] - x[0]) / (len(x) - 1)
    omega = 2j * np.pi * np.fft.rfftfreq(len(x), spacing)
    spectrum = omega ** as_count(derivative, "derivative", 0) * np.exp(omega * (x[0] - at))
    return np.fft.irfft(spectrum, len(x)) / spacing


def learn_distribution(
    values: ArrayLike,
    activation: Callable[[Coefficients], Coefficients],
    order: float,
    spacing: float = 1.0,
    wavelet: str = "sym8",
) -> Array:
    """Lift ``values`` by ``order``, pass them through one layer with this activation, and lift back.

    The result is near the input as a distribution: compare pairings with smooth functions, not values.
    An order of k + 3 suits the delta's k-th derivative.
    """
    c = dwt(bessel_lift(values, order, spacing), wavelet, boundary="periodic")
    return bessel_lift(idwt(activation(c)), -order, spacing)
