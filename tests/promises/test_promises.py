"""The promises of the README, over every public function and estimator that each applies to."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from promises.jobs import DENOISERS, ESTIMATORS, FUNCTIONS, JOBS, LEARNERS, assert_near, over

import wavefit as wf

FITS = [*FUNCTIONS, ESTIMATORS[0]]


def test_the_table_leaves_out_no_public_name():
    covered = {job.name.partition("-")[0] for job in JOBS} | {"decompress", "save", "load", "Coefficients"}
    assert {name for name in wf.__all__ if callable(getattr(wf, name))} <= covered


@over(LEARNERS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (3.7e8, -1e11), (1e300, 0), (1e-300, 0)])
def test_the_units_of_y_do_not_matter(job, scale, shift):
    *others, y = job.arrays
    answer = job(*others, scale * y + shift)
    assert_near((answer - shift) / scale if job.in_units else answer, job.answer, 2e-3)


@over([job for job in LEARNERS if len(job.arrays) == 2])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (60, 1.7e9)])
def test_the_units_of_x_do_not_matter(job, scale, shift):
    x, y = job.arrays
    assert_near(job(scale * x + shift, y), job.answer, 2e-3)


@over(DENOISERS + FITS)
@pytest.mark.parametrize(("level", "slope"), [(0, 0), (7.3, 0), (-5, 0.3)])
def test_a_constant_or_a_ramp_comes_back(job, level, slope):
    *others, y = job.arrays
    places = others[0].reshape(len(y), -1).sum(axis=1) if others else np.indices(y.shape).sum(axis=0)
    ramp = level + slope * places
    assert_near(job(*others, ramp), ramp, 1e-6)


@over(DENOISERS)
@pytest.mark.parametrize("length", [1, 2, 3, 7, 17])
def test_any_length_gives_the_same_shape(job, length):
    y = job.arrays[0][:length]
    answer = job(y)
    assert answer.shape == y.shape
    assert y.min() - np.ptp(y) / 4 <= answer.min() <= answer.max() <= y.max() + np.ptp(y) / 4


@over(LEARNERS)
@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_integers_are_numbers(job, dtype):
    answer = job(*job.arrays[:-1], job.arrays[-1].astype(dtype))
    assert answer.dtype.kind == "f"
    assert_near(answer, job.answer, 1e-9)


@over(DENOISERS)
def test_float32_stays_float32(job):
    answer = job(job.arrays[0].astype(np.float32))
    assert answer.dtype == np.float32
    assert_near(answer, job.answer, 2e-3)


def with_gap(y):
    gap = np.zeros(y.shape, bool)
    gap[tuple(n // 2 for n in y.shape)] = True
    return gap, np.where(gap, np.nan, y)


@pytest.mark.filterwarnings("ignore:.*no target")
@over(LEARNERS)
def test_a_gap_does_not_spread_and_a_masked_cell_is_one(job):
    *others, y = job.arrays
    gap, gappy = with_gap(y)
    answer = job(*others, gappy)
    np.testing.assert_array_equal(job(*others, np.ma.array(np.where(gap, 1e36, y), mask=gap)), answer)
    left = gap if job in DENOISERS else np.zeros(answer.shape, bool)
    np.testing.assert_array_equal(np.isnan(answer), left)
    assert np.median(abs(answer - job.answer)[~left]) < 0.1 * (np.ptp(job.answer) or 1)


@over(DENOISERS)
def test_fill_bridges_a_gap(job):
    assert_near(job(with_gap(job.arrays[0])[1], fill=True), job.answer, 0.12)


@over(LEARNERS)
def test_infinity_is_an_error_that_names_its_position(job):
    for which, array in enumerate(job.arrays):
        spoiled = array.copy()
        spoiled[7] = -np.inf
        with pytest.raises(ValueError, match=r"\[7\b.* infinite"):
            job(*job.arrays[:which], spoiled, *job.arrays[which + 1 :])


def frozen(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def in_pandas(array):
    """With labels that are not positions, and a dtype that has its own kind of gap."""
    if array.ndim > 2:
        return array
    holder = pd.Series if array.ndim == 1 else pd.DataFrame
    return holder(array, index=np.arange(len(array))[::-1], dtype="Float64")


FORMS = {
    "read-only": frozen,
    "strided": lambda array: np.repeat(array[::-1], 2, axis=0)[::-2],
    "big-endian Fortran": lambda array: np.asfortranarray(array, ">f8"),
    "list": np.ndarray.tolist,
    "pandas": in_pandas,
}


@over(JOBS)
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array_gives_the_same_answer(job, form):
    np.testing.assert_array_equal(job(*map(FORMS[form], job.arrays)), job.answer)


@over(JOBS)
def test_inputs_are_neither_modified_nor_kept(job):
    arrays = [array.copy() for array in job.arrays]
    result = job.learn(*arrays)
    for array, original in zip(arrays, job.arrays, strict=True):
        np.testing.assert_array_equal(array, original)
        array[:] = 0
    np.testing.assert_array_equal(job.use(result, *job.arrays), job.answer)


@over(JOBS)
def test_calls_from_threads_with_any_workers_agree(job):
    keywords = [{"workers": count} if job.threaded else {} for count in (1, 3)]
    with ThreadPoolExecutor(2) as pool:
        for answer in pool.map(lambda each: job(*job.arrays, **each), keywords):
            np.testing.assert_array_equal(answer, job.answer)


@over(FUNCTIONS)
def test_far_from_the_data_a_model_is_level_or_linear(job):
    f = job.result()
    reach = np.ptp(f.bounds, axis=1)
    for direction in (reach, -reach):
        near, middle, far = f(f.bounds.mean(axis=1) + np.outer([1e3, 2e3, 3e3], direction))
        assert far - middle == pytest.approx(middle - near, rel=1e-3, abs=1e-3)


@over(FUNCTIONS)
def test_a_function_has_the_whole_interface(job):
    f = job.result()
    X = np.linspace(*f.bounds.T, 9)[1:-1] + 0.3
    X = X[:, 0] if f.n_inputs == 1 else X
    low, high = f.interval(X, 0.9)
    assert f.n_parameters > 0
    assert (low < f(X)).all() and (f(X) < high).all()
    assert f.gradient(X).shape == X.shape
    slope = f.gradient(X).reshape(7, -1).sum(axis=1)
    np.testing.assert_allclose(slope, (f(X + 1e-3) - f(X - 1e-3)) / 2e-3, atol=1e-3)
    assert len(repr(f)) < 2000 and "array(" not in repr(f)


@over(FUNCTIONS + ESTIMATORS)
def test_a_saved_model_is_the_same_and_a_damaged_one_is_refused(job, tmp_path):
    path = tmp_path / "model.wfm"
    wf.save(job.result(), path)
    model, loaded = getattr(job.result(), "model_", job.result()), wf.load(path)
    for_each = (lambda f: job.use(f, *job.arrays)) if hasattr(model, "simulate") else lambda f: f(f.bounds.T)
    np.testing.assert_array_equal(for_each(loaded), for_each(model))
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:50] + bytes([whole[50] ^ 1]) + whole[51:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"truncated|altered"):
            wf.load(path)


BAD = {
    "complex": (lambda y: y + 1j, "(?i)complex"),
    "text": (lambda y: np.full(y.shape, "a"), "numbers|string|dtype"),
    "dates": (lambda y: y.astype(int).astype("datetime64[s]"), "numbers|dtype"),
    "ragged": (lambda y: [[1.0, 2.0], [3.0]], "rectangular|inhomogeneous|length"),
}


@over(JOBS)
@pytest.mark.parametrize("kind", BAD)
def test_what_is_not_real_numbers_is_refused_by_name(job, kind):
    spoil, cause = BAD[kind]
    with pytest.raises((ValueError, TypeError), match=cause):
        job(*job.arrays[:-1], spoil(job.arrays[-1]))


@pytest.mark.filterwarnings("ignore:.*no target")
@over(FUNCTIONS + ESTIMATORS)
def test_nothing_to_learn_from_is_refused(job):
    with pytest.raises(ValueError, match=r"(?i)empty|\b(no|0|few|short)\b"):
        job(*(array[:0] for array in job.arrays))
    with pytest.raises(ValueError, match=r"(?i)NaN|\b(no|0|few|short)\b"):
        job(*job.arrays[:-1], job.arrays[-1] * np.nan)


@over([job for job in LEARNERS if len(job.arrays) == 2])
def test_unequal_lengths_are_named(job):
    x, y = job.arrays
    with pytest.raises(ValueError, match=rf"\b{len(y) - 1}\b"):
        job(x, y[1:])
