"""What the estimators share."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..checks import Array, as_numbers

_CELLS = {"dtype": np.float64, "ensure_all_finite": False}  # the engines name the place of an infinity


class RowEstimator(BaseEstimator):
    """An estimator of rows with missing cells."""

    model_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self, "model_")
        kinds = X.dtypes if hasattr(X, "columns") else [getattr(X, "dtype", None)]
        if any(getattr(kind, "kind", "") in ("m", "M") for kind in kinds):  # scikit-learn would drop the unit
            raise TypeError("X holds dates or durations. Convert them to numbers, in a unit of your choice.")
        return validate_data(self, as_numbers(X, "X") if np.ma.is_masked(X) else X, reset=reset, **_CELLS)


class TableEstimator(RowEstimator):
    """One whose ``model_`` may come from the constructive engine."""

    n_wavelons: Any
    n_networks: Any
    mothers: Sequence[str] | None
    random_state: Any
    workers: int | None

    def _search(self) -> dict[str, Any]:
        """The keywords that steer any search."""
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        return {"random_state": seed, "workers": self.workers}

    def _architecture(self) -> dict[str, Any]:
        return {"n_wavelons": self.n_wavelons, "n_networks": self.n_networks, "mothers": self.mothers}

    @property
    def feature_importances_(self) -> Array:
        """Each input's share in the variation of a constructive model. The shares add up to 1."""
        check_is_fitted(self, "model_")
        return self.model_.importances

    def describe(self, limit: int = 20) -> str:
        """The formula of a constructive model's first network, with the names of a DataFrame's columns."""
        check_is_fitted(self, "model_")
        if not hasattr(self.model_, "describe"):
            raise ValueError('A grid model has no wavelons to list. Fit with method="constructive".')
        return self.model_.describe(getattr(self, "feature_names_in_", None), limit)
