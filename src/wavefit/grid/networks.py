"""Wavelet-based networks: layers, swarms of networks side by side, and stacks of them in depth."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from ..checks import Array
from ..transform import Coefficients, Frame, dwt, idwt
from . import _kernels
from .activations import Activation
from .tiles import Probe, Tile


class Network:
    """Maps a `Tile` to an estimate of its signal. `Denoiser` runs one over an array of any size."""

    @property
    def learns(self) -> bool:
        """Whether `learn` has anything to find."""
        return False

    def __call__(self, tile: Tile) -> Array:
        raise NotImplementedError

    def learn(self, tile: Tile, probe: Probe) -> tuple[Self, Array]:
        """A copy fitted to a sample of the data, and its estimate for that sample."""
        return self, self(tile)


#: A network as learned, its estimate, and its density of active neurons if that was asked for.
Response = tuple[Network, Array, Array | None]


@dataclass(frozen=True)
class Layer(Network):
    """A translation-invariant transform, an activation of its details, and the way back.

    It transforms the noisy values, and takes its coarse band from the estimate so far.

    Attributes
    ----------
    wavelet : str
    activation : Activation
    directions : tuple of tuple of int, optional
        The lattice directions to filter along, in place of the axes. ``((1, 1), (0, 1))`` suits edges that
        run down and to the right. Their determinant must be 1 or -1.
    """

    wavelet: str
    activation: Activation
    directions: tuple[tuple[int, ...], ...] | None = None

    @property
    def learns(self) -> bool:
        return bool(getattr(self.activation, "band", False))

    def __call__(self, tile: Tile) -> Array:
        return self.respond(tile, None, False)[1]

    def learn(self, tile: Tile, probe: Probe) -> tuple[Self, Array]:
        return self.respond(tile, probe, False)[:2]

    def respond(self, tile: Tile, probe: Probe | None, count: bool) -> tuple[Self, Array, Array]:
        """The layer, learned if there is a probe; its estimate; and if ``count``, its active neurons."""
        frame = Frame(self.wavelet, tile.level, tile.strides(self.directions))
        bands = frame.analyze(tile.values)
        layer = replace(self, activation=self.activation.learn(bands, frame, tile, probe)) if probe else self
        activity = np.zeros(len(tile.values) * count, bands.dtype)
        layer.activation.shrink(bands, frame, tile, activity)
        return layer, frame.synthesize(bands), activity


@dataclass(frozen=True)
class BasisLayer(Network):
    """The WBNN paper's layer: `dwt` of the estimate so far, an activation, and `idwt`.

    Attributes
    ----------
    wavelet : str
    activation : callable
        From `Coefficients` to `Coefficients`, such as `Rearrangement`, `BesovShrinkage` or `Threshold`. It
        sees one tile at a time, in units of the noise.
    """

    wavelet: str
    activation: Callable[[Coefficients], Coefficients]

    def __call__(self, tile: Tile) -> Array:
        arrays = tile.estimate.reshape(-1, *tile.shape)
        return np.ravel(
            [idwt(self.activation(dwt(array, self.wavelet, workers=1)), workers=1) for array in arrays]
        )


@dataclass(frozen=True)
class Stack(Network):
    """Networks in depth. Each sees the noisy values, and the estimate of the one before it."""

    layers: Sequence[Network]

    @cached_property
    def learns(self) -> bool:
        return any(layer.learns for layer in self.layers)

    def __call__(self, tile: Tile) -> Array:
        for layer in self.layers:
            tile = replace(tile, estimate=layer(tile))
        return tile.estimate

    def learn(self, tile: Tile, probe: Probe) -> tuple[Self, Array]:
        layers = []
        for layer in self.layers:
            learned, estimate = layer.learn(tile, probe)
            layers.append(learned)
            tile = replace(tile, estimate=estimate)
        return replace(self, layers=layers), tile.estimate


@dataclass(frozen=True)
class Swarm(Network):
    """Networks side by side, averaged with the weights that minimise Stein's unbiased estimate of risk.

    Attributes
    ----------
    members : sequence of Network
    weights : sequence of float, optional
        Fixed weights, in place of learned ones. Learning drops the members whose weight is zero.
    handicaps : sequence of float, optional
        A member is admitted only if it lowers the risk by about this many standard errors.
    sparsity : float, optional
        If given, the members must be `Layer`s, and at each place a member's weight is divided by the fourth
        power of this number plus its density of active neurons there: the shortest description wins.
    """

    members: Sequence[Network]
    weights: Sequence[float] | None = None
    handicaps: Sequence[float] | None = None
    sparsity: float | None = None

    def __post_init__(self) -> None:
        sizes = {len(given) for given in (self.members, self.weights, self.handicaps) if given is not None}
        if len(sizes) > 1 or 0 in sizes:
            raise ValueError("A swarm needs members, and one weight or handicap for each if any are given.")
        if self.sparsity and not all(isinstance(member, Layer) for member in self.members):
            raise ValueError("A swarm can weigh by sparsity only if every member is a Layer.")

    @cached_property
    def learns(self) -> bool:
        return self.weights is None or any(member.learns for member in self.members)

    def __call__(self, tile: Tile) -> Array:
        responses = (self._respond(member, tile, None) for member in self.members)
        return self._mix(responses, self.weights or [1.0] * len(self.members), tile)

    def learn(self, tile: Tile, probe: Probe) -> tuple[Self, Array]:
        responses = [self._respond(member, tile, probe) for member in self.members]
        weights = self.weights or self._weigh([estimate for _, estimate, _ in responses], tile, probe)
        responses, weights = list(compress(responses, weights)), [weight for weight in weights if weight]
        learned = replace(
            self, members=[member for member, _, _ in responses], weights=weights, handicaps=None
        )
        return learned, self._mix(responses, weights, tile)

    def _respond(self, member: Network, tile: Tile, probe: Probe | None) -> Response:
        if self.sparsity and isinstance(member, Layer):
            return member.respond(tile, probe, True)
        return (*(member.learn(tile, probe) if probe else (member, member(tile))), None)

    def _weigh(self, estimates: list[Array], tile: Tile, probe: Probe) -> list[float]:
        n = len(probe.core)
        plain, nudged = np.array(estimates).reshape(-1, 2, n).swapaxes(0, 1)
        freedom = np.einsum("mi,i->m", nudged - plain, probe.noise, dtype=float) / probe.STEP
        residuals = ((plain - tile.values[:n]) * probe.core).astype(float)
        products = np.einsum("mi,ki->mk", residuals, residuals)
        # The estimate of risk is itself noisy. A ridge of that size keeps members that it cannot tell apart.
        error = max(freedom.min(), 1.0) ** 0.5
        ridge, penalties = error / 2 * np.eye(len(products)), error / 2 * np.array(self.handicaps or 0.0)
        weights = _kernels.minimise_on_simplex(products + ridge, freedom + penalties)
        return np.maximum(weights - 0.04 * weights.max(), 0).tolist()

    def _mix(self, responses: Iterable[Response], weights: Sequence[float], tile: Tile) -> Array:
        total, shares = np.zeros((2, len(tile.values)), tile.values.dtype)
        # A cubic spline's filter, run backwards to undo the half step by which coefficients lag.
        blur = Frame("rbio3.1", max(4 // len(tile.shape), 1), -tile.strides())
        floor = (self.sparsity or 0) * 2 ** (blur.level * len(tile.shape) / 2)
        for (_, estimate, activity), weight in zip(responses, weights, strict=True):
            if activity is None:
                total += weight * estimate
                shares += weight
            else:
                _kernels.vote(
                    estimate, blur.analyze(activity, details=False)[-1, 0], weight, floor, total, shares
                )
        return np.divide(total, shares, out=total)
