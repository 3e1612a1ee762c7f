"""The constructive engine's classifier: a softmax over one swarm for each class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, refuse
from ._kernels import LOGISTIC
from .intake import as_table, require_rows
from .models import Classifier, Output, importances, softmax
from .network import Network
from .refinement import Samples, levenberg_marquardt, products
from .rows import Scaling, standardised
from .swarm import Plan, Size, fit_swarm

#: The ridge of plain softmax on standardised inputs. It is scikit-learn's at C = 100.
_RIDGE = 0.01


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

    The start is plain softmax on the inputs, which ``n_wavelons=0`` returns. Each class in turn then grows a
    swarm against the others as they stand, and a temperature fitted on held-out rows calibrates the result.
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
    require_rows(np.count_nonzero(weights))
    if len(np.unique(codes[weights > 0])) < 2:
        raise ValueError("y has only one class among the rows with weight. A classifier needs two or more.")
    scaling = Scaling.of(points[weights > 0], weights[weights > 0])
    samples, rows, _, _ = standardised(scaling, points, codes.astype(float), weights)
    truth = (codes[rows, None] == np.arange(len(classes))).astype(float)
    slopes = _plain_softmax(samples, truth, _RIDGE if plan.n_wavelons == 0 else 1.0)
    # Wavelons may overrule the plane, so only plain softmax goes on along it beyond the data.
    trends = slopes[:, 1 : 1 + points.shape[1]] * (plan.n_wavelons == 0)
    outputs = [Output((Network.affine(row),), trend) for row, trend in zip(slopes, trends, strict=True)]
    if plan.n_wavelons != 0:
        outputs = _grow(outputs, samples, truth, plan)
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

    return levenberg_marquardt(cost, linearise, np.zeros(len(precisions)), tolerance=1e-9).reshape(k, -1)


def _grow(outputs: list[Output], samples: Samples, truth: Array, plan: Plan) -> list[Output]:
    """Give each class its swarm. With the others fixed, the softmax loss is a logistic one with an offset."""
    if len(outputs) == 2:  # only the difference counts, so the first class stays at 0
        first, second = (output.members[0] for output in outputs)
        difference = second.with_parameters(second.parameters - first.parameters)
        outputs = [replace(outputs[0], members=(first * 0,)), replace(outputs[1], members=(difference,))]
    unseen = np.column_stack([samples.outputs(output.network) for output in outputs])
    for k in range(len(outputs) == 2, len(outputs)):
        offsets = -np.logaddexp.reduce(np.delete(unseen, k, axis=1), axis=1)
        own = replace(samples, y=truth[:, k].copy(), offsets=offsets, loss=LOGISTIC)
        swarm = fit_swarm(outputs[k].members[0], own, plan)
        outputs[k], held = replace(outputs[k], members=tuple(swarm.members)), swarm.held_rows
        unseen[:, k] = samples.outputs(outputs[k].network)
        unseen[held, k] = swarm.held_outputs - offsets[held]
    # One imagined mistake keeps the temperature finite when the classes are separable.
    softened = truth[held] + (1 / len(outputs) - truth[held]) / (samples.weights[held].sum() + 1)
    sharpness = min(
        2 ** np.linspace(-2, 2, 81),
        key=lambda s: _log_loss(s * unseen[held], softened, samples.weights[held]),
    )
    return [replace(output, scale=float(sharpness)) for output in outputs]
