"""A model written by hand, against its difference equation run in plain Python."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import dlsim

import wavefit as wf
from wavefit.narx import DivergenceError, NARXModel, fit_percent
from wavefit.scattered import Network

CENTER, SCALE = np.array([10.0, -1, 0, 5]), np.array([2.0, -0.5, 1, 3])
RAILS = np.array([[-np.inf, np.inf], [-1, np.inf]])
REGRESSORS = np.array([[0, 1], [0, 3], [1, 1], [2, 0], [3, 2]])


@pytest.fixture(scope="module")
def model():
    bump = Network.tensor("bump", np.zeros(5), [1, 9, 2, 1, 3])
    # Two shapes of one mother, a scaled factor with a product inside, and a plain product.
    layout = [(0, 1, 4), (1, 0, 0), (2, 2, 5), (3, 0, 0), (1, 0, 0), (2, 3, 0), (3, 0, 0), (0, 4, 5)]
    odd = Network(5, ("langevin",), np.array(layout), np.array([0.01, 0.2, 0.1, 1, -0.3, 1, 5, 0.02]))
    first, second = Network.affine([0, 0.5, -0.2, 0.1, 1, 0]), Network.affine([0.1, 0.3, 0, 0.4, 0, 0.7])
    networks = first + bump, second + odd
    box, outer = np.tile([-9.0, 9], (4, 1)), np.tile([0.1, 0, 0, 0.5, 0], (2, 1))
    return NARXModel(networks, REGRESSORS, CENTER, SCALE, box, outer, (0, 2), 0.7, 0.1, rails=RAILS)


@pytest.fixture(scope="module")
def data():
    signals = np.random.default_rng(0).normal(size=(40, 4)) * SCALE + CENTER
    return signals[:, 2:], signals[:, :2]


def recursion(model, u, y0):
    signals = (np.hstack([np.resize(y0, (len(u), 2)), u]) - CENTER) / SCALE
    for t in range(len(y0), len(u)):
        z = signals[t - REGRESSORS[:, 1], REGRESSORS[:, 0]]
        inside = z.clip(-9, 9)
        free = [f(inside) for f in model.networks] + model.outer_slopes @ (z - inside)
        signals[t, :2] = free.clip(*RAILS.T)
    return signals[:, :2] * SCALE[:2] + CENTER[:2]


@pytest.mark.parametrize("gain", [1, 30])
def test_simulation_is_the_difference_equation_and_linear_beyond_the_box(model, data, gain):
    u, y = gain * data[0], data[1]
    np.testing.assert_allclose(model.simulate(u, y[:3]), recursion(model, u, y[:3]), atol=1e-11)


def test_without_memory_prediction_reads_the_measurements(model, data):
    u, y = data
    expected = [recursion(model, u[: t + 1], y[:t])[t] for t in range(3, 40)]
    np.testing.assert_allclose(replace(model, memory=0).predict(u, y)[3:], expected, atol=1e-12)


@pytest.mark.parametrize("steps", [1, 2, 7, 40, 10**9])
def test_a_forecast_is_a_simulation_from_the_measurements_before(model, data, steps):
    u, y = data
    expected = [model.simulate(u, y[: max(t - steps + 1, 1)])[t] for t in range(40)]
    np.testing.assert_allclose(model.forecast(u, y, steps), expected, atol=1e-12)


def test_prediction_starts_afresh_after_a_gap(model, data):
    u, y = data[0], data[1].copy()
    y[20, 1] = np.nan
    expected = [*model.forecast(u[:20], y[:20], 2), [np.nan] * 2, *model.forecast(u[21:], y[21:], 2)]
    np.testing.assert_array_equal(model.forecast(u, y, 2), expected)


@pytest.mark.parametrize("known", [0, 1, 12])
def test_stepping_is_simulation(model, data, known):
    u, y = data
    stepper = model.stepper(u[:known], y[:known]) if known else model.stepper()
    stepper.copy().step([99, 99])
    np.testing.assert_allclose([stepper.step(row) for row in u[known:]], model.simulate(u, y[:known])[known:])


def test_stepping_with_observations_is_prediction(model, data):
    u, y = data
    stepper = model.stepper(u[:12], y[:12])
    for inputs, measured, predicted in zip(u[12:], y[12:], model.predict(u, y)[12:], strict=True):
        np.testing.assert_allclose(stepper.step(inputs), predicted)
        stepper.observe(measured)


def test_the_linearisation_predicts_small_deviations_from_rest(model):
    level, wiggle = np.array([0.4, 6.0]), 1e-6 * np.random.default_rng(1).normal(size=(30, 2))
    wiggle[0], rest, system = 0, model.equilibrium(level), model.linearize(level)
    assert system.dt == 0.1
    np.testing.assert_allclose(
        model.simulate(level + wiggle, rest) - rest, dlsim(system, wiggle)[1], atol=1e-10
    )


def test_divergence_names_its_step():
    box, slopes = np.tile([-1.0, 1], (2, 1)), np.array([[10.0]])
    tenfold = NARXModel(
        (Network.affine([0, 10]),), np.array([[0, 1]]), np.zeros(2), np.ones(2), box, slopes, (None,)
    )
    stepper, y = tenfold.stepper([0], [2]), np.append([0, np.nan], np.full(20, 2))
    for run, step in [
        (lambda: tenfold.simulate(np.zeros(999), [2]), 6),
        (lambda: [stepper.step(0) for _ in range(9)], 6),
        (lambda: tenfold.forecast(np.zeros(22), y, 9), 8),
    ]:
        with pytest.raises(DivergenceError, match=f"at step {step}:"):
            run()


def test_a_loaded_model_simulates_to_the_bit(model, data, tmp_path):
    u, y = data
    wf.save(model, tmp_path / "plant.wfm")
    np.testing.assert_array_equal(
        wf.load(tmp_path / "plant.wfm").simulate(u, y[:9]), model.simulate(u, y[:9])
    )


def test_float32_stays_and_the_start_comes_back_exactly(model, data):
    u, y = (np.asfortranarray(part, ">f4") for part in data)
    np.testing.assert_array_equal(model.simulate(u, y[:5])[:5], y[:5].astype("=f4"), strict=True)


@pytest.mark.parametrize(
    ("u", "y0", "message"),
    [
        ([[0, 0], [0, np.nan]], None, r"u\[1, 1\] is NaN"),
        ([0, 0, 0], None, "2 column"),
        ([[0, 0]], [[1, 1]] * 2, "y0 has 2 samples"),
    ],
)
def test_bad_starts_are_refused(model, u, y0, message):
    with pytest.raises(ValueError, match=message):
        model.simulate(u, y0)


def test_fit_percent_skips_gaps_and_has_no_units():
    assert fit_percent([0, 2e300, np.nan], [5e299, 1.5e300, 0]) == pytest.approx(50)
