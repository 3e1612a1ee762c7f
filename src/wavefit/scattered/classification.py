"""The constructive engine's classifier: a softmax over one swarm for each class."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, refuse
from ._kernels import LOGISTIC
from .intake import as_table, require_rows
from .models import Classifier, Output, importances, softmax
from .network import Network
from .plan import Plan, Size
from .refinement import Samples, levenberg_marquardt, products
from .rows import Scaling, standardised
from .swarm import Swarm, fit_swarm

#: Ridges on standardised inputs: of plain softmax (scikit-learn's C = 100), and of the swarms' start.
_PLAIN_RIDGE, _RIDGE = 0.01, 1.0


def fit_classifier(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_wavelons: Size = "auto",
    n_networks: Size = "auto",
    mothers: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
    workers: int | None = None,
) -> Classifier:
    """Learn class probabilities from scattered rows.

    The start is plain softmax on the inputs, which ``n_wavelons=0`` returns. Each class then grows a
    swarm against that start, and held-out rows decide how much of each goes into the logits.
    ``y`` holds the labels, and the other arguments are those of `fit_table`.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 90)
    >>> fit_classifier(x, np.where(abs(x) < 1, "in", "out")).predict([-2, 0, 2]).tolist()
    ['out', 'in', 'out']
    """
    plan = Plan.of(n_wavelons, n_networks, mothers, random_state, workers)
    classes, codes = _encode(y)
    points, weights = as_table(X, len(codes), sample_weight)
    require_rows(int(np.count_nonzero(weights)))
    if len(np.unique(codes[weights > 0])) < 2:
        raise ValueError("y has only one class among the rows with weight. A classifier needs two or more.")
    scaling = Scaling.of(points, weights)
    samples, rows, _, _ = standardised(scaling, points, codes.astype(float), weights)
    truth = (codes[rows, None] == np.arange(len(classes))).astype(float)
    if plan.n_wavelons == 0:
        slopes = _plain_softmax(samples, truth, _PLAIN_RIDGE)
        outputs = [Output((Network.affine(row),), np.ones(1), row[1 : 1 + points.shape[1]]) for row in slopes]
    else:  # wavelons may overrule the plane, so beyond the data these logits stay level
        swarms = _calibrated(samples, truth, plan)
        outputs = [Output(tuple(swarm.members), swarm.shares, np.zeros(points.shape[1])) for swarm in swarms]
    model = Classifier(scaling, tuple(outputs), np.zeros(points.shape[1]), classes)
    return replace(model, importances=importances(model, points[rows[:1000]]))


def _encode(y: ArrayLike) -> tuple[tuple[str | int | float | bool, ...], Array]:
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label for each row; its shape is {labels.shape}.")
    try:
        refuse(labels != labels, "y", "missing", "Leave out the rows that have no label.")
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"y must hold only text or only numbers, with none missing: {error}") from error
    return tuple(np.array(classes.tolist()).tolist()), codes


def _log_loss(logits: Array, truth: Array, weights: Array) -> float:
    return float((weights * (np.logaddexp.reduce(logits, axis=1) - (truth * logits).sum(axis=1))).sum())


def _plain_softmax(samples: Samples, truth: Array, ridge: float) -> Array:
    """The affine logits, a row for each class, by damped Newton steps."""
    Z, weights, k = samples.Z, samples.weights, truth.shape[1]
    rows, precisions = np.ascontiguousarray(Z.T), np.tile(np.append(1e-6, np.full(len(Z) - 1, ridge)), k)

    def cost(flat: Array) -> float:
        return (
            2 * _log_loss(products(rows, flat.reshape(k, -1)), truth, weights) + (precisions * flat**2).sum()
        )

    def linearise(flat: Array) -> tuple[Array, Array]:
        p, gram = softmax(products(rows, flat.reshape(k, -1))), np.zeros((k, len(Z), k, len(Z)))
        for a, b in zip(*np.tril_indices(k), strict=True):  # only the lower triangle is read
            gram[a, :, b] = products(Z * (weights * p[:, a] * ((a == b) - p[:, b])), Z)
        pull = products(np.ascontiguousarray((truth - p).T * weights), Z).ravel()
        return gram.reshape(len(flat), -1) + np.diag(precisions), pull - precisions * flat

    slopes = levenberg_marquardt(cost, linearise, np.zeros(len(precisions)), tolerance=1e-9).reshape(k, -1)
    return slopes - slopes.mean(axis=0)  # the loss cannot see what the classes have in common


def _grow(
    slopes: Array, flat: Array, samples: Samples, truth: Array, plan: Plan
) -> tuple[list[Swarm], Array, Array]:
    """A swarm for each class; some rows; and the logits at those rows of members that had not seen them.

    With the other classes fixed, the softmax loss is a logistic loss with an offset. They are fixed at plain
    softmax: in turns, the first class would take up the shapes of all, and hand its errors on to the rest.
    """
    logits, swarms = flat.copy(), []
    for k, row in enumerate(slopes):
        if k == 0 and len(slopes) == 2:
            swarms.append(Swarm([Network.affine(row)], np.ones(1), np.zeros(0, int), np.zeros(0)))
            continue
        offsets = -np.logaddexp.reduce(np.delete(flat, k, axis=1), axis=1)
        own = replace(samples, y=truth[:, k].copy(), offsets=offsets, loss=LOGISTIC)
        swarm = fit_swarm(Network.affine(row), own, plan)
        logits[swarm.held_rows, k] = swarm.held_outputs - offsets[swarm.held_rows]
        swarms.append(swarm)
    return swarms, swarm.held_rows, logits[swarm.held_rows]


def _calibrated(samples: Samples, truth: Array, plan: Plan) -> list[Swarm]:
    """The swarms, stacked with plain softmax and brought to the right temperature on held-out rows."""
    slopes = _plain_softmax(samples, truth, _RIDGE)
    if len(slopes) == 2:  # only the difference counts, so the first class stays at 0
        slopes -= slopes[0].copy()
    flat, fold = np.zeros(truth.shape), np.arange(len(truth)) % 4  # its logits at rows that it has not seen
    for k in range(4):
        others = _plain_softmax(samples[np.flatnonzero(fold != k)], truth[fold != k], _RIDGE)
        flat[fold == k] = products(np.ascontiguousarray(samples.Z.T[fold == k]), others)
    flat -= flat[:, :1] * (len(slopes) == 2)
    swarms, rows, curved = _grow(slopes, flat, samples, truth, plan)
    flat, weights = flat[rows], samples.weights[rows]
    # One imagined mistake keeps the temperature finite when the classes are separable.
    softened = truth[rows] + (1 / len(slopes) - truth[rows]) / (weights.sum() + 1)

    def cost(mix: tuple[float, float]) -> float:
        """The held-out loss, and a pull towards plain softmax at temperature 1 that only few rows feel."""
        logits = mix[1] * (mix[0] * curved + (1 - mix[0]) * flat)
        return _log_loss(logits, softened, weights) + 4 * mix[0] ** 2 + 4 * np.log(mix[1]) ** 2

    share, sharpness = min(product(np.linspace(0, 1, 11), 2 ** np.linspace(-2, 1.5, 29)), key=cost)

    def mixed(member: Network, row: Array) -> Network:
        member = member * (sharpness * share)
        member.parameters[: len(row)] += sharpness * (1 - share) * row  # the affine part comes first
        return member

    pairs = zip(swarms, slopes, strict=True)
    return [replace(swarm, members=[mixed(member, row) for member in swarm.members]) for swarm, row in pairs]
