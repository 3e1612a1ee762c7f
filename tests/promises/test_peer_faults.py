"""Inputs on which other libraries go wrong, where `test_promises` does not already try them on every job."""

import pickle

import numpy as np
import pytest
import scipy.signal
import torch
from promises.jobs import DENOISERS, DRIVE, FUNCTIONS, RECORD, SAMPLE, SIGNAL, UNEVEN, assert_near, over

import wavefit as wf


@pytest.mark.parametrize("length", [1001, 1021])
def test_odd_lengths_keep_their_shape(length):
    values = np.random.default_rng(0).normal(size=length)
    assert wf.denoise(values).shape == wf.dwt(values).array.shape == (length,)
    assert wf.decompress(wf.compress(values, rmse=0.1)).shape == (length,)


def test_an_image_of_one_row_is_a_signal():
    np.testing.assert_allclose(wf.denoise(SIGNAL[None])[0], wf.denoise(SIGNAL))


@over(DENOISERS)
def test_a_step_without_noise_stays_sharp(job):
    places = np.indices(job.arrays[0].shape)[0]
    step = 1.0 * (places > places.max() // 2)
    assert_near(job(step), step, 1e-6)


def test_int16_terrain_stays_in_metres():
    truth = 656 + 420 * np.outer(*np.sin(np.arange(128).reshape(2, 64) / 9))
    terrain = (truth + np.random.default_rng(0).normal(0, 20, truth.shape)).astype(np.int16)
    assert np.std(wf.denoise(terrain) - truth) < 8


@over(DENOISERS + FUNCTIONS[:2])
@pytest.mark.parametrize(("scale", "shift"), [(2**-20, 0), (1, 1e6), (2.0**100, 0), (2.0**-100, 0)])
def test_float32_is_as_good_at_any_scale_and_offset(job, scale, shift):
    answer = job(*job.arrays[:-1], (scale * job.arrays[-1] + shift).astype(np.float32))
    assert_near((answer.astype(float) - shift) / scale, job.answer, 2e-3)


@pytest.mark.parametrize("scale", [1e-9, 1, 732])
def test_a_density_integrates_to_one_in_any_units(scale):
    x = scale * np.linspace(-200, 300, 20_001)
    density = wf.WaveletDensity().fit(scale * SAMPLE[:, None])
    assert np.trapezoid(density.pdf(x), x) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("rule", wf.shrinkage.RULES.values())
def test_a_threshold_of_zero_changes_nothing(rule):
    values = np.array([-2.0, 0.0, 3.0])
    np.testing.assert_array_equal(rule(values, 0.0, np), values)


def test_equal_firm_thresholds_are_hard():
    values = np.arange(-3.0, 4)
    np.testing.assert_array_equal(wf.shrinkage.firm(values, 1, np, 1), wf.shrinkage.hard(values, 1, np))


@pytest.mark.parametrize("method", ["grid", "constructive"])
def test_tied_and_unsorted_x_are_accepted(method):
    order = np.random.default_rng(0).permutation(len(UNEVEN))[:120]
    f = wf.fit(UNEVEN[order].round(-1), RECORD[order], method=method)
    assert np.std(f(UNEVEN) - 40 * np.sin(UNEVEN / 150)) < 2.5


@pytest.mark.parametrize("sample", [[1, 2], [1, 2] * 20, [5] * 10 + [3, 6, 9]])
def test_a_few_distinct_values_have_a_density(sample):
    density = wf.WaveletDensity().fit(np.c_[sample])
    assert np.isfinite(density.score_samples(np.c_[-50:50])).all()
    assert density.cdf(20) - density.cdf(-10) > 0.9


@pytest.mark.parametrize("odd", [np.nan, np.inf, 1e36])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_gap_or_a_fill_value_does_not_break_the_error_bound(odd, dtype):
    values = SIGNAL.astype(dtype) / 7
    values[[0, 100, 101]] = odd
    np.testing.assert_allclose(wf.decompress(wf.compress(values, max_error=0.1)), values, rtol=0, atol=0.1)


def test_the_transform_refuses_a_gap():
    with pytest.raises(ValueError, match=r"\[2\] is NaN"):
        wf.dwt([1, 2, np.nan, 4])


def test_an_unstable_model_names_its_divergence():
    """Feedback keeps the plant y' = 1.5 y + u bounded while it is measured. In free run nothing does."""
    y = scipy.signal.lfilter([0, 1], [1, -0.3], DRIVE - 60)
    with pytest.warns(UserWarning, match="unstable"):
        narx = wf.NARX(1, [1], n_wavelons=0).fit(DRIVE - 60 - 1.2 * y, y)
    with pytest.raises(wf.narx.DivergenceError, match=r"diverged at step \d+"):
        narx.simulate(np.ones(5000), y[:2])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_half_precision_under_autocast_follows_the_input(dtype):
    x = torch.ones(2, 17, 12, dtype=dtype, requires_grad=True)
    with torch.autocast("cpu"):
        again = wf.nn.IDWT("db2", level=1, ndim=2)(wf.nn.DWT("db2", level=1, ndim=2)(x))
    again.sum().backward()
    assert again.dtype == x.grad.dtype == dtype
    torch.testing.assert_close(x.grad, x.detach(), atol=0.05, rtol=0)


def test_a_pickle_is_not_a_model(tmp_path):
    (tmp_path / "model.wfm").write_bytes(pickle.dumps(FUNCTIONS[0].result()))
    with pytest.raises(ValueError, match="not a wavefit model"):
        wf.load(tmp_path / "model.wfm")
