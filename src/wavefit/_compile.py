"""How every Numba kernel is compiled."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from numba.extending import register_jitable

# Full fastmath would remove the checks for NaN.
_RELAXED = frozenset({"contract", "nsz", "arcp"})

#: Marks a part of a kernel, which is always inlined and so costs no call.
piece = register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)


def kernel(function: Callable[..., Any] | None = None, *, sums: bool = False, exact: bool = False) -> Any:
    """Compile a serial loop that releases the GIL, and cache it on disk where that is possible.

    ``sums`` lets additions be reordered, which a reduction needs in order to vectorise. ``exact`` keeps
    to IEEE arithmetic as written, so that every processor gives the same bits.
    """
    if function is None:
        return partial(kernel, sums=sums, exact=exact)
    flags = set() if exact else set(_RELAXED | {"reassoc"} if sums else _RELAXED)
    jit = partial(numba.njit, nogil=True, fastmath=flags, error_model="numpy")
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # no cache folder is writable
        return jit(function)


@cache
def jitable(formula: Callable[..., Any]) -> int:
    """Let kernels call ``formula``, and return a stamp of the file that holds it.

    Numba's cache does not notice an edit in another file. A kernel that closes over both the formula and
    this stamp is cached, and compiled again when the formula changes.
    """
    register_jitable(fastmath=set(_RELAXED), error_model="numpy", forceinline=True)(formula)
    return zlib.crc32(inspect.getsource(inspect.getmodule(formula) or formula).encode())
