"""What is known about the noise in an array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..checks import Array

Kind = Literal["white", "colored", "varying", "poisson"]
ROUNDING = 1e-26  # an energy this small, in a range of 1, is rounding error
_EVEN = np.empty(0)
_ROOT = 1.5**0.5


@dataclass(frozen=True, eq=False)
class Noise:
    """The size and the kind of the noise.

    Attributes
    ----------
    sigma : float
        The standard deviation; its root mean square where it varies. Zero if no noise could be told apart.
    kind : {"white", "colored", "varying", "poisson"}
    spectrum : array or None
        Coloured noise: the variance in each (level, band), over sigma squared.
    variances : array or None
        Varying noise: the variance over sigma squared, on a lattice whose places on each axis are ``nodes``.
    gain, zero : float
        Counts: a value is ``zero + gain * count``.
    depth : int
        How many times the data have been halved.
    """

    sigma: float
    kind: Kind = "white"
    spectrum: Array | None = None
    variances: Array | None = None
    nodes: tuple[Array, ...] = ()
    gain: float = 1.0
    zero: float = 0.0
    depth: int = 0

    def coarser(self, level: int) -> "Noise":
        """The noise in the coarse band after this many levels."""
        spectrum = self.spectrum
        if spectrum is not None:
            spectrum = spectrum[min(level, len(spectrum) - 1) :]
        nodes = tuple(x / 2**level for x in self.nodes)
        return replace(self, spectrum=spectrum, nodes=nodes, depth=self.depth + level)

    def precision(self, corner: Sequence[int], shape: Sequence[int]) -> Array:
        """Sigma squared over the variance at each place of a box, flat; empty where that is 1 everywhere."""
        if self.variances is None:
            return _EVEN
        field = self.variances
        for axis, (nodes, start, n) in enumerate(zip(self.nodes, corner, shape, strict=True)):
            place = np.interp(np.arange(start, start + n), nodes, np.arange(len(nodes)))
            below = place.astype(int)
            lower, upper = field.take(below, axis), field.take(below + 1, axis, mode="clip")
            field = lower + (upper - lower) * (place - below).reshape(-1, *(1,) * (field.ndim - axis - 1))
        return 1 / field.ravel()

    def stabilise(self, values: Any) -> Any:
        """Anscombe's root of the counts, whose noise is close to white with a variance of 1."""
        return 2 * np.sqrt(np.maximum((values - self.zero) / self.gain + 3 / 8, 0))

    def unstabilise(self, roots: Any) -> Any:
        """The mean value whose mean root this is, by Mäkitalo and Foi's closed-form unbiased inverse."""
        d = np.maximum(roots, _ROOT)
        counts = d * d / 4 - 1 / 8 + (_ROOT / 4 + (5 / 8 * _ROOT / d - 11 / 8) / d) / d
        return self.zero + self.gain * np.maximum(counts, 0)
