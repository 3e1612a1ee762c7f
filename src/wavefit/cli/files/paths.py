"""What a file's name says about it, the limits on what is read, and the checks on where to write."""

import mmap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..._files import replacing

PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
TIFFS = (".tif", ".tiff")
SOUNDS = (".wav", ".flac")
ARRAYS = (".npy", *PICTURES, *TIFFS, *SOUNDS)
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUETS = (".parquet", ".pq")
TEXTS = (".csv", ".tsv", ".tab", ".txt", ".dat")
#: The tables that can be written.
TABLES = (*TEXTS, ".xlsx", *PARQUETS, ".npy")
PLOTS = (".png", ".svg", ".pdf", ".jpg")

STANDARD = Path("-")
MAX_TABLE_BYTES = 2**31
MAX_CELLS = 2**28
MAX_SHEET_CELLS = 2**25
MAX_COLUMNS = 4096
MAX_SAMPLES = 2**31


def suffix(path: Path) -> str:
    return path.suffix.lower()


def is_array(path: Path) -> bool:
    return suffix(path) in (*ARRAYS, ".zarr")


def shown(path: Path) -> str:
    return "standard input" if path == STANDARD else str(path)


def mapped(path: Path) -> bytes | mmap.mmap:
    """A file's bytes, of which only those that are used are read."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else file.read()


@contextmanager
def decoding(path: Path, kind: str, *others: type[BaseException]) -> Iterator[None]:
    """Around a library's reader, which may raise anything at a damaged file: say which file it was."""
    path.open("rb").close()  # a file that is missing or forbidden is not damaged
    caught: tuple[type[BaseException], ...] = (Exception, *others)
    try:
        yield
    except caught as error:
        if isinstance(error, MemoryError) or str(error).startswith(f"{path} has "):
            raise
        raise ValueError(f"{path} cannot be read as {kind}: {error}") from error


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a draft that takes the place of ``path`` once it is whole."""
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        reason = error.strerror or f"is the disk full? {error}"
        raise OSError(f"Cannot write {path}: {reason.rstrip('.')}. Nothing was replaced.") from error


def check_limit(path: Path, count: int, limit: int, things: str, remedy: str = "Split it.") -> None:
    if count > limit:
        raise ValueError(f"{shown(path)} has {count:,} {things}, over the limit of {limit:,}. {remedy}")


def check_samples(path: Path, count: int) -> None:
    check_limit(path, count, MAX_SAMPLES, "samples", "Only denoise streams more, from .npy or .zarr.")


def check_output(path: Path | None, suffixes: Collection[str] | None, *spared: Path | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of ``spared``."""
    _check_target("-o", path, suffixes, spared)


def check_plot(path: Path | None, *spared: Path | None) -> None:
    _check_target("--plot", path, PLOTS, spared)


def _check_target(
    flag: str, path: Path | None, suffixes: Collection[str] | None, spared: Collection[Path | None]
) -> None:
    if path is None:
        return
    if suffixes is not None and suffix(path) not in suffixes:
        raise ValueError(f"{flag} {path}: the name must end in one of {', '.join(suffixes)}.")
    if path.exists() and not path.is_file() and suffix(path) != ".zarr":
        raise ValueError(f"{flag} {path} is a folder or a device. Name a file.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"{flag} {path}: the folder {path.parent} does not exist.")
    if any(other is not None and same_file(path, other) for other in spared):
        raise ValueError(f"{flag} {path} would overwrite another file of this command. Choose a new name.")


def same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
