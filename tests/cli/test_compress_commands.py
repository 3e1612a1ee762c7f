"""compress, decompress, and info on their file."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile


def test_the_error_that_is_printed_is_the_error_reached(wavefit, noise):
    values = noise(size=(30, 40)).cumsum(axis=1).astype(np.float32)
    values[2, 3], values[4, 5] = np.nan, np.inf
    np.save("a.npy", values)
    facts = wavefit("compress a.npy -o a.wfz --max-error 0.1 --json").facts
    wavefit("decompress a.wfz -o b.npy")
    finite, restored = np.isfinite(values), np.load("b.npy")
    errors = restored[finite].astype(float) - values[finite]
    assert facts["max_error"] == abs(errors).max() <= 0.1
    assert facts["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert facts["ratio"] == values.nbytes / Path("a.wfz").stat().st_size
    assert wavefit("info a.wfz --json").facts["shape"] == [30, 40]
    wavefit("decompress a.wfz -o part.npy --region 5:9,-3:")
    np.testing.assert_array_equal(np.load("part.npy"), restored[5:9, -3:], strict=True)
    wavefit("decompress a.wfz -o b.npy --max-bytes 10", fails="bytes")
    Path("a.wfz").write_bytes(Path("a.wfz").read_bytes()[:-9])
    wavefit("decompress a.wfz -o b.npy", fails="damaged")


def test_sound_comes_back_as_sound(wavefit, noise):
    soundfile.write("a.wav", noise(0, 0.1, (200, 2)), 11025, "PCM_16")
    wavefit("compress a.wav -o a.wfz --max-error 0")
    wavefit("decompress a.wfz -o b.wav")
    assert Path("a.wav").read_bytes() == Path("b.wav").read_bytes()


def test_a_table_comes_back_with_its_names(wavefit, table):
    table(a=[0.5, None, 2.5], b=[1.25, 2.0, 3.0], site=["x", "y", "z"])
    wavefit("compress data.csv -o a.wfz --max-error 0", fails="'site' holds text")
    wavefit("compress data.csv -o a.wfz --max-error 0 --y a --y b")
    wavefit("decompress a.wfz -o b.csv")
    assert pl.read_csv("b.csv").equals(pl.read_csv("data.csv").drop("site"))


@pytest.mark.parametrize("bounds", ["", "--rmse 1 --max-error 1"])
def test_exactly_one_bound(wavefit, bounds):
    wavefit(f"compress a.npy -o a.wfz {bounds}", fails="exactly one bound")
