"""Which columns a command uses: those that the flags name, or the obvious ones, or those of a saved model."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..plot.variables import Variable
from .console import counted
from .files.paths import shown
from .files.spelling import folded

if TYPE_CHECKING:
    from .files import Column, Table

#: A column of text with more labels than this holds names or remarks, not categories.
MOST_LABELS = 64


def targets(table: Table, named: Sequence[str] | None, taken: Sequence[int] = ()) -> list[int]:
    """The columns of ``--y``; or the last of one or two; or the only one that is not ``taken``."""
    if named:
        chosen = table.find_all(named)
        if both := set(chosen) & set(taken):
            raise ValueError(
                f"Column {table.name(both.pop())!r} is named twice. It can be only one of the two."
            )
        return chosen
    candidates = table.candidates()
    free = [index for index in candidates if index not in taken]
    if len(free) == 1 or (free and len(candidates) == 2):
        return free[-1:]
    raise ValueError(
        f"Say which column of {shown(table.path)} is the measured one, with --y. {table.listing()}"
    )


def other_inputs(table: Table, taken: Sequence[int]) -> list[int]:
    """Every column that is not ``taken``, less those that cannot tell anything about a target."""
    chosen = []
    for index in (index for index in table.candidates() if index not in taken):
        if reason := _why_useless(table.column(index)):
            table.notes.append(f"{table.name(index)!r} is left out: it {reason}.")
        else:
            chosen.append(index)
    return chosen


def _why_useless(column: Column) -> str | None:
    labels = len(column.variable.categories)
    if not column.varies:
        return "never varies"
    if labels > MOST_LABELS or (labels > 2 and 2 * labels > len(column.values) - column.gaps):
        return f"holds too many different texts, such as {column.variable.categories[0][:40]!r}"
    return None


def position(table: Table, named: str | None, taken: Sequence[int]) -> int | None:
    """The column along which a record runs: as for time, or else the first of two, or a sorted first one."""
    found = table.time_column(named, taken)
    first, *others = table.candidates() or [0]
    if found is None and others and first not in taken and (len(others) == 1 or table.is_sorted(first)):
        found = first if table.column(first).kind != "text" else None
    if found is not None and table.column(found).kind == "text":
        raise ValueError(f"Column {table.name(found)!r} holds text, and --x needs numbers, dates or times.")
    return found


def of_model(
    table: Table, variables: Sequence[Variable], by_name: bool, named: Sequence[str] | None, flag: str
) -> list[int]:
    """The columns for a saved model's ``variables``: by name if both sides have names, and else in order."""
    count, candidates = len(variables), table.candidates()
    if named:
        chosen = table.find_all(named)
    elif any(table.names) == by_name and all(table.matches(variable.name) for variable in variables):
        return [table.find(variable.name) for variable in variables]
    elif by_name and any(table.names):
        absent = next(variable.name for variable in variables if not table.matches(variable.name))
        raise ValueError(
            f"{shown(table.path)} has no column {absent!r}, which the model needs. {table.listing()} "
            f"To use other names, give {flag} for each input in turn."
        )
    else:
        chosen = candidates[:1] if (count, len(candidates)) == (1, 2) else candidates
    if len(chosen) != count:
        wanted = ", ".join(variable.name for variable in variables)
        raise ValueError(
            f"The model takes {counted(count, 'column')} ({wanted}): give {flag} for each in turn. "
            f"{table.listing()}"
        )
    return chosen


def values_for(table: Table, indices: Sequence[int], variables: Sequence[Variable]) -> Array:
    """The columns as a model's ``variables`` code them. A label that the model never saw is a gap."""
    columns = []
    for index, variable in zip(indices, variables, strict=True):
        column = table.column(index, variable.kind)
        values = column.values
        if variable.kind == "text":
            labels = column.variable.categories
            places = _places(labels, variable.categories)
            values = np.append(places, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
            if new := list(compress(labels, np.isnan(places))):
                table.notes.append(f"{variable.name!r} has new labels, taken as gaps: {str(new[:5])[1:-1]}.")
        columns.append(values)
    return np.column_stack(columns)


def _places(labels: Sequence[str], known: Sequence[str]) -> Array:
    """Where each label is among the known ones: as spelled, or else as the only one that is typed alike."""
    exact, keys = {label: place for place, label in enumerate(known)}, list(map(folded, known))
    alike = {key: place for place, key in enumerate(keys) if keys.count(key) == 1}
    return np.array([exact.get(label, alike.get(folded(label), np.nan)) for label in labels])


def weights(table: Table, index: int) -> Array:
    values = table.column(index, "number").values
    if (bad := ~(values >= 0)).any():
        raise ValueError(f"{table.place(int(bad.argmax()))}: a weight must be a number, and not negative.")
    return values
