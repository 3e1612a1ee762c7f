"""Activations that know a function's Besov indices. Each maps `Coefficients` to `Coefficients`.

They leave the coarse block alone and never enlarge a detail or change its sign: (23) to (27) of the WBNN
paper. Along an axis that was not transformed, every slice is a function of its own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._threads import map_jobs
from ..checks import Array, as_amount, as_count
from ..transform import Coefficients
from .besov import as_coefficients, as_index, as_order, log_weights


def _each_function(c: Coefficients, activate: Callable[[Array, Array], Array]) -> Coefficients:
    """Apply ``activate(coefficients, their levels)``, both flat, to each slice. The coarse level is 0."""
    array = as_coefficients(c)
    levels = np.zeros([n if axis in c.axes else 1 for axis, n in enumerate(array.shape)], np.int8)
    for band in c.bands:
        levels[band.index] = band.level
    result = np.empty_like(array)
    source, target = (np.moveaxis(a, c.axes, range(-len(c.axes), 0)) for a in (array, result))
    for index in np.ndindex(source.shape[: -len(c.axes)]):
        target[index] = activate(source[index].ravel(), levels.ravel()).reshape(source[index].shape)
    return c.with_array(result)


def _unit_sizes(coefficients: Array) -> tuple[Array, float]:
    """Magnitudes over the largest, whose squares are safe, and that largest."""
    peak = float(abs(coefficients).max(initial=0)) or 1.0
    return abs(coefficients) / np.float64(peak), peak


@dataclass(frozen=True)
class Rearrangement:
    """The decreasing-rearrangement activation (35): keep the details that weigh most, in linear time.

    A detail of level j in d dimensions weighs ``2**(j (s - d/p + d/2)) |beta|``. What is kept is the best
    choice in the norm of B(s - d/p + d/2, 2, 2) (Theorem 5), which by default is L2.

    Parameters
    ----------
    s, p : float
        The function's Besov indices. Only ``s - d/p`` matters.
    threshold : float, optional
        Keep the details that weigh at least this much: the paper's delta.
    keep : int, optional
        Keep this many neurons, the coarse ones counted.
    compression : float, optional
        Drop this percentage of all neurons.
    error : float, optional
        Keep the fewest neurons whose relative MISE, the squared error over the function's own square, is
        at most this. It needs an orthonormal wavelet to hold exactly.

    Give exactly one of the last four.

    Examples
    --------
    >>> from wavefit import datasets, dwt
    >>> c = dwt(datasets.curve("tear")[1])
    >>> print(np.count_nonzero(Rearrangement(s=1, p=2, compression=98)(c).array))
    20
    """

    s: float = 0.0
    p: float = 2.0
    threshold: float | None = None
    keep: int | None = None
    compression: float | None = None
    error: float | None = None

    def __post_init__(self) -> None:
        as_order(self.s, "s")
        as_index(self.p, "p")
        if [self.threshold, self.keep, self.compression, self.error].count(None) != 3:
            raise ValueError(f"Give exactly one of threshold, keep, compression and error; got {self}.")
        if self.threshold is not None:
            as_amount(self.threshold, "threshold", zero=True)
        if self.keep is not None:
            as_count(self.keep, "keep")
        if self.compression is not None and as_amount(self.compression, "compression", zero=True) >= 100:
            raise ValueError(f"compression must be a percentage from 0 to under 100; got {self.compression}.")
        if self.error is not None and as_amount(self.error, "error", zero=True) > 1:
            raise ValueError(f"error is a relative MISE, from 0 to 1; got {self.error}.")

    def __call__(self, c: Coefficients) -> Coefficients:
        as_coefficients(c)
        weights = np.r_[0, log_weights(c, self.s, self.p)]

        def activate(coefficients: Array, levels: Array) -> Array:
            sizes, peak = _unit_sizes(coefficients)
            with np.errstate(divide="ignore"):
                scores = np.where(levels > 0, np.log2(sizes) + weights[levels], np.inf)
                if self.threshold is not None:
                    return coefficients * (scores >= np.log2(self.threshold) - math.log2(peak))
            kept = np.zeros_like(coefficients)
            chosen = self._choose(scores, sizes, n_coarse=int(np.count_nonzero(levels == 0)))
            kept[chosen] = coefficients[chosen]
            return kept

        return _each_function(c, activate)

    def _choose(self, scores: Array, sizes: Array, n_coarse: int) -> Array:
        n = len(scores)
        if self.error is not None:
            return _within_budget(scores, sizes**2, self.error)
        keep = self.keep or round(n * (1 - (self.compression or 0) / 100))
        if keep < n_coarse:
            raise ValueError(
                f"{keep} neurons are too few: the {n_coarse} coarse ones are always kept. Ask for keep >= "
                f"{n_coarse} or compression <= {math.floor(1e5 * (1 - n_coarse / n)) / 1e3}, or transform "
                "deeper or with a shorter wavelet."
            )
        return _largest(scores, min(keep, n))


def _largest(scores: Array, k: int) -> Array:
    """A mask of the k largest. Among equals the earlier wins, which a partition alone does not promise."""
    least = np.partition(scores, -k)[-k]
    chosen = scores > least
    chosen[np.flatnonzero(scores == least)[: k - np.count_nonzero(chosen)]] = True
    return chosen


def _within_budget(scores: Array, energies: Array, share: float) -> Array:
    """A mask of the fewest largest that leave out at most ``share`` of the energy, found by halving."""
    chosen, budget = scores == np.inf, share * energies.sum()
    undecided = np.flatnonzero(~chosen)
    while len(undecided) > 1:
        upper = _largest(scores[undecided], len(undecided) // 2)
        if (cost := energies[undecided[~upper]].sum()) <= budget:
            budget, undecided = budget - cost, undecided[upper]
        else:
            chosen[undecided[upper]], undecided = True, undecided[~upper]
    chosen[undecided] = energies[undecided] > budget
    return chosen


def besov_swarm(
    c: Coefficients,
    activation: Rearrangement,
    indices: Sequence[tuple[float, float]],
    workers: int | None = None,
) -> list[Coefficients]:
    """Run one network for each guess (s, p) at a function's Besov indices, in parallel.

    Parameters
    ----------
    c : Coefficients
        Shared by all members.
    activation : Rearrangement
        Gives the budget, the same for all.
    indices : sequence of (s, p)
    workers : int, optional
        Threads. The default is all cores.

    Returns
    -------
    list of Coefficients
        One for each guess. Where they disagree, the fit depends on the guess.
    """
    members = [replace(activation, s=s, p=p) for s, p in indices]
    return map_jobs(lambda member: member(c), members, workers)


@dataclass(frozen=True)
class BesovShrinkage:
    """A non-threshold activation, for fractals: it shrinks every detail and silences none.

    The result g minimises ``|g - f|**2 / 2 + penalty / p * |g|**p``, the first norm being that of L2 and the
    second that of the details in B(s, p, p). For p = 2 it divides level j by ``1 + penalty * 4**(j s)``.

    Parameters
    ----------
    s : float
        The order of the penalty. For a fractal of Hölder exponent H in d dimensions, H + d/2 is best.
    p : float
        ``1 < p < inf``. At 1 the rule would become a soft threshold.
    penalty : float, optional
        By default it is chosen for white noise, by generalised cross-validation.

    Examples
    --------
    >>> from wavefit import datasets, dwt
    >>> c = dwt(datasets.curve("weierstrass")[1])
    >>> print(np.count_nonzero(BesovShrinkage(s=1, penalty=1e-3)(c).array))
    1024
    """

    s: float = 1.0
    p: float = 2.0
    penalty: float | None = None

    def __post_init__(self) -> None:
        as_order(self.s, "s")
        if not 1 < as_index(self.p, "p") < math.inf:
            raise ValueError(f"p must be in the range 1 < p < inf for a non-threshold rule; got {self.p}.")
        if self.penalty is not None:
            as_amount(self.penalty, "penalty")

    def __call__(self, c: Coefficients) -> Coefficients:
        as_coefficients(c)
        weights = (self.p * log_weights(c, self.s, self.p) - 2 * log_weights(c, 0, 2)) * math.log(2)

        def activate(coefficients: Array, levels: Array) -> Array:
            active, result = (levels > 0) & (coefficients != 0), coefficients.copy()
            if active.any():
                details = coefficients[active]
                pulls = weights[levels[active] - 1] + (self.p - 2) * np.log(abs(details), dtype=float)
                strength = math.log(self.penalty) if self.penalty else _validate(details, pulls, self.p)
                result[active] = details * _gains(pulls + strength, self.p)
            return result

        return _each_function(c, activate)


def _gains(pulls: Array, p: float) -> Array:
    """The roots g of ``g + exp(pull) g**(p - 1) = 1``.

    In log g the left side's logarithm is convex, so Newton's method descends to the root from above.
    """
    if p == 2:
        return np.exp(-np.logaddexp(0, pulls))
    logs = np.minimum(0, -pulls / (p - 1))
    for _ in range(100):
        excess = np.logaddexp(logs, pulls + (p - 1) * logs)
        logs = logs - excess / (p - 1 + (2 - p) * np.exp(logs - excess))
        if excess.max() < 1e-12:
            break
    return np.exp(np.minimum(logs, 0))


def _validate(details: Array, pulls: Array, p: float) -> float:
    """The logarithm of the penalty with the lowest generalised cross-validation score."""
    sizes = _unit_sizes(details)[0]

    def score(strength: float) -> float:
        gains = _gains(pulls + strength, p)
        slopes = gains / (gains + (p - 1) * (1 - gains))
        return float(np.sum((sizes * (1 - gains)) ** 2) / np.sum(1 - slopes) ** 2)

    # From a penalty that hardly touches the typical detail to one that removes them all; then finer.
    low, high = -np.median(pulls) - 5, -pulls.min() + 3
    for _ in range(3):
        grid, step = np.linspace(low, high, 11, retstep=True)
        best = min(grid, key=score)
        low, high = max(best - step, low), min(best + step, high)
    return float(best)
