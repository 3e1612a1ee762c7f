"""One column of cells as numbers, dates or labels. A cell that fits none is named, never passed over."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import polars as pl

from ...checks import Array
from ...plot.variables import Variable
from ..options import Reading
from . import codes, dates
from .numerals import on_all_cores, parse_numbers, parse_plain, without_unit
from .spelling import GAPS, NUMBER_GAPS, folded

# A column with more distinct numbers than this is one of numbers, however many of its cells are not.
_FEW_NUMBERS = 10
_MOST_COMPARED = 1000
# Years of two digits are read as 1969 to 2068, so one past 2050 most likely belongs a century earlier.
_YEAR_2051 = 2_556_144_000


@dataclass(frozen=True, eq=False)
class Column:
    variable: Variable
    values: Array  # float64, NaN in gaps

    @property
    def kind(self) -> str:
        return self.variable.kind

    @property
    def gaps(self) -> int:
        return int(np.isnan(self.values).sum())

    @property
    def varies(self) -> bool:
        return bool(np.fmin.reduce(self.values) < np.fmax.reduce(self.values))


@dataclass
class ColumnParser:
    """Reads one column. ``place`` turns a row into words such as "data.csv, line 7"."""

    name: str
    place: Callable[[int], str]
    reading: Reading
    decimal: str | None  # the mark that the rest of the file uses
    separator: str
    notes: list[str] = field(default_factory=list)

    def parse(self, cells: pl.Series, kind: str | None = None) -> Column:
        """Read the cells as ``kind``, or as whatever most of them are."""
        if cells.dtype.is_temporal():
            found = "date" if cells.dtype in (pl.Date, pl.Datetime) else "time"
            return Column(Variable(self.name, found), dates.seconds_of(cells).to_numpy())
        if cells.dtype.is_numeric() and kind in (None, "number"):
            return self._checked(cells.cast(pl.Float64), cells)
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            raise ValueError(
                f"Column {self.name!r} holds {cells.dtype}, not single numbers, dates or labels."
            )
        cells = cells.cast(pl.String)
        if kind in (None, "number") and (numbers := self._as_plain_numbers(cells)) is not None:
            return self._checked(numbers, cells)
        text = on_all_cores(cells, pl.first().str.strip_chars(" \t\n\x00\u00a0"))
        column = None
        if kind != "text":
            filled = self._without(text, NUMBER_GAPS)
            column = self._as_moments(filled, kind) or self._as_numbers(filled, kind)
        return column or self._as_labels(self._without(text, GAPS))

    def _as_plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        """The quick way for most columns: every cell is empty or a number, and none can be anything else."""
        first = cells.head(100).drop_nulls().head(1)
        if self.decimal is None or first.is_empty() or dates.is_date(first[0]) or not first[0][-1:].isdigit():
            return None
        numbers = parse_plain(cells, self.decimal)
        return numbers if numbers.count() == cells.count() else None

    def _refuse(self, bad: pl.Series, cells: pl.Series, reason: str) -> NoReturn:
        row = bad.arg_true()[0]
        raise ValueError(f"{self.place(row)}, column {self.name!r}: {str(cells[row])[:60]!r} {reason}")

    def _without(self, text: pl.Series, gaps: tuple[str, ...]) -> pl.Series:
        """Null in place of the words for a gap."""
        declared = [code for code in self.reading.missing or () if code != codes.NO_MORE]
        rows = on_all_cores(text, ~pl.first().str.contains(r"^-?[0-9]")).arg_true()
        empty = rows.filter(text.gather(rows).str.to_lowercase().is_in(gaps))
        text = text.clone().scatter(empty, None)
        return text.set(text.is_in(declared), None) if declared else text

    def _check_strays(self, values: pl.Series, cells: pl.Series, expected: str) -> None:
        if values.null_count() > cells.null_count():
            stray = values.is_null() & cells.is_not_null()
            others = f" ({stray.sum():,} cells are not)" if stray.sum() > 1 else ""
            remedy = "Correct it, or pass it to --missing if it marks a gap."
            self._refuse(stray, cells, f"is not {expected}{others}. {remedy}")

    def _as_moments(self, cells: pl.Series, kind: str | None) -> Column | None:
        filled = cells.drop_nulls()
        sample = filled.gather_every(len(filled) // 50 + 1).to_list()
        if kind == "time" or (kind is None and 2 * sum(map(dates.is_clock, sample)) > len(sample)):
            seconds = dates.parse_clocks(cells)
            self._check_strays(seconds, cells, "a time")
            return Column(Variable(self.name, "time"), seconds.to_numpy())
        spelled = [cell for cell in sample if dates.is_date(cell)]
        if kind != "date" and (kind or 2 * len(spelled) <= len(sample)):
            return None
        example = spelled[0] if spelled else ""
        seconds = self._parse_dates(cells, example)
        if kind is None and seconds.count() < (len(filled) if example.isdecimal() else 1):
            return None  # they only look like 20240131 or 31.01.24
        self._check_strays(seconds, cells, "a date")
        late = seconds >= _YEAR_2051
        if late.any() and not re.search(r"\d{4}", cells.filter(late)[0]):
            self._refuse(late, cells, "could be in either century. Write the years with four digits.")
        if re.search(r":\d\d.*[-+]\d", example):
            self.notes.append(f"The times in {self.name!r} were moved to UTC.")
        return Column(Variable(self.name, "date"), seconds.to_numpy())

    def _parse_dates(self, cells: pl.Series, example: str) -> pl.Series:
        orders = [self.reading.date_order] if self.reading.date_order else dates.orders_of(example)
        best = _best_readings(cells.gather_every(len(cells) // 1000 + 1), orders)
        best = _best_readings(cells, list(best))
        first, *others = best.values()
        for other in others:
            if (differs := first.ne_missing(other)).any():
                flags = " or ".join(f"--date-order {order}" for order in best)
                self._refuse(
                    differs, cells, f"does not show which is the day and which the month. Pass {flags}."
                )
        return first

    def _as_numbers(self, cells: pl.Series, kind: str | None) -> Column | None:
        cells, unit = without_unit(cells)
        mark = self.reading.decimal or self.decimal or "."
        values = parse_numbers(cells, mark)
        if not self.reading.decimal and (self.decimal is None or values.count() < cells.count()):
            other_mark = "," if mark == "." else "."
            other = parse_numbers(cells, other_mark)
            if other.count() > values.count():
                mark, values = other_mark, other
            elif other.count() == values.count() == cells.count() and (differs := values != other).any():
                self._settle_mark(differs, cells)
        if kind is None and 2 * values.count() < cells.count() and values.n_unique() <= _FEW_NUMBERS:
            return None
        self._check_strays(values, cells, "a number")
        if mark == "." and not self.reading.decimal and cells.str.contains(",", literal=True).any():
            self.notes.append(f"Commas in {self.name!r} were read as thousands; if not, pass --decimal ,")
        if unit:
            self.notes.append(f"{self.name!r} is in {unit}.")
        return self._checked(values, cells)

    def _settle_mark(self, differs: pl.Series, cells: pl.Series) -> None:
        """Three digits after a point in every cell are decimals, except between semicolons."""
        if self.separator == ";" or not cells.str.contains(".", literal=True).all():
            remedy = "Pass --decimal . or --decimal , to say which mark is the decimal one."
            self._refuse(differs, cells, f"could have decimals or thousands. {remedy}")
        self.notes.append(f"Points in {self.name!r} were read as decimal; for thousands, pass --decimal ,")

    def _checked(self, numbers: pl.Series, cells: pl.Series) -> Column:
        """Turn the declared codes into gaps, and stop at infinity and at codes that were not declared."""
        declared = self.reading.missing or ()
        values = numbers.to_numpy()
        coded = codes.is_code(cells.to_numpy() if cells.dtype == pl.Float32 else values, declared)
        values = np.where(coded, np.nan, values)
        if np.isinf(values).any():
            remedy = "Correct it, or pass it to --missing."
            self._refuse(pl.Series(np.isinf(values)), cells, f"is infinite. {remedy}")
        if code := codes.find_code(values, declared):
            raise ValueError(
                f"{self.place(int(code[1].argmax()))}, column {self.name!r}: {codes.ask_about(*code)}"
            )
        if isolated := codes.find_isolated(values, declared):
            self.notes.append(f"In {self.name!r}, {codes.ask_about(*isolated)}")
        return Column(Variable(self.name, "number"), values)

    def _as_labels(self, cells: pl.Series) -> Column:
        cells = cells.str.normalize("NFC").str.replace_all(r"\s+", " ")
        categories = cells.drop_nulls().unique().sort()
        keys = pl.Series(list(map(folded, categories.head(_MOST_COMPARED))), dtype=pl.String)
        if keys.is_duplicated().any():
            alike = categories.head(len(keys)).filter(keys == keys.filter(keys.is_duplicated())[0])
            self.notes.append(f"{self.name!r} has both {alike[0]!r} and {alike[1]!r}, which are kept apart.")
        places = cells.cast(pl.Enum(categories)).to_physical().cast(pl.Float64)
        return Column(Variable(self.name, "text", tuple(categories)), places.to_numpy())


def _best_readings(cells: pl.Series, orders: Sequence[str]) -> dict[str, pl.Series]:
    """The cells as dates, in each of the orders that make dates of the most cells."""
    readings = {order: dates.parse_dates(cells, order) for order in orders}
    most = max(seconds.count() for seconds in readings.values())
    return {order: seconds for order, seconds in readings.items() if seconds.count() == most}
