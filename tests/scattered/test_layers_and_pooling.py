import numpy as np
import pytest

from wavefit.scattered import Network, fit_table
from wavefit.scattered.layer import TEMPERS, settled, widened
from wavefit.scattered.pooling import pooled
from wavefit.scattered.refinement import Samples
from wavefit.scattered.table import TERM

X, NEW = np.random.default_rng(0).normal(size=(2, 600, 5))
NOISE = np.random.default_rng(1).normal(size=600)


def layer(y, temper):
    start = widened(
        Network.affine(np.zeros(6), ("bump", "step")), temper, np.arange(1, 6), 8, np.random.default_rng(0)
    )
    return settled(start, Samples.of(X, y), temper, 8)


@pytest.mark.parametrize("temper", TEMPERS)
def test_a_layer_finds_an_oblique_ridge_and_mutes_the_idle_input(temper):
    def ridge(X):
        return np.tanh(X[:, :4] @ [1, -1, 0.5, 1])

    network = layer(ridge(X) + 0.1 * NOISE, temper)
    assert np.std(network(NEW) - ridge(NEW)) < 0.06
    slopes = network.gradient(NEW).std(axis=0)
    assert slopes[4] < slopes[:4].min() / 3
    assert np.count_nonzero(network.layout[:, 0] == TERM) == 8 * 5


def test_a_gentle_layer_leaves_noise_alone():
    assert layer(NOISE, TEMPERS[0])(NEW).std() < 0.25


def test_pooling_restores_details_that_averaging_halves():
    members = [Network.tensor("bump", [[center]], 0.3) for center in (-1.0, 1.0)]
    x, halves = X[:, :1], np.full(2, 0.5)
    truth = members[0](x) + members[1](x)
    both = pooled(members, halves, Samples.of(x, truth + 0.05 * NOISE))
    np.testing.assert_allclose((both[0](x) + both[1](x)) / 2, truth, atol=0.03)
    unmoved = pooled(members, halves, Samples.of(x, truth / 2 + 0.05 * NOISE))
    assert [member.parameters[0] for member in unmoved] == [1, 1]


def test_noisy_linear_rows_cost_little_more_than_least_squares():
    slopes = np.array([1, -0.5, 0.3, 0.2, 0])
    y = X[:150] @ slopes + NOISE[:150]
    plain = np.linalg.lstsq(np.column_stack([X[:150], np.ones(150)]), y)[0]
    assert np.std(fit_table(X[:150], y)(NEW) - NEW @ slopes) < 1.5 * np.std(NEW @ (plain[:5] - slopes))


@pytest.mark.parametrize("size", [1, 5])
def test_the_number_of_networks_is_kept(size):
    assert fit_table(X[:60], np.sin(X[:60, 0]) + NOISE[:60], n_networks=size).n_networks == size
