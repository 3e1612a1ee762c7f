"""Plots show the numbers that they were given, and users' text as it is."""

import io

import numpy as np
import pytest
from matplotlib import dates

import wavefit as wf
from wavefit.plot._style import MOST_POINTS, envelope

X = np.arange(20.0)
NAME = r"cost $\oops$"


def line(axes, label):
    return next(line for line in axes.lines if line.get_label() == label).get_xydata().T


def test_a_curve_over_dates_states_its_derivative_per_unit_of_time():
    seconds, y = 86400 * X, 3 * X
    f = wf.grid.GridFunction(y, (seconds,))
    y = np.where(X == 4, np.nan, y + 1)
    figure = wf.plot.curve(f, seconds, y, inputs=[wf.plot.Variable("day", "date")], outputs=[NAME])
    top, middle, bottom = figure.axes
    np.testing.assert_allclose(
        line(top, "gaps, bridged").ravel(), [dates.date2num(np.datetime64("1970-01-05")), 12]
    )
    assert np.nanmean(middle.lines[0].get_ydata()) == pytest.approx(1)
    assert bottom.get_ylabel() == "derivative, per day"
    np.testing.assert_allclose(bottom.lines[-1].get_ydata(), 3)
    figure.savefig(io.BytesIO())  # as mathematics, the name would not parse


def test_effects_come_in_order_of_size():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    figure = wf.plot.effects(lambda X: X @ [0.1, 3, -1], rows, rows[:, 0], inputs=["a", "b", "c"])
    assert [axes.get_xlabel() for axes in figure.axes[1:]] == ["b", "c", "a"]
    assert np.polyfit(*figure.axes[1].lines[-1].get_xydata().T, 1)[0] == pytest.approx(3)


def test_rows_set_aside_are_marked_and_do_not_stretch_the_colours():
    rows = np.random.default_rng(0).uniform(size=(50, 2))
    y = rows[:, 0] + 100 * (np.arange(50) == 7)
    left, right, _ = wf.plot.surface(lambda X: X[..., 0], rows, y, outliers=[7]).axes
    np.testing.assert_allclose(line(right, "set aside").ravel(), [y[7], rows[7, 0]])
    assert left.collections[0].levels[-1] < 1.1


def test_a_line_breaks_where_time_was_skipped_and_a_long_one_gets_a_close_up():
    x = np.delete(np.arange(2000.0), slice(300, 400))
    whole, close, *_ = wf.plot.denoised(np.sign(x - 1500), np.sign(x - 1500), x=x).axes
    at, drawn = line(whole, "denoised")
    assert list(at[np.isnan(drawn)]) == [400]
    assert 1400 < close.get_xlim()[0] < 1500 < close.get_xlim()[1] < 1600


def test_a_long_line_keeps_its_peaks():
    values = np.random.default_rng(0).normal(size=1_000_003)
    values[5000:9000] = np.nan
    kept = envelope(values)
    assert len(kept) < 1.1 * MOST_POINTS
    assert {np.nanargmin(values), np.nanargmax(values)} <= set(kept)


def test_a_volume_shows_its_middle_slice():
    volume = np.random.default_rng(0).normal(size=(5, 8, 9))
    removed = wf.plot.denoised(volume, 0 * volume).axes[2].images[0].get_array()
    np.testing.assert_array_equal(removed, volume[2])


def test_the_histogram_of_rounded_values_is_no_comb():
    sample = np.tile(np.arange(30.0), 40)
    (axes,) = wf.plot.density(lambda x: 0 * x, sample).axes
    np.testing.assert_allclose(axes.patches[0].get_data().values[:30], 1 / 30)


@pytest.mark.parametrize("ndim", [2, 3])
def test_contours_are_of_the_marginal_density(ndim):
    sample = np.random.default_rng(0).normal(size=(500, ndim))
    figure = wf.plot.density(lambda X: np.exp(-(X**2).sum(axis=-1) / 2) / (2 * np.pi) ** (ndim / 2), sample)
    assert figure.axes[0].collections[0].levels[-1] == pytest.approx(1 / (2 * np.pi), rel=0.01)


def test_shapes_and_names_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match=r"y must have shape \(20,\)"):
        wf.plot.curve(None, X, X[1:])
    with pytest.raises(ValueError, match="outputs must be a list of 1 names"):
        wf.plot.simulation(X, outputs="level")
