"""The networks that `denoise` and `fit_grid` use, built from the public parts.

The numbers were found by least squares on simulated signals and volumes, an ECG, two MRI volumes, and crops
of terrain, of micrographs and of photographs other than the six of the benchmark.
"""

import math
from dataclasses import replace
from functools import cache

from .activations import EmpiricalBayes, Wiener
from .haar import HaarLayer
from .networks import Layer, Network, Stack, Swarm
from .pyramid import Denoiser
from .refill import Refill

_CLEAR = 4.0  # standard errors of risk
_DOWN, _UP = ((1, 1), (0, 1)), ((1, -1), (0, 1))
_RIGHT, _LEFT = ((1, 0), (1, 1)), ((1, 0), (-1, 1))
_HAAR = {
    1: HaarLayer((0.03, 0.037), 1.0, 0.13),
    2: HaarLayer((0.047, 0.1, 0.147), 0.42, 0.22),
    3: HaarLayer((0.051, 0.23), 0.6),
}


@cache
def preset(effort: str, ndim: int, *, smooth: bool = False, gaps: bool = False, bits: int = 16) -> Denoiser:
    """The denoiser for data with this many axes.

    Parameters
    ----------
    effort : {"full", "fast"}
    ndim : int
    smooth : bool
        Admit rough wavelets, which ruin a derivative, only where they earn a clear gain.
    gaps : bool
        Refill gaps first.
    bits : int
        The binary logarithm of the number of samples. The more there are, the deeper a single layer must go.
    """
    if gaps:
        denoiser = preset(effort, ndim, smooth=smooth, bits=bits)
        wavelet, rounds = {1: ("sym6", 24), 2: ("sym4", 12)}.get(ndim, ("db2", 12))
        filler = Layer(wavelet, _single(ndim) if ndim > 1 else replace(_single(1), weights=(0.04, 0.1)))
        return replace(denoiser, network=Refill(filler, denoiser.network, rounds if effort == "full" else 6))
    if effort == "fast":
        return _one_layer(ndim, smooth, bits)
    if ndim == 1:
        return Denoiser(_for_signals(smooth), level=9, tile=2**15, margin=1.5, pyramid=True)
    if ndim == 2:
        return Denoiser(_for_images(smooth), level=3, tile=2**15, margin=1.5, sample=2**13, pyramid=True)
    return Denoiser(_for_volumes(smooth), level=2, tile=2**15, margin=1.25, pyramid=True)


def _one_layer(ndim: int, smooth: bool, bits: int) -> Denoiser:
    haar = _HAAR[min(ndim, 3)]
    caution = min((14 if ndim == 1 else 19) / max(bits, 1), 1)  # among more samples, noise reaches higher
    haar = replace(haar, weights=tuple(caution * weight for weight in haar.weights))
    # The best Haar cell for a smooth function has a side that grows as n^(2 / (d (d + 2))).
    needed = math.ceil(2 * bits / (ndim * (ndim + 2)) - 1.4)
    level = max(needed, {1: 8, 2: 3 if bits < 16 else 4, 3: 2}.get(ndim, 1))
    return Denoiser(Layer("sym4", _single(ndim)) if smooth else haar, level, max(2**16, 8 << level), 0.5)


def _single(ndim: int) -> EmpiricalBayes:
    """The activation for a layer that works alone."""
    weights, neighbours = {1: ((0.04, 0.06), 1.3), 2: ((0.049, 0.086), 2.4)}.get(ndim, ((0.1, 0.24), 0.0))
    return EmpiricalBayes(weights, neighbours, tail=(0, 0))


def _for_signals(smooth: bool) -> Network:
    def swarms(*activations: EmpiricalBayes, rough: float = 0) -> Stack:
        layers = [[Layer(wavelet, a) for wavelet in ("db1", "db2", "sym4", "sym8")] for a in activations]
        return Stack([Swarm(members, handicaps=(rough, rough, 0, 0), sparsity=0.003) for members in layers])

    eager = swarms(
        EmpiricalBayes((0.034, 0.078, 0.068), 0.17, 3.6, (0.025, 0.04)),
        Wiener((0.31, 0.22, 0.35, 0.27, 0.2, 0.15, 0.12, 0.09), tail=(0.017, 0.8)),
    )
    # One noisy sample let through at a fine level is nothing in the value and a spike in the derivative.
    cautious = swarms(
        EmpiricalBayes((0.022, 0.024, 0.035, 0.042, 0.05, 0.06, 0.073, 0.087), 0.86, 3.4, (0.004, 0.04)),
        Wiener((0.38, 0.72, 0.33, 0.23, 0.16, 0.11, 0.075, 0.05), tail=(0.009, 2.4)),
        rough=_CLEAR,
    )
    return Swarm([eager, cautious], handicaps=(_CLEAR, 0)) if smooth else eager


def _for_images(smooth: bool) -> Network:
    first = EmpiricalBayes((0.024, 0.029, 0.036), 11.0, 4.0, (0.02, 0.027))
    edges = Wiener((0.22, 0.35, 0.32, 0.5), tail=(0.38, 2.9))
    slopes = Wiener((0.11, 0.25, 0.3), tail=(1.1, 2.9))
    textures = Wiener((0.08, 0.77, 0.25), 0.5, tail=(1.2, 4.0))
    start = _vote(Layer("sym4", first), Layer("db2", first, _DOWN), Layer("db2", first, _LEFT))
    finishes = [
        _vote(*(Layer("db1", edges, directions) for directions in (None, _UP, _RIGHT))),
        _vote(Layer("db2", slopes, _DOWN), Layer("db2", slopes, _LEFT)),
        Layer("sym6", textures),
    ]
    eager = Stack([start, Swarm(finishes)])
    return _or_cautious(eager, first, slopes) if smooth else eager


def _for_volumes(smooth: bool) -> Network:
    first = EmpiricalBayes((0.096, 0.17), 1.2, tail=(0.003, 0.013))
    second = Wiener((0.2, 0.62, 0.4), tail=(0.001, 1.0))
    eager = Stack([Layer("db2", first), Layer("db1", second)])
    return _or_cautious(eager, first, second) if smooth else eager


def _or_cautious(eager: Network, first: EmpiricalBayes, second: Wiener) -> Swarm:
    first = replace(first, weights=tuple(0.55 * weight for weight in first.weights), tail=(0, 0))
    cautious = Stack([Layer("sym4", first), Layer("sym4", replace(second, tail=(0, 1)))])
    return Swarm([eager, cautious], handicaps=(_CLEAR, 0))


def _vote(*layers: Layer) -> Swarm:
    return Swarm(layers, [1.0] * len(layers), sparsity=0.01)
