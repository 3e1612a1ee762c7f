"""A denoised file is the same kind of file, nearer to the truth."""

from pathlib import Path

import imagecodecs
import numpy as np
import polars as pl
import pytest
import soundfile
import zarr

import wavefit as wf
from wavefit.cli import denoising

T = np.arange(400)
WAVE = np.sin(T / 40)


def rms(error):
    return np.sqrt(np.nanmean(np.square(error)))


def test_a_table_keeps_its_dialect_its_other_columns_and_its_gaps(wavefit, noise):
    noisy = WAVE + noise(0, 0.2, 400)
    cells = [f"{value:.4f}".replace(".", ",") for value in noisy]
    cells[7] = "#DIV/0!"
    above = "# logger 4\ntime;serial;level\ns;;m\n"
    Path("in.csv").write_text(above + "".join(f"{t};007;{cell}\n" for t, cell in zip(T, cells, strict=True)))
    facts = wavefit("denoise in.csv --y level -o out.csv --plot out.png --json").facts
    assert (facts["along"], facts["n_gaps"]) == (["time"], 1)
    assert facts["sigma"] == pytest.approx(0.2, rel=0.15)
    text = Path("out.csv").read_text()
    assert text.startswith(above + "0;007;")
    assert "\n7;007;#DIV/0!\n" in text
    assert max(map(len, text.splitlines())) < 25  # not all 17 digits
    wavefit("denoise in.csv --y level -o out.csv --fill")
    clean = pl.read_csv("out.csv", separator=";", decimal_comma=True, skip_lines=3, has_header=False)[:, 2]
    assert rms(clean.to_numpy() - WAVE) < 0.07


def test_uneven_unsorted_rows_stay_in_their_order(wavefit, table, noise):
    x = np.random.default_rng(1).uniform(0, 10, 400).round(2)
    table(x=x, y=np.sin(x) + noise(0, 0.2, 400))
    wavefit("denoise data.csv -o out.parquet")
    result = pl.read_parquet("out.parquet")
    np.testing.assert_array_equal(result["x"], x)
    assert rms(result["y"].to_numpy() - np.sin(x)) < 0.08


def test_columns_have_their_own_noise(wavefit, table, noise):
    table(a=WAVE + noise(0, 0.1, 400), b=1000 * WAVE + noise(0, 300, 400))
    assert wavefit("denoise data.csv --y a --y b -o out.csv --json").facts["sigma"] == pytest.approx(
        [0.1, 300], rel=0.15
    )


def test_a_picture_keeps_its_depth_and_its_alpha(wavefit, noise):
    truth = 30000 + 20000 * np.outer(WAVE[::10], WAVE[::8])[..., None] * [1, -1, 0.5]
    alpha = np.random.default_rng(1).integers(0, 65536, (40, 50, 1))
    pixels = np.dstack([truth + noise(0, 1000, truth.shape), alpha]).astype(np.uint16)
    Path("in.png").write_bytes(imagecodecs.png_encode(pixels))
    wavefit("denoise in.png -o out.png --plot plot.png")
    result = imagecodecs.png_decode(Path("out.png").read_bytes())
    assert result.dtype == np.uint16
    np.testing.assert_array_equal(result[..., 3:], alpha)
    assert rms(result[..., :3] - truth) < 500


def test_the_tracks_of_a_sound_stay_apart(wavefit, noise):
    truth = np.c_[0.5 * WAVE, -0.5 * WAVE]
    soundfile.write("in.wav", truth + noise(0, 0.05, truth.shape), 8000, "PCM_24")
    wavefit("denoise in.wav -o out.wav --plot plot.png")
    result, rate = soundfile.read("out.wav")
    assert (rate, soundfile.info("out.wav").subtype) == (8000, "PCM_24")
    assert rms(result - truth) < 0.02


def test_an_array_gives_what_the_function_gives_even_in_place(wavefit, noise):
    noisy = (WAVE + noise(0, 0.2, (3, 400))).astype(np.float32)
    np.save("a.npy", noisy)
    wavefit("denoise a.npy -o a.npy --axes 1 --sigma 0.2 --effort fast")
    expected = wf.denoise(noisy, axes=1, sigma=0.2, effort="fast")
    np.testing.assert_array_equal(np.load("a.npy"), expected, strict=True)


def test_zarr_and_large_arrays_are_streamed(wavefit, monkeypatch, noise):
    noisy = np.outer(WAVE[::5], WAVE[::5]) + noise(0, 0.2, (80, 80))
    zarr.create_array("in.zarr", data=noisy, chunks=(40, 40))
    np.save("in.npy", noisy)
    monkeypatch.setattr(denoising, "STREAMED_BYTES", 1000)
    monkeypatch.setattr(denoising, "denoise_array", None)
    wavefit("denoise in.zarr -o out.zarr --plot plot.png")
    wavefit("denoise in.npy -o out.npy")
    for result in (zarr.open_array("out.zarr")[:], np.load("out.npy")):
        np.testing.assert_allclose(result, wf.denoise(noisy), atol=1e-5)


def test_a_streamed_array_has_codes_for_gaps_and_every_command_reads_zarr(wavefit, noise):
    noisy = np.outer(WAVE[::5], WAVE[::5]) + noise(0, 0.2, (80, 80))
    noisy[3, 4:6] = -9999
    zarr.create_array("in.zarr", data=noisy, chunks=(40, 40))
    wavefit("denoise in.zarr -o out.zarr", fails="Pass --missing -9999")
    assert wavefit("denoise in.zarr -o out.zarr --missing -9999 --plot plot.png --json").facts["n_gaps"] == 2
    np.testing.assert_array_equal(abs(zarr.open_array("out.zarr")[:]) > 2, noisy == -9999)
    zarr.open_array("in.zarr").attrs["missing_value"] = -9999
    assert wavefit("info in.zarr --json").facts["n_gaps"] == 2
    assert wavefit("denoise in.zarr -o out.tif --json").facts["n_gaps"] == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("denoise data.csv", "'-o'"),
        ("denoise data.csv -o out.png", "must end in"),
        ("denoise data.csv -o out.csv --axes 0", "--axes is for arrays"),
        ("denoise data.csv -o out.csv --scheduler nowhere", "from .npy or .zarr"),
        ("denoise data.csv -o out.csv --noise poisson", "needs counts"),
        ("denoise a.npy -o out.png", "does not hold float64"),
        ("denoise a.npy -o out.npy", "[0, 3] is infinite"),
    ],
)
def test_a_failure_leaves_the_old_output(wavefit, table, line, message):
    table(x=T, y=WAVE)
    np.save("a.npy", np.where(T == 3, np.inf, WAVE).reshape(20, 20))
    for name in ("out.csv", "out.png", "out.npy"):
        Path(name).write_text("old")
    wavefit(line, fails=message)
    assert {path.read_text() for path in Path().glob("out.*")} == {"old"}
