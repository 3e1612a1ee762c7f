"""The model file: a fitted model's fields as JSON and plain arrays, with a version and a checksum.

docs/model-format.md gives the layout. Loading builds only the classes in `KINDS`, and runs no code.
"""

import dataclasses
import json
import math
import os
import pkgutil
import struct
import zlib
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from ._files import replacing
from .checks import Array, choose

#: The name of each kind of model in a file, which never changes, and where its class is defined.
KINDS = {
    "narx": "wavefit.narx.model:NARXModel",
    "wavelon-network": "wavefit.scattered.network:Network",
    "wavelon-scaling": "wavefit.scattered.rows:Scaling",
    "wavelon-output": "wavefit.scattered.models:Output",
    "wavelon-noise": "wavefit.scattered.noise:Noise",
    "wavelon-regression": "wavefit.scattered.models:Regression",
    "wavelon-classifier": "wavefit.scattered.models:Classifier",
    "density": "wavefit.density.model:Density",
    "sparse-grid-function": "wavefit.grid.sparse:SparseGridFunction",
    "grid-function": "wavefit.grid.function:GridFunction",
    "langevin-machine": "wavefit.langevin:Machine",
}

MAGIC = b"\x89WFM\r\n\x1a\n"
VERSION = 1
#: The most bytes that a compressed body may unpack to. A larger model is stored as it is.
MAX_UNPACKED = 2**28
#: The most bytes of JSON.
MAX_HEADER = 2**22

# Magic, version, whether the body is compressed, the header's length, the body's length as stored.
_PREFIX = struct.Struct("<8sHHIQ8x")
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 8
_DTYPES = {np.dtype(code).name: np.dtype(code).newbyteorder("<") for code in "?bBhHiIqQefd"}


def save(obj: object, path: str | os.PathLike[str], labels: Any = None) -> None:
    """Write a fitted model to a file. If writing fails, a file already there is left whole.

    Parameters
    ----------
    obj
        A fitted model, or a fitted estimator, which is saved as its ``model_``.
    path
        Where to write. The usual suffix is ``.wfm``.
    labels
        Anything that JSON can hold, such as column names. `read` gives it back.
    """
    if hasattr(obj, "fit") and not hasattr(obj, "model_"):
        raise ValueError(f"This {type(obj).__name__} is not fitted yet. Call fit before saving it.")
    arrays: list[Array] = []
    model = _describe_model(getattr(obj, "model_", obj), arrays)
    header = json.dumps({"model": model, "labels": labels}, separators=(",", ":"), allow_nan=False).encode()
    if len(header) > MAX_HEADER:
        raise ValueError(
            f"labels and the model's description take over {MAX_HEADER:,} bytes. Shorten labels."
        )
    body: list[Any] = []
    for part in (np.frombuffer(header, np.uint8), *arrays):
        body += [part.reshape(-1).view(np.uint8), np.zeros(-part.nbytes % _ALIGNMENT, np.uint8)]
    compressed = _worth_compressing(body)
    if compressed:
        body = [zlib.compress(b"".join(body), level=1)]
    prefix = _PREFIX.pack(MAGIC, VERSION, int(compressed), len(header), sum(map(len, body)))
    checksum = 0
    with replacing(path) as draft, draft.open("wb") as file:
        for piece in (prefix, *body):
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(_CHECKSUM.pack(checksum))


def load(path: str | os.PathLike[str]) -> Any:
    """Read the model that `save` wrote.

    Raises
    ------
    ValueError
        If the file is not a model file, is cut short or altered, or comes from a newer wavefit.
    """
    return read(path)[0]


def read(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    """Like `load`, but return the model and the labels that were saved with it."""
    stored, compressed, header_size = _read_checked(Path(path))
    try:
        body = _unpack(stored) if compressed else stored
        if header_size > MAX_HEADER:
            raise ValueError(f"its header is over the limit of {MAX_HEADER:,} bytes.")
        header = json.loads(bytes(body[:header_size]))
        with np.errstate(all="ignore"):
            model = _Builder(body, header_size).model(header["model"])
        return model, header["labels"]
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, zlib.error) as error:
        raise ValueError(f"{path} does not hold a valid model: {error}") from error


def _worth_compressing(body: list[Array]) -> bool:
    """Whether the body is small or mostly zeros. Dense coefficients would take long and gain little."""
    size = sum(map(len, body))
    return size <= 2**18 or (size <= MAX_UNPACKED and 8 * sum(map(np.count_nonzero, body)) < size)


def _describe_model(model: Any, arrays: list[Array]) -> dict[str, Any]:
    home = f"{type(model).__module__}:{type(model).__qualname__}"
    kind = next((kind for kind in KINDS if KINDS[kind] == home), None)
    if kind is None:
        raise TypeError(f"Cannot save a {type(model).__name__}: pass a fitted wavefit model or estimator.")
    fields = {field.name: getattr(model, field.name) for field in dataclasses.fields(model) if field.init}
    _check_types(type(model), fields)
    return {"kind": kind, "fields": {name: _describe(value, arrays) for name, value in fields.items()}}


def _describe(value: Any, arrays: list[Array]) -> Any:
    """``value`` as JSON. The contents of arrays go to the end of ``arrays``."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        arrays.append(np.asarray(value, choose("array type", value.dtype.name, _DTYPES), order="C"))
        return {"array": value.dtype.name, "shape": value.shape}
    if isinstance(value, tuple):
        return [_describe(item, arrays) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value if isinstance(value, int | float | str | None) else _describe_model(value, arrays)


def _read_checked(path: Path) -> tuple[memoryview, bool, int]:
    """The stored body, whether it is compressed, and the header's length, once the checksum has passed."""
    with path.open("rb") as file:
        prefix = file.read(_PREFIX.size)
        if not prefix or not MAGIC.startswith(prefix[: len(MAGIC)]):
            raise ValueError(f"{path} is not a wavefit model file. Such files are written by wavefit.save.")
        if len(prefix) < _PREFIX.size:
            raise ValueError(f"{path} is truncated: it has only {len(prefix)} bytes. Copy or save it again.")
        _, version, compressed, header_size, body_size = _PREFIX.unpack(prefix)
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, newer than the {VERSION} read here. Upgrade wavefit."
            )
        size, expected = path.stat().st_size, _PREFIX.size + body_size + _CHECKSUM.size
        if size != expected:
            fault = "truncated" if size < expected else "altered"
            raise ValueError(
                f"{path} is {fault}: it has {size:,} bytes of {expected:,}. Copy or save it again."
            )
        stored = file.read(body_size)
        if file.read() != _CHECKSUM.pack(zlib.crc32(stored, zlib.crc32(prefix))):
            raise ValueError(f"{path} is altered or damaged: its checksum is wrong. Copy or save it again.")
    return memoryview(stored), bool(compressed), header_size


def _unpack(stored: memoryview) -> memoryview:
    stream = zlib.decompressobj()
    body = stream.decompress(stored, MAX_UNPACKED + 1)
    if len(body) > MAX_UNPACKED or not stream.eof:
        raise ValueError(f"its body is incomplete, or unpacks beyond the limit of {MAX_UNPACKED:,} bytes.")
    return memoryview(body)


@dataclasses.dataclass
class _Builder:
    """Turns the header back into a model. Arrays are views of the body, so a shape allocates nothing."""

    body: memoryview
    position: int

    def model(self, node: Any) -> Any:
        if node["kind"] not in KINDS:
            raise ValueError(f"its kind, {node['kind']!r}, is unknown here. A newer wavefit may read it.")
        model_class = pkgutil.resolve_name(KINDS[node["kind"]])
        fields = {name: self.value(node["fields"][name]) for name in node["fields"]}
        _check_types(model_class, fields)
        return model_class(**fields)

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.value, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return self.array(choose("array type", node["array"], _DTYPES), node["shape"])
        return float(node["float"]) if "float" in node else self.model(node)

    def array(self, dtype: np.dtype, shape: list[int]) -> Array:
        if len(shape) > 64 or not all(type(n) is int and 0 <= n <= len(self.body) for n in shape):
            raise ValueError("an array has a shape that the file cannot hold.")
        start = self.position + -self.position % _ALIGNMENT
        self.position = start + math.prod(shape) * dtype.itemsize
        if self.position > len(self.body):
            raise ValueError(f"an array of shape {shape} runs past the end of the file.")
        array = np.frombuffer(self.body[start : self.position], dtype).reshape(shape)
        return array.astype(dtype.newbyteorder("="), copy=False)


def _check_types(model_class: type, fields: dict[str, Any]) -> None:
    """Hold the fields to the class's annotations, which leaves shapes and values for the class to check."""
    hints = get_type_hints(model_class)
    for name, value in fields.items():
        if name not in hints:
            raise TypeError(f"{model_class.__name__} has no field {name!r}. A newer wavefit may read it.")
        if not _conforms(value, hints[name]):
            raise TypeError(
                f"{model_class.__name__}.{name} is a {type(value).__name__}, not a {hints[name]}."
            )


def _conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if isinstance(value, np.generic):
        value = value.item()
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, int | str) and value in arguments
    if origin is tuple and isinstance(value, tuple):
        hints = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return len(hints) == len(value) and all(map(_conforms, value, hints))
    if hasattr(origin, "__value__"):  # a subscripted type alias, as NumPy's NDArray is
        return _conforms(value, origin.__value__)
    return isinstance(value, int | float if hint is float else origin or hint)
