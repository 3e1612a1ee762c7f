"""The networks of Bellil, Othmani and Ben Amar (2007) and Dakhli, Jbeli and Ben Amar (2020).

`build_up` and `train` are the parts, for inputs and a target of order 1. `construct` puts them together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count, as_floats, as_points, choose
from ..mothers import get
from ._kernels import COLUMNS
from .growth import EXACT, Fit
from .intake import as_rows, warn_unlabelled
from .library import MIXED, NARROWEST, box, dyadic_library, random_network
from .models import Regression
from .network import Network
from .refinement import Samples, descend, refine, shape_limits
from .regression import regress
from .rows import Scaling, standard
from .selection import RULES, Rule
from .swarm import Swarm, plane
from .table import SHIFT, TERM, owners

Refinement = Literal["lm", "gd", "none"]
Growth = Literal["selected", "frozen", "free"]

#: Criteria to minimise, from the mean squared error and the numbers of rows and parameters. Akaike's final
#: prediction error (Dakhli et al., eq. 15) lets a search fit the noise, and the Bayesian criterion does not.
CRITERIA = {
    "fpe": lambda mse, n, p: log(mse * (n + p) / (n - p)),
    "bic": lambda mse, n, p: log(mse) + log(n) * p / (n - p),
}
_PATIENCE, _MOST_WAVELONS = 3, 60


def _limits(network: Network, samples: Samples) -> Array:
    """Bounds that keep shapes smooth, and wavelons too wide to hide between the samples."""
    limits, layout = shape_limits(network), network.layout
    (_, half, spacing), terms = box(samples.Z[1:].T), layout[:, 0] == TERM
    radii = np.array([get(name).radius for name in network.mothers])[layout[layout[:, 0] == SHIFT, 1]]
    steepest = radii[owners(layout, SHIFT)[terms]] / half[layout[terms, 1] - 1] / min(NARROWEST * spacing, 1)
    limits[1, terms] = np.maximum(steepest, abs(network.parameters[terms]))
    limits[0, terms] = -limits[1, terms]
    return limits


def _solved(network: Network, samples: Samples) -> Network:
    """The network with its least-squares weights (the dual basis of Dakhli et al.'s step 5)."""
    ridge = np.zeros(len(network.layout))
    ridge[network.weight_rows] = 1e-13 * (network.sweep(samples.Z, COLUMNS) ** 2).sum(axis=1)
    return refine(network, samples, ridge, 0)


def _trained(network: Network, samples: Samples, refinement: str, steps: int | None) -> Network:
    usual = choose("refinement", refinement, {"lm": 100, "gd": 1000, "none": 0})
    steps = usual if steps is None else steps
    if refinement == "gd":
        return descend(network, samples, np.zeros(len(network.layout)), steps, _limits(network, samples))
    for done in range(0, steps if refinement == "lm" else 0, 25):  # the prior fades with the error
        precisions = Fit(network, samples).precisions
        network = refine(
            network, samples, precisions, min(25, steps - done), limits=_limits(network, samples)
        )
    return network


def _samples(network: Network, X: ArrayLike, y: ArrayLike) -> Samples:
    points, targets = as_points(X, network.n_inputs, gaps=False)[0], as_floats(y, "y", gaps=False)
    if targets.shape != (len(points),):
        raise ValueError(f"y must have shape ({len(points)},), one for each row of X; got {targets.shape}.")
    return Samples.of(points, targets)


def train(
    network: Network, X: ArrayLike, y: ArrayLike, refinement: Refinement = "lm", steps: int | None = None
) -> Network:
    """Refine a network's weights, shifts, dilations and shapes.

    Parameters
    ----------
    refinement : {"lm", "gd", "none"}
        Levenberg-Marquardt, or gradient descent with the step 1/lambda_max.
    steps : int, optional
        By default 100 of the first, or 1,000 of the second.
    """
    return _trained(network, _samples(network, X, y), refinement, steps and as_count(steps, "steps"))


def _build_up(
    library: Network, samples: Samples, rule: Rule, growth: str, refinement: str
) -> Iterator[Network]:
    choose("growth", growth, dict.fromkeys(("selected", "frozen", "free")))
    network, roots = _solved(plane(samples), samples), np.sqrt(samples.weights)
    atoms, unused = library.sweep(samples.Z, COLUMNS) * roots, np.ones(len(library.weight_rows), dtype=bool)
    yield network
    while unused.any():
        affine, chosen = np.split(network.sweep(samples.Z, COLUMNS) * roots, [len(samples.Z)])
        best = int(np.where(unused, rule(atoms, affine, chosen, samples.y * roots), -np.inf).argmax())
        new, unused[best] = library.take([best]) * 0, False
        if growth == "frozen":
            rest = replace(samples, offsets=samples.outputs(network))
            new = _trained(_solved(new, rest), rest, refinement, None)
        network = _solved(network + new, samples)
        if growth == "free":
            network = _trained(network, samples, refinement, None)
        yield network


def build_up(
    library: Network,
    X: ArrayLike,
    y: ArrayLike,
    selection: str | Rule = "ols",
    growth: Growth = "selected",
    refinement: Refinement = "lm",
) -> Iterator[Network]:
    """Yield the affine network, then networks of 1, 2, 3, ... wavelons from the library. See `construct`."""
    rules = {name: rule for name, rule in RULES.items() if name != "lts"}
    rule = selection if callable(selection) else choose("selection", selection, rules)
    return _build_up(library, _samples(library, X, y), rule, growth, refinement)


def _stopped(
    networks: Iterator[Network], samples: Samples, size: int | str, target: float, moved: bool
) -> Network:
    """The first network with the wanted size or error, or else the best by the criterion ``size``."""
    n, scored = samples.weights.sum(), []
    for count, network in enumerate(networks):
        mse, p = (
            samples.deviance(samples.outputs(network)) / n,
            len(network.layout if moved else network.weight_rows),
        )
        if mse <= target or count == size:
            return network
        if isinstance(size, str):
            scored.append((CRITERIA[size](mse + EXACT, n, p) if p < n else np.inf, count, network))
            if count == _MOST_WAVELONS or count == min(scored)[1] + _PATIENCE:
                break
    return min(scored)[2] if scored else network


def _trimmed(samples: Samples, residuals: Array, share: float) -> Samples:
    """The samples with no weight on any but this share of them, those with the smallest residuals."""
    return replace(samples, weights=samples.weights * (abs(residuals) <= np.quantile(abs(residuals), share)))


def _first_subset(samples: Samples, share: float) -> Samples:
    """The rows nearest to the median of their neighbours. A small network would trim what it cannot fit."""
    from scipy.spatial import KDTree

    neighbours = KDTree(samples.Z[1:].T).query(samples.Z[1:].T, min(11, len(samples)))[1]
    return _trimmed(
        samples, samples.y - np.median(samples.y[neighbours].reshape(len(samples), -1), axis=1), share
    )


def _reach(residuals: Array) -> float:
    """About 3.5 standard deviations of Gaussian noise, and not negligible beside a target of size 1."""
    return float(5 * np.nanmedian(abs(residuals)) + 0.01)


def _too_far(residuals: Array) -> Array:
    return abs(residuals) > _reach(residuals)


def _concentrated(network: Network, samples: Samples, share: float, refinement: str) -> tuple[Network, Array]:
    """Concentration steps for eq. 14 of Dakhli et al., then a refit on the rows that agree; and those."""
    for _ in range(5):
        subset = _trimmed(samples, samples.y - samples.outputs(network), share)
        network = _trained(_solved(network, subset), subset, refinement, 20)
    for _ in range(4):  # trimming can drop a whole stretch, which only a pull from its own rows brings back
        residuals = samples.y - samples.outputs(network)
        subset = replace(samples, weights=samples.weights / (1 + (2 * residuals / _reach(residuals)) ** 2))
        network = _trained(_solved(network, subset), subset, refinement, 20)
    for _ in range(6):  # each refit can reach a little further up a steep flank
        good = ~_too_far(samples.y - samples.outputs(network))
        subset = replace(samples, weights=samples.weights * good)
        network = _trained(_solved(network, subset), subset, refinement, 20)
    return network, np.flatnonzero(good)


def construct(
    X: ArrayLike,
    y: ArrayLike,
    n_wavelons: int | Literal["fpe", "bic"] = "bic",
    *,
    mothers: Sequence[str] = MIXED,
    selection: str | Rule = "ols",
    growth: Growth = "free",
    refinement: Refinement = "lm",
    target_error: float = 0.0,
    share: float = 0.6,
    random_state: int | None = 0,
) -> Regression:
    """Build one multi-library wavelet network as the papers do. `fit_table` is more accurate.

    Parameters
    ----------
    X : (n,) or (n, d) array_like
    y : (n,) array_like
    n_wavelons : int, "fpe" or "bic"
        A number, or the criterion that chooses it.
    mothers : sequence of str
    selection : {"ranking", "rbrs", "ols", "lts", "random"} or callable
        See `wavefit.scattered.selection`. "lts" is least trimmed squares, and fills in ``outliers``. "random"
        is the papers' baseline: no library, but a random network of the first mother.
    growth : {"free", "frozen", "selected"}
        When wavelons move: all of them after each addition; each only while it is the newest; or all together
        once they are selected. The weights are always refitted.
    refinement : {"lm", "gd", "none"}
        How they move: see `train`.
    target_error : float
        Stop as soon as the mean squared error on the training rows is this low.
    share : float
        The share of rows that "lts" keeps.
    random_state : int or None
        For "random".

    Examples
    --------
    >>> x = np.linspace(-2.5, 2.5, 101)
    >>> f = construct(x, np.sin(1.5 * x), 8)
    >>> f.n_wavelons, bool(abs(f(0.123) - np.sin(1.5 * 0.123)) < 1e-4)
    (8, True)
    """
    points, targets, weights = as_rows(as_floats(X, "X", gaps=False, dtype=np.float64), y, None)
    warn_unlabelled(targets)
    if targets.ndim != 1 or not 0.5 <= as_amount(share, "share") <= 1:
        raise ValueError(
            f"y must be a vector, and share from 0.5 to 1; got shape {targets.shape} and {share}."
        )
    rule = (
        selection if callable(selection) else choose("selection", selection, RULES | {"random": RULES["ols"]})
    )
    size = (
        n_wavelons
        if n_wavelons in CRITERIA
        else as_count(n_wavelons, 'n_wavelons, unless "fpe" or "bic",', 0)
    )
    target = (as_amount(target_error, "target_error", zero=True) ** 0.5 / standard(targets, weights)[1]) ** 2

    def learn(start: Network, samples: Samples, _voids: object) -> Swarm:
        samples = replace(samples, spacing=None)  # the papers put no limit on a dilation
        inputs, good = samples.Z[1:].T, np.arange(len(samples))
        seen = _first_subset(samples, share) if selection == "lts" else samples
        if selection == "random":
            network = _solved(
                start + random_network(inputs, mothers[0], as_count(size, "n_wavelons"), random_state), seen
            )
        else:
            networks = _build_up(dyadic_library(inputs, mothers), seen, rule, growth, refinement)
            network = _stopped(networks, seen, size, target, growth != "selected" and refinement != "none")
        if growth == "selected" or selection == "random":
            network = _trained(network, seen, refinement, None)
        if selection == "lts":
            network, good = _concentrated(
                network, samples, share, "none" if growth == "frozen" else refinement
            )
        # No rows were held out, so the errors are widened as the final prediction error says they should be.
        ratio = min(len(network.layout) / len(good), 0.8)
        errors = (samples.y - samples.outputs(network))[good] * np.sqrt((1 + ratio) / (1 - ratio))
        return Swarm([network], np.ones(1), good, samples.y[good] - errors)

    weights = weights * ~np.isnan(targets)
    scaling = replace(Scaling.of(points, weights), warped=np.zeros(0, int), warps=np.zeros((0, 4)))
    model = regress(scaling, points, targets, weights[:, None], learn)
    if selection != "lts":
        return model
    return replace(
        model, outliers=np.flatnonzero(_too_far((targets - model(points)) / model.outputs[0].scale))
    )
