"""Writing tables. What came from a user's file stays text, and never runs as a spreadsheet's formula."""

import codecs
import io
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl

from ...checks import Array
from . import dates, paths
from .layout import ALIGNED
from .spelling import NUMBER
from .table import Table

_FORMULA = r"^\s*[=+\-@\t\r]"
_HARMLESS = rf"^\s*(?:{NUMBER['.']}|{NUMBER[',']}|-*|-(?i:inf|nan))\s*%?$"
_SHEET_ROWS = 2**20 - 1


def write_columns(values: Array, names: list[str] | None, path: Path) -> None:
    """Write an array of one or two axes as a table."""
    columns = values.astype(values.dtype.name).reshape(len(values), -1).T
    cells = pl.DataFrame({f"c{i}": column for i, column in enumerate(columns)}, nan_to_null=True)
    write_table(Table(path, cells, names or [""] * len(columns)), path)


def write_table(
    table: Table,
    path: Path | None,
    *,
    changed: Mapping[int, Array] | None = None,
    added: Mapping[str, Array] | None = None,
) -> None:
    """Write a table with some columns ``changed`` and others ``added``; as CSV on standard output if no path.

    A NaN among the changed values leaves that cell as it was. Text that is written as the same type of file,
    with nothing added, keeps its separator, its decimal mark and all that stood above its rows.
    """
    if (
        path
        and paths.suffix(path) == ".xlsx"
        and paths.same_file(path, table.path)
        and table.preamble is not None
    ):
        raise ValueError(
            f"-o {path} would lose the workbook's formulas, formats and other sheets. Choose a new name."
        )
    suffix = ".csv" if path is None else paths.suffix(path)
    textual = suffix in paths.TEXTS
    same_text = textual and table.preamble is not None and suffix == paths.suffix(table.path) and not added
    columns = table.cells.get_columns() if same_text else _typed(table, textual)
    for index, values in (changed or {}).items():
        columns[index] = _changed(columns[index], values, (table.decimal or ".") if same_text else ".")
    columns += [pl.Series(values, nan_to_null=True) for values in (added or {}).values()]
    names = _distinct([*map(table.name, range(len(table.names))), *(added or {})])
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    if path is None:
        _write_text(frame, sys.stdout.buffer, ",", None)
        return
    with paths.writing(path) as draft, draft.open("wb") as file:
        if textual and not table.plain_utf8:
            file.write(codecs.BOM_UTF8)  # a program that saved it so would not otherwise expect UTF-8
        if same_text:
            _write_text(frame, file, table.separator, table.preamble)
        elif textual:
            _write_text(frame, file, "\t" if suffix in (".tsv", ".tab") else ",", None)
        else:
            packed = io.BytesIO()  # the libraries would bury a full disk in errors of their own
            {".xlsx": _write_workbook, ".npy": _write_npy}.get(suffix, pl.DataFrame.write_parquet)(
                frame, packed
            )
            file.write(packed.getbuffer())


def _typed(table: Table, textual: bool) -> list[pl.Series]:
    """Columns that a command read as the numbers and dates that they are, and the others as they came."""
    columns = table.cells.get_columns()
    for index, cells in enumerate(columns):
        if cells.dtype != pl.String:
            continue
        column = table.parsed.get(index)
        if column and column.kind == "date":
            columns[index] = dates.moments_of(pl.Series(column.values))
        elif column and column.kind == "number":
            columns[index] = _whole_if_possible(pl.Series(column.values, nan_to_null=True))
        elif not textual:
            columns[index] = _plain_numbers(cells)
    return columns


def _plain_numbers(cells: pl.Series) -> pl.Series:
    """Numbers, unless that would lose something, as it would from the label 007."""
    numbers = cells.cast(pl.Float64, strict=False)
    lossy = numbers.count() < cells.count() or cells.str.contains(r"^0\d|^\d{16,}$").any()
    return cells if lossy else _whole_if_possible(numbers)


def _whole_if_possible(numbers: pl.Series) -> pl.Series:
    whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if whole else numbers


def _changed(old: pl.Series, values: Array, decimal: str) -> pl.Series:
    new = pl.Series(values, nan_to_null=True)
    if old.dtype == pl.String:
        # Three digits more than the longest cell has are well below the noise, and all 17 are unreadable.
        digits = cast(int, old.str.len_bytes().max() or 0) + 3
        new = new.round_sig_figs(digits) if digits < 15 else new
        return new.cast(pl.String).str.replace(".", decimal, literal=True).fill_null(old)
    return new.fill_null(old).cast(old.dtype if old.dtype.is_float() else pl.Float64)


def _distinct(names: list[str]) -> list[str]:
    """Of two columns with one name, the later keeps it: that is the one that a command has just added."""
    taken: dict[str, str] = {}
    for name in reversed(names):
        while name.casefold() in taken:
            name += "_"
        taken[name.casefold()] = name
    return list(taken.values())[::-1]


def _inert(cells: pl.Series) -> pl.Series:
    """An apostrophe before each cell that a spreadsheet would run."""
    rows = cells.str.contains(_FORMULA).arg_true()
    rows = rows.filter(~cells.gather(rows).str.contains(_HARMLESS))
    return cells.clone().scatter(rows, "'" + cells.gather(rows))


def _write_text(frame: pl.DataFrame, file: IO[bytes], separator: str, preamble: str | None) -> None:
    separator = separator[0]
    if preamble is None:
        header = pl.DataFrame([_inert(pl.Series(frame.columns))]).transpose()
        preamble = header.write_csv(include_header=False, separator=separator)
    else:
        preamble = re.sub(
            rf'(?m)((?:^|[{separator}])"? *)(?=[=@]|[-+]+[^-+\s"{separator}])', r"\1'", preamble
        )
    file.write(preamble.encode())
    texts = (pl.String, pl.Categorical, pl.Enum)
    frame = frame.with_columns(_inert(cells.cast(pl.String)) for cells in frame if cells.dtype in texts)
    gap = "NA" if separator in ALIGNED else ""
    moment = "%Y-%m-%d %H:%M:%S%.f"
    frame = frame.with_columns(pl.selectors.datetime(time_zone="*").dt.to_string(f"{moment}%:z"))
    for part in frame.iter_slices(2**18):
        text = part.write_csv(
            include_header=False, separator=separator, null_value=gap, datetime_format=moment
        )
        file.write(text.encode())


def _write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    if len(frame) > _SHEET_ROWS:
        raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows, not {len(frame):,}. Write .csv or .parquet.")
    options = {
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "remove_timezone": True,
        "nan_inf_to_errors": True,
    }
    with xlsxwriter.Workbook(file, {**options, "in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)
        for number, row in enumerate([frame.columns, *frame.iter_rows()]):
            sheet.write_row(number, 0, row)
        sheet.autofit()


def _write_npy(frame: pl.DataFrame, file: IO[bytes]) -> None:
    if other := [cells.name for cells in frame if not cells.dtype.is_numeric()]:
        raise ValueError(f"A .npy file holds only numbers, and column {other[0]!r} does not. Write .csv.")
    np.save(file, frame.to_series().to_numpy() if frame.width == 1 else frame.to_numpy(order="c"))
