"""Regression as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..checks import Array, choose
from ..fitting import Method, fit
from ..scattered.plan import Size
from ..scattered.regression import fit_table
from ._tables import TableEstimator


class WaveletRegressor(RegressorMixin, TableEstimator):
    """`wavefit.fit` as an estimator: a wavelet network with gradients and prediction intervals.

    Parameters
    ----------
    method : {"auto", "grid", "constructive"}
        With "auto", setting any of the next three chooses the constructive engine.
    n_wavelons : int or "auto"
        The number in each network. By default held-out rows decide.
    n_networks : int or "auto"
        The number of networks to average.
    mothers : sequence of str, optional
        Names from `wavefit.mothers`.
    robust : bool
        Find the outliers, fit without them, and list their rows in ``model_.outliers``.
    random_state : int, RandomState or None
    workers : int, optional
        The number of threads: all cores by default. It does not affect the result.

    Attributes
    ----------
    model_ : the fitted function, which is what `wavefit.save` writes
    feature_importances_ : (d,) array

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    >>> WaveletRegressor().fit(X, X[:, 0] * X[:, 1]).predict([[0.5, 0.4]]).round(3)
    array([0.2])
    """

    def __init__(
        self,
        method: Method = "auto",
        n_wavelons: Size = "auto",
        n_networks: Size = "auto",
        robust: bool = False,
        random_state: Any = 0,
        *,
        mothers: Sequence[str] | None = None,
        workers: int | None = None,
    ) -> None:
        self.method = method
        self.n_wavelons = n_wavelons
        self.n_networks = n_networks
        self.robust = robust
        self.random_state = random_state
        self.mothers = mothers
        self.workers = workers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from inputs (n, d) and targets (n,) or (n, m)."""
        if y is None:
            raise ValueError("WaveletRegressor requires y to be passed, but the target y is None.")
        rows = self._rows(X, reset=True)
        options = {"robust": self.robust, "sample_weight": sample_weight, **self._search()}
        if self.n_wavelons == self.n_networks == "auto" and self.mothers is None:
            self.model_ = fit(rows, y, method=self.method, **options)
        else:
            engines = {"auto": fit_table, "constructive": fit_table}
            engine = choose("method for given n_wavelons, n_networks or mothers:", self.method, engines)
            self.model_ = engine(rows, y, **self._architecture(), **options)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The fitted function at each row."""
        rows = self._rows(X)
        return self.model_(rows)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Array, Array]:
        """The limits between which a new observation at each row falls with probability ``level``."""
        rows = self._rows(X)
        return self.model_.interval(rows, level)

    def gradient(self, X: ArrayLike) -> Array:
        """The derivatives in the inputs: (n, d), or (n, m, d) for several outputs."""
        rows = self._rows(X)
        return self.model_.gradient(rows)
