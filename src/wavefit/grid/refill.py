"""The network that bridges gaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ..checks import Array
from ..transform import Frame
from .networks import Network
from .tiles import Probe, Tile


@dataclass(frozen=True)
class Refill(Network):
    """Refills the gaps from an estimate, round after round, before another network runs.

    The first rounds use the coarse band alone, from the scale of the widest gap down, which lays a smooth
    bridge. The last ones use ``filler``, which brings back the sharp features that reach into a gap.

    Attributes
    ----------
    filler, network : Network
    rounds : int
        The most rounds with ``filler``. Each scale gets a few, since more would amplify the noise.
    """

    filler: Network
    network: Network
    rounds: int = 12

    @property
    def learns(self) -> bool:
        return self.network.learns

    def __call__(self, tile: Tile) -> Array:
        return self.network(self._refilled(tile))

    def learn(self, tile: Tile, probe: Probe) -> tuple[Self, Array]:
        network, estimate = self.network.learn(self._refilled(tile), probe)
        return replace(self, network=network), estimate

    def _refilled(self, tile: Tile) -> Tile:
        if tile.known is None or tile.known.min() == 1:
            return tile
        missing, values, strides = 1 - tile.known, tile.values, tile.strides()
        boxes = Frame("db1", tile.level, strides).analyze(missing, details=False)[:, 0].max(axis=1)
        widest = int(np.count_nonzero(boxes > 0.9 * 2 ** (len(strides) / 2 * np.arange(1, tile.level + 1))))
        # Few and narrow gaps settle soon, and feel only the fine levels.
        rounds = min(self.rounds, 3 + max(widest - 1, 0) ** 2 + int(16 * missing.mean()))
        fine = replace(tile, level=min(tile.level, widest + 3))
        deepest = tile.level - (2 if len(strides) == 1 else 1)  # a longer filter would outreach the margin
        for level in range(max(min(widest, deepest), 1), 0, -1):
            values = _settle(partial(_low_pass, strides, level), values, tile.values, missing, min(rounds, 4))

        def filler(guess: Array) -> Array:
            guess = guess * 1.15  # gaps hold no noise, so shrink a little less
            return self.filler(replace(fine, values=guess, estimate=guess)) / 1.15

        values = _settle(filler, values, tile.values, missing, rounds)
        guess = values if tile.estimate is tile.values else tile.estimate + (values - tile.values)
        return replace(tile, values=values, estimate=guess)


def _settle(
    smooth: Callable[[Array], Array], values: Array, given: Array, missing: Array, rounds: int
) -> Array:
    """Iterate towards values that equal their own smoothing in the gaps, with Nesterov's momentum."""
    last = values
    for k in range(rounds):
        estimate = smooth(values + k / (k + 3) * (values - last))
        values, last = given + missing * (estimate - given), values
    return values


def _low_pass(strides: Array, level: int, values: Array) -> Array:
    """Filter forwards and backwards, which shifts nothing."""
    for direction in (strides, -strides):
        values = Frame("db3", level, direction).analyze(values, details=False)[-1, 0]
    return values / 2 ** (len(strides) * level)
