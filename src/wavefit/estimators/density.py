"""Density estimation as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..checks import Array, choose
from ..density import Density, fit_density, haar_density
from ._tables import RowEstimator


class WaveletDensity(DensityMixin, RowEstimator):
    """A probability density in one to three dimensions, with no bandwidth to choose.

    It keeps narrow peaks and jumps and is smooth elsewhere. Its methods are those of scikit-learn's
    ``KernelDensity``, and in one dimension also those of a SciPy distribution.

    Parameters
    ----------
    method : {"adaptive", "haar"}
        ``"haar"`` is the histogram of the WBNN paper's Theorem 1, which is zero in an empty bin.
    bounds : array_like of shape (2,) or (d, 2), optional
        The range outside which the density is known to be zero. None or infinity leaves an end open.
    smoothness : float
        For ``"haar"``, the Besov index s that sets the level.
    workers : int, optional
        Threads for a large sample. The default is all cores.

    Attributes
    ----------
    model_ : wavefit.density.Density
    n_dropped_ : int
        The rows that were left out because they held NaN.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(10_000, 1))
    >>> density = WaveletDensity().fit(X)
    >>> print(density.pdf(0).round(1), density.ppf(0.975).round(1))
    0.4 2.0
    """

    def __init__(
        self,
        method: Literal["adaptive", "haar"] = "adaptive",
        *,
        bounds: ArrayLike | None = None,
        smoothness: float = 1.0,
        workers: int | None = None,
    ) -> None:
        self.method = method
        self.bounds = bounds
        self.smoothness = smoothness
        self.workers = workers

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the density of the rows of ``X``, of shape (n, d). See `wavefit.density.fit_density`."""
        methods: dict[str, Any] = {
            "adaptive": (fit_density, {"workers": self.workers}),
            "haar": (haar_density, {"smoothness": self.smoothness}),
        }
        fit, options = choose("method", self.method, methods)
        self.model_: Density = fit(
            self._rows(X, True), sample_weight=sample_weight, bounds=self.bounds, **options
        )
        self.n_dropped_ = self.model_.n_dropped
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """The logarithm of the density at each row."""
        return self._fitted().logpdf(self._rows(X, False))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The total log-likelihood of the rows that hold no NaN."""
        return float(np.nansum(self.score_samples(X)))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Draw rows of shape (n_samples, d)."""
        return self._fitted().sample(n_samples, check_random_state(random_state).randint(2**31, size=4))

    def pdf(self, x: ArrayLike) -> Array:
        """The density: at an array of any shape in one dimension, and at rows otherwise."""
        return self._fitted().pdf(x)

    def cdf(self, x: ArrayLike) -> Array:
        """The probability of a value at or below ``x``, in one dimension."""
        return self._fitted().cdf(x)

    def ppf(self, q: ArrayLike) -> Array:
        """The quantiles, in one dimension."""
        return self._fitted().ppf(q)

    def _fitted(self) -> Density:
        check_is_fitted(self, "model_")
        return self.model_
