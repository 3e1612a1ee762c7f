"""Test functions, from their formulas."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count, as_floats, choose


class Example(NamedTuple):
    """A function with one argument for each input, and the range of each input."""

    function: Callable[..., Array]
    domain: tuple[tuple[float, float], ...]


def lambda_tear(x: ArrayLike, exponent: float = 0.5) -> Array:
    """``x**exponent * exp(-x**2 / (1 - x**2))`` on (0, 1), else 0: (46) of the WBNN paper.

    Its Besov smoothness is ``exponent + 1/p``.
    """
    x = as_floats(x, "x", dtype=np.float64).clip(0, 1)
    with np.errstate(divide="ignore"):
        return x ** as_amount(exponent, "exponent") * np.exp(-x * x / (1 - x * x))


def weierstrass(x: ArrayLike, exponent: float = 0.5) -> Array:
    """The sum of ``1.5**(-exponent * k) * sin(5 * 1.5**k * x)``: (47) of the WBNN paper.

    Its Besov smoothness is ``exponent`` for every p. The sum has 80 terms, since the phase of later ones
    is lost to rounding.
    """
    x, exponent = as_floats(x, "x", dtype=np.float64), as_amount(exponent, "exponent")
    return np.asarray(sum(1.5 ** (-exponent * k) * np.sin(5 * 1.5**k * x) for k in range(80)))


def double_chirp(x: ArrayLike) -> Array:
    """A tear of exponent 1/4 times ``sin(64 pi x (1 - x))``: (48) of the WBNN paper."""
    x = as_floats(x, "x", dtype=np.float64)
    return lambda_tear(x, 0.25) * np.sin(64 * np.pi * x * (1 - x))


def sinusoidal_density(x: ArrayLike) -> Array:
    """``|sin x| / 2`` on [-2 pi/3, pi/3], else 0: (49) of the WBNN paper. Its Besov smoothness is 1/p."""
    x = as_floats(x, "x", dtype=np.float64)
    return (x >= -2 * np.pi / 3) * (x <= np.pi / 3) * abs(np.sin(x)) / 2


def _zhang_benveniste(x: Array) -> Array:
    wave = 10 * np.exp(-0.05 * x - 0.5) * np.sin((0.03 * x + 0.7) * x)
    return np.select([x < -2, x < 0], [-2.186 * x - 12.864, 4.246 * x], wave)


PAPER_CURVES = {
    "tear": Example(lambda_tear, ((-1.0, 2.0),)),
    "weierstrass": Example(weierstrass, ((0.0, 1.0),)),
    "chirp": Example(double_chirp, ((0.0, 1.0),)),
    "density": Example(sinusoidal_density, ((-np.pi, np.pi),)),
}

#: F1 to F3 are from Dakhli, Jbeli and Ben Amar (2020); F3's signs and domain are our reading of a damaged
#: copy. ZB is Zhang and Benveniste's. 2Da and 2Db stand in for a surface of Bellil, Othmani and Ben Amar
#: (2007) whose formula we could not recover.
TEST_FUNCTIONS = {
    "F1": Example(lambda x: 1.5 * np.cos(x) + np.sin(x), ((-2.5, 2.5),)),
    "F2": Example(lambda x: np.sin(1.5 * x), ((-2.5, 2.5),)),
    "F3": Example(lambda x: (x + 1) * np.exp(3 - 3 * x), ((-1.0, 1.0),)),
    "ZB": Example(_zhang_benveniste, ((-10.0, 10.0),)),
    "2Da": Example(lambda x, y: (x * x - y * y) * np.sin(5 * x), ((-1.0, 1.0),) * 2),
    "2Db": Example(lambda x, y: np.exp(-81 / 16 * ((x - 0.5) ** 2 + (y - 0.5) ** 2)) / 3, ((-1.0, 1.0),) * 2),
}


def curve(name: str, n: int = 1024, **parameters: float) -> tuple[Array, Array]:
    """``n`` even samples (x, y) of one of the WBNN paper's curves, or of F1, F2, F3 or ZB.

    Parameters
    ----------
    name : {"tear", "weierstrass", "chirp", "density", "F1", "F2", "F3", "ZB"}
    n : int
    **parameters
        ``exponent`` for the tear and the Weierstrass curve.

    Examples
    --------
    >>> x, y = curve("tear", 7, exponent=1.0)
    >>> y.round(3)
    array([0.   , 0.   , 0.   , 0.358, 0.   , 0.   , 0.   ])
    """
    curves = {
        key: example for key, example in (PAPER_CURVES | TEST_FUNCTIONS).items() if len(example.domain) == 1
    }
    function, ((low, high),) = choose("curve", name, curves)
    x = np.linspace(low, high, as_count(n, "n"))
    return x, function(x, **parameters)


_PLACES = (0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81)


def _blocks(t: Array) -> Array:
    rises = (4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2)
    return np.asarray(sum(rise * np.heaviside(t - at, 0.5) for at, rise in zip(_PLACES, rises, strict=True)))


def _bumps(t: Array) -> Array:
    heights = (4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2)
    widths = (0.005, 0.005, 0.006, 0.01, 0.01, 0.03, 0.01, 0.01, 0.005, 0.008, 0.005)
    bumps = zip(_PLACES, heights, widths, strict=True)
    return np.asarray(sum(height * (1 + abs(t - at) / width) ** -4 for at, height, width in bumps))


DONOHO_JOHNSTONE: dict[str, Callable[[Array], Array]] = {
    "blocks": _blocks,
    "bumps": _bumps,
    "heavisine": lambda t: 4 * np.sin(4 * np.pi * t) - np.sign(t - 0.3) - np.sign(0.72 - t),
    "doppler": lambda t: np.sqrt(t * (1 - t)) * np.sin(2.1 * np.pi / (t + 0.05)),
}


def donoho_johnstone(name: str, n: int = 1024) -> Array:
    """One of Donoho and Johnstone's four signals, at t = 1/n, 2/n, ..., 1.

    Parameters
    ----------
    name : {"blocks", "bumps", "heavisine", "doppler"}
    n : int

    Examples
    --------
    >>> donoho_johnstone("doppler", 49).shape
    (49,)
    """
    signal = choose("signal", name, DONOHO_JOHNSTONE)
    return signal(np.arange(1, as_count(n, "n") + 1) / n)
