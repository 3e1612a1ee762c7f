import shutil
import socket

import numpy as np
import pytest
import xarray as xr
import zarr
from chunked.samples import noisy

import wavefit as wf
from wavefit import chunked
from wavefit._threads import listener

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


def write(path, values):
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        zarr.create_array(path, data=values, chunks=(30,) * values.ndim, attributes={"units": "m"})
    return path


def read(path):
    return np.load(path) if path.suffix == ".npy" else zarr.open(path)[...]


@pytest.fixture
def listen():
    yield listener.set
    listener.set(None)


@pytest.mark.parametrize("target", ["out.npy", "out.zarr"])
@pytest.mark.parametrize("source", ["in.npy", "in.zarr"])
def test_a_streamed_file_equals_the_result_in_memory(tmp_path, source, target, monkeypatch):
    monkeypatch.setattr(socket.socket, "listen", lambda *_: pytest.fail("Something listens."))
    monkeypatch.setattr("wavefit.chunked._stores._STRIP", 2**14)
    values = noisy((230, 201))
    values[40:50, 60:90] = np.nan
    summary = chunked.denoise_file(write(tmp_path / source, values), tmp_path / target)
    expected = wf.grid.denoise_report(values)
    np.testing.assert_allclose(read(tmp_path / target), expected.values, atol=2e-5, strict=True)
    assert summary == pytest.approx(expected.summary())
    assert {path.name for path in tmp_path.iterdir()} == {source, target}


@pytest.mark.parametrize("axes", [None, 1])
def test_integers_are_rounded_and_clipped_and_their_gaps_kept(tmp_path, axes):
    values = np.asfortranarray((200 * noisy((150, 201))).clip(0, 250).astype(">u2"))
    values[5:9] = 999
    summary = chunked.denoise_file(
        write(tmp_path / "in.npy", values), tmp_path / "out.npy", missing=[999], axes=axes
    )
    expected = wf.denoise(np.where(values == 999, np.nan, values), axes=axes).round().clip(0)
    result = read(tmp_path / "out.npy")
    assert (result.dtype, summary["n_gaps"]) == (values.dtype, 4 * 201)
    np.testing.assert_array_equal(result, np.nan_to_num(expected, nan=999))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_an_xarray_store_keeps_its_coordinates_and_its_code_for_gaps(tmp_path, zarr_format):
    values = noisy((150, 201))
    values[20:24] = np.nan
    labelled = xr.DataArray(
        values, {"y": np.arange(150) / 2, "x": np.arange(201)}, name="z", attrs={"units": "m"}
    )
    labelled.to_zarr(tmp_path / "in.zarr", zarr_format=zarr_format, encoding={"z": {"_FillValue": -9999.0}})
    chunked.denoise_file(tmp_path / "in.zarr", tmp_path / "out.zarr")
    result = xr.open_zarr(tmp_path / "out.zarr").z
    xr.testing.assert_allclose(result, labelled.copy(data=wf.denoise(values)), atol=2e-5)
    assert result.attrs == labelled.attrs


@pytest.mark.parametrize("target", ["out.npy", "out.zarr"])
def test_an_interrupted_run_leaves_the_old_output_and_nothing_else(tmp_path, target, listen):
    source, old = write(tmp_path / "in.zarr", noisy((300, 300))), write(tmp_path / target, np.ones(3))
    shares = []

    def interrupt(label, done, total):
        if label == "Denoising" and done > total / 2:
            raise KeyboardInterrupt

    listen(interrupt)
    with pytest.raises(KeyboardInterrupt):
        chunked.denoise_file(source, old, effort="fast")
    assert read(old).shape == (3,)
    assert set(tmp_path.iterdir()) == {source, old}

    listen(lambda label, done, total: shares.append((label, done / total)))
    chunked.denoise_file(source, old, effort="fast")
    assert read(old).shape == (300, 300)
    assert (shares[0][0], shares[-1]) == ("Reading", ("Denoising", 1))


def test_bad_files(tmp_path, monkeypatch):
    source = write(tmp_path / "in.zarr", noisy((40, 40)))
    (tmp_path / "notes.zarr").mkdir()
    (tmp_path / "cut.npy").write_bytes(write(tmp_path / "cut.npy", np.ones(99)).read_bytes()[:200])
    xr.Dataset({"a": ("x", [1.0]), "b": ("x", [2.0])}).to_zarr(tmp_path / "two.zarr")
    for names, message in [
        (("in.zarr", "out.tif"), "must end in"),
        (("in.zarr", "notes.zarr"), "left alone"),
        (("in.zarr", "in.zarr/out.zarr"), "lies inside"),
        (("notes.zarr", "out.zarr"), "not a Zarr store"),
        (("cut.npy", "out.zarr"), "not a whole .npy"),
        (("two.zarr", "out.zarr"), "Name one.*They are: a, b"),
    ]:
        with pytest.raises(ValueError, match=message):
            chunked.denoise_file(*(tmp_path / name for name in names))
    full = shutil.disk_usage(tmp_path)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(OSError, match="GB are needed"):
        chunked.denoise_file(source, tmp_path / "out.zarr")
