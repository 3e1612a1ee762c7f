"""Shrinkage rules, written once for NumPy, Numba and PyTorch: ``xp`` is the array module."""

from typing import Any


def hard(c: Any, t: Any, xp: Any) -> Any:
    """Keep a coefficient larger than ``t``, and drop the rest."""
    return (abs(c) > t) * c


def soft(c: Any, t: Any, xp: Any) -> Any:
    """Pull each coefficient towards zero by ``t``."""
    return (abs(c) > t) * (c - t * xp.sign(c))


def garrote(c: Any, t: Any, xp: Any) -> Any:
    """The non-negative garrote, ``c - t^2 / c`` above ``t``: continuous, yet large coefficients stay."""
    return (abs(c) > t) * (c - t * (t / (c + (abs(c) <= t) * (1 - c))))


def firm(c: Any, t: Any, xp: Any, ratio: float = 2.0) -> Any:
    """Zero below ``t``, unchanged above ``ratio * t``, and linear between. A ratio of 1 is `hard`."""
    slope = ratio / (ratio - 1 + (ratio == 1))
    return (abs(c) > ratio * t) * c + (abs(c) <= ratio * t) * slope * soft(c, t, xp)


def wiener(c: Any, signal: Any, noise: Any, xp: Any) -> Any:
    """The posterior mean of a coefficient, given the variances of its signal and of its noise."""
    return c - c * noise / (noise + signal)


#: The rules that take a threshold.
RULES = {"hard": hard, "soft": soft, "garrote": garrote, "firm": firm}
