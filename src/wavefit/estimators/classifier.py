"""Classification as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..checks import Array
from ..scattered.classification import fit_classifier
from ..scattered.plan import Size
from ._tables import TableEstimator


class WaveletClassifier(ClassifierMixin, TableEstimator):
    """A softmax over swarms of wavelet networks, with probabilities calibrated on held-out rows.

    Parameters
    ----------
    n_wavelons : int or "auto"
        The number in each network. By default held-out rows decide, and 0 gives plain softmax regression.
    n_networks : int or "auto"
        The number of networks to average for each class.
    mothers : sequence of str, optional
        Names from `wavefit.mothers`.
    random_state : int, RandomState or None
    workers : int, optional
        The number of threads: all cores by default. It does not affect the result.

    Attributes
    ----------
    model_ : wavefit.scattered.Classifier
    classes_ : (k,) array
    feature_importances_ : (d,) array

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> WaveletClassifier().fit(X, np.hypot(*X.T) < 0.7).predict([[0, 0], [0.9, 0.9]])
    array([ True, False])
    """

    def __init__(
        self,
        n_wavelons: Size = "auto",
        n_networks: Size = "auto",
        *,
        mothers: Sequence[str] | None = None,
        random_state: Any = 0,
        workers: int | None = None,
    ) -> None:
        self.n_wavelons = n_wavelons
        self.n_networks = n_networks
        self.mothers = mothers
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from inputs (n, d) and a label for each row."""
        rows, labels = self._rows(X, reset=True), column_or_1d(y, warn=True)
        check_classification_targets(labels)
        options = self._architecture() | self._search()
        self.model_ = fit_classifier(rows, labels, sample_weight=sample_weight, **options)
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of ``classes_`` at each row."""
        rows = self._rows(X)
        return self.model_(rows)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class at each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
