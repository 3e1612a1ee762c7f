"""The fitted models: frozen arrays that can be evaluated, differentiated and saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._threads import map_jobs
from ..checks import Array, as_count, as_points
from ._kernels import GRADIENT, VALUES
from .listing import Listing
from .network import Network
from .noise import Noise
from .rows import Scaling
from .table import WEIGHT

_ROWS_PER_JOB = 4096


@dataclass(frozen=True, eq=False)
class Output:
    """One output of a model: ``center + scale * (the members, added up by their shares)``.

    Beyond the inputs' margins the members level off, and the output goes on with the slopes ``trend``,
    which are those of the best plane through the data.
    """

    members: tuple[Network, ...]
    shares: Array
    trend: Array
    center: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        if len({member.n_inputs for member in self.members}) != 1:
            raise ValueError("members must be one or more networks with the same inputs.")
        if self.shares.shape != (len(self.members),) or not ((self.shares >= 0) & (self.shares <= 1)).all():
            raise ValueError("shares must hold a number from 0 to 1 for each member.")
        if not self.shares.any():
            raise ValueError("shares cannot all be 0.")
        if self.trend.ndim != 1 or not np.isfinite([*self.trend, self.center, self.scale]).all():
            raise ValueError("trend must be a finite vector, and center and scale finite numbers.")

    @cached_property
    def network(self) -> Network:
        """The mean of the members in the output's units, as one network of the standardised inputs."""
        constant = self.members[0].with_table(np.array([[WEIGHT, 0, 0]]), np.array([float(self.center)]))
        return reduce(add, map(mul, self.members, self.scale * self.shares)) + constant

    def values(self, Z: Array, excess: Array) -> Array:
        return self.network.sweep(Z, VALUES)[0] + self.scale * (self.trend[:, None] * excess).sum(axis=0)

    def slopes(self, Z: Array, excess: Array, scaling: Scaling) -> Array:
        inside = scaling.pull_back(Z, self.network.sweep(Z, GRADIENT))
        return np.where(excess == 0, inside, self.scale * self.trend[:, None])

    def disagreement(self, Z: Array) -> Array:
        """The variance between the members, before scaling. It grows where there were no data."""
        values = np.array([member.sweep(Z, VALUES)[0] for member in self.members])
        deviations = values - np.average(values, axis=0, weights=self.shares)
        return np.average(deviations**2, axis=0, weights=self.shares)


@dataclass(frozen=True, eq=False)
class _Model:
    scaling: Scaling
    outputs: tuple[Output, ...]
    importances: Array

    def __post_init__(self) -> None:
        sizes = {(output.members[0].n_inputs, len(output.trend)) for output in self.outputs}
        if sizes != {(self.scaling.n_features, self.n_inputs)} or self.importances.shape != (self.n_inputs,):
            raise ValueError("scaling, outputs and importances must agree on the number of inputs.")

    @property
    def n_inputs(self) -> int:
        return len(self.scaling.centers)

    @property
    def bounds(self) -> Array:
        """The training range of each input: (d, 2)."""
        return self.scaling.bounds

    @property
    def n_networks(self) -> int:
        """The number of networks that each output averages."""
        return len(self.outputs[-1].members)

    @property
    def n_wavelons(self) -> int:
        """The number of wavelons in all networks together."""
        return sum(member.n_wavelons for output in self.outputs for member in output.members)

    @property
    def n_parameters(self) -> int:
        return sum(len(member.layout) for output in self.outputs for member in output.members)

    def _map(self, work: Callable[[Array, Array], Any], X: ArrayLike) -> Array:
        """``work(Z, excess)`` in blocks of rows. Samples move from its last axis to the first."""
        points, shape = as_points(X, self.n_inputs)
        blocks = [points[at : at + _ROWS_PER_JOB] for at in range(0, len(points) or 1, _ROWS_PER_JOB)]
        parts = map_jobs(lambda block: np.moveaxis(np.asarray(work(*self.scaling(block))), -1, 0), blocks)
        return np.concatenate(parts).reshape(*shape, *parts[0].shape[1:])

    def _values(self, X: ArrayLike) -> Array:
        return self._map(lambda Z, excess: [output.values(Z, excess) for output in self.outputs], X)

    def _slopes(self, X: ArrayLike) -> Array:
        slopes = self._map(
            lambda Z, excess: [output.slopes(Z, excess, self.scaling) for output in self.outputs], X
        )
        known = ~np.isnan(as_points(X, self.n_inputs)[0]).reshape(*slopes.shape[:-2], 1, self.n_inputs)
        return slopes * known / self.scaling.scales

    def summary(self) -> dict[str, Any]:
        """Facts about the model that JSON can hold."""
        counts = ("n_inputs", "n_networks", "n_wavelons", "n_parameters")
        facts = {"engine": "constructive", **{name: getattr(self, name) for name in counts}}
        return facts | {"bounds": self.bounds.tolist(), "importances": self.importances.tolist()}

    def _size(self) -> str:
        networks = f"a swarm of {self.n_networks} networks" if self.n_networks > 1 else "one network"
        return f"{networks}, {self.n_wavelons:,} wavelons, {self.n_parameters:,} parameters"

    def _describe(self, titles: Sequence[str], names: Sequence[str] | None, limit: int) -> str:
        names = [f"x{i}" for i in range(self.n_inputs)] if names is None else list(names)
        if len(names) != self.n_inputs:
            raise ValueError(
                f"names must have {self.n_inputs} entries, one for each input; got {len(names)}."
            )
        lines, listing = [], Listing(self.scaling, names)
        for title, output in zip(titles, self.outputs, strict=True):
            first = output.members[0] * output.scale
            first.parameters[0] += output.center  # row 0 is the constant term
            lines.append(f"{title}, the best network of {len(output.members)}:")
            lines += listing.wavelons(first, as_count(limit, "limit", 0))
        return "\n".join([*lines, "where", *listing.legend()])


@dataclass(frozen=True, eq=False, repr=False)
class Regression(_Model):
    """A function learned from scattered rows.

    Attributes
    ----------
    scaling : Scaling
    outputs : tuple of Output
    importances : (d,) array
        Each input's share in the function's variation, interactions included.
    noises : tuple of Noise
        The spread of the observations about each output.
    vector : bool
        Whether values have a last axis for the outputs, because ``y`` had one.
    single : bool
        Whether values are float32, because ``y`` was.
    outliers : int array
        The training rows that a robust fit set aside.
    n_rows, n_unlabelled : int
        The number of training rows, and of those among them that lacked a target.
    """

    noises: tuple[Noise, ...]
    vector: bool
    single: bool
    outliers: Array
    n_rows: int
    n_unlabelled: int

    def __post_init__(self) -> None:
        super().__post_init__()
        features = [noise.log_variance.n_inputs for noise in self.noises]
        if features != [self.scaling.n_features] * len(self.outputs) or (
            len(features) > 1 and not self.vector
        ):
            raise ValueError(
                "Each output needs a noise model of the same inputs, and several need vector=True."
            )
        if self.outliers.ndim != 1 or self.outliers.dtype.kind != "i":
            raise ValueError("outliers must be a list of row numbers.")

    def _typed(self, values: Array) -> Array:
        return values.astype(np.float32 if self.single else np.float64, copy=False)[()]

    def __call__(self, X: ArrayLike) -> Array:
        """The values at the rows of ``X``: (n,), or (n, m) for several outputs. NaN is a missing cell."""
        values = self._values(X)
        return self._typed(values if self.vector else values[..., 0])

    def gradient(self, X: ArrayLike) -> Array:
        """The derivatives in the inputs: in the shape of ``X``, or (n, m, d) for several outputs."""
        slopes = self._slopes(X)
        return self._typed(slopes if self.vector else slopes.reshape(np.shape(X)))

    def interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Array, Array]:
        """The limits between which a new observation at each row falls with probability ``level``."""
        pairs = [
            (output, noise, noise.width(level))
            for output, noise in zip(self.outputs, self.noises, strict=True)
        ]

        def limits(Z: Array, excess: Array) -> Array:
            middle = np.array([output.values(Z, excess) for output in self.outputs])
            beyond = 1 + (excess * excess).sum(axis=0)
            half = [
                abs(o.scale) * w * np.sqrt(np.hypot(noise(Z), 2 * o.disagreement(Z)) * beyond)
                for o, noise, w in pairs
            ]
            return np.stack([middle - half, middle + half], axis=1)

        both = self._map(limits, X)
        both = both if self.vector else both[..., 0, :]
        return self._typed(both[..., 0]), self._typed(both[..., 1])

    def describe(self, names: Sequence[str] | None = None, limit: int = 20) -> str:
        """The formula of each output's best network, up to ``limit`` wavelons, in the inputs' ``names``."""
        return self._describe(
            [f"y{k}" for k in range(len(self.outputs))] if self.vector else ["y"], names, limit
        )

    def summary(self) -> dict[str, Any]:
        """Facts about the model that JSON can hold."""
        rows = {"n_rows": self.n_rows, "n_unlabelled": self.n_unlabelled, "outliers": self.outliers.tolist()}
        return super().summary() | {"n_outputs": len(self.outputs)} | rows

    def __repr__(self) -> str:
        notes = (("without a target", self.n_unlabelled), ("set aside as outliers", len(self.outliers)))
        rows = "".join(f", {count:,} {what}" for what, count in notes if count)
        shape = f"{self.n_inputs} input(s) to {len(self.outputs)} output(s)"
        return f"Wavelet regression from {shape}\n  {self._size()}\n  fitted to {self.n_rows:,} rows{rows}"


def softmax(logits: Array) -> Array:
    """Probabilities from logits that run along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(_Model):
    """Class probabilities learned from scattered rows: the softmax of one output for each of ``classes``."""

    classes: tuple[str | int | float | bool, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.classes) != len(self.outputs):
            raise ValueError("Each class needs one output.")

    def __call__(self, X: ArrayLike) -> Array:
        """The probability of each class at the rows of ``X``: (n, k). NaN is a missing cell."""
        return softmax(self._values(X))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class at each row."""
        return np.array(self.classes)[self._values(X).argmax(axis=-1)]

    def gradient(self, X: ArrayLike) -> Array:
        """The derivatives of the probabilities in the inputs: (n, k, d)."""
        probabilities, slopes = self(X)[..., None], self._slopes(X)
        return probabilities * (slopes - (probabilities * slopes).sum(axis=-2, keepdims=True))

    def describe(self, names: Sequence[str] | None = None, limit: int = 20) -> str:
        """The formula of each class's best network, up to ``limit`` wavelons, in the inputs' ``names``."""
        return self._describe([f"logit of {name}" for name in self.classes], names, limit)

    def summary(self) -> dict[str, Any]:
        """Facts about the model that JSON can hold."""
        return super().summary() | {"classes": list(self.classes)}

    def __repr__(self) -> str:
        classes = ", ".join(map(str, self.classes))
        return f"Wavelet classifier from {self.n_inputs} input(s) to {classes}\n  {self._size()}"


def importances(function: Callable[[Array], Array], points: Array) -> Array:
    """Each input's total Sobol index, scaled to add up to 1, on rows that come in random order."""
    points = points[:1000]
    values, changes = function(points), np.zeros(points.shape[1])
    for i in range(len(changes)):
        mixed = points.copy()
        mixed[:, i] = np.roll(points[:, i], 1)
        changes[i] = np.mean((function(mixed) - values) ** 2)
    return changes / (changes.sum() or 1.0)
