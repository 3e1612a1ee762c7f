"""What users see: sizes, special values, regions, inputs of every kind, errors, and Zarr."""

import lzma

import numcodecs
import numpy as np
import pandas as pd
import pytest
import zarr
from codec.format_cases import hills

from wavefit import compress, decompress
from wavefit.codec import arrays, read_header
from wavefit.codec.plugins import NumcodecsCodec, ZarrCodec

FIELD = hills(200, 256, width=20).astype(np.float32)


def size(values, **bound):
    return len(compress(values, **bound))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors, dtype=float)))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "_BLOCK_SIZE", 2**12)


@pytest.mark.parametrize("sigma", [1, 30, 1e5, 1e10])
def test_a_random_walk_takes_the_entropy_of_its_steps(sigma):
    walk = np.random.default_rng(0).normal(0, sigma, 50_000).round().cumsum()
    entropy = np.log2(2 * np.pi * np.e * (sigma**2 + 1 / 12)) / 2
    assert entropy < 8 * size(walk, max_error=0) / walk.size < 1.015 * entropy + 0.02


def test_smooth_data_take_far_less_than_differences_and_lzma():
    steps = np.diff(np.rint(FIELD / 2e-3), axis=1).astype(np.int8)
    assert size(FIELD, max_error=1e-3) < len(lzma.compress(steps.tobytes())) / 5


@pytest.mark.parametrize("spacing", [0.01, 1 / 255, 8])
def test_digitised_floats_cost_what_their_counts_do(spacing):
    counts = (40 * FIELD + np.random.default_rng(0).normal(0, 3, FIELD.shape)).round().astype(np.int16)
    values, whole = counts / (1 / spacing), size(counts, max_error=0)
    assert size(values, max_error=0) < whole + 20
    assert size(values * np.pi + 1, max_error=spacing / 10) < whole + 20
    assert size(values, max_error=0.6 * spacing) < whole - 0.9 * counts.size / 8  # two counts to a step


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("kind", ["max_error", "rmse"])
def test_units_do_not_change_the_size(scale, kind):
    field = FIELD.astype(float)
    assert size((field + 50) * scale, **{kind: 1e-3 * scale}) == pytest.approx(
        size(field, **{kind: 1e-3}), 0.02
    )


@pytest.mark.parametrize("special", [np.nan, -np.inf, 9.96921e36, -9999])
@pytest.mark.parametrize("roughness", [0, 0.05])
def test_special_values_come_back_and_cost_little_more_than_their_outline(special, roughness):
    rng = np.random.default_rng(0)
    field = FIELD + roughness * rng.standard_normal(FIELD.shape, np.float32)
    gaps = (np.roll(FIELD, 99) > 0.7) | (rng.random(FIELD.shape) < 0.001)
    values = np.where(gaps, np.float32(special), field)
    blob = compress(values, max_error=3e-3)
    restored = decompress(blob)
    assert restored[gaps].tobytes() == values[gaps].tobytes()
    assert abs(restored - field)[~gaps].max() <= 3e-3
    assert len(blob) < 1.15 * size(field, max_error=3e-3) + size(gaps, max_error=0)


def test_nothing_comes_back_outside_the_range_of_the_data():
    rain = np.maximum(FIELD, 0) ** 2
    restored = decompress(compress(rain, max_error=0.01))
    assert restored.min() == 0 and restored.max() <= rain.max()


@pytest.mark.parametrize("rmse", [1e-5, 1e-3, 0.01])
def test_blocks_of_zeros_pass_their_share_of_the_rmse_on_but_fill_values_have_none(rmse, monkeypatch):
    monkeypatch.setattr(arrays, "_BLOCK_SIZE", FIELD.size)
    values = np.concatenate([FIELD, FIELD / 9, 0 * FIELD, np.full_like(FIELD, -9999)])
    assert 0.97 * rmse < rms((decompress(compress(values, rmse=rmse)) - values)[:600]) <= rmse


def test_a_front_costs_less_than_a_few_bytes_for_each_row_that_it_crosses():
    y, x = np.indices(FIELD.shape)
    front = FIELD + (x > 100 + y**2 / 400) * (1 + y / 300)
    assert size(front, max_error=0.01) < 2 * size(FIELD, max_error=0.01) + 6 * len(FIELD)


@pytest.mark.parametrize("bound", [{"max_error": 1e-3}, {"rmse": 1e-3}])
def test_threads_do_not_change_the_bytes(bound, small_blocks):
    assert compress(FIELD, workers=1, **bound) == compress(FIELD, workers=3, **bound)


def test_a_region_is_that_part_of_the_whole(small_blocks):
    blob = compress(FIELD.reshape(20, 40, 64), max_error=1e-3)
    whole, s = decompress(blob), np.s_
    for region in (
        3,
        s[5:17],
        s[..., -1],
        s[1, 2, 3],
        s[::-3, 7:, 60:3:-19],
        s[4:2],
        s[2, ..., ::50],
        s[:99, :1],
        (),
    ):
        part = decompress(blob, region)
        assert part.shape == whole[region].shape and np.array_equal(part, whole[region])


def test_a_region_needs_only_its_own_blocks(small_blocks):
    blob = bytearray(compress(FIELD, max_error=1e-3))
    blob[-1] ^= 1
    assert abs(decompress(blob, np.s_[:50]) - FIELD[:50]).max() <= 1e-3
    with pytest.raises(ValueError, match="fails its checksum"):
        decompress(blob)


@pytest.mark.parametrize("shape", [(10**10,), (3000, 4000, 3), (40,) * 5, (2,) * 30, (1, 2**19 + 1)])
def test_blocks_are_neither_too_large_nor_small(shape):
    assert 2**18 <= np.prod(arrays._block_shape(shape)) <= 2**19


def test_inputs_of_every_layout_give_the_same_bytes_and_are_left_alone():
    values = FIELD[:60, :50].astype(float)
    values[5, 5] = np.nan
    frozen, masked = np.frombuffer(values.tobytes()).reshape(60, 50), np.ma.masked_invalid(values)
    masked.data[5, 5] = 1
    blob = compress(values, max_error=1e-3)
    for form in frozen, masked, np.asfortranarray(values), values.tolist(), pd.DataFrame(values):
        assert compress(form, max_error=1e-3) == blob
    assert values.tobytes() == frozen.tobytes()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: compress(FIELD), ValueError, "exactly one"),
        (lambda: compress(FIELD, max_error=1, rmse=1), ValueError, "exactly one"),
        (lambda: compress(FIELD, max_error=-1), ValueError, "max_error must be"),
        (lambda: compress(FIELD, rmse=np.nan), ValueError, "rmse must be"),
        (lambda: compress(FIELD * 1j, rmse=1), TypeError, "complex"),
        (lambda: compress(["a"], rmse=1), TypeError, "real numbers"),
        (lambda: compress([[1], [2, 3]], rmse=1), TypeError, "rectangular"),
        (lambda: compress([2**70 + 1], max_error=0), TypeError, "Python objects"),
        (lambda: compress(pd.Series([1, None], dtype="Int8"), rmse=1), TypeError, "fillna"),
        (lambda: compress(pd.DataFrame({"a": ["b"], "c": [1]}), rmse=1), TypeError, "Python objects"),
        (lambda: compress(np.ma.masked_equal([1, 2], 1), rmse=1), TypeError, "filled"),
        (lambda: compress(1, rmse=1, labels="x" * 2**20), ValueError, "Shorten"),
        (lambda: decompress("field.wfz"), TypeError, "pass its contents"),
        (lambda: decompress(compress([1], rmse=1), 1), ValueError, "position 1 on axis 0"),
        (lambda: decompress(compress([1], rmse=1), (0, 0)), ValueError, "2 entries"),
        (lambda: decompress(compress([1], rmse=1), [0]), TypeError, "slices and whole numbers"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    "options",
    [
        {"serializer": ZarrCodec(1e-3), "compressors": None},
        {"serializer": ZarrCodec(1e-3), "compressors": None, "shards": (256, 200)},
        {"compressors": NumcodecsCodec(1e-3), "zarr_format": 2},
        {"compressors": NumcodecsCodec(1e-3), "zarr_format": 2, "order": "F"},
    ],
)
@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_zarr_finds_the_codec_by_name(options, dtype, tmp_path):
    zarr.create_array(tmp_path, shape=FIELD.shape, dtype=dtype, chunks=(128, 100), **options)[:] = FIELD
    stored = zarr.open_array(tmp_path)
    assert abs(stored[:] - FIELD).max() <= 1e-3
    assert stored.nbytes_stored() < FIELD.nbytes / 10


def test_numcodecs_round_trip():
    codec = numcodecs.get_codec({"id": "wavefit", "max_error": 0.01})
    blob, out = codec.encode(FIELD), np.empty_like(FIELD)
    codec.decode(blob, out)
    assert codec == NumcodecsCodec(0.01) and read_header(blob).max_error == 0.01
    assert abs(out - FIELD).max() <= 0.01
    with pytest.raises(TypeError, match="needs an array"):
        codec.encode(FIELD.tobytes())


def test_nullable_pandas_columns_keep_their_type():
    floats = pd.DataFrame([[1.5, None], [2, 3]], dtype="Float32")
    expected = np.array([[1.5, np.nan], [2, 3]], np.float32)
    np.testing.assert_array_equal(decompress(compress(floats, max_error=0)), expected, strict=True)
    large = np.array([[2**62 + 1, 3]])
    for values, expected in (
        (pd.DataFrame(large, dtype="Int64"), large),
        (pd.Series(large[0], dtype="Int64"), large[0]),
    ):
        np.testing.assert_array_equal(decompress(compress(values, max_error=0)), expected, strict=True)
