import gc
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from chunked.samples import noisy

import wavefit as wf
from wavefit import chunked


def assert_same(result, values, **options):
    np.testing.assert_allclose(result, wf.denoise(values, **options), rtol=0, atol=2e-5, strict=True)


@pytest.mark.parametrize("effort", ["full", "fast"])
@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((150_001,), ((5, 70_000, 1, 79_995),)),
        ((431, 410), (3, 410)),
        ((431, 410), -1),
        ((67, 58, 61), (20, 31, 61)),
    ],
)
def test_any_chunks_give_the_result_in_memory(shape, chunks, effort):
    values = noisy(shape)
    array = da.from_array(values, chunks)
    result = chunked.denoise(array, effort=effort)
    assert result.chunks == array.chunks
    assert_same(result, values, effort=effort)


def test_a_wide_array_comes_in_chunks_that_depend_on_no_others(monkeypatch):
    monkeypatch.setattr("wavefit.chunked.arrays._LAYER_BYTES", 1000)
    values = noisy((600, 700))
    result = chunked.denoise(da.from_array(values, 50), effort="fast")
    assert result.npartitions > 1
    assert not any("rechunk" in name for name in result.dask.layers)
    assert_same(result, values, effort="fast")


@pytest.mark.parametrize("options", [{}, {"fill": True}, {"robust": True}])
def test_gaps_and_spikes(options):
    values = noisy((301, 330))
    values[::7, ::5] = values[100:190, 120:260] = np.nan
    values[3::41, 2::37] += 9
    assert_same(chunked.denoise(da.from_array(values, 100), **options), values, **options)


@pytest.mark.parametrize("noise", ["poisson", "varying", "colored"])
def test_other_noise(noise):
    values = np.random.default_rng(0).poisson(20 + 15 * np.sin(np.arange(70_000) / 3000)).astype(np.uint8)
    assert_same(chunked.denoise(da.from_array(values, 9000), noise=noise), values, noise=noise)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((200, 190, 3), None), ((2, 190, 3, 200), (1, 3)), ((40, 700), 1), ((30, 20), None), ((0, 9), None)],
)
def test_channels_and_small_arrays(shape, axes):
    values = noisy(shape)
    result = chunked.denoise(da.from_array(values, 25), axes=axes, effort="fast")
    assert_same(result, values, axes=axes, effort="fast")


@pytest.mark.parametrize("value", [3.0, np.nan])
def test_nothing_to_do(value):
    np.testing.assert_array_equal(chunked.denoise(da.full((200, 200), value, chunks=90)), value)


def test_a_data_array_keeps_its_labels():
    values = noisy((6, 400))
    labelled = xr.DataArray(
        values, {"site": list("abcdef"), "time": np.arange(400) / 2}, name="level", attrs={"units": "m"}
    )
    result = chunked.denoise(labelled.chunk(time=50), axes="time")
    assert isinstance(result.data, da.Array)
    xr.testing.assert_identical(result, labelled.copy(data=wf.denoise(values, axes=1)))


def test_the_input_is_computed_once_and_its_working_copy_is_removed(tmp_path):
    calls = []
    array = da.from_array(noisy((200, 200)), 100).map_blocks(
        lambda x: calls.append(1) or x, meta=np.empty(0, "f4")
    )
    with dask.config.set({"temporary-directory": str(tmp_path)}):
        result = chunked.denoise(array)
    result.compute()
    assert len(calls) == 4
    assert any(tmp_path.iterdir())
    del result
    gc.collect()
    assert not any(tmp_path.iterdir())


def test_bad_input():
    values = noisy((200, 200))
    values[150, 170] = np.inf
    array = da.from_array(values, 100)
    with pytest.raises(ValueError, match=r"values\[150, 170\] is infinite"):
        chunked.denoise(array)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        chunked.denoise(array[array > 0])
    with pytest.raises(TypeError, match="complex"):
        chunked.denoise(array * 1j)
    with pytest.raises(ValueError, match="Unknown effort"):
        chunked.denoise(array, effort="some")
    with pytest.raises(ValueError, match="no number to fill"):
        chunked.denoise(array * np.nan, fill=True)


def test_without_dask_the_error_gives_the_install_command():
    code = "import sys; sys.modules['dask'] = None; import wavefit.chunked"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "pip install 'wavefit[dask]'" in error
