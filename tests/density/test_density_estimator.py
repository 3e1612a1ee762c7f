import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import wavefit as wf


@parametrize_with_checks([wf.WaveletDensity()])
def test_scikit_learn_conventions(estimator, check):
    try:
        check(estimator)
    except (ValueError, AssertionError) as error:
        if "1 to 3 dimensions" not in f"{error} {error.__cause__}":
            raise
        pytest.xfail("The check uses more than three columns.")


@pytest.mark.parametrize("method", ["adaptive", "haar"])
def test_the_methods_of_kernel_density(method, tmp_path):
    X = np.random.default_rng(0).normal(size=(500, 1))
    density = wf.WaveletDensity(method).fit(np.ma.masked_greater(X, 2))
    assert density.n_dropped_ == (X > 2).sum()
    assert_allclose(np.exp(density.score_samples(X)), density.pdf(X[:, 0]))
    assert_allclose(density.score(X[:9]), density.score_samples(X[:9]).sum())
    assert_allclose(density.cdf(density.ppf(0.3)), 0.3)
    assert density.sample(7).shape == (7, 1)
    assert_array_equal(density.sample(3, random_state=1), density.sample(3, random_state=1))
    wf.save(density, tmp_path / "density.wfm")
    assert_array_equal(wf.load(tmp_path / "density.wfm")(X), density.pdf(X))


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        wf.WaveletDensity().pdf(0)
