import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from wavefit import WaveletClassifier, WaveletRegressor
from wavefit.datasets import penguins

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["load", "speed"])


@parametrize_with_checks(
    [WaveletRegressor(n_networks=2, workers=1), WaveletClassifier(n_networks=2, workers=1)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_column_names_are_kept_and_checked():
    regressor = WaveletRegressor().fit(FRAME, np.tanh(2 * FRAME["speed"]))
    assert "speed" in regressor.describe()
    assert regressor.feature_importances_.argmax() == 1
    with pytest.raises(ValueError, match="feature names"):
        regressor.predict(FRAME[["speed", "load"]])


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), WaveletRegressor(n_networks=1))
    search = GridSearchCV(pipeline, {"waveletregressor__n_wavelons": [0, 2]}, cv=2).fit(
        FRAME, FRAME["load"] ** 2
    )
    assert search.best_params_ == {"waveletregressor__n_wavelons": 2}


def test_no_wavelons_is_plain_softmax():
    labels = np.digitize(FRAME.sum(axis=1) + np.random.default_rng(1).normal(size=120), [-1, 1])
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=100, tol=1e-10)).fit(FRAME, labels)
    ours = WaveletClassifier(n_wavelons=0).fit(FRAME, labels)
    np.testing.assert_allclose(ours.predict_proba(3 * FRAME), peer.predict_proba(3 * FRAME), atol=1e-5)


def test_dates_are_refused_since_their_unit_would_be_lost():
    dated = FRAME.assign(load=pd.date_range("2020-01-01", periods=120))
    for X in dated, dated[["load"]].to_numpy():
        with pytest.raises(TypeError, match="dates"):
            WaveletRegressor().fit(X, FRAME["speed"])


def test_softmax_and_nearest_means_tie_on_the_penguins():
    scores = []
    for seed in range(100):
        X, y, train, test, _ = penguins(seed)
        pair = WaveletClassifier(n_wavelons=0), make_pipeline(StandardScaler(), NearestCentroid())
        scores.append([c.fit(X[train][:, [0, 2]], y[train]).score(X[test][:, [0, 2]], y[test]) for c in pair])
    np.testing.assert_allclose(np.mean(scores, axis=0), 0.95, atol=0.01)
