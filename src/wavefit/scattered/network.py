"""One network of wavelons, on inputs as they are given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_count, as_points
from ..mothers import get
from ..mothers.compiled import addresses
from . import _kernels
from ._lazy import lazy
from .table import SHAPE, SHIFT, TERM, WEIGHT, check_layout, owners


def extended(points: Array) -> Array:
    """Rows of inputs as the kernels take them: a row of ones, and under it a row for each input."""
    Z = np.ones((points.shape[1] + 1, len(points)))
    Z[1:] = points.T
    return Z


@dataclass(frozen=True, eq=False)
class Network:
    """A sum of wavelons and an affine term, with one output.

    Attributes
    ----------
    n_inputs : int
    mothers : tuple of str
        The names that ``layout`` refers to by number.
    layout : (p, 3) int array
        What each parameter is: see `wavefit.scattered.table`.
    parameters : (p,) float array

    Examples
    --------
    >>> hat = Network.tensor("mexican_hat", centers=[[0.0]], scales=[[2.0]])
    >>> (Network.affine([1.0, 0.5]) + hat)([0.0, 2.0])
    array([2., 2.])
    """

    n_inputs: int
    mothers: tuple[str, ...]
    layout: Array
    parameters: Array

    def __post_init__(self) -> None:
        check_layout(self.layout, self.mothers, as_count(self.n_inputs, "n_inputs"))
        if self.parameters.shape != (len(self.layout),) or not np.isfinite(self.parameters).all():
            raise ValueError("parameters must hold one finite number for each row of layout.")
        # Kernels are compiled for just these types.
        object.__setattr__(self, "layout", np.array(self.layout, dtype=np.int64, order="C"))
        object.__setattr__(self, "parameters", np.array(self.parameters, dtype=np.float64))

    @classmethod
    def affine(cls, coefficients: ArrayLike, mothers: tuple[str, ...] = ()) -> Self:
        """a_0 + a_1 x_1 + ... + a_d x_d."""
        coefficients = np.asarray(coefficients, dtype=float)
        layout = np.array([(WEIGHT, i, 0) for i in range(len(coefficients))])
        return cls(len(coefficients) - 1, mothers, layout, coefficients)

    @classmethod
    def tensor(cls, mother: str, centers: ArrayLike, scales: ArrayLike) -> Self:
        """The sum over k of the products over i of mother((x_i - centers[k, i]) / scales[k, i])."""
        centers, scales = np.broadcast_arrays(np.atleast_2d(centers), scales)
        (count, d), shape = centers.shape, get(mother).shape
        shapes = [(SHAPE, k, 0) for k in range(len(shape))]
        rows = [
            (WEIGHT, 0, 0),
            *(row for i in range(d) for row in [(SHIFT, 0, 0), (TERM, i + 1, 0), *shapes]),
        ]
        factors = np.stack(np.broadcast_arrays(-centers / scales, 1 / scales, *shape), axis=-1)
        parameters = np.column_stack([np.ones(count), factors.reshape(count, -1)])
        return cls(d, (mother,), np.tile(rows, (count, 1)), parameters.ravel())

    @lazy
    def weight_rows(self) -> Array:
        """The row at which each wavelon starts, the terms of the affine part included."""
        return (self.layout[:, 0] == WEIGHT).nonzero()[0]

    @lazy
    def affine_rows(self) -> Array:
        """A mask of the parameters that make up the affine part."""
        mask = (self.layout[:, 0] == WEIGHT) & (self.layout[:, 2] == 0)
        mask[:-1] &= self.layout[1:, 0] == WEIGHT
        return mask

    @lazy
    def lengths(self) -> Array:
        """The number of parameters in each wavelon of `weight_rows`."""
        return np.bincount(owners(self.layout, WEIGHT))

    @property
    def n_wavelons(self) -> int:
        """The number of wavelons, besides the affine part."""
        return len(self.weight_rows) - int(np.count_nonzero(self.affine_rows))

    @property
    def table(self) -> tuple[Array, Array, Array]:
        """The network as kernels take it. The last entry holds addresses, valid in this process only."""
        return self.layout, self.parameters, addresses(self.mothers)

    def with_table(self, layout: Array, parameters: Array) -> Self:
        """A network with another table, unchecked: growth makes thousands, from parts that were checked."""
        network = object.__new__(type(self))
        vars(network).update(
            n_inputs=self.n_inputs, mothers=self.mothers, layout=layout, parameters=parameters
        )
        return network

    def with_parameters(self, parameters: ArrayLike) -> Self:
        """The same wavelons with other numbers."""
        return replace(self, parameters=np.asarray(parameters, dtype=float))

    def take(self, wavelons: Sequence[int] | Array) -> Self:
        """The network of the wavelons at these places in `weight_rows`, in their present order."""
        chosen = np.zeros(len(self.weight_rows), dtype=bool)
        chosen[wavelons] = True
        rows = chosen[owners(self.layout, WEIGHT)]
        return self.with_table(self.layout[rows], self.parameters[rows])

    def __mul__(self, factor: float) -> Self:
        return self.with_table(
            self.layout, self.parameters * np.where(self.layout[:, 0] == WEIGHT, factor, 1.0)
        )

    def __add__(self, other: Self) -> Self:
        if other.n_inputs != self.n_inputs:
            raise ValueError(f"Cannot add networks of {self.n_inputs} and {other.n_inputs} inputs.")
        layout = np.concatenate([self.layout, other.layout])
        parameters = np.concatenate([self.parameters, other.parameters])
        if other.mothers == self.mothers:
            return self.with_table(layout, parameters)
        mothers = tuple(dict.fromkeys(self.mothers + other.mothers))
        rows = len(self.layout) + np.flatnonzero(other.layout[:, 0] == SHIFT)
        layout[rows, 1] = [mothers.index(other.mothers[k]) for k in layout[rows, 1]]
        return type(self)(self.n_inputs, mothers, layout, parameters)

    def sweep(self, Z: Array, mode: int | np.integer) -> Array:
        """`_kernels.sweep` on inputs as `extended` gives them, unchecked."""
        rows = (1, len(self.weight_rows), len(self.layout), len(Z))[mode]
        out = np.zeros((rows, Z.shape[1]))
        _kernels.sweep(self.table, Z, 0, Z.shape[1], mode, out, 0)
        return out

    def _at(self, X: ArrayLike, mode: int | np.integer) -> Array:
        points, shape = as_points(X, self.n_inputs, gaps=False)
        out = self.sweep(extended(points), mode)
        return out.T.reshape(*shape, len(out))

    def __call__(self, X: ArrayLike) -> Array:
        """The output at each row of ``X``."""
        return self._at(X, _kernels.VALUES)[..., 0]

    def gradient(self, X: ArrayLike) -> Array:
        """The derivatives in the inputs, in the shape of ``X``."""
        return self._at(X, _kernels.GRADIENT)[..., 1:].reshape(np.shape(X))

    def columns(self, X: ArrayLike) -> Array:
        """Each wavelon's output without its weight: a matrix with a column for each of `weight_rows`."""
        return self._at(X, _kernels.COLUMNS)

    def jacobian(self, X: ArrayLike) -> Array:
        """The derivatives in the parameters: (n, p)."""
        return self._at(X, _kernels.JACOBIAN)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Unpickle through the constructor, which copies arrays that arrive memory-mapped and read-only."""
        return type(self), (self.n_inputs, self.mothers, self.layout, self.parameters)

    def __repr__(self) -> str:
        return f"Network({self.n_inputs} inputs, {self.n_wavelons} wavelons, {len(self.layout)} parameters)"
