"""The rows of a dynamic system's record, put in order of time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array

if TYPE_CHECKING:
    from .files import Table

# How far a step may be from a whole number of sampling intervals. Rounded time stamps do stray.
_JITTER = 0.1


@dataclass(frozen=True, eq=False)
class Timeline:
    """``runs`` are the row numbers of each evenly timed stretch. ``times`` are None for plain row order."""

    runs: list[Array]
    column: int | None = None
    times: Array | None = None
    step: float = 1.0


def find_timeline(table: Table, named: str | None, taken: Sequence[int]) -> Timeline:
    """Sort the rows by time, and cut the record wherever samples were skipped."""
    index = table.time_column(named, taken)
    if index is None:
        return Timeline([np.arange(len(table))])
    column = table.column(index)
    times = table.places(index)
    order = np.argsort(times, kind="stable")[: len(times) - column.gaps]
    if column.kind == "text" or len(order) < 2:
        raise ValueError(f"Column {table.name(index)!r} holds no times. Name the column of time with --x.")
    steps = np.diff(times[order])
    usual = float(np.median(steps))
    skips = np.maximum(np.round(steps / (usual or 1)), 1)
    if (uneven := (abs(steps - usual) >= _JITTER * usual) & (skips == 1)).any():
        row = uneven.argmax()
        raise ValueError(
            f"{table.place(order[row + 1])}: the record is unevenly timed. {table.name(index)!r} moves by "
            f"{steps[row]:g} here and usually by {usual:g}. Resample it to one rate."
        )
    return Timeline(np.split(order, np.flatnonzero(skips > 1) + 1), index, times, usual)
