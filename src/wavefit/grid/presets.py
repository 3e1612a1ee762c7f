"""The networks that `denoise` and `fit_grid` use, built from the public parts."""

from dataclasses import replace
from functools import cache

from .activations import EmpiricalBayes, Wiener
from .networks import Layer, Network, Stack, Swarm
from .pyramid import Denoiser
from .refill import Refill

_DOWN, _UP = ((1, 1), (0, 1)), ((1, -1), (0, 1))
_RIGHT, _LEFT = ((1, 0), (1, 1)), ((1, 0), (-1, 1))


@cache
def preset(effort: str, ndim: int, *, smooth: bool = False, gaps: bool = False) -> Denoiser:
    """The denoiser for data with this many axes.

    Parameters
    ----------
    effort : {"full", "fast"}
    ndim : int
    smooth : bool
        Admit rough wavelets, which ruin a derivative, only where they earn a clear gain.
    gaps : bool
        Refill gaps first.
    """
    if gaps:
        denoiser = preset(effort, ndim, smooth=smooth)
        filler = Layer("sym4" if ndim < 3 else "db2", _single(ndim))
        return replace(denoiser, network=Refill(filler, denoiser.network, 12 if effort == "full" else 6))
    if effort == "fast":
        level, tile = {1: 9, 2: 4, 3: 2}.get(ndim, 1), 2**16
        return Denoiser(
            Layer("sym4" if smooth else "db1", _single(ndim)), level, tile, margin=0.5 if ndim < 3 else 0.75
        )
    rough = 0.5 if smooth else 0.0
    if ndim == 1:
        return Denoiser(_for_signals(rough), level=9, tile=2**15, margin=1.5, pyramid=True)
    if ndim == 2:
        return Denoiser(_for_images(rough), level=3, tile=2**15, margin=1.5, sample=2**13, pyramid=True)
    return Denoiser(_for_volumes(rough), level=2, tile=2**15, margin=1.25, pyramid=True)


def _single(ndim: int) -> EmpiricalBayes:
    """The activation for a layer that works alone."""
    return {
        1: EmpiricalBayes((0.04, 0.06), 1.3, tail=(0, 0)),
        2: EmpiricalBayes((0.049, 0.086), 2.4, tail=(0, 0)),
    }.get(ndim, EmpiricalBayes((0.1, 0.24), 0.0, tail=(0, 0)))


def _for_signals(rough: float) -> Network:
    first = EmpiricalBayes((0.037, 0.066, 0.058, 0.051, 0.045, 0.04, 0.035, 0.031), 0.0, 6.3, (0.035, 0.043))
    second = Wiener((0.26, 0.3, 0.26, 0.22, 0.19, 0.165, 0.14, 0.12), tail=(0.018, 0.34))
    swarms = [
        Swarm(
            [Layer(w, activation) for w in ("db1", "db2", "sym4", "sym8")], None, (rough, rough, 0, 0), 0.01
        )
        for activation in (first, second)
    ]
    return Stack(swarms)


def _for_images(rough: float) -> Network:
    first = EmpiricalBayes((0.019, 0.037, 0.046), 15.0, tail=(0.02, 0.027))
    edges, slopes = (
        Wiener((0.22, 0.35, 0.32, 0.5), tail=(0.23, 2.9)),
        Wiener((0.16, 0.36, 0.43), tail=(0.63, 2.9)),
    )
    start = _vote(Layer("sym4", first), Layer("db2", first, _DOWN), Layer("db2", first, _LEFT))
    sharp = _vote(*(Layer("db1", edges, directions) for directions in (None, _UP, _RIGHT)))
    soft = Layer("sym4", slopes) if rough else _vote(Layer("db2", slopes, _DOWN), Layer("db2", slopes, _LEFT))
    return Stack([start, Swarm([sharp, soft], handicaps=(rough, 0))])


def _for_volumes(rough: float) -> Network:
    first = Layer("db2", EmpiricalBayes((0.096, 0.17), 1.2, tail=(0.003, 0.013)))
    second = Wiener((0.2, 0.62, 0.4), tail=(0.001, 1.0))
    last = Layer("db1", second)
    return Stack([first, Swarm([last, Layer("sym4", second)], handicaps=(rough, 0)) if rough else last])


def _vote(*layers: Layer) -> Swarm:
    return Swarm(layers, [1.0] * len(layers), sparsity=0.01)
