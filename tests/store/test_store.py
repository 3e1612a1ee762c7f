"""The file format, on a model made up for the purpose."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from store.layout import forge

from wavefit import store
from wavefit.checks import Array


@dataclass(frozen=True, eq=False)
class Toy:
    values: Array
    numbers: tuple[float, ...] = ()
    name: str | None = None
    inner: tuple["Toy", ...] = ()


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setitem(store.KINDS, "toy", f"{__name__}:Toy")
    return tmp_path / "model.wfm"


def toy_header(**fields):
    return {"model": {"kind": "toy", "fields": fields}, "labels": None}


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (3, 7), (300, 1000)])
def test_arrays_come_back_exactly(path, dtype, shape):
    values = np.array(np.random.default_rng(0).uniform(0, 99, shape), dtype, order="F")
    store.save(Toy(values, inner=(Toy(np.arange(3.0)),)), path)
    loaded = store.load(path)
    np.testing.assert_array_equal(loaded.values, values.astype(values.dtype.newbyteorder("=")), strict=True)
    assert loaded.inner[0].values.flags.aligned
    assert loaded.inner[0].values.tolist() == [0, 1, 2]


def test_numbers_and_labels_come_back_exactly(path):
    numbers = (0.1, 5e-324, -np.inf, np.nan, np.float32(0.3), np.int64(2**62 + 1))
    store.save(Toy(np.zeros(1), numbers, "Adélie"), path, labels={"x": ["µ"]})
    loaded, labels = store.read(path)
    np.testing.assert_equal(loaded.numbers, numbers)
    assert (loaded.name, labels) == ("Adélie", {"x": ["µ"]})


def test_a_loaded_model_is_saved_to_the_same_bytes(path):
    store.save(SimpleNamespace(model_=Toy(np.arange(9.0).reshape(3, 3).T, (np.float64(1.5),))), path)
    first = path.read_bytes()
    store.save(store.load(path), path)
    assert path.read_bytes() == first


def test_a_sparse_model_makes_a_small_file(path):
    values = np.zeros(10**6)
    values[::5000] = np.pi
    store.save(Toy(values), path)
    assert path.stat().st_size < values.nbytes / 100
    np.testing.assert_array_equal(store.load(path).values, values)


def test_the_documented_layout_is_read(path):
    forge(path, toy_header(values={"array": "int16", "shape": [2]}), b"\x01\x00\x00\x01")
    assert store.load(path).values.tolist() == [1, 256]


@pytest.mark.parametrize(
    ("obj", "error", "message"),
    [
        (SimpleNamespace(fit=print), ValueError, "not fitted"),
        (np.ones(3), TypeError, "Cannot save a ndarray"),
        (Toy(np.array([None])), ValueError, "array type 'object'"),
        (Toy([1.0]), TypeError, "Toy.values is a list"),
    ],
)
def test_a_refused_save_leaves_the_old_file(path, obj, error, message):
    path.write_text("old")
    with pytest.raises(error, match=message):
        store.save(obj, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_every_cut_and_every_changed_byte_is_noticed(path):
    store.save(Toy(np.arange(5.0)), path)
    data = path.read_bytes()
    for at in range(1, len(data)):
        path.write_bytes(data[:at])
        with pytest.raises(ValueError, match="truncated"):
            store.load(path)
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(ValueError, match=r"altered|truncated|newer|not a wavefit"):
            store.load(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a wavefit"),
        (b"x,y\n1,2\n", "not a wavefit"),
        (store.MAGIC + b"\x02" + bytes(40), "Upgrade"),
    ],
)
def test_foreign_and_newer_files_are_named(path, data, message):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        store.load(path)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (toy_header(values={"array": "float64", "shape": [2**40]}), "cannot hold"),
        (toy_header(values={"array": "float64", "shape": [0, 2**40]}), "cannot hold"),
        (toy_header(values={"array": "float64", "shape": [50] * 8}), "past the end"),
        (toy_header(values={"array": "object", "shape": []}), "array type"),
        (toy_header(values="text"), "Toy.values is a str"),
        (toy_header(colour=1), "no field 'colour'"),
        ({"model": {"kind": "builtins:dict", "fields": {}}}, "unknown here"),
        ([], "valid model"),
    ],
)
def test_a_wrong_header_is_refused(path, header, message):
    forge(path, header)
    with pytest.raises(ValueError, match=message):
        store.load(path)


def test_unpacking_stops_at_the_limit_and_saving_keeps_under_it(path, monkeypatch):
    monkeypatch.setattr(store, "MAX_UNPACKED", 2**19)
    forge(path, toy_header(values={"array": "uint8", "shape": [2**20]}), bytes(2**20), compress=True)
    with pytest.raises(ValueError, match="beyond the limit"):
        store.load(path)
    store.save(Toy(np.zeros(2**20)), path)
    assert store.load(path).values.shape == (2**20,)
