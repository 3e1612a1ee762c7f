"""Numbers that stand for a gap, such as -9999: declared ones become NaN, and undeclared ones are caught."""

import re
from collections.abc import Sequence

import numpy as np

from ...checks import Array

#: Declared as a code, this says that no other number is one.
NO_MORE = "none"
_USUAL = re.compile(r"-?9{2,}(\.9+)?|-?9\.9+|-?9{3,}0+|-?[678]{4,}|-[12]0*|-?3276[78]|65535|-?214748364[78]")
_NUMERIC = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf")
# Fewer distinct values than this are settings or levels, among which any one may stand alone.
_LEVELS = 5
_STUDIED = 2**16


def numbers_among(declared: Sequence[str]) -> list[float]:
    return [float(code.replace(",", ".")) for code in declared if _NUMERIC.fullmatch(code)]


def is_code(values: Array, declared: Sequence[str]) -> Array:
    """Where ``values`` equal a declared code, as their own dtype rounds it."""
    marked = np.zeros(values.shape, bool)
    with np.errstate(over="ignore"):
        for code in numbers_among(declared):
            marked |= values == code
    return marked


def find_code(values: Array, declared: Sequence[str]) -> tuple[str, Array] | None:
    """An extreme value that looks like a code for a gap, as the user would type it, and where it stands."""
    for extreme, where, distance, rest in [] if NO_MORE in declared else _extremes(values):
        if not (_USUAL.fullmatch(extreme) or 1e20 <= abs(float(extreme)) < np.inf):
            continue
        repeated = np.count_nonzero(where) > 1
        # A negative code among amounts need not lie far away, only far for how closely they lie.
        among_amounts = extreme[0] == "-" and rest[0] >= 0 and distance > 4 * (rest[_LEVELS - 1] - rest[0])
        if distance > (1 if repeated else 10) * (rest[-1] - rest[0]) or (repeated and among_amounts):
            return extreme, where
    return None


def find_isolated(values: Array, declared: Sequence[str]) -> tuple[str, Array] | None:
    """Any repeated extreme that is far from all other values, such as zeros among air pressures."""
    for extreme, where, distance, rest in [] if NO_MORE in declared else _extremes(values):
        if np.count_nonzero(where) > 1 and distance > rest[-1] - rest[0]:
            return extreme, where
    return None


def ask_about(code: str, where: Array) -> str:
    count = np.count_nonzero(where)
    return (
        f"{code} stands far from all other values, {'once' if count == 1 else f'{count:,} times'}, like a "
        f"code for a gap. Pass --missing {code} if it is one, or --missing {NO_MORE} if it is a measurement."
    )


def _extremes(values: Array) -> list[tuple[str, Array, float, Array]]:
    """For the least and the greatest value: it, its places, its distance from the rest, and their levels."""
    flat = values.reshape(-1)
    levels = np.unique(flat[:: len(flat) // _STUDIED | 1])
    levels = levels[np.isfinite(levels)].astype(float)
    if len(levels) <= _LEVELS:
        return []
    found = []
    for reduce in (np.fmin.reduce, np.fmax.reduce):
        extreme = reduce(flat)
        rest = levels[levels != extreme]
        for end in (0, -1):  # a file may have several codes, and one must not hide another
            if len(rest) > _LEVELS and _USUAL.fullmatch(f"{rest[end]:g}"):
                rest = np.delete(rest, end)
        distance = float(np.abs(rest - extreme).min())
        found.append((str(extreme).removesuffix(".0"), values == extreme, distance, rest))
    return found
