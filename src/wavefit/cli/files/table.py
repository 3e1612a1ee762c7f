"""A table as it was read, and the choice of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...checks import Array
from ..options import Reading
from . import dates
from .columns import Column, ColumnParser
from .paths import shown
from .spelling import folded

_TIME_NAMES = ("t", "time", "timestamp", "seconds", "date")
_DOTTED = re.compile(r"[0-2]?\d\.[0-5]\d\.[0-5]\d")
_TOO_FINE = re.compile(r"^\d{17,}$|:\d\d[.,]\d{7}")
_UNIT = re.compile(r"(?<=\S) *[(\[].*[)\]]$")


@dataclass(eq=False)
class Table:
    """Cells are kept as they came. A column is parsed, and checked, only when a command asks for it."""

    path: Path
    cells: pl.DataFrame
    names: list[str]  # "" for a column without one
    reading: Reading = field(default_factory=Reading)
    lines: Array | None = None  # each row's line in the file, for formats that have lines
    separator: str = ","
    decimal: str | None = "."
    preamble: str | None = None  # the text above the first row, header included
    notes: list[str] = field(default_factory=list)
    plain_utf8: bool = True  # false for text that had a byte-order mark or another encoding
    #: The columns that were parsed, by position.
    parsed: dict[int, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.cells.height

    def name(self, index: int) -> str:
        return self.names[index] or f"column {index + 1}"

    def listing(self) -> str:
        """The columns, for a message."""
        if not any(self.names):
            return f"It has no header, so give a position from 1 to {len(self.names)}."
        listed = ", ".join(f"{i} {name!r}" for i, name in enumerate(self.names[:40], 1))
        return f"Its columns are: {listed}{', ...' * (len(self.names) > 40)}."

    def place(self, row: int) -> str:
        return f"{shown(self.path)}, {'row' if self.lines is None else 'line'} {self.line(row)}"

    def line(self, rows: Any) -> Any:
        """Where a row, or each of an array of rows, stands in the file."""
        return rows + 1 if self.lines is None else self.lines[rows]

    def matches(self, wanted: str) -> list[int]:
        """The columns of that name, in any letter case unless the case tells them apart."""
        names = [self.name(i) for i in range(len(self.names))]
        exact = [i for i, name in enumerate(names) if name == wanted]
        return exact or [i for i, name in enumerate(names) if folded(name) == folded(wanted)]

    def find(self, wanted: str) -> int:
        """The position, from 0, of a column given by name, perhaps less its unit, or by position from 1."""
        found = self.matches(wanted)
        if not found and not wanted.isdecimal():
            found = [i for i, name in enumerate(self.names) if folded(_UNIT.sub("", name)) == folded(wanted)]
        if len(found) > 1:
            raise ValueError(
                f"{shown(self.path)} has {len(found)} columns {wanted!r}: give a position. {self.listing()}"
            )
        if not found and not (wanted.isdecimal() and 1 <= int(wanted) <= len(self.names)):
            raise ValueError(f"{shown(self.path)} has no column {wanted!r}. {self.listing()}")
        return found[0] if found else int(wanted) - 1

    def find_all(self, wanted: Sequence[str] | None) -> list[int]:
        """The columns of a repeated flag. One that is no column's name may be a list, such as a,b."""
        names = [
            part for name in wanted or () for part in ([name] if self.matches(name) else name.split(","))
        ]
        return list(dict.fromkeys(map(self.find, names)))

    def candidates(self) -> list[int]:
        """The columns that count when none is named: not empty, row numbers, or the clock beside a date."""
        counts = self.cells.count().row(0)
        first = any(self.names) and not self.names[0] and len(self.names) > 2 and self._numbers_rows()
        return [i for i in range(first, len(counts)) if counts[i] and not self.is_clock_of_date(i)]

    def is_clock_of_date(self, index: int) -> bool:
        """Whether the column holds the time of day for the dates on its left."""
        if not 0 < index < len(self.names):
            return False
        day = self._example(index - 1)
        return dates.is_clock(self._example(index)) and dates.is_date(day) and ":" not in day

    def column(self, index: int, kind: str | None = None) -> Column:
        """The column as ``kind``, or as whatever it holds."""
        if index not in self.parsed:
            self.parsed[index] = self._parse(index, kind)
        column = self.parsed[index]
        if kind not in (None, column.kind):
            raise ValueError(
                f"{shown(self.path)}: column {self.name(index)!r} must hold {kind}s, not {column.kind}s."
            )
        if self.is_clock_of_date(index + 1) and column.kind == "date":
            return replace(column, values=column.values + self.column(index + 1, "time").values)
        return column

    def numbers(self, indices: Sequence[int]) -> Array:
        """Columns that must hold numbers, side by side."""
        return np.column_stack([self.column(index, "number").values for index in indices])

    def places(self, index: int) -> Array:
        """The column along which a record runs. A clock that passes midnight goes on counting."""
        column = self.column(index)
        values, known = column.values.copy(), ~np.isnan(column.values)
        if column.kind == "time" and _is_sorted(
            unwrapped := np.unwrap(values[known], period=dates.DAY_LENGTH)
        ):
            values[known] = values[known] if _is_sorted(values[known]) else unwrapped
        return values

    def time_column(self, wanted: str | None, taken: Sequence[int]) -> int | None:
        """The column that orders the rows: the one named, or else one of dates, or one called time."""
        if wanted is not None:
            return self.find(wanted)
        for index in (i for i in self.candidates() if i not in taken):
            example = self._example(index)
            words = folded(self.names[index]).replace("_", " ").replace("(", " ").replace("[", " ").split()
            timed = dates.is_date(example) and not example.isdecimal()
            # T alone is as likely a temperature.
            if timed or (words and words[0] in _TIME_NAMES and self.is_sorted(index)):
                return index
        return None

    def is_sorted(self, index: int) -> bool:
        column = self._parse(index, None)
        return column.kind == "time" or (column.kind != "text" and _is_sorted(column.values))

    def _parse(self, index: int, kind: str | None) -> Column:
        parser = ColumnParser(self.name(index), self.place, self.reading, self.decimal, self.separator)
        column = parser.parse(self._cells(index), kind)
        self._check_resolution(index, column)
        self.notes += [note for note in parser.notes if note not in self.notes]
        return column

    def _check_resolution(self, index: int, column: Column) -> None:
        """Time stamps in nanoseconds have more digits than a float, and close ones would become ties."""
        cells = self.cells.to_series(index)
        fine = cells.dtype == pl.Datetime("ns") or _TOO_FINE.search(_first(cells))
        if (
            fine
            and column.kind != "text"
            and len(np.unique(column.values)) < cells.drop_nulls().n_unique() / 2
        ):
            raise ValueError(
                f"{shown(self.path)}: the cells of {self.name(index)!r} differ only past their 16th digit, "
                "which a float does not hold. Count them from the first one."
            )

    def _cells(self, index: int, count: int | None = None) -> pl.Series:
        """As they came, except that a time such as 18.30.00 gets colons if it is no date, or follows one."""
        cells = self.cells.to_series(index)[:count]
        dotted = folded(self.names[index]) == "time" and _DOTTED.fullmatch(_first(cells))
        if dotted and (".00." in _first(cells) or (index and dates.is_date(self._example(index - 1)))):
            return cells.cast(pl.String).str.replace_all(".", ":", literal=True)
        return cells

    def _example(self, index: int) -> str:
        return _first(self._cells(index, 100))

    def _numbers_rows(self) -> bool:
        return bool(self.cells.to_series(0).cast(pl.String).str.contains(r"^\d+$").all())


def _first(cells: pl.Series) -> str:
    filled = cells.head(100).drop_nulls()
    return str(filled[0]).strip() if len(filled) else ""


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
