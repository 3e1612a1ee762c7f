"""Running a network over an array of any size: the coarse band whole, and the fine levels tile by tile."""

import math
from dataclasses import dataclass
from typing import Any

from ..checks import as_amount, as_count
from .networks import Network
from .noise import Noise
from .resampling import enlarge, reduce
from .stage import Stage, divide, measure_ends
from .tiles import Backend

SHORTEST = 5  # an axis with fewer values is not filtered
_SINGLE = 2e4  # tiles are float32 while the data span fewer noise levels than this


@dataclass(frozen=True)
class Denoiser:
    """A network, and how to lay it over the data.

    Attributes
    ----------
    network : Network
    level : int
        The levels that the network shrinks, if the longest axis has room for them.
    tile : int, optional
        About how many values a tile has. The default is one tile for the whole array.
    margin : float
        How far a tile reaches beyond its own values, in units of 2^level. Beyond the array the data are
        mirrored, keeping their slope.
    sample : int
        Up to how many values the network learns from.
    pyramid : bool
        Whether to treat the levels beyond ``level`` too, by denoising the much smaller coarse band first.
    """

    network: Network
    level: int = 8
    tile: int | None = None
    margin: float = 2.0
    sample: int = 2**14
    pyramid: bool = False

    def __post_init__(self) -> None:
        as_count(self.level, "level", 2 if self.pyramid else 1)
        as_count(self.sample, "sample", 16)
        as_amount(self.margin, "margin", zero=True)
        if self.tile is not None:
            as_count(self.tile, "tile")
        if not isinstance(self.network, Network):
            raise TypeError(f"network must be a Layer, a Swarm or a Stack; got {self.network!r}.")

    def run(
        self, values: Any, known: Any, noise: Noise, span: float, backend: Backend, workers: int | None
    ) -> Any:
        """Denoise ``values``, which lie within ``span`` of each other and are guesses if not ``known``."""
        level = max(1, min(self.level, max(values.shape).bit_length() - 3))
        margin = int(self.margin * 2**level)
        ends = measure_ends(values, noise.sigma, max(64, 2 * margin))
        dtype = "float32" if span < _SINGLE * noise.sigma else "float64"
        stage = Stage(
            self.network, noise, level, divide(values.shape, self.tile), margin, ends, dtype, workers
        )
        guess = self._clean_coarse_band(values, known, noise, span, backend, workers)
        arrays = [values, guess, known][: 3 if known is not None else 1 if guess is values else 2]
        if self.network.learns:
            stage, estimate = stage.learn(arrays, self.sample)
            if estimate is not None:
                return estimate
        return backend.map(stage.apply, arrays, stage.margin, stage.core)

    def _clean_coarse_band(
        self, values: Any, known: Any, noise: Noise, span: float, backend: Backend, workers: int | None
    ) -> Any:
        # One level overlaps, so that the transition from fine to coarse is covered on both sides.
        level = self.level - 1
        shape = [-(-n // 2**level) for n in values.shape]
        if not self.pyramid or min(shape) < SHORTEST or math.prod(shape) < 32 * values.ndim**2:
            return values
        gain = 2 ** (level * values.ndim / 2)
        coarse = backend.keep(reduce(values, "cdf97", level, backend, workers))
        if known is not None:
            known = backend.keep(reduce(known, "rbio2.2", level, backend, workers) / gain)
        clean = self.run(coarse, known, noise.coarser(level), span * gain, backend, workers)
        guess = enlarge(backend.keep(clean - coarse), values.shape, "cdf97", level, backend, workers)
        guess += values
        return guess
