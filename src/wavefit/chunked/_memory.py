"""Letting a task reuse the memory that it frees.

Dask starts its workers with MALLOC_TRIM_THRESHOLD_, under which glibc hands each freed array back to the
system. Every tile then faults all its pages in again, and denoising takes several times as long.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

#: Each setting's variable, its number in malloc.h, and a value that keeps a task's arrays in the heap.
_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": (-1, 2**26),
    "MALLOC_TOP_PAD_": (-2, 2**26),
    "MALLOC_MMAP_THRESHOLD_": (-3, 2**25),
}
_DEFAULT = 2**17  # of all three

_lock = threading.Lock()
_running: list[None] = []


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Lift the worker's limits while any of our tasks runs on it, and then put them back."""
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ or platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    with _lock:
        _running.append(None)
        for number, size in _SETTINGS.values():
            mallopt(number, size)
    try:
        yield
    finally:
        with _lock:
            _running.pop()
            if not _running:
                for name, (number, _) in _SETTINGS.items():
                    given = os.environ.get(name, "")
                    mallopt(number, min(int(given), 2**31 - 1) if given.isdigit() else _DEFAULT)
