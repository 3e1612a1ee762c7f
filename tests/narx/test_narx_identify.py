from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import wavefit as wf
from wavefit.narx import DivergenceError
from wavefit.narx.trial import Data, Trial
from wavefit.scattered import Network

SMALL = {"y_lags": 2, "u_lags": 2, "n_networks": 2, "workers": 1}


def levels(seed, n=600):
    return np.repeat(np.random.default_rng(seed).uniform(-2, 2, n), 3)[:n]


def noisy(y):
    return y + 0.03 * y.std(axis=0) * np.random.default_rng(9).normal(size=y.shape)


def saturating(u, delay=1):
    return lfilter([0] * delay + [0.12, 0.08], [1, -1.5, 0.7], np.clip(u, -1, 1))


def recursive(u):
    y = np.zeros(len(u))
    for t in range(1, len(u)):
        y[t] = y[t - 1] / (1 + y[t - 1] ** 2) + u[t - 1] ** 3 / 4
    return y


def miss(narx, plant, u):
    """The free-run error on new inputs, as a share of the output's standard deviation."""
    y = plant(u)
    return (np.sqrt(np.mean((narx.simulate(u, y[:40]) - y) ** 2, axis=0)) / y.std(axis=0)).max()


@pytest.fixture(scope="module")
def fitted():
    return wf.NARX(**SMALL).fit(levels(0, 400), noisy(saturating(levels(0, 400))))


@pytest.mark.parametrize("rails", [(-np.inf, np.inf), (-1, 0.7)])
@pytest.mark.parametrize("memory", [0, 0.6, 1])
def test_sensitivities_match_finite_differences_across_records(memory, rails):
    signals = np.random.default_rng(0).normal(size=(60, 2))
    data, regressors = Data([signals[:25], signals[25:]], 3, 8), np.array([[0, 0], [1, 1], [1, 3]])
    trial = replace(Trial.of(data, 1, regressors), rails=rails).damped(memory)
    network = Network.affine([0.1, 1, 0.5, -0.3]) + Network.tensor("bump", [0, 0.3, 0], [2, 1, 3])
    nudged = [
        [trial.residuals(network.with_parameters(network.parameters + h)) for h in sign * 1e-6 * np.eye(11)]
        for sign in (-1, 1)
    ]
    np.testing.assert_allclose(trial.fit(network).linearised[0][:-2], np.subtract(*nudged) / 2e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("plant", "delay", "bound"),
    [
        (lambda u: saturating(u, 30), 30, 0.03),
        (recursive, 1, 0.015),
        (lambda u: lfilter([0.5], [1, -0.6], u**2), 0, 0.01),
        (lambda u: lfilter([0, 1], [1, -1], np.tanh(2 * u)), 1, 0.08),
        (lambda u: lfilter([0, 0, 0, 1], [1, -1], u - np.clip(u, -0.5, 0.5)), 3, 0.08),
    ],
)
def test_plants_and_their_delays_are_found(plant, delay, bound):
    narx = wf.NARX(n_networks=2).fit(levels(0, 900), noisy(plant(levels(0, 900))))
    assert narx.model_.delays == (delay,)
    assert miss(narx, plant, levels(1)) < bound


def test_a_linear_plant_is_recovered_exactly_with_its_sampling_interval():
    u = levels(0, 300)
    narx = wf.NARX(n_networks=1).fit(u, lfilter([0.3, 0.2], [1, -0.8], u), 0.01 * np.arange(300))
    system = narx.linearize(0.5).to_tf()
    assert (narx.model_.summary()["n_wavelons"], system.dt) == (0, pytest.approx(0.01))
    np.testing.assert_allclose([system.num, system.den], [[0.3, 0.2], [1, -0.8]], atol=1e-5)


def test_coupled_outputs_with_several_inputs():
    def plant(u):
        y = np.zeros(u.shape)
        for t in range(1, len(u)):
            y[t] = 0.5 * y[t - 1] + [np.tanh(y[t - 1, 1]), -0.2 * y[t - 1, 0]] + u[t - 1] / 2
        return y

    u, new = (np.column_stack([levels(k, 500), levels(k + 1, 500)]) for k in (0, 2))
    narx = wf.NARX(y_lags=1, u_lags=[[1], [0, 1]], n_networks=1).fit(pd.DataFrame(u), noisy(plant(u)))
    assert miss(narx, plant, new) < 0.02
    assert narx.report_.cross_correlation.shape[1:] == (2, 2)


def test_a_short_slow_record_gives_a_model_that_beats_the_linear_one():
    def tanks(u):
        upper, lower, y = 1.0, 1.0, []
        for inflow in u:
            upper += 0.2 * (inflow - upper**0.5)
            y.append(lower := min(lower + 0.2 * (upper**0.5 - lower**0.5), 1.3))
        return np.array(y)

    u, new = (1 + 0.35 * np.repeat(levels(seed, 60), 5) for seed in (0, 1))
    narx = wf.NARX(y_lags=3, u_lags=3, n_networks=3).fit(u, tanks(u))
    assert miss(narx, tanks, new) < miss(narx.linear_, tanks, new) / 2


def test_a_full_tank_stops_at_its_brim_and_the_linear_model_does_not():
    def tank(u):
        return np.array(list(accumulate(u[:-1], lambda y, inflow: min(0.9 * y + inflow, 3), initial=0.0)))

    narx = wf.NARX(**SMALL).fit(levels(0), tank(levels(0)))
    assert miss(narx, tank, 2 * levels(1)) < 1e-4
    assert narx.linear_.simulate(np.full(50, 2))[-1] > 4
    assert not narx.linearize(2).B.any()


def test_a_linear_plant_that_settles_at_its_extremes_is_not_held_to_them():
    u, plant = np.repeat(np.sign(levels(0, 60)), 10), partial(lfilter, [0, 0.5], [1, -0.5])
    assert miss(wf.NARX(**SMALL).fit(u, plant(u)), plant, 3 * levels(1)) < 1e-4


def test_a_plant_that_only_feedback_held_is_found_unstable():
    y = lfilter([0, 1], [1, -0.3], levels(0))
    u = levels(0) - 1.2 * y  # so y[t] = 1.5 y[t-1] + u[t-1]
    with pytest.warns(UserWarning, match="unstable"):
        narx = wf.NARX(**SMALL).fit(u, y)
    assert abs(np.linalg.eigvals(narx.linearize(0, 0).A)).max() == pytest.approx(1.5, abs=1e-4)
    np.testing.assert_allclose(narx.predict(u, y), y, atol=1e-4)
    with pytest.raises(DivergenceError, match="step"):
        narx.simulate(levels(1), [0])


def test_a_gap_splits_a_record_and_is_not_stitched():
    inputs = [levels(seed, 150) for seed in range(3)]
    outputs = [
        lfilter([0, 1], [1, -0.9], u, zi=[start])[0] for u, start in zip(inputs, (20, -20, 5), strict=True)
    ]
    listed = wf.NARX(n_wavelons=0).fit(inputs, outputs)
    gapped = wf.NARX(n_wavelons=0).fit(
        *(np.insert(np.hstack(a), [150, 300], np.nan) for a in (inputs, outputs))
    )
    np.testing.assert_array_equal(gapped.simulate(levels(5)), listed.simulate(levels(5)))
    assert miss(gapped, lambda u: lfilter([0, 1], [1, -0.9], u), levels(5)) < 1e-5


def test_the_report_is_on_the_last_quarter_and_beats_the_linear_model(fitted):
    report, y = fitted.report_, noisy(saturating(levels(0, 400)))
    assert report.samples.tolist() == list(range(306, 400))
    np.testing.assert_array_equal(report.measured[:, 0], y[306:])
    assert report.fit > 93 > 90 > report.linear_fit
    assert report.autocorrelation[0] == pytest.approx(1)
    assert np.mean(abs(report.autocorrelation[1:]) < report.band) > 0.9
    assert fitted.report(levels(1), saturating(levels(1))).fit > 95


def test_noise_is_no_worse_than_linear_in_validation():
    report = wf.NARX(**SMALL).fit(*np.random.default_rng(0).normal(size=(2, 200))).report_
    assert report.rmse <= report.linear_rmse * (1 + 1e-6)


def test_units_and_threads_do_not_matter(fitted):
    u, y, new = levels(0, 400), noisy(saturating(levels(0, 400))), levels(1)
    other = wf.NARX(**SMALL | {"workers": 3}).fit(7 - 1e-3 * u, 1e200 * (y + 3))
    np.testing.assert_allclose(other.simulate(7 - 1e-3 * new) / 1e200 - 3, fitted.simulate(new), atol=1e-9)


def test_far_outside_the_data_the_response_is_linear(fitted):
    ends = [fitted.simulate(np.full(300, level))[-1] for level in (1e2, 2e2, 3e2)]
    assert ends[2] - ends[1] == pytest.approx(ends[1] - ends[0], rel=1e-6)


@pytest.mark.parametrize("u", [levels(0, 80), np.ones(80)])
def test_a_constant_output_comes_back(u):
    narx = wf.NARX().fit(u, np.full((80, 1), 7))
    np.testing.assert_array_equal(narx.simulate(levels(1, 9)), np.full((9, 1), 7.0), strict=True)


def test_given_lags_and_delays_are_kept_to():
    narx = wf.NARX(y_lags=0, u_lags=2, delay=4, n_wavelons=1, n_networks=2).fit(
        levels(0), saturating(levels(0))
    )
    facts = narx.model_.summary()
    assert facts["y_lags"] == [[]]
    assert set(facts["u_lags"][0]) <= {4, 5, 6}
    assert facts["n_wavelons"] <= 1


def test_a_record_too_short_to_use_is_named():
    with pytest.warns(UserWarning, match="too short.*sample 600"):
        wf.NARX(n_wavelons=0).fit([levels(0), np.ones(5)], [saturating(levels(0)), np.ones(5)])


U = levels(0, 100)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (U[:9], U[:9]), "too short"),
        ({}, (U[:1], U[:1]), "too short"),
        ({}, (U, U * np.nan), "too short"),
        ({"y_lags": 200}, (U, U), "too short"),
        ({"delay": 200}, (U, U), "too short"),
        ({}, ([U, U], [U, U[1:]]), r"u\[1\] and y\[1\] are of unequal length"),
        ({}, ([U, U], [U]), "same records"),
        ({}, (U, U, np.delete(np.arange(101), 30)), r"t\[30\] is unevenly timed"),
        ({}, (U, U, np.zeros(100)), "unevenly timed"),
        ({}, ([U, U], [U, U], [np.arange(100), 2 * np.arange(100)]), "unevenly timed"),
        ({}, (U, np.append(U[1:], np.inf)), r"y\[99\] is infinite"),
        ({"y_lags": [0, 1]}, (U, U), "at least 1"),
        ({"u_lags": "all"}, (U, U), "u_lags"),
        ({"u_lags": 10**12}, (U, U), "can go up to"),
        ({"u_lags": [[1], [2]]}, (U, U), "1 channels"),
        ({"validation": 1}, (U, U), "validation"),
    ],
)
def test_bad_input_is_named(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        wf.NARX(**options).fit(*arguments)


def test_an_unfitted_estimator_says_so(tmp_path):
    for call in (lambda: wf.NARX().simulate(U), lambda: wf.save(wf.NARX(), tmp_path / "plant.wfm")):
        with pytest.raises(ValueError, match="not fitted"):
            call()
