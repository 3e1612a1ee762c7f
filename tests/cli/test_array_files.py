"""Pictures, sound and arrays come back from a file with their depth, channels, rate and orientation."""

import dataclasses
import json

import imagecodecs
import numpy as np
import pytest
import soundfile
import tifffile
from PIL import Image, ImageOps

from wavefit.cli import files
from wavefit.cli.files import paths
from wavefit.cli.options import Reading


def noise(shape, dtype):
    return (np.random.default_rng(0).random(shape) * np.iinfo(dtype).max).astype(dtype)


def copied(source, target):
    """Read and write again, through JSON as a compressed file carries what is known of the samples."""
    samples = files.read_array(source)
    labels = json.loads(json.dumps(samples.labels()))
    files.write_array(files.Samples.from_labels(samples.values, labels), target)
    return samples


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_png_keeps_depth_and_alpha(tmp_path, dtype, channels, suffix):
    pixels = noise((5, 7, *channels), dtype)
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(pixels))
    samples = copied(tmp_path / "in.png", tmp_path / f"out{suffix}")
    again = files.read_array(tmp_path / f"out{suffix}")
    for each in (samples, again):
        np.testing.assert_array_equal(each.values, pixels, strict=True)
        assert (each.axes, each.alpha) == ((0, 1), channels in ((2,), (4,)))


def test_a_palette_gives_colours_not_indices(tmp_path):
    picture = Image.fromarray(noise((6, 6, 3), np.uint8)).quantize(8)
    picture.save(tmp_path / "in.png")
    np.testing.assert_array_equal(files.read_array(tmp_path / "in.png").values, picture.convert("RGB"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_picture_is_read_upright(tmp_path, orientation, suffix):
    picture = Image.fromarray(noise((4, 6, 3), np.uint8))
    picture.getexif()[274] = orientation
    picture.save(tmp_path / f"in{suffix}", exif=picture.getexif(), dpi=(300, 300))
    copied(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}")
    with Image.open(tmp_path / f"out{suffix}") as written:
        np.testing.assert_array_equal(ImageOps.exif_transpose(written), ImageOps.exif_transpose(picture))
        assert round(written.info["dpi"][0]) == 300


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((5, 6, 7), {"photometric": "minisblack", "compression": "lzw"}, (0, 1, 2)),
        ((3, 6, 7), {"photometric": "minisblack"}, (0, 1, 2)),
        ((5, 6, 7, 3), {"photometric": "rgb"}, (0, 1, 2)),
        ((5, 2, 6, 7), {"imagej": True, "metadata": {"axes": "ZCYX", "spacing": 0.5}}, (0, 2, 3)),
        ((6, 7), {"photometric": "miniswhite", "byteorder": ">"}, (0, 1)),
    ],
)
def test_tiff_stacks(tmp_path, shape, options, axes):
    stack = noise(shape, np.uint8 if "imagej" in options else np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", stack, **options)
    assert copied(tmp_path / "in.tif", tmp_path / "out.tif").axes == axes
    with tifffile.TiffFile(tmp_path / "in.tif") as old, tifffile.TiffFile(tmp_path / "out.tif") as new:
        np.testing.assert_array_equal(new.asarray(), stack, strict=True)
        assert new.pages[0].photometric == old.pages[0].photometric
        assert new.imagej_metadata == old.imagej_metadata


def test_pages_written_one_by_one_are_a_stack(tmp_path):
    stack = noise((5, 6, 7), np.uint16)
    for page in stack:
        tifffile.imwrite(tmp_path / "in.tif", page, append=True)
    np.testing.assert_array_equal(files.read_array(tmp_path / "in.tif").values, stack)


def test_a_map_keeps_its_place_and_its_code_for_a_gap(tmp_path):
    heights = np.arange(20, dtype=np.float32).reshape(4, 5)
    heights[1, 2] = -9999
    tags = [(33550, "d", 3, (30.0, 30.0, 0.0), True), (42113, "s", 0, "-9999", True)]
    tifffile.imwrite(tmp_path / "in.tif", heights, extratags=tags)
    copied(tmp_path / "in.tif", tmp_path / "out.tif")
    samples = files.read_array(tmp_path / "out.tif")
    assert np.isnan(files.with_gaps(samples, tmp_path, Reading())[1, 2])
    with tifffile.TiffFile(tmp_path / "out.tif") as tiff:
        assert tiff.pages[0].tags[33550].value == (30, 30, 0)
    with pytest.raises(ValueError, match="--missing -9999"):
        files.with_gaps(dataclasses.replace(samples, missing=()), tmp_path, Reading())


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT"])
def test_sound_keeps_every_bit_and_its_rate(tmp_path, subtype):
    soundfile.write(tmp_path / "in.wav", np.random.default_rng(0).uniform(-1, 1, (50, 2)), 22050, subtype)
    assert copied(tmp_path / "in.wav", tmp_path / "out.wav").axes == (0,)
    info = soundfile.info(tmp_path / "out.wav")
    assert (info.samplerate, info.subtype) == (22050, subtype)
    np.testing.assert_array_equal(*(soundfile.read(tmp_path / name)[0] for name in ("in.wav", "out.wav")))


@pytest.mark.parametrize(
    ("dtype", "bits", "low", "high"),
    [(np.uint8, None, 0, 255), (np.int32, 24, -(2**23), 2**23 - 1), (np.int32, None, -(2**31), 2**31 - 1)],
)
def test_integers_are_rounded_and_clipped_and_gaps_left_alone(dtype, bits, low, high):
    samples = files.Samples(np.full(4, 7, dtype), bits=bits)
    assert samples.restored(np.array([-1e30, 1.6, 1e30, np.nan], np.float32)).tolist() == [low, 2, high, 7]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy", "a.jpg"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    files.write_array(files.Samples(noise((60, 60), np.uint8)), path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=name):
        files.read_array(path)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, None]), allow_pickle=True)
    with pytest.raises(ValueError, match="of numbers"):
        files.read_array(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.tif", "a.npy", "a.wav"])
def test_the_limit_on_samples(tmp_path, monkeypatch, name):
    files.write_array(files.Samples(noise((30, 2), np.int16), rate=8000, bits=16), tmp_path / name)
    monkeypatch.setattr(paths, "MAX_SAMPLES", 59)
    with pytest.raises(ValueError, match="60 samples, over the limit"):
        files.read_array(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.wav", "a.csv"])
def test_a_format_that_would_lose_something_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="Cannot write"):
        files.write_array(files.Samples(np.zeros((4, 4, 3))), tmp_path / name)
